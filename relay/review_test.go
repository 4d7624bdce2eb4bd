package relay_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/review"
	"gaterelay/internal/store/history"
	"gaterelay/relay"
)

var (
	ana      = approval.Person{Email: "ana@example.com"}
	ben      = approval.Person{Email: "ben@example.com", Groups: []string{"dba"}}
	outsider = approval.Person{Email: "eve@example.com", Groups: []string{"sales"}}

	onOwnPage = setup{ownPage: true, gate: gatesim.Config{RequireInboundSecret: true}}
	twoPeople = setup{ownPage: true, gate: onOwnPage.gate, policy: `
routes: [{match: {agent: "*"}, to: [default], approvers: [ana@example.com, "group:dba"], quorum: 2}]`}
)

func visit(link string, p approval.Person) relay.Visit {
	u := must(url.Parse(link))
	return relay.Visit{ID: path.Base(u.Path), Digest: review.Digest(u.Query().Get("t")), Person: p}
}

func (w *world) choose(link string, p approval.Person, outcome approval.Outcome, want error) relay.View {
	w.Helper()
	request, err := w.relay().Decide(w.Context(), relay.Ballot{Visit: visit(link, p), Outcome: outcome})
	if !errors.Is(err, want) {
		w.Fatalf("%s chose %s and got %v, want %v", p.Email, outcome, err, want)
	}
	return request
}

func TestAQuorumCountsDistinctApproversAcrossARestart(t *testing.T) {
	t.Parallel()
	onBoth(t, twoPeople, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		w.choose(link, outsider, approval.Approve, relay.ErrNotApprover)
		w.choose(link, approval.Person{}, approval.Deny, relay.ErrNotApprover)
		w.choose(link, ana, approval.Approve, nil)
		w.crash(time.Second)
		w.choose(link, approval.Person{Email: "ANA@example.com"}, approval.Approve, relay.ErrAlreadyVoted)
		w.shows(w.only(), 1, "1 of 2")

		w.choose(link, ben, approval.Approve, nil)
		const both = "ana@example.com, ben@example.com"
		w.heard(e, approval.Approve, both)
		w.shows(w.only(), 0, "Approved by")
		w.audited(e.ID, "received", "posted", "forbidden eve@example.com", "forbidden",
			"voted ana@example.com", "voted ben@example.com", "deciding "+both, "decided "+both)
	})
}

func TestOneDenialEndsAQuorum(t *testing.T) {
	t.Parallel()
	inWorld(t, twoPeople, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		w.choose(link, ana, approval.Approve, nil)
		w.intercept(http.MethodPost, answering(http.StatusTooManyRequests))
		w.choose(link, ana, approval.StopRun, nil)
		w.choose(link, ben, approval.Approve, relay.ErrDeciding) // even before Gate has taken it
		w.atGate.Store(nil)
		w.heard(e, approval.StopRun, ana.Email)
	})
}

func TestOfManyConcurrentChoicesOneOutcomeCounts(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		var (
			racing  sync.WaitGroup
			counted sync.Map
		)
		for i := range 20 {
			racing.Go(func() {
				outcome := []approval.Outcome{approval.Approve, approval.Deny}[i%2]
				if _, err := w.relay().Decide(w.Context(), relay.Ballot{Visit: visit(link, approval.Person{}), Outcome: outcome}); err == nil {
					counted.Store(outcome, true)
				}
			})
		}
		racing.Wait()
		var winners []approval.Outcome
		for outcome := range counted.Range {
			winners = append(winners, outcome.(approval.Outcome))
		}
		if posts := len(w.gateCalls.of(http.MethodPost)); len(winners) != 1 || posts != 1 {
			w.Fatalf("people were told that %q counted, after %d posts to Gate", winners, posts)
		}
		w.heard(e, winners[0], "")
	})
}

