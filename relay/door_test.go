package relay_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/ask/handler"
	"gaterelay/internal/httpx"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/journal"
	"gaterelay/relay/pollguard"
)

var (
	laptopKey = "relay_ask_" + "LAPTOP2QX7MZK4TWB6HDRN3VYC"
	ciKey     = "relay_ask_" + "CI5JGW2PFX7KQM4ZTB6HDRN3VY"
)

// doorPolicy gives keys to the agents laptop and ci.
func doorPolicy(laptop, rules string) string {
	return fmt.Sprintf(`
agents: {laptop: {key: "sha256:%x"}, ci: {key: "sha256:%x"}}
rules: [%s]`, sha256.Sum256([]byte(laptop)), sha256.Sum256([]byte(ciKey)), rules)
}

// doorWorld is a world with the door's real handler, and a client for each agent.
type doorWorld struct {
	*world
	guard      *atomic.Pointer[pollguard.Guard]
	http       *http.Client
	laptop, ci *ask.Client
}

func atDoor(t *testing.T, rules string, test func(d doorWorld)) {
	t.Parallel()
	d := doorWorld{guard: new(atomic.Pointer[pollguard.Guard])}
	agentOf := func(keyHash approval.TokenDigest) string {
		agent, _ := d.policy.Load().AgentOfKeyHash(keyHash)
		return agent
	}
	d.http = chatfake.Client(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		router := mux.NewRouter().UseEncodedPath()
		handler.New(handler.Config{
			Relay: struct {
				*relay.Relay
				*pollguard.Guard
			}{d.relay(), d.guard.Load()},
			AgentOf: agentOf, ReceivedAt: func(*http.Request) time.Time { return time.Now() }, Log: slog.New(slog.NewTextHandler(&d.log, nil)),
		}).Mount(router)
		router.ServeHTTP(w, r)
	}))
	d.laptop, d.ci = d.client(laptopKey), d.client(ciKey)
	guards := func() []relay.Guard {
		d.guard.Store(pollguard.New(pollguard.Door{AgentOf: agentOf}, pollguard.Config{MaxQuestions: 16}))
		return []relay.Guard{d.guard.Load()}
	}
	inWorld(t, setup{policy: doorPolicy(laptopKey, rules), approvers: []string{ana.Email}, extraGuards: guards}, func(w *world) {
		d.world = w
		test(d)
		if strings.Contains(w.log.String(), "relay_ask_") {
			t.Errorf("the log holds a key:\n%s", w.log.String())
		}
	})
}

func (d doorWorld) client(key string) *ask.Client {
	return must(ask.NewClient(ask.Config{URL: relayURL, Key: key, HTTP: d.http}))
}

func bash(id, command string) ask.Question {
	return ask.Question{ID: id, Tool: "Bash", Arguments: must(json.Marshal(map[string]string{"command": command}))}
}

// open has the laptop ask a question that must wait, and returns its ID in the engine.
func (d doorWorld) open(q ask.Question) string {
	d.Helper()
	d.answered(ask.Answer{ID: q.ID, State: ask.Waiting})(d.laptop.Ask(d.Context(), q))
	sleep(6 * time.Second) // so that the next gets a card of its own
	return d.latest().ID
}

func (d doorWorld) latest() (found approval.Request) {
	synctest.Wait()
	for _, r := range must(d.session.Load(d.Context(), time.Now())).Requests {
		found = r
	}
	return found
}

func (d doorWorld) answered(want ask.Answer) func(ask.Answer, error) {
	return func(got ask.Answer, err error) {
		d.Helper()
		if got != want || err != nil {
			d.Errorf("the agent heard %+v, %v; want %+v", got, err, want)
		}
	}
}

func (d doorWorld) failed(want error) func(ask.Answer, error) {
	return func(got ask.Answer, err error) {
		d.Helper()
		if !errors.Is(err, want) {
			d.Errorf("the agent heard %+v, %v; want the error %v", got, err, want)
		}
	}
}

// waiting has the laptop poll in the background. It returns a way to get the result.
func (d doorWorld) waiting(ctx context.Context, id string) func() (ask.Answer, error) {
	var answer ask.Answer
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = d.laptop.Wait(ctx, id)
		done <- err
	}()
	synctest.Wait()
	return func() (ask.Answer, error) { err := <-done; return answer, err }
}

