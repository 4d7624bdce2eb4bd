package relay_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

func question(id, run, host, path string) approval.Question {
	return approval.Question{
		ID: id, Source: approval.SourceWardcell, Agent: "sandbox", Run: run, ExpiresAt: time.Now().Add(3*time.Hour + 30*time.Minute),
		Network:  &approval.Network{Host: host, Domain: "example.com", Port: 443, Protocol: "http", Method: "GET", Path: path},
		Outcomes: []approval.Outcome{approval.Once, approval.AlwaysRequest, approval.AlwaysHost, approval.Deny},
	}
}

// ask submits a question and waits for its answer in the background, as a plugin does.
func (w *world) ask(ctx context.Context, q approval.Question) error {
	engine, guard := w.relay(), w.wardcell
	_, err := engine.Submit(ctx, relay.Submission{Question: q, ReceivedAt: time.Now()})
	go func() { _, _ = guard.Await(ctx, q.ID) }()
	return err
}

func (w *world) asked(q approval.Question) {
	w.Helper()
	if err := w.ask(w.Context(), q); err != nil {
		w.Fatal(err)
	}
}

func TestAnAlwaysAnswersTheQuestionsThatItCovers(t *testing.T) {
	t.Parallel()
	const strictPost = "routes: [{match: {method: POST}, to: [default], remind_after: 1m}]"
	for outcome, covered := range map[approval.Outcome]string{approval.Once: "", approval.AlwaysRequest: "same", approval.AlwaysHost: "same path"} {
		t.Run(string(outcome), func(t *testing.T) {
			inWorld(t, setup{policy: strictPost}, func(w *world) {
				w.wardcellConfig.MaxQuestions = 256
				w.crash(0)
				w.asked(question("first", "run", "a.example.com", "/x"))
				link := w.only().Links[0]
				others := map[string]func(*approval.Question){
					"same":  func(*approval.Question) {},
					"path":  func(q *approval.Question) { q.Network.Path = "/y" },
					"host":  func(q *approval.Question) { q.Network.Host = "b.example.com" },
					"port":  func(q *approval.Question) { q.Network.Port = 8443 },
					"run":   func(q *approval.Question) { q.Run = "another" },
					"route": func(q *approval.Question) { q.Network.Method = "POST" },
				}
				for id, change := range others {
					q := question(id, "run", "a.example.com", "/x")
					change(&q)
					w.asked(q)
				}
				w.choose(link, ana, outcome, nil)
				for id := range others {
					got := w.stored(id)
					if want := strings.Contains(covered, id); (got.State == approval.Decided) != want {
						w.Errorf("the question with another %s is %s", id, got.State)
					} else if want && (got.Decision.Outcome != approval.Once || got.Decision.Author() != ana.Email) {
						w.Errorf("it was answered %+v", got.Decision)
					}
				}
			})
		})
	}
}

func TestAQuorumGrantsTheNarrowestScope(t *testing.T) {
	t.Parallel()
	inWorld(t, twoPeople, func(w *world) {
		w.asked(question("q", "run", "a.example.com", "/x"))
		link := w.only().Links[0]
		w.choose(link, ana, approval.Approve, relay.ErrNotOffered)
		w.choose(link, ana, approval.AlwaysRequest, nil)
		w.choose(link, ben, approval.AlwaysHost, nil)
		w.crash(time.Second)
		if status := must(w.wardcell.Await(w.Context(), "q")); status.Decision.Outcome != approval.AlwaysRequest {
			w.Errorf("granted %s", status.Decision.Outcome)
		}
	})
}

func TestAQuestionIsRemindedHourlyUntilItsTimeout(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.asked(question("q", "run", "a.example.com", "/x"))
		sleep(5 * time.Hour)
		w.shows(w.messages(5)[0], 0, "Refused")
		if got := w.stored("q"); got.State != approval.Expired || got.Decision != nil {
			w.Errorf("%s, %+v", got.State, got.Decision)
		}
	})
}

