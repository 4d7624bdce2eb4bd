package relay_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
)

var withRules = setup{gate: gatesim.Config{RequireInboundSecret: true}, policy: `
rules:
  - {name: reads, match: {tool: read, findings: [new-host]}, decide: approve}
  - {name: few, match: {tool: capped, findings: [new-host]}, decide: approve, max_per_hour: 2}
  - {name: trial, match: {tool: shadowed, findings: [new-host]}, decide: approve, shadow: true}
  - {name: no-drops, match: {tool: drop}, decide: deny}
  - {name: halt, match: {tool: wipe}, decide: stop_run}
`}

func calling(tool string) gatesim.Ticket {
	return gatesim.Ticket{Tool: tool, Agent: "agent", Preview: "a short preview", Findings: []approval.Finding{{RuleID: "new-host"}}}
}

// heard checks what the agent was told, and by whom.
func (w *world) heard(e escalation, outcome approval.Outcome, by string) {
	w.Helper()
	if verdict, err := e.Wait(w.Context()); err != nil || verdict.Outcome != outcome || verdict.DecidedBy != by {
		w.Errorf("the agent heard %s by %q (%v), want %s by %q", verdict.Outcome, verdict.DecidedBy, err, outcome, by)
	}
}

func TestARuleDecidesAndChatGetsAQuietNotice(t *testing.T) {
	t.Parallel()
	for tool, want := range map[string]struct {
		outcome approval.Outcome
		rule    string
	}{"read": {approval.Approve, "reads"}, "drop": {approval.Deny, "no-drops"}, "wipe": {approval.StopRun, "halt"}} {
		t.Run(tool, func(t *testing.T) {
			onBoth(t, withRules, func(w *world) {
				e := w.raised(calling(tool), http.StatusOK)
				w.heard(e, want.outcome, "rule:"+want.rule)
				notice := w.only()
				if w.shows(notice, 0, "by rule", want.rule); len(notice.Pings) > 0 {
					w.Errorf("the notice pings %q", notice.Pings)
				}
				w.audited(e.ID, "received", "deciding rule:"+want.rule, "decided rule:"+want.rule, "posted")
			})
		})
	}
}

func TestARuleDecidesWhileChatIsDownAndIsShownAfterwards(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Hang: true}))
		e := w.raised(calling("read"), http.StatusOK)
		if w.heard(e, approval.Approve, "rule:reads"); e.took != 0 {
			w.Errorf("took %s", e.took)
		}
		w.chat.SetFault(nil)
		w.crash(3 * time.Hour)
		w.shows(w.only(), 0, "reads")
	})
}

func TestNoticesAreGatheredIntoOneAMinute(t *testing.T) {
	t.Parallel()
	onBoth(t, withRules, func(w *world) {
		for range 100 {
			w.raised(calling("read"), http.StatusOK)
			sleep(500 * time.Millisecond)
		}
		w.only()
		sleep(11 * time.Second)
		w.shows(w.messages(2)[1], 0, "99 requests")
		sleep(time.Hour)
		w.messages(2)
	})
}

func TestNoRecordNoDecision(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		w.store.failing.Store(true)
		w.raised(calling("read"), http.StatusServiceUnavailable)
		if posts := w.gateCalls.of(http.MethodPost); len(posts) > 0 {
			w.Error("a decision was sent that the store does not hold")
		}
	})
}

func TestAShadowRuleOnlyRecords(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		e := w.raised(calling("shadowed"), http.StatusOK)
		w.shows(w.only(), 1)
		w.audited(e.ID, "received", "shadowed rule:trial", "posted")
	})
}

func TestAGuardThatHoldsARuleBackIsNamedOnTheCard(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		ticket := calling("read")
		ticket.Preview = "cut short…"
		w.raised(ticket, http.StatusOK)
		w.shows(w.only(), 1, "reads", "preview")
	})
}

func TestACapSurvivesARestartAndLiftsAfterAnHour(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		for range 2 {
			w.heard(w.raised(calling("capped"), http.StatusOK), approval.Approve, "rule:few")
		}
		sleep(2 * time.Minute)
		w.crash(50 * time.Minute)
		asked := w.raised(calling("capped"), http.StatusOK)
		w.isIn(asked.ID, approval.Open)
		w.shows(w.messages(3)[2], 1, "limit of 2 an hour")
		sleep(9 * time.Minute)
		w.heard(w.raised(calling("capped"), http.StatusOK), approval.Approve, "rule:few")
	})
}

func TestAnApprovalThatGateRefusesGoesToAPerson(t *testing.T) {
	t.Parallel()
	for status, cause := range map[int]string{
		http.StatusNotFound:     "404",
		http.StatusUnauthorized: "RELAY_GATE_INBOUND_HEADER",
		http.StatusFound:        "login page",
		http.StatusOK:           "still live",
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			inWorld(t, withRules, func(w *world) {
				w.intercept(http.MethodPost, answering(status))
				e := w.raised(calling("capped"), http.StatusOK)
				w.shows(w.only(), 1, "Gate did not take it", http.StatusText(status))
				if card := w.only().Text; strings.Contains(card, "RELAY_") {
					w.Errorf("the card names a setting:\n%s", card)
				}
				w.contains(w.log.String(), cause)
				w.audited(e.ID, "received", "deciding rule:few", "failed rule:few", "posted")

				w.atGate.Store(nil)
				for range 2 { // the refused one used up nothing
					w.heard(w.raised(calling("capped"), http.StatusOK), approval.Approve, "rule:few")
				}
			})
		})
	}
}

