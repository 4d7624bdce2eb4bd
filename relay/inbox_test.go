package relay_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/journal"
)

func TestTheInboxFoldsRepeatsAndShowsOnlyAnApproversOwn(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		for _, run := range []string{"a", "a", "b"} {
			w.pending(inRun("build", run))
		}
		voted := w.pending(calling("refund"))
		w.pending(calling("email"))
		w.asked(question("q", "run", "a.example.com", "/x"))
		must(w.submit(payloadFor("soon", time.Minute)))
		w.press(voted.ID, ana, relay.Ballot{Outcome: approval.Approve}, nil)

		type row struct {
			subject string
			count   int
			waits   bool
		}
		check := func(p approval.Person, filter relay.InboxFilter, want ...row) {
			var got []row
			for _, r := range must(w.relay().Inbox(p, filter)).Rows {
				if got = append(got, row{r.Subject, len(r.Members), r.Waits}); r.Secrets != (approval.Secrets{}) {
					w.Error("a row holds the request's secrets")
				}
			}
			if !slices.Equal(got, want) {
				w.Errorf("%s with %+v sees %v, want %v", p.Email, filter, got, want)
			}
		}
		check(ana, relay.InboxFilter{}, row{"run_sql", 1, true}, row{"build", 3, true}, row{"a.example.com", 1, true}, row{"refund", 1, false})
		check(ana, relay.InboxFilter{Agent: "agent", Run: "a"}, row{"build", 2, true})
		check(ana, relay.InboxFilter{MaxRows: 1}, row{"run_sql", 1, true})
		check(outsider, relay.InboxFilter{}, row{"email", 1, true})
		check(approval.Person{Email: "anyone@example.org"}, relay.InboxFilter{})

		w.press(voted.ID, ben, relay.Ballot{Outcome: approval.Deny}, nil)
		mine, theirs := must(w.relay().Recent(w.Context(), ana, journal.Closing{})), must(w.relay().Recent(w.Context(), outsider, journal.Closing{}))
		if len(mine.Rows) != 1 || len(theirs.Rows) != 0 {
			w.Errorf("recent decisions: %d for an approver, %d for another", len(mine.Rows), len(theirs.Rows))
		}
	})
}

func TestWithoutNamedApproversOnlyTheLinkReachesARequest(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		e := w.pending(deletion)
		w.press(e.ID, ana, relay.Ballot{Outcome: approval.Approve}, relay.ErrNotFound)
		if rows := must(w.relay().Inbox(ana, relay.InboxFilter{})).Rows; len(rows) > 0 {
			w.Errorf("the inbox has %d rows", len(rows))
		}
		w.pending(deletion)
		if view := must(w.relay().Review(w.Context(), visit(w.chat.Messages()[0].Links[0], ana))); len(view.Same)+view.Waiting+len(view.May.Blocks.Spans) > 0 {
			w.Errorf("a link leads further: %+v", view)
		}
	})
}

func TestOnePressDecidesExactlyItsRequestsEachWithItsOwnQuorum(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		plain, twoPerson, notHers, denied, later := w.pending(calling("build")), w.pending(calling("refund")), w.pending(calling("email")), w.pending(calling("test")), w.pending(calling("build"))
		w.asked(question("q", "run", "a.example.com", "/x"))
		w.press(denied.ID, ben, relay.Ballot{Outcome: approval.Deny}, nil)
		if view := must(w.relay().Review(w.Context(), relay.Visit{ID: plain.ID, Person: ana})); !slices.Equal(view.Same, []string{later.ID}) || view.Next != twoPerson.ID {
			w.Errorf("the same are %q, and next is %q", view.Same, view.Next)
		}

		ids := []string{plain.ID, plain.ID, twoPerson.ID, notHers.ID, denied.ID, "q", "unknown"}
		effects := must(w.relay().DecideAll(w.Context(), ana, ids, approval.Approve, "CHG-1042"))
		for i, want := range []struct {
			state approval.State
			err   error
		}{{approval.Decided, nil}, {approval.Open, nil}, {"", relay.ErrNotFound}, {approval.Decided, relay.ErrClosed}, {approval.Decided, nil}, {"", relay.ErrNotFound}} {
			if got := effects[i]; got.ID != ids[i+1] || got.Request.State != want.state || !errors.Is(got.Err, want.err) {
				w.Errorf("effect %d is %s, %q, %v; want %q, %v", i, got.ID, got.Request.State, got.Err, want.state, want.err)
			}
		}
		w.heard(plain, approval.Approve, ana.Email)
		w.isIn(later.ID, approval.Open)
		if d := w.stored("q").Decision; d.Outcome != approval.Once || d.Reason != "CHG-1042" {
			w.Errorf("wardcell was answered %+v", d)
		}
	})
}

func TestTheRightLinkTellsHowARequestEndedForADay(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.raised(calling("build"), http.StatusOK)
		link := w.only().Links[0]
		w.press(e.ID, ana, relay.Ballot{Outcome: approval.Approve, Reason: "for the release"}, nil)
		w.crash(23 * time.Hour)

		for _, p := range []approval.Person{ben, outsider} {
			view, err := w.relay().Review(w.Context(), visit(link, p))
			if !errors.Is(err, relay.ErrClosed) || view.Decision.Author() != ana.Email || view.ClosedAt.IsZero() {
				w.Fatalf("%s got %+v, %v", p.Email, view, err)
			}
			told := view.Preview + view.Agent + view.Tool + view.Subject + view.Decision.Reason + view.Decision.Votes[0].Note
			if (told != "") != (p.Email == ben.Email) {
				w.Errorf("%s was shown %q", p.Email, told)
			}
		}
		w.choose(link, ana, approval.Approve, nil)
		w.choose(link, outsider, approval.Approve, relay.ErrClosed)
		w.choose(link, ben, approval.StopRun, relay.ErrClosed)
		w.choose(link, ben, approval.StopRun, relay.ErrClosed)
		w.choose(link+"x", ana, approval.Approve, relay.ErrNotFound)
		w.press(e.ID, outsider, relay.Ballot{Outcome: approval.Approve}, relay.ErrNotFound)
		w.audited(e.ID, "received", "posted", "deciding "+ana.Email, "decided "+ana.Email, "too_late "+ben.Email)
	})
}

func TestARequestDecidedBeforeItsCardIsNotSaidToBePosted(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Hang: true}))
		go func() {
			time.Sleep(time.Second)
			_, _ = w.relay().DecideAll(w.Context(), ana, []string{"q"}, approval.Deny, "")
		}()
		submission := relay.Submission{Question: question("q", "run", "a.example.com", "/"), ReceivedAt: time.Now()}
		if receipt := must(w.relay().Submit(w.Context(), submission)); receipt != relay.ReceiptDecided {
			w.Errorf("the guard heard %q", receipt)
		}
	})
}
