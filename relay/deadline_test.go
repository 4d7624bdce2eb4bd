package relay_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/history"
	"gaterelay/relay"
)

func TestTheDeadlineIsTheSoonerOfTheLinkAndGatesTimeout(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		timeout, want time.Duration
		estimate      bool
	}{
		{10 * time.Minute, 10 * time.Minute, true},
		{time.Hour, 30 * time.Minute, false},
		{0, 30 * time.Minute, false},
	} {
		inWorld(t, setup{gateTimeout: test.timeout}, func(w *world) {
			want := time.Now().Add(test.want)
			r := w.stored(w.raised(deletion, http.StatusOK).ID)
			if !r.Deadline().Equal(want) || r.DeadlineIsEstimate() != test.estimate {
				w.Errorf("with a timeout of %s the deadline is %s (an estimate: %t), want %s", test.timeout, r.Deadline(), r.DeadlineIsEstimate(), want)
			}
		})
	}
}

func TestTheEstimatedDeadlineClosesNothingAndTellsNoRequestsApart(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{gateTimeout: time.Minute}, func(w *world) {
		first := w.raised(deletion, http.StatusOK)
		sleep(2 * time.Minute)
		w.isIn(first.ID, approval.Open)
		if _, err := w.submit(first.payload); err != nil {
			w.Errorf("a repeat with another estimate: %v", err)
		}
		earlier, later := w.stored(first.ID), w.stored(w.raise(deletion).ID)
		if !earlier.SameCall(&later) {
			w.Error("two estimates made two calls of one")
		}
	})
}

func (w *world) counted(line string) bool {
	page := httptest.NewRecorder()
	w.metrics.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return strings.Contains(page.Body.String(), line)
}

func TestWhenTheRelayKnowsThatNobodyAnswered(t *testing.T) {
	t.Parallel()
	const nobody, unknown = "nobody answered here before Gate stopped waiting", "no longer waiting at Gate"
	withRule := onOwnPage
	withRule.policy = "rules: [{name: all, decide: approve, match: {tool: run_sql, findings: destructive-sql, preview: DELETE FROM invoices}}]"
	approve := func(want error) func(*world) {
		return func(w *world) { w.choose(w.only().Links[0], ana, approval.Approve, want) }
	}
	for name, test := range map[string]struct {
		setup
		decisionsGet int // from Gate's host; with zero, Gate answers
		meanwhile    func(*world)
		cause        string
	}{
		"on its own page":            {setup: onOwnPage, cause: nobody},
		"without watching":           {setup: setup{ownPage: true, noWatch: true}, cause: "nobody answered here before the review link expired"},
		"short of a quorum":          {setup: twoPeople, meanwhile: approve(nil), cause: "not enough people answered here (1 of 2) before Gate stopped waiting"},
		"after a rule, turned away":  {setup: withRule, decisionsGet: http.StatusForbidden, cause: nobody},
		"not on Gate's page":         {cause: unknown},
		"not after a rule, in doubt": {setup: withRule, decisionsGet: http.StatusBadGateway, cause: unknown},
		"not after a person tried":   {setup: onOwnPage, decisionsGet: http.StatusForbidden, meanwhile: approve(relay.ErrNotTaken), cause: unknown},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, test.setup, func(w *world) {
				if test.decisionsGet != 0 {
					w.intercept(http.MethodPost, answering(test.decisionsGet))
				}
				e := w.raise(deletion)
				if sleep(time.Minute); test.meanwhile != nil {
					test.meanwhile(w)
				}
				w.crash(time.Second)
				sleep(30 * time.Minute)

				want := test.cause != unknown
				if r := w.stored(e.ID); r.Cause != test.cause || r.Unanswered != want {
					w.Errorf("it closed because %q, and Unanswered is %t", r.Cause, r.Unanswered)
				}
				if card := w.chat.Messages()[0]; strings.Contains(card.Text, "answered here") != want || len(card.Links) > 0 {
					w.Errorf("the card has %d links, and says:\n%s", len(card.Links), card.Text)
				}
				var last history.Entry
				for record, err := range history.Events(w.Context(), w.db, history.Filter{ID: e.ID}) {
					last = must(record, err)
				}
				if last.Kind != approval.EventClosed || last.Detail != test.cause {
					w.Errorf("the audit log ends with %s: %s", last.Kind, last.Detail)
				}
				if got := w.counted(`relay_unanswered_total{source="gate"} 1`); got != want {
					w.Errorf("counted: %t", got)
				}
			})
		})
	}
}