// post sends a body exactly as it is written.
func (d doorWorld) post(body string) (status int, text string) {
	request := must(http.NewRequest(http.MethodPost, relayURL+ask.Path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+laptopKey)
	response := must(httpx.Fetch(d.http, request))
	return response.Status, string(response.Body)
}

func TestTheAgentHearsWhoDecidedAndWhy(t *testing.T) {
	const rules = `{name: checks, match: {source: ask, tool: Bash, command: "git status"}, decide: approve}, {name: no-push, match: {command: "git push"}, decide: deny}`
	atDoor(t, rules, func(d doorWorld) {
		d.answered(ask.Answer{ID: "1", State: ask.Approved, By: "rule:checks"})(d.laptop.Ask(d.Context(), bash("1", "git status")))
		d.answered(ask.Answer{ID: "2", State: ask.Denied, By: "rule:no-push", Reason: "refused by the relay's rule no-push"})(d.laptop.Ask(d.Context(), bash("2", "git push")))

		for outcome, want := range map[approval.Outcome]ask.Answer{
			approval.Approve: {State: ask.Approved}, // an approver's note is for people
			approval.Deny:    {State: ask.Denied, Reason: "not today"},
			approval.StopRun: {State: ask.Stopped, Reason: "not today"},
		} {
			q := bash(string(outcome), "make "+string(outcome))
			q.CanStop = outcome == approval.StopRun
			id, heard := d.open(q), d.waiting(d.Context(), q.ID)
			if !q.CanStop {
				d.press(id, ana, relay.Ballot{Outcome: approval.StopRun}, relay.ErrNotOffered)
			}
			d.press(id, ana, relay.Ballot{Outcome: outcome, Reason: "not today"}, nil)
			want.ID, want.By = q.ID, ana.Email
			d.answered(want)(heard())
		}
	})
}

func TestTheLinkAloneDecidesNoQuestionFromTheDoor(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		id := d.open(bash("1", "make deploy"))
		link := d.only().Links[0]
		d.choose(link, approval.Person{}, approval.Approve, relay.ErrNotApprover)
		d.environment.Approvers = nil
		d.load("") // no keys, and so no need of approvers
		d.choose(link, approval.Person{}, approval.Approve, relay.ErrNotApprover)
		d.isIn(id, approval.Open)

		// One whose key was checked just before that reload.
		late := d.latest()
		late.ID = "late"
		if _, err := d.relay().Submit(d.Context(), relay.Submission{Question: late.Question, Secrets: approval.Secrets{KeyHash: late.Secrets.KeyHash}, ReceivedAt: time.Now()}); err == nil {
			d.Error("it was admitted on a route without approvers")
		}
	})
}

func TestAKeyReachesOnlyItsOwnAgentsQuestions(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		id := d.open(bash("1", "make deploy"))
		for _, named := range []string{"1", id} {
			d.failed(ask.ErrNotFound)(d.ci.Wait(d.Context(), named))
			for _, cause := range ask.Causes {
				d.failed(ask.ErrNotFound)(d.ci.Withdraw(d.Context(), named, cause))
			}
		}
		d.answered(ask.Answer{ID: "1", State: ask.Waiting})(d.ci.Ask(d.Context(), bash("1", "make test")))
		d.answered(ask.Answer{ID: "1", State: ask.Withdrawn, Reason: "the agent withdrew it"})(d.ci.Withdraw(d.Context(), "1", ask.Cancelled))
		d.isIn(id, approval.Open)
		d.failed(ask.ErrKey)(d.client("relay_ask_unknown").Wait(d.Context(), "1"))
	})
}

