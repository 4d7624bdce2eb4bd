package relay_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
)

// payloadFor is a webhook that the stand-in Gate never raised.
func payloadFor(id string, life time.Duration) gatesim.Payload {
	link := gateURL + gatesim.Path + id
	return gatesim.Payload{
		ApprovalID: id, ToolName: "run_sql", AgentID: "agent-" + id, ExpiresAt: time.Now().Add(life).Format(time.RFC3339Nano),
		ReviewURL: link + "?t=token-of-" + id, DecisionURL: link, Token: "token-of-" + id, Outcomes: []approval.Outcome{approval.Approve, approval.Deny},
	}
}

func TestAnIdleChannelGetsTheCardAtOnce(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		card := w.only()
		w.shows(card, 1, "run_sql", "support-agent", "run-8812", "destructive-sql", "DELETE FROM invoices", "agents.example.internal")
		if e.took != 0 || card.Links[0] != e.payload.ReviewURL || len(card.Pings) != 1 {
			w.Errorf("took %s, links %q, pings %q", e.took, card.Links, card.Pings)
		}
		w.audited(e.ID, "received", "posted")
	})
}

func TestRepeatsGiveOneCardAndTheSameAnswer(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Delay: time.Second}))
		payload := payloadFor("a", time.Hour)
		var repeats sync.WaitGroup
		for range 3 {
			repeats.Go(func() {
				if receipt, err := w.submit(payload); receipt != relay.ReceiptPosted {
					w.Errorf("a concurrent repeat got %q, %v", receipt, err)
				}
			})
		}
		repeats.Wait()
		w.crash(0)
		if receipt, err := w.submit(payload); receipt != relay.ReceiptPosted {
			w.Errorf("a repeat after a crash got %q, %v", receipt, err)
		}
		payload.Preview = "something else"
		if _, err := w.submit(payload); !errors.Is(err, relay.ErrConflict) {
			w.Errorf("other content got %v", err)
		}
		sleep(time.Minute)
		w.only()
	})
}

func TestARepeatOfAClosedRequestPostsNothing(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		w.answerAtGate(e, approval.Approve)
		sleep(10 * time.Second)
		w.crash(time.Minute)
		if receipt, err := w.submit(e.payload); receipt != relay.ReceiptPosted {
			w.Errorf("got %q, %v", receipt, err)
		}
		w.shows(w.only(), 0)
	})
}

func TestAnExpiredRequestNamesBothClocks(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		_, err := w.submit(payloadFor("a", -time.Hour))
		if !errors.Is(err, relay.ErrExpired) {
			w.Fatalf("got %v", err)
		}
		w.contains(err.Error(), "1999-12-31T23:00:00Z", "2000-01-01T00:00:00Z")
		w.messages(0)
	})
}

func TestTheLatestDeadlineThatDotNetCanWriteSurvivesARestart(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		payload := payloadFor("a", 0)
		payload.ExpiresAt = "9999-12-31T23:59:59.9999999+00:00"
		must(w.submit(payload))
		w.crash(time.Hour)
		w.isIn("a", approval.Open)
	})
}

func TestCredentialsAreMaskedBeforeTheyAreStored(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		key := "AKIA" + "IOSFODNN7EXAMPLE"
		payload := payloadFor("abcdef", time.Hour)
		payload.Preview = strings.Join([]string{key, payload.Token, secret}, " and ")
		must(w.submit(payload))
		want := "[masked 20 chars] and [masked 15 chars] and [masked 25 chars]"
		if got := w.stored("abcdef").Preview; got != want {
			w.Errorf("stored %q, want %q", got, want)
		}
		w.shows(w.only(), 1, want)
	})
}

func TestGateHearsOfAnOutageInsideItsBudget(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]chatfake.Fault{
		"down":                                   {Status: http.StatusServiceUnavailable},
		"hanging":                                {Hang: true},
		"limited for longer than the link lives": {RetryAfter: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, setup{}, func(w *world) {
				w.chat.SetFault(failing(chatfake.Post, fault))
				e := w.raised(deletion, http.StatusServiceUnavailable)
				if e.took > 5*time.Second {
					w.Errorf("took %s", e.took)
				}
				w.chat.SetFault(nil)
				began := time.Now()
				if _, err := w.submit(e.payload); !errors.Is(err, relay.ErrUndelivered) || time.Since(began) != 0 {
					w.Errorf("a repeat got %v after %s", err, time.Since(began))
				}
				w.crash(0)
				sleep(2 * time.Hour)
				w.messages(0)
				w.isIn(e.ID, approval.Undelivered)
				w.contains(w.log.String(), `level=ERROR msg="request closed"`)
			})
		})
	}
}

