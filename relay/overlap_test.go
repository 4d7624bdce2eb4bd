package relay_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/relay"
)

// These tests are about one thing happening in the middle of another.

const denyBuilds = "rules: [{name: halt, match: {tool: build}, decide: deny}]"

// pressing is press in the background. The channel gets its error.
func (w *world) pressing(id string, p approval.Person, b relay.Ballot) <-chan error {
	b.Visit = relay.Visit{ID: id, Person: p}
	engine, answer := w.relay(), make(chan error, 1)
	go func() { _, err := engine.Decide(w.Context(), b); answer <- err }()
	sleep(time.Millisecond)
	return answer
}

func TestARequestThatArrivesDuringAReloadGetsTheNewPolicy(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		issue := w.cfg.IssueLink
		w.cfg.IssueLink = func(id string) (string, approval.TokenDigest) {
			w.reload(denyBuilds)
			return issue(id)
		}
		w.crash(0)
		w.heard(w.raise(calling("build")), approval.Deny, "rule:halt")
	})
}

func TestARestartDoesNotResendAnApprovalThatTheNewPolicyDenies(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.hangApprovals(false)
		w.pressing(e.ID, ana, relay.Ballot{Outcome: approval.Approve})
		w.atGate.Store(nil)
		w.policy.Store(must(policy.Parse("policy.yaml", []byte(denyBuilds), w.environment)))
		w.crash(time.Second)
		w.heard(e, approval.Deny, "rule:halt")
	})
}

func TestARefusalStopsAnApprovalThatWaitsForItsTurn(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		all := w.burst(129) // one more than are sent at once
		var ids []string
		for _, e := range all {
			ids = append(ids, e.ID)
		}
		w.hangApprovals(true)
		go func() { _, _ = w.relay().DecideAll(w.Context(), ana, ids[:128], approval.Approve, "") }()
		sleep(time.Millisecond)
		last := all[128]
		pressed := w.pressing(last.ID, ana, relay.Ballot{Outcome: approval.Approve})
		view := w.press(last.ID, ben, relay.Ballot{Outcome: approval.Deny}, nil)
		if err := <-pressed; !errors.Is(err, relay.ErrOverruled) || view.Overruled.Result != approval.NotTaken {
			w.Errorf("the approver heard %v, and the approval is %+v", err, view.Overruled)
		}
		w.contains(view.Note, "not sent")
		w.heard(last, approval.Deny, ben.Email)
	})
}

func TestAPressIsAnsweredThoughAShutdownKeepsItFromBeingSent(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.hangApprovals(false)
		w.pressing(e.ID, ana, relay.Ballot{Outcome: approval.Approve})
		refusal := w.pressing(e.ID, ben, relay.Ballot{Outcome: approval.Deny})
		w.stop()
		w.start(nil)
		if sleep(15 * time.Second); len(refusal) == 0 {
			w.Error("the press still waits")
		}
		w.heard(e, approval.Deny, ben.Email)
	})
}

func TestARefusalJustAfterExpiryIsRecorded(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.gateConfig.Watch = false
		w.crash(0)
		e := w.pending(calling("build"))
		w.hangApprovals(false)
		sleep(time.Until(w.stored(e.ID).ExpiresAt) - time.Second)
		w.pressing(e.ID, ana, relay.Ballot{Outcome: approval.Approve})
		sleep(1500 * time.Millisecond)
		w.press(e.ID, ben, relay.Ballot{Outcome: approval.Deny}, relay.ErrClosed)
		w.audited(e.ID, "received", "posted", "reminded", "deciding "+ana.Email, "too_late "+ben.Email)
	})
}

func TestABlockIsMadeOnceWhateverBecameOfItsRequest(t *testing.T) {
	t.Parallel()
	for _, state := range []approval.State{approval.Open, approval.Decided} {
		inWorld(t, withTeams, func(w *world) {
			e := w.pending(calling("build"))
			if state == approval.Open {
				w.intercept(http.MethodPost, answering(http.StatusBadGateway))
			}
			w.press(e.ID, ana, blocking(approval.SpanQuarter), nil)
			w.crash(2 * time.Minute)
			w.isIn(e.ID, state)
			for _, b := range []struct {
				by   approval.Person
				span approval.Span
			}{{ana, approval.SpanQuarter}, {ana, approval.SpanHour}, {ana, approval.SpanHour}, {ben, approval.SpanQuarter}, {ben, approval.SpanQuarter}} {
				w.press(e.ID, b.by, blocking(b.span), nil)
			}
			w.crash(0)
			w.standing(ana, 2)
			if len(w.details(approval.EventBlocked)) != 3 {
				w.Errorf("made %q", w.details(approval.EventBlocked))
			}
		})
	}
}

func TestNoBlockIsOfferedThatWouldHoldNowhere(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.reload("") // with no approvers in the policy, the open request keeps its own
		if view := must(w.relay().Review(w.Context(), relay.Visit{ID: e.ID, Person: ana})); len(view.May.Blocks.Spans) > 0 {
			w.Errorf("offered %+v", view.May.Blocks.Spans)
		}
		w.press(e.ID, ana, blocking(approval.SpanHour), relay.ErrNotOffered)
		w.press(e.ID, ana, relay.Ballot{Outcome: approval.Deny}, nil)
	})
}

func TestABlockBeatsAGrantOnARequestThatItCannotRefuse(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		for _, id := range []string{"blocked", "granted", "repeat"} {
			q := question(id, "run", "a.example.com", "/")
			if id != "blocked" {
				q.Outcomes = []approval.Outcome{approval.Once}
			}
			w.asked(q)
		}
		w.press("blocked", ana, blocking(approval.SpanHour), nil)
		w.press("granted", ben, relay.Ballot{Outcome: approval.Once, Grant: approval.SpanHour}, nil)
		w.isIn("repeat", approval.Open)
	})
}

func TestALinkDoesNotShowTheNoteOnAGrant(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		link := w.only().Links[0]
		w.press(e.ID, ana, relay.Ballot{Outcome: approval.Approve, Grant: approval.SpanHour, Reason: "ticket 4471"}, nil)
		view, err := w.relay().Review(w.Context(), visit(link, outsider))
		if !errors.Is(err, relay.ErrClosed) || view.Made.Votes[0].Note != "" {
			w.Errorf("got %+v, %v", view.Made, err)
		}
	})
}

func TestAnAlwaysStaysInItsRunThoughMaskingMakesTwoAlike(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		for _, id := range []string{"Granite77Lake", "Basalt88River"} {
			w.asked(question(id[:6], fmt.Sprint("PGPASSWORD=", id), "a.example.com", "/"))
		}
		w.press("Granit", ana, relay.Ballot{Outcome: approval.AlwaysHost}, nil)
		w.isIn("Basalt", approval.Open)
	})
}