func TestAnAgentHoldsOnlyItsShareOfQuestions(t *testing.T) {
	atDoor(t, `{name: checks, match: {source: ask, tool: Bash, command: "git status"}, decide: approve}`, func(d doorWorld) {
		for i := range 4 {
			q := bash(fmt.Sprint(i), "make deploy")
			q.Run = q.ID // which the agent chooses, so it must not count
			d.open(q)
		}
		const fifth = `{"id": "4", "tool": "Bash", "arguments": {}}`
		if status, text := d.post(fifth); status != http.StatusTooManyRequests || !strings.Contains(text, "one agent may hold 4") {
			d.Errorf("a fifth got %d %s", status, text)
		}
		d.answered(ask.Answer{ID: "5", State: ask.Approved, By: "rule:checks"})(d.laptop.Ask(d.Context(), bash("5", "git status")))
		d.answered(ask.Answer{ID: "1", State: ask.Waiting})(d.ci.Ask(d.Context(), bash("1", "make test")))
		must(d.laptop.Withdraw(d.Context(), "0", ask.Cancelled))
		if status, text := d.post(fifth); status != http.StatusOK {
			d.Errorf("once there was room, the same id got %d %s", status, text)
		}
	})
}

func TestAnIDStandsForOneQuestionForGood(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		approved, denied := bash("yes", "make deploy"), bash("no", "make clean")
		yes, no := ask.Answer{ID: "yes", State: ask.Approved, By: ana.Email}, ask.Answer{ID: "no", State: ask.Denied, By: ana.Email}
		approvedID, deniedID := d.open(approved), d.open(denied)
		approved.Purpose = "said another way"
		d.answered(ask.Answer{ID: "yes", State: ask.Waiting})(d.laptop.Ask(d.Context(), approved))
		d.failed(ask.ErrConflict)(d.laptop.Ask(d.Context(), bash("yes", "rm -rf /")))
		d.press(approvedID, ana, relay.Ballot{Outcome: approval.Approve}, nil)
		d.press(deniedID, ana, relay.Ballot{Outcome: approval.Deny}, nil)

		for range 2 { // the second time, only the store knows them
			d.answered(yes)(d.laptop.Ask(d.Context(), approved))
			d.answered(no)(d.laptop.Ask(d.Context(), denied))
			d.failed(ask.ErrConflict)(d.laptop.Ask(d.Context(), bash("yes", "rm -rf /")))
			d.crash(20 * time.Minute)
		}
		sleep(ask.DefaultTimeout)
		d.failed(ask.ErrConflict)(d.laptop.Ask(d.Context(), approved)) // as from a job that always uses this id
		d.answered(no)(d.laptop.Ask(d.Context(), denied))
		d.answered(yes)(d.laptop.Wait(d.Context(), "yes"))
		if asked := d.details(approval.EventReceived); len(asked) != 2 {
			d.Errorf("%d questions were asked, want 2", len(asked))
		}
	})
}

func TestADecisionMadeInTimeWaitsToBeCollected(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		q := bash("1", "make deploy")
		q.Timeout = 10 * time.Minute
		id := d.open(q)
		link := d.only().Links[0]
		sleep(4 * time.Minute) // with no lease, nobody need poll
		d.press(id, ana, relay.Ballot{Outcome: approval.Approve}, nil)
		d.crash(3 * time.Hour)
		sleep(2 * time.Second)
		d.shows(d.chat.Messages()[0], 1, "recorded but not yet collected")
		if view, err := d.relay().Review(d.Context(), visit(link, ana)); err != nil || view.Decision.Result != approval.Recorded {
			d.Errorf("the page shows %+v, %v", view.Decision, err)
		}

		d.answered(ask.Answer{ID: "1", State: ask.Approved, By: ana.Email})(d.laptop.Wait(d.Context(), "1"))
		sleep(2 * time.Second)
		d.shows(d.chat.Messages()[0], 0, "Approved by")
		d.audited(id, "received", "posted", "deciding "+ana.Email, "decided "+ana.Email)
	})
}

func TestAStopAnswersWhoeverHasJustDecidedForAnAbsentAgent(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		id, contested := d.open(bash("1", "make deploy")), d.open(bash("2", "make clean"))
		pressed := d.pressing(id, ana, relay.Ballot{Outcome: approval.Approve})
		d.pressing(contested, ana, relay.Ballot{Outcome: approval.Approve})
		refused := d.pressing(contested, ana, relay.Ballot{Outcome: approval.Deny})
		began := time.Now()
		d.stop()
		if err := errors.Join(<-pressed, <-refused); err != nil || time.Since(began) > time.Second {
			d.Errorf("the press ended after %s, with %v", time.Since(began), err)
		}
		d.start(nil)
		d.answered(ask.Answer{ID: "2", State: ask.Denied, By: ana.Email})(d.laptop.Wait(d.Context(), "2"))
		d.answered(ask.Answer{ID: "1", State: ask.Approved, By: ana.Email})(d.laptop.Wait(d.Context(), "1"))
	})
}

