package relay_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
	"weak"

	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/webhookin"
)

// whileAPostIsRecorded runs trouble when Slack has a request's card, just before the commit
// that would record it, and returns what the request's guard hears.
func (w *world) whileAPostIsRecorded(trouble func()) (relay.Receipt, error) {
	w.chat.SetFault(func(chatfake.Call) chatfake.Fault {
		trouble()
		return chatfake.Fault{}
	})
	return w.submit(payloadFor("a", time.Hour))
}

func TestAReceiptIsWithheldIfItsCommitFails(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		receipt, err := w.whileAPostIsRecorded(func() {
			w.store.stall.Store(int64(time.Second))
			w.store.failing.Store(true)
		})
		if !errors.Is(err, relay.ErrUnavailable) {
			w.Errorf("the guard heard %q, %v", receipt, err)
		}
	})
}

// A standby may have held the repeat for all of its budget.
func TestALateRepeatOfAPostedRequestGetsItsReceipt(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		p := payloadFor("a", time.Hour)
		must(w.submit(p))
		for range 50 {
			s := must(webhookin.Decode(p.JSON()))
			s.ReceivedAt = time.Now().Add(-2 * relay.DeliveryBudget)
			if receipt, err := w.relay().Submit(w.Context(), s); receipt != relay.ReceiptPosted {
				w.Fatalf("the guard heard %q, %v", receipt, err)
			}
		}
	})
}

func TestAStopStillGivesAReceiptThatWaitsOnlyForTheDisk(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		receipt, err := w.whileAPostIsRecorded(func() {
			w.store.stall.Store(int64(time.Second))
			time.AfterFunc(time.Second/2, func() { _ = w.relay().Stop() })
		})
		if receipt != relay.ReceiptPosted {
			w.Errorf("the guard heard %q, %v", receipt, err)
		}
	})
}

func TestAStopDoesNotKeepAGuardWaitingForAPost(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Delay: 3 * time.Second}))
		began := time.Now()
		time.AfterFunc(time.Second, func() { _ = w.relay().Stop() })
		if _, err := w.submit(payloadFor("a", time.Hour)); !errors.Is(err, relay.ErrUnavailable) || time.Since(began) != time.Second {
			w.Errorf("the guard heard %v after %s", err, time.Since(began))
		}
		sleep(time.Minute)
	})
}

func TestAChangeThatLingersUnderLoadIsCommittedUnasked(t *testing.T) {
	const twoChannels = "channels: {other: {slack: " + slackOther + "}}\nroutes: [{match: {tool: other}, to: [other]}]"
	inWorld(t, setup{noWatch: true, policy: twoChannels}, func(w *world) {
		inBoth := func(id string) {
			var submitting sync.WaitGroup
			for _, tool := range []string{"usual", "other"} {
				p := payloadFor(id+"-"+tool, time.Hour)
				p.ToolName = tool
				submitting.Go(func() { must(w.submit(p)) })
			}
			submitting.Wait()
		}
		inBoth("first")
		sleep(10 * time.Second)

		// Two receipts share a commit, which is the sign of load. Nobody then waits for the posts' records.
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Delay: relay.DeliveryBudget + time.Second}))
		inBoth("slow")
		sleep(1100 * time.Millisecond)
		w.audited("slow-usual", "received", "posted")
		w.audited("slow-other", "received", "posted")
	})
}

func TestNothingKeepsTheSecretsOfAClosedRequestInMemory(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		s := must(webhookin.Decode(payloadFor("a", time.Minute).JSON()))
		s.ReceivedAt, s.Secrets.Inbound = time.Now(), &relay.Inbound{Secret: secret}
		held := weak.Make(s.Secrets.Inbound)
		must(w.relay().Submit(w.Context(), s))
		sleep(2 * time.Minute)
		w.isIn("a", relay.Expired)
		if runtime.GC(); held.Value() != nil {
			w.Error("they can still be reached")
		}
	})
}

// textWatcher notes where in memory the engine keeps each request's text, by ID and state.
type textWatcher struct {
	relay.Store
	w     *world
	texts *sync.Map // of weak.Pointer[byte]
}

func (s textWatcher) Commit(ctx context.Context, b *relay.Batch) error {
	for _, r := range slices.Concat(b.Added, b.Changed) {
		s.texts.Store(r.ID+" "+string(r.State), weak.Make(unsafe.StringData(r.Preview)))
		if r.State != relay.Open && r.Secrets != (relay.Secrets{}) {
			s.w.Errorf("%s is %s, and still has its secrets", r.ID, r.State)
		}
	}
	return s.Store.Commit(ctx, b)
}

// watchTexts returns a check that nothing keeps the text that a request had in some state.
func (w *world) watchTexts() (gone func(id string, state relay.State)) {
	var texts sync.Map
	w.wrapStore = func(s relay.Store) relay.Store { return textWatcher{s, w, &texts} }
	w.crash(0)
	return func(id string, state relay.State) {
		w.Helper()
		text, _ := texts.Load(id + " " + string(state))
		if runtime.GC(); text.(weak.Pointer[byte]).Value() != nil {
			w.Error("its text can still be reached")
		}
	}
}

func TestOnlyTheIDOfAClosedRequestStaysInMemory(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		gone := w.watchTexts()
		must(w.submit(payloadFor("a", time.Minute)))
		sleep(2 * time.Minute)
		gone("a", relay.Expired)
	})
}

// A request's texts share one string with its links, so keeping any of them would keep those.
func TestNothingThatOutlastsARequestKeepsItsLinks(t *testing.T) {
	for name, ballot := range map[string]relay.Ballot{
		"a grant": granting(relay.SpanHour), "a block": blocking(relay.SpanHour), "a denial": {Outcome: relay.Deny}, "a stop": {Outcome: relay.StopRun},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, withTeams, func(w *world) {
				gone := w.watchTexts()
				first := w.pending(calling("deploy"))
				w.pending(calling("email")) // of the same agent, and not Ana's to answer
				w.press(first.ID, ana, ballot, nil)
				sleep(time.Minute)
				gone(first.ID, relay.Open)
			})
		})
	}
}

func TestUnderLoadReceiptsShareACommitAndALoneOneIsNotHeldForLong(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		var commits atomic.Int64
		w.wrapStore = func(s relay.Store) relay.Store { return countingStore{s, &commits} }
		w.crash(0)
		must(w.submit(payloadFor("first", time.Hour))) // the rest are queued behind its card
		round := func(name string, callers int, apart time.Duration) (took time.Duration, made int64) {
			began, before := time.Now(), commits.Load()
			var calls sync.WaitGroup
			for i := range callers {
				calls.Go(func() {
					time.Sleep(time.Duration(i) * apart)
					must(w.submit(payloadFor(fmt.Sprint(name, i), time.Hour)))
				})
			}
			calls.Wait()
			return time.Since(began), commits.Load() - before
		}
		w.store.stall.Store(int64(time.Millisecond)) // the others come during the first one's commit
		round("load", 9, 100*time.Microsecond)
		if took, made := round("shared", 8, 100*time.Microsecond); made != 1 || took != 700*time.Microsecond {
			w.Errorf("eight receipts took %d commits and %s", made, took)
		}
		for i, want := range []time.Duration{2 * time.Millisecond, 0} {
			if took, _ := round(fmt.Sprint("lone", i), 1, 0); took != want {
				w.Errorf("lone receipt %d took %s, want %s", i, took, want)
			}
		}
	})
}