func TestQuestionsAreWithdrawnWhenTheAskerGoes(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		plugin, die := context.WithCancel(w.Context())
		defer die()
		if err := w.ask(plugin, question("dies", "one", "a.example.com", "/")); err != nil {
			w.Fatal(err)
		}
		w.asked(question("ends", "two", "a.example.com", "/"))
		w.asked(question("stays", "three", "a.example.com", "/"))
		sleep(time.Minute)
		die()
		if err := w.wardcell.EndRun(w.Context(), "two"); err != nil {
			w.Fatal(err)
		}
		sleep(6 * time.Second)
		w.isIn("dies", approval.Withdrawn)
		w.isIn("ends", approval.Withdrawn)
		w.shows(w.messages(2)[0], 0, "Withdrawn")

		w.crash(20 * time.Second)
		sleep(30 * time.Second)
		w.isIn("stays", approval.Open)
		sleep(10 * time.Second)
		w.isIn("stays", approval.Withdrawn)
	})
}

func TestOneRunCannotFillTheRelay(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{policy: "rules: [{name: docs, match: {host: docs.example.com}, decide: approve}]"}, func(w *world) {
		for run := range 5 {
			for i := range 5 {
				err := w.ask(w.Context(), question(fmt.Sprint(run, "-", i), fmt.Sprint(run), "a.example.com", "/"))
				if full := run == 4 || i == 4; errors.Is(err, relay.ErrFull) != full {
					w.Errorf("question %d of run %d got %v", i, run, err)
				}
			}
		}
		w.asked(question("ruled", "0", "docs.example.com", "/")) // needs no person, so no room
		if got := w.stored("ruled").Decision; got.Outcome != approval.Once || got.Author() != "rule:docs" {
			w.Errorf("decided %+v", got)
		}
	})
}

func TestAnAlwaysLeavesOpenWhatAnAskRuleCovers(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{policy: "rules: [{name: admin, match: {path: '/admin/**'}, decide: ask}]"}, func(w *world) {
		w.asked(question("docs", "run", "a.example.com", "/docs"))
		link := w.only().Links[0]
		w.asked(question("wipe", "run", "a.example.com", "/admin/wipe"))
		w.asked(question("faq", "run", "a.example.com", "/faq"))
		w.choose(link, ana, approval.AlwaysHost, nil)
		w.isIn("wipe", approval.Open)
		w.isIn("faq", approval.Decided)
	})
}

// approveWhileThePluginIsAway restarts the relay, and approves with a grant before any poll has come.
func (w *world) approveWhileThePluginIsAway() {
	w.Helper()
	w.asked(question("q", "run", "a.example.com", "/x"))
	w.crash(time.Minute)
	view := w.press("q", ana, relay.Ballot{Outcome: approval.Once, Grant: approval.SpanHour}, nil)
	if !view.Open() || view.Decision.Result != approval.Recorded {
		w.Errorf("the approver hears that it is %s and %s", view.State, view.Decision.Result)
	}
	sleep(5 * time.Second)
	w.contains(w.only().Text, "recorded but not yet collected")
	w.standing(ana, 0)
}

func TestAnAnswerThatIsNeverCollectedClaimsNothing(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.approveWhileThePluginIsAway()
		sleep(time.Minute)
		w.shows(w.only(), 0, "the sandbox never took it")
		if got := w.stored("q"); got.Ending() != approval.EndNotTaken || strings.Contains(w.only().Text, "Allowed") {
			w.Errorf("it ended as %d, and the card says:\n%s", got.Ending(), w.only().Text)
		}
		w.standing(ana, 0)
		w.audited("q", "received", "posted", "deciding "+ana.Email, "failed "+ana.Email)
	})
}

func TestAnAnswerCountsOnceThePluginCollectsIt(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.approveWhileThePluginIsAway()
		w.crash(time.Second)
		if status := must(w.wardcell.Await(w.Context(), "q")); status.State != approval.Decided || status.Decision.Outcome != approval.Once {
			w.Errorf("the plugin heard %+v", status)
		}
		sleep(5 * time.Second)
		w.shows(w.only(), 0, "Allowed once")
		w.standing(ana, 1)
	})
}

func TestAnUncollectedApprovalLapsesWithItsAuthor(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.approveWhileThePluginIsAway()
		w.load(approvedBy("approvers: [ben@example.com]"))
		poll, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		if status := must(w.wardcell.Await(poll, "q")); !status.Open() || status.Decision != nil {
			w.Errorf("the plugin heard %+v", status)
		}
	})
}