func TestARestartKnowsThatAnUncollectedDecisionWasNeverSent(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		id := d.open(bash("1", "make deploy"))
		pressed := d.pressing(id, ana, relay.Ballot{Outcome: approval.Approve})
		d.crash(time.Minute) // while the decision is stored as under way, in the hope of a poll
		t.Log("the dying relay told the press:", <-pressed)
		sleep(2 * time.Second)
		d.shows(d.only(), 1, "recorded but not yet collected")
		d.answered(ask.Answer{ID: "1", State: ask.Approved, By: ana.Email})(d.laptop.Wait(d.Context(), "1"))
		d.audited(id, "received", "posted", "deciding "+ana.Email, "decided "+ana.Email)
	})
}

func TestAQuestionExpiresAndSoInTheEndDoesItsApproval(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		d.open(bash("unanswered", "make clean"))
		d.press(d.open(bash("uncollected", "make deploy")), ana, relay.Ballot{Outcome: approval.Approve}, nil)
		sleep(ask.DefaultTimeout + 24*time.Hour)
		d.answered(ask.Answer{ID: "unanswered", State: ask.Expired, Reason: "there was no decision before the relay's timeout"})(d.laptop.Wait(d.Context(), "unanswered"))
		if answer := must(d.laptop.Wait(d.Context(), "uncollected")); answer.State != ask.Expired || answer.By != "" {
			d.Errorf("a day after its timeout, the agent heard %+v", answer)
		}
		d.shows(d.chat.Messages()[0], 0, "Not decided in time")
		d.shows(d.chat.Messages()[1], 0, "never took it")
	})
}

func TestALeaseLastsThroughPollsAndARestart(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		q := bash("1", "make deploy")
		q.Lease = 10 * time.Second
		id := d.open(q)
		ctx, kill := context.WithCancel(d.Context())
		heard := d.waiting(ctx, "1")
		sleep(time.Minute)
		d.crash(30 * time.Second)
		sleep(time.Minute)
		kill()
		d.failed(context.Canceled)(heard())
		sleep(9 * time.Second)
		d.isIn(id, approval.Open)
		sleep(2 * time.Second)
		d.shows(d.only(), 0, "Withdrawn")
	})
}

func TestAReloadRevokesAKeyAndAllThatItAsked(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		decided, undecided := d.open(bash("1", "make deploy")), d.open(bash("2", "make clean"))
		first, second := d.waiting(d.Context(), "1"), d.waiting(d.Context(), "2")
		must(d.ci.Ask(d.Context(), bash("1", "make test")))
		other := d.latest().ID

		const newKey = "relay_ask_another"
		d.load(doorPolicy(newKey, ""))
		if view, _ := d.relay().Decide(d.Context(), relay.Ballot{Visit: relay.Visit{ID: decided, Person: ana}, Outcome: approval.Approve}); view.Ending() != approval.EndNotTaken {
			d.Errorf("an approval that came before the sweep ended as %v", view.Ending())
		}
		if err := d.guard.Load().WithdrawRevoked(d.Context()); err != nil {
			d.Fatal(err)
		}
		d.failed(ask.ErrKey)(first())
		d.failed(ask.ErrKey)(second())
		d.isIn(undecided, approval.Withdrawn)
		d.isIn(other, approval.Open)
		d.answered(ask.Answer{ID: "1", State: ask.Withdrawn, Reason: "the key that asked it was revoked"})(d.client(newKey).Wait(d.Context(), "1"))
	})
}

func TestAGrantCoversTheSameCallHoweverItIsSpelledOrDescribed(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		d.post(`{"id": "1", "tool": "Bash", "arguments": {"command": "make a && make é", "timeout": 5}, "purpose": "Build it", "directory": "/a"}`)
		heard := d.waiting(d.Context(), "1")
		d.press(d.latest().ID, ana, relay.Ballot{Outcome: approval.Approve, Grant: approval.SpanQuarter}, nil)
		must(heard())
		for body, want := range map[string]string{
			`{"tool":"Bash","arguments":{ "timeout":5, "comm\u0061nd" : "make a \u0026\u0026 make \u00e9" },"purpose":"Try again","directory":"/a"}`: "grant:" + ana.Email,
			`{"tool":"Bash","arguments":{"command":"make a && make é","timeout":5},"purpose":"Build it","directory":"/b"}`:                           "waiting",
			`{"tool":"Bash","arguments":{"command":"make a && make é","timeout":50},"purpose":"Build it","directory":"/a"}`:                          "waiting",
		} {
			_, text := d.post(body)
			d.contains(text, want)
		}
	})
}