func TestAnApprovalThatGateDidNotTakeCanBeTriedAgain(t *testing.T) {
	t.Parallel()
	inWorld(t, twoPeople, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		w.choose(link, ana, approval.Approve, nil)
		w.intercept(http.MethodPost, answering(http.StatusUnauthorized))
		w.choose(link, ben, approval.Approve, relay.ErrNotTaken)
		w.shows(w.only(), 1, "did not take it")
		w.atGate.Store(nil)
		w.choose(link, ben, approval.Approve, nil)
		w.heard(e, approval.Approve, "ana@example.com, ben@example.com")
	})
}

func TestAPersonsLostDecisionIsShownAsUnknown(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.loseGatesAnswers()
		if got := w.choose(w.only().Links[0], ana, approval.Approve, nil); got.Decision.Result != approval.Unknown {
			w.Errorf("the result is %s", got.Decision.Result)
		}
		w.shows(w.only(), 1, "result unknown")
		sleep(10 * time.Second)
		w.shows(w.only(), 0, "result unknown")
	})
}

func TestAnApprovalInLimboCanBeOvertakenByADenial(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		w.intercept(http.MethodPost, answering(http.StatusBadGateway))
		w.choose(link, ana, approval.Approve, nil)
		sleep(5 * time.Second)
		w.shows(w.only(), 1, "result unknown")
		w.choose(link, ben, approval.Deny, nil)
		w.atGate.Store(nil)
		w.heard(e, approval.Deny, ben.Email)
	})
}

func TestOnlyTheRelaysOwnTokenOpensItsPage(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]setup{"own page": onOwnPage, "Gate's page": {}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, s, func(w *world) {
				e := w.raised(deletion, http.StatusOK)
				for _, v := range []relay.Visit{{ID: e.ID}, {ID: "unknown"}, visit(e.payload.ReviewURL, ana)} {
					if _, err := w.relay().Review(w.Context(), v); !errors.Is(err, relay.ErrNotFound) {
						w.Errorf("%+v got %v", v, err)
					}
				}
			})
		})
	}
}

func TestAPersonsDecisionThatCannotBeRecordedDoesNotCount(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		w.store.failing.Store(true)
		w.choose(link, ana, approval.Approve, relay.ErrUnavailable)
		w.crash(time.Second)
		w.choose(link, ben, approval.Deny, nil)
		w.heard(e, approval.Deny, ben.Email)
	})
}

func TestADecisionUnderWayAtAStopIsReportedToItsAuthor(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.intercept(http.MethodPost, func(rw http.ResponseWriter, r *http.Request) {
			go func() { _ = w.relay().Stop() }()
			time.Sleep(time.Second)
			w.gate.ServeHTTP(rw, r)
		})
		if got := w.choose(w.only().Links[0], ana, approval.Approve, nil); got.State != approval.Decided {
			w.Errorf("the request is %s", got.State)
		}
	})
}

func TestTheAuditLogSaysWhenGroupsCouldNotBeRead(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		unchecked := approval.Person{Email: ben.Email, GroupsIncomplete: true}
		for i, tc := range []struct {
			tool string
			p    approval.Person
			want string
		}{
			{"build", unchecked, "not known to be an approver: their groups could not all be read"},
			{"deploy", unchecked, "not an approver"}, // its route names no group
			{"build", outsider, "not an approver"},
		} {
			ticket := calling(tc.tool)
			ticket.Agent = fmt.Sprint("agent-", i)
			e := w.pending(ticket)
			sleep(10 * time.Second)
			w.choose(w.messages(i + 1)[i].Links[0], tc.p, approval.Approve, relay.ErrNotApprover)
			var got []string
			for record, err := range history.Events(w.Context(), w.db, history.Filter{ID: e.ID, Kinds: []approval.EventKind{approval.EventForbidden}}) {
				got = append(got, must(record, err).Detail)
			}
			if !slices.Equal(got, []string{tc.want}) {
				w.Errorf("%s by %+v is recorded as %q", tc.tool, tc.p, got)
			}
		}
	})
}