func TestARefusedDenialIsRetriedAndNeverBecomesALink(t *testing.T) {
	t.Parallel()
	onBoth(t, withRules, func(w *world) {
		w.intercept(http.MethodPost, answering(http.StatusUnauthorized))
		e := w.raised(calling("drop"), http.StatusOK)
		sleep(6 * time.Minute)
		w.shows(w.only(), 0, "not taken", "401")
		w.crash(time.Second)
		sleep(time.Second)
		w.shows(w.only(), 0, "not taken")

		w.atGate.Store(nil)
		w.heard(e, approval.Deny, "rule:no-drops")
		sleep(5 * time.Second)
		w.shows(w.only(), 0, "Denied by rule")
	})
}

func TestADenialThatGateNeverTakesIsNotClaimed(t *testing.T) {
	t.Parallel()
	s := withRules
	s.noWatch = true
	inWorld(t, s, func(w *world) {
		shut := answering(http.StatusUnauthorized)
		w.atGate.Store(&shut)
		e := w.raised(calling("drop"), http.StatusOK)
		w.crash(time.Minute)
		sleep(time.Hour)
		w.isIn(e.ID, approval.Expired)
		if notice := w.only(); strings.Contains(notice.Text, "Denied") || len(notice.Links) > 0 {
			w.Errorf("the notice says:\n%s", notice.Text)
		}
	})
}

func (w *world) loseGatesAnswers() {
	w.intercept(http.MethodPost, func(_ http.ResponseWriter, r *http.Request) {
		w.gate.ServeHTTP(httptest.NewRecorder(), r)
		<-r.Context().Done()
	})
}

func TestALostAnswerStaysUnknownAndCountsTowardTheCap(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		w.loseGatesAnswers()
		for range 2 {
			e := w.raised(calling("capped"), http.StatusOK)
			sleep(5 * time.Second)
			if got := w.stored(e.ID); e.took > 1500*time.Millisecond || got.State != approval.Decided || got.Decision.Result != approval.Unknown {
				w.Errorf("after %s: %s, %+v", e.took, got.State, got.Decision)
			}
		}
		w.shows(w.only(), 0, "sent by rule few, result unknown")
		w.isIn(w.raise(calling("capped")).ID, approval.Open)
	})
}

func TestACrashWhileSendingIsRetried(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		arrived bool
		want    approval.Result
	}{"before Gate had it": {false, approval.Taken}, "after Gate took it": {true, approval.Unknown}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, withRules, func(w *world) {
				w.intercept(http.MethodPost, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
				if test.arrived {
					w.loseGatesAnswers()
				}
				raised := make(chan escalation)
				go func() { raised <- w.raise(calling("read")) }()
				sleep(time.Millisecond)
				w.store.failing.Store(true)
				w.atGate.Store(nil)
				// The call under way dies with the process.
				old := w.relay()
				w.session.Close()
				w.start(nil)
				defer func() { _ = old.Stop() }()

				e := <-raised
				sleep(5 * time.Second)
				if got := w.stored(e.ID); got.State != approval.Decided || got.Decision.Result != test.want {
					w.Errorf("%s, %+v", got.State, got.Decision)
				}
			})
		})
	}
}

func TestAnApprovalThatHangsWhileTheLinkStaysLiveGoesToAPerson(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		w.intercept(http.MethodPost, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		w.raised(calling("read"), http.StatusOK)
		w.shows(w.only(), 0, "result unknown")
		sleep(10 * time.Second)
		w.shows(w.messages(2)[1], 1, "sent by rule reads, result unknown")
	})
}

func TestAnApprovalThatIsLostAndThenRefusedGoesToAPerson(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		var calls atomic.Int32
		between := http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
			rw.WriteHeader(map[bool]int{true: http.StatusBadGateway, false: http.StatusUnauthorized}[calls.Add(1) == 1])
		})
		w.atGate.Store(&between)
		w.raised(calling("read"), http.StatusOK)
		sleep(10 * time.Second)
		w.shows(w.messages(2)[1], 1, "result unknown", "401")
	})
}

func TestOneStray404DoesNotEndAStop(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		between := http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				rw.WriteHeader(http.StatusBadGateway)
				return
			}
			w.atGate.Store(nil)
			rw.WriteHeader(http.StatusNotFound)
		})
		w.atGate.Store(&between)
		w.heard(w.raised(calling("wipe"), http.StatusOK), approval.StopRun, "rule:halt")
	})
}

func TestAfterAStalledDiskNothingIsDecidedAndNoLinkStays(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"read", "unruled"} {
		t.Run(tool, func(t *testing.T) {
			inWorld(t, withRules, func(w *world) {
				w.store.stall.Store(int64(7 * time.Second))
				e := w.raised(calling(tool), http.StatusServiceUnavailable)
				sleep(10 * time.Second)
				w.isIn(e.ID, approval.Undelivered)
				w.showsEachOnce(w.chat, nil)
				if posts := w.gateCalls.of(http.MethodPost); len(posts) > 0 {
					w.Error("a decision was sent after Gate had heard 503")
				}
			})
		})
	}
}