func TestTheKeyIsNotKeptEvenSealed(t *testing.T) {
	atDoor(t, `{name: echoes, match: {source: ask, tool: Bash, command: "echo **"}, decide: approve}`, func(d doorWorld) {
		escaped := strings.Replace(laptopKey, "L", `\u004c`, 1)
		_, text := d.post(fmt.Sprintf(`{"tool": "Bash", "arguments": {"command": "echo %s"}, "purpose": %[2]q, "run": %[2]q, "directory": %[2]q}`, escaped, laptopKey))
		d.contains(text, "waiting")
		stored := d.latest()
		d.contains(stored.Preview, "echo ", "[masked ")
		kept := string(must(json.Marshal(stored))) + d.only().Raw
		if strings.Contains(kept, laptopKey[len("relay_ask_L"):]) {
			d.Errorf("the key is in %s", kept)
		}
	})
}

func TestTheTerminalAnswersFirst(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		d.open(bash("1", "make deploy"))
		heard := d.waiting(d.Context(), "1")
		want := ask.Answer{ID: "1", State: ask.Withdrawn, Reason: "the agent reports that it was answered at its terminal"}
		d.answered(want)(d.laptop.Withdraw(d.Context(), "1", ask.AnsweredAtTerminal))
		d.answered(want)(heard())
		d.shows(d.only(), 0, "Answered at the terminal")
	})
}

func TestNoCardIsLeftSayingOnlyThatACallWhichRanWasDenied(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		decided := func(q ask.Question, outcome approval.Outcome) string {
			id, heard := d.open(q), d.waiting(d.Context(), q.ID)
			d.press(id, ana, relay.Ballot{Outcome: outcome}, nil)
			must(heard())
			return id
		}
		denied, approved := decided(bash("no", "make deploy"), approval.Deny), decided(bash("yes", "make test"), approval.Approve)
		decided(bash("final", "make clean"), approval.Deny)
		sleep(time.Hour)
		d.crash(time.Minute)
		must(d.laptop.Withdraw(d.Context(), "no", ask.Cancelled))
		d.shows(d.messages(3)[0], 0, "Denied by")

		for _, id := range []string{"no", "no", "yes"} {
			must(d.laptop.Withdraw(d.Context(), id, ask.RanAtTerminal))
		}
		sleep(2 * time.Second)
		d.shows(d.messages(3)[0], 0, "Allowed at the terminal", "Denial by", "and ran")
		d.shows(d.messages(3)[1], 0, "Approved by")
		d.audited(denied, "received", "posted", "decided "+ana.Email, "corrected")
		d.audited(approved, "received", "posted", "decided "+ana.Email)
		for _, r := range must(d.relay().Recent(d.Context(), ana, journal.Closing{})).Rows {
			if (r.ID == denied) != (r.Ending() == approval.EndAtTerminal) {
				d.Errorf("the inbox says that %s ended as %v", r.Preview, r.Ending())
			}
		}

		sleep(24 * time.Hour)
		if kept := must(d.session.Load(d.Context(), time.Now())).Postings; len(kept) > 0 {
			d.Errorf("%d cards are still kept for a correction", len(kept))
		}
	})
}

func TestAQuestionThatReachesNobodyIsAnError(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		d.chat.SetFault(failing(chatfake.Post, d.refusal(approval.ClassChannel)))
		for range 2 {
			if status, text := d.post(`{"id": "1", "tool": "Bash", "arguments": {}}`); status != http.StatusFailedDependency {
				d.Errorf("the agent heard %d %s", status, text)
			}
		}
		if answer := must(d.laptop.Wait(d.Context(), "1")); answer.State != ask.Expired {
			d.Errorf("a poll heard %+v", answer)
		}
	})
}