func TestAChannelThatRefusesForGoodGives424UntilItIsFixed(t *testing.T) {
	t.Parallel()
	for _, class := range []approval.Class{approval.ClassCredentials, approval.ClassChannel, approval.ClassBody} {
		t.Run(string(class), func(t *testing.T) {
			onBoth(t, setup{}, func(w *world) {
				w.chat.SetFault(failing(chatfake.Post, w.refusal(class)))
				for range 8 {
					if e := w.raised(deletion, http.StatusFailedDependency); e.took > 2100*time.Millisecond {
						w.Errorf("took %s", e.took)
					}
				}
				w.chat.SetFault(nil)
				w.raised(deletion, http.StatusOK)
				w.only()
			})
		})
	}
}

func TestAPostThatLandsTooLateIsCorrected(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{DelayResponse: 6 * time.Second}))
		w.raised(deletion, http.StatusServiceUnavailable)
		sleep(5 * time.Second)
		w.shows(w.only(), 0, "Too late to review")
	})
}

func TestARefusedBodyGoesOutAsAMinimalCard(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.chat.SetFault(func(call chatfake.Call) chatfake.Fault {
			if strings.Contains(call.Body, "invoices") {
				return w.refusal(approval.ClassBody)
			}
			return chatfake.Fault{}
		})
		e := w.raised(deletion, http.StatusOK)
		w.shows(w.only(), 1)
		w.crash(0)
		w.answerAtGate(e, approval.Deny)
		sleep(10 * time.Second)
		w.shows(w.only(), 0, "No longer waiting")
	})
}

func TestACardThatWasMinimalOnSuspicionGetsItsTextBack(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{to: []approval.Target{onDiscord}}, func(w *world) {
		w.chat.SetFault(failingAtFirst(2, chatfake.Fault{Status: http.StatusInternalServerError}))
		w.raised(deletion, http.StatusOK)
		card := w.only()
		if w.shows(card, 1, "DELETE FROM invoices"); card.Edits != 1 {
			w.Errorf("%d edits, want 1", card.Edits)
		}
	})
}

func TestAFailingStoreAcknowledgesAndPostsNothing(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.store.failing.Store(true)
		w.raised(deletion, http.StatusServiceUnavailable)
		w.messages(0)
		select {
		case <-w.relay().Done():
		default:
			w.Error("the relay carries on with memory that the store does not hold")
		}
	})
}

func TestOneDeadChannelDelaysNoOther(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{to: []approval.Target{onSlack, onDiscord}}, func(w *world) {
		w.discord.SetFault(failing(chatfake.Post, chatfake.Fault{Hang: true}))
		e := w.raised(deletion, http.StatusOK)
		if e.took != 0 {
			w.Errorf("took %s", e.took)
		}
		all := append(w.burst(100), e)
		sleep(7 * time.Second)
		w.showsEachOnce(w.slack, all)

		w.discord.SetFault(nil)
		sleep(time.Minute)
		w.showsEachOnce(w.discord, all)
		if got := w.slack.Messages()[0].Pings; !slices.Equal(got, onSlack.Mentions) {
			w.Errorf("pinged %q", got)
		}
	})
}

func TestAMessageThatAProxyFiltersDoesNotBlockItsChannel(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusBadGateway} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			onBoth(t, setup{}, func(w *world) {
				w.chat.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: time.Second}))
				filtered := w.raised(deletion, http.StatusAccepted)
				w.chat.SetFault(func(call chatfake.Call) chatfake.Fault {
					if strings.Contains(call.Body, "invoices") {
						return chatfake.Fault{Status: status, Body: "<html>blocked</html>"}
					}
					return chatfake.Fault{}
				})
				sleep(10 * time.Second)
				w.showsEachOnce(w.chat, []escalation{filtered, w.raised(calling("read"), http.StatusOK)})
			})
		})
	}
}

func TestEveryAnswerAndDecisionWaitsForTheDisk(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		synced := func(when string, want bool) {
			if w.store.unsynced.Load() == want {
				w.Errorf("%s: synced is %t", when, !want)
			}
		}
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Delay: 100 * time.Millisecond}))
		go func() { time.Sleep(50 * time.Millisecond); synced("during a first post", false) }()
		w.raise(deletion)
		synced("at a 200", true)
		w.raise(deletion)
		synced("at a 202", true)
		sleep(time.Second)
		synced("during a queued post", true)

		w.intercept(http.MethodPost, func(http.ResponseWriter, *http.Request) { synced("at a decision", true) })
		w.raised(calling("drop"), http.StatusOK)
	})
}
