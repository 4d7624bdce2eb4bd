package relay_test

import (
	"net/http"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

func TestOnePressBlocksAnAgentOnTheApproversRoutes(t *testing.T) {
	t.Parallel()
	s := withTeams
	s.policy += "rules: [{name: reads, match: {tool: read, findings: [new-host]}, decide: approve, bypass: [team]}]"
	inWorld(t, s, func(w *world) {
		stranger := calling("build")
		stranger.Agent = "another"
		origin, twoPerson, notHers, other := w.pending(calling("build")), w.pending(calling("refund")), w.pending(calling("email")), w.pending(stranger)
		if view := w.press(origin.ID, ana, blocking(approval.SpanQuarter), nil); view.AlsoAnswered != 1 || view.Made.Kind != approval.Block {
			w.Errorf("made %+v, and answered %d more", view.Made, view.AlsoAnswered)
		}
		w.heard(origin, approval.Deny, ana.Email)
		w.heard(twoPerson, approval.Deny, "block:"+ana.Email)
		w.isIn(notHers.ID, approval.Open)
		w.isIn(other.ID, approval.Open)

		w.crash(14 * time.Minute)
		w.heard(w.raise(calling("read")), approval.Deny, "block:"+ana.Email) // though a rule would approve it
		w.pending(calling("email"))
		w.pending(stranger)
		sleep(time.Minute)
		w.heard(w.raise(calling("read")), approval.Approve, "rule:reads")
		w.audited(origin.ID, "received", "posted", "blocked "+ana.Email, "deciding "+ana.Email, "decided "+ana.Email, "posted", "block_ended")
	})
}

func TestAnApproverLiftsABlockOnlyOnTheirOwnRoutes(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.press(w.pending(calling("build")).ID, ana, blocking(approval.SpanHour), nil)
		block := w.standing(ben, 1)[0]
		must(w.relay().EndStanding(w.Context(), ben, block.ID))
		w.crash(0)
		w.standing(ben, 0)
		w.pending(calling("build"))
		w.heard(w.raise(calling("deploy")), approval.Deny, "block:"+ana.Email)
		must(w.relay().EndStanding(w.Context(), ana, block.ID))
		w.pending(calling("deploy"))
	})
}

func TestAReloadRefusesOpenRequestsAndApprovesNone(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{gate: withRules.gate}, func(w *world) {
		withPassword := inRun("sql", "other")
		withPassword.Preview = "PGPASSWORD=Granite77Lake psql orders"
		rogue, masked, routine := w.pending(inRun("build", "rogue")), w.pending(withPassword), w.pending(calling("read"))
		w.crash(time.Minute)
		refused := w.reload(`rules:
  - {name: halt, match: {run: rogue}, decide: stop_run}
  - {name: leaked, match: {preview: ".*Granite77.*"}, decide: deny}
  - {name: reads, match: {tool: read, findings: [new-host]}, decide: approve}`)
		if refused != 2 {
			w.Errorf("refused %d", refused)
		}
		w.heard(rogue, approval.StopRun, "rule:halt")
		w.heard(masked, approval.Deny, "rule:leaked")
		sleep(time.Minute)
		w.showsEachOnce(w.chat, []escalation{routine})
	})
}

func TestStoppingARunStopsItsOtherRequests(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		origin, hers, notHers, otherRun := w.pending(inRun("build", "a")), w.pending(inRun("refund", "a")), w.pending(inRun("email", "a")), w.pending(inRun("build", "b"))
		if view := w.press(origin.ID, ana, relay.Ballot{Outcome: approval.StopRun}, nil); view.AlsoAnswered != 1 {
			w.Errorf("stopped %d more", view.AlsoAnswered)
		}
		w.heard(hers, approval.StopRun, ana.Email)
		sleep(time.Second)
		if left := w.stored(notHers.ID); left.State != approval.Open || !left.RunStopped {
			w.Errorf("the request that is not hers is %+v", left.Status)
		}
		if left := w.stored(otherRun.ID); left.State != approval.Open || left.RunStopped {
			w.Errorf("the request of another run is %+v", left.Status)
		}
	})
}

