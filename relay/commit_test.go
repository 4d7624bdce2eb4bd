package relay_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"
	"weak"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/journal"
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
	t.Parallel()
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
	t.Parallel()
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
	t.Parallel()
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
	t.Parallel()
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

func TestNothingKeepsTheSecretsOfAClosedRequestInMemory(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{noWatch: true}, func(w *world) {
		s := must(webhookin.Decode(payloadFor("a", time.Minute).JSON()))
		s.ReceivedAt, s.Secrets.Inbound = time.Now(), &approval.Inbound{Secret: secret}
		held := weak.Make(s.Secrets.Inbound)
		must(w.relay().Submit(w.Context(), s))
		sleep(2 * time.Minute)
		w.isIn("a", approval.Expired)
		if runtime.GC(); held.Value() != nil {
			w.Error("they can still be reached")
		}
	})
}

// textWatcher notes where in memory the engine keeps each request's text, by ID and state.
type textWatcher struct {
	journal.Store
	w     *world
	texts *sync.Map // of weak.Pointer[byte]
}

func (s textWatcher) Commit(ctx context.Context, b *journal.Batch) error {
	for _, r := range slices.Concat(b.Added, b.Changed) {
		s.texts.Store(r.ID+" "+string(r.State), weak.Make(unsafe.StringData(r.Preview)))
		if r.State != approval.Open && r.Secrets != (approval.Secrets{}) {
			s.w.Errorf("%s is %s, and still has its secrets", r.ID, r.State)
		}
	}
	return s.Store.Commit(ctx, b)
}

// watchTexts returns a check that nothing keeps the text that a request had in some state.
func (w *world) watchTexts() (gone func(id string, state approval.State)) {
	var texts sync.Map
	w.wrapStore = func(s journal.Store) journal.Store { return textWatcher{s, w, &texts} }
	w.crash(0)
	return func(id string, state approval.State) {
		w.Helper()
		text, _ := texts.Load(id + " " + string(state))
		if runtime.GC(); text.(weak.Pointer[byte]).Value() != nil {
			w.Error("its text can still be reached")
		}
	}
}

func TestOnlyTheIDOfAClosedRequestStaysInMemory(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{noWatch: true}, func(w *world) {
		gone := w.watchTexts()
		must(w.submit(payloadFor("a", time.Minute)))
		sleep(2 * time.Minute)
		gone("a", approval.Expired)
	})
}