func TestALinkAloneStopsOneRequest(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		sibling := w.pending(deletion)
		w.choose(link, ana, approval.StopRun, nil)
		sleep(time.Second)
		if left := w.stored(sibling.ID); left.State != approval.Open || !left.RunStopped {
			w.Errorf("the other request is %+v", left.Status)
		}
	})
}

// hangApprovals has Gate sit on approvals for a while, and then take them or not.
func (w *world) hangApprovals(take bool) {
	w.intercept(http.MethodPost, func(rw http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("outcome") == string(approval.Approve) {
			time.Sleep(time.Second)
			if !take {
				<-r.Context().Done()
				return
			}
		}
		w.gate.ServeHTTP(rw, reread(r))
	})
}

func TestARefusalEndsTheResendingOfAnApproval(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]time.Duration{"during an attempt": time.Second / 2, "between two": 2500 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, withTeams, func(w *world) {
				e := w.pending(calling("build"))
				w.hangApprovals(false)
				go func() {
					_, _ = w.relay().Decide(w.Context(), relay.Ballot{Visit: relay.Visit{ID: e.ID, Person: ana}, Outcome: approval.Approve})
				}()
				sleep(delay)
				view := w.press(e.ID, ben, relay.Ballot{Outcome: approval.StopRun}, nil)
				if view.State != approval.Decided || view.Decision.Outcome != approval.StopRun || view.Overruled.Result != approval.Unknown {
					w.Errorf("it ended %s with %+v, over %+v", view.State, view.Decision, view.Overruled)
				}
				w.heard(e, approval.StopRun, ben.Email)
				if sleep(time.Minute); len(w.gateCalls.of(http.MethodPost)) != 2 {
					w.Errorf("%d posts to Gate", len(w.gateCalls.of(http.MethodPost)))
				}
			})
		})
	}
}

func TestAnApproverHearsThatTheyWereOverruled(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.hangApprovals(false)
		go func() {
			time.Sleep(time.Second)
			_, _ = w.relay().Decide(w.Context(), relay.Ballot{Visit: relay.Visit{ID: e.ID, Person: ben}, Outcome: approval.Deny})
		}()
		w.press(e.ID, ana, granting(approval.SpanHour), relay.ErrOverruled)
		w.heard(e, approval.Deny, ben.Email)
	})
}

func TestARefusalThatComesTooLateIsRecordedAndToldSo(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.hangApprovals(true)
		b := granting(approval.SpanHour)
		b.Visit = relay.Visit{ID: e.ID, Person: ana}
		go func() { _, _ = w.relay().Decide(w.Context(), b) }()
		sleep(time.Second / 2)
		if view := w.press(e.ID, ben, relay.Ballot{Outcome: approval.StopRun}, relay.ErrClosed); view.Decision.Outcome != approval.Approve {
			w.Errorf("it ended with %+v", view.Decision)
		}
		w.heard(e, approval.Approve, ana.Email)
		w.standing(ana, 0) // somebody objected, so the approval is not extended
		w.audited(e.ID, "received", "posted", "deciding "+ana.Email, "objected "+ben.Email, "decided "+ana.Email, "too_late "+ben.Email)
	})
}

func TestARefusalThatWaitsForAnAttemptSurvivesACrash(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.hangApprovals(false)
		engine := w.relay()
		for _, b := range []relay.Ballot{{Visit: relay.Visit{ID: e.ID, Person: ana}, Outcome: approval.Approve}, {Visit: relay.Visit{ID: e.ID, Person: ben}, Outcome: approval.Deny}} {
			go func() { _, _ = engine.Decide(w.Context(), b) }()
			sleep(time.Millisecond)
		}
		w.crash(time.Second)
		w.heard(e, approval.Deny, ben.Email)
	})
}
