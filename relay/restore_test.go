package relay_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
)

func TestACrashAtAnyMomentOfABurstLosesNothing(t *testing.T) {
	for _, moment := range []time.Duration{0, 500 * time.Millisecond, 1100 * time.Millisecond, 3 * time.Second} {
		t.Run(fmt.Sprint("after ", moment), func(t *testing.T) {
			onBoth(t, setup{}, func(w *world) {
				all := w.burst(150)
				sleep(moment)
				w.crash(10 * time.Second)
				sleep(20 * time.Second)
				for _, e := range all {
					if receipt, err := w.submit(e.payload); receipt != relay.ReceiptPosted {
						w.Fatalf("a repeat got %q, %v", receipt, err)
					}
				}
				w.showsEachOnce(w.chat, all)
				for _, e := range all {
					w.answerAtGate(e, approval.Deny)
				}
				w.crash(time.Minute)
				sleep(time.Minute)
				w.showsEachOnce(w.chat, nil)
			})
		})
	}
}

func TestWhatFellDueWhileDownIsCaughtUp(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.crash(7 * time.Minute)
		sleep(2 * time.Second)
		w.messages(2)
		w.crash(time.Hour)
		w.shows(w.messages(2)[0], 0, "The link expired")
	})
}

func TestDiscordsNonceKeepsALostPostFromDoubling(t *testing.T) {
	inWorld(t, setup{to: []approval.Target{onDiscord}}, func(w *world) {
		w.chat.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: 5 * time.Second}))
		all := w.burst(10)
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{LoseResponse: true}))
		sleep(7 * time.Second)
		w.crash(time.Second)
		w.chat.SetFault(nil)
		sleep(20 * time.Second)
		w.showsEachOnce(w.chat, all)
	})
}

func TestARetriedPostIsEditedIfItsRequestsChangedMeanwhile(t *testing.T) {
	inWorld(t, setup{to: []approval.Target{onDiscord}}, func(w *world) {
		w.chat.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: 5 * time.Second}))
		first := w.raised(deletion, http.StatusAccepted)
		all := w.burst(5)
		w.chat.SetFault(func(call chatfake.Call) chatfake.Fault { return chatfake.Fault{LoseResponse: call.N > 2} })
		sleep(6 * time.Second)
		w.answerAtGate(all[0], approval.Approve)
		sleep(10 * time.Second)
		w.chat.SetFault(nil)
		sleep(20 * time.Second)
		w.showsEachOnce(w.chat, append(all[1:], first))
	})
}

func TestARequestThatWasNeverAcknowledgedIsNotPostedLater(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Hang: true}))
		go func() { _, _ = w.submit(payloadFor("a", time.Hour)) }()
		sleep(time.Second)
		w.chat.SetFault(nil)
		w.crash(10 * time.Second)
		sleep(time.Minute)
		w.messages(0)
		w.isIn("a", approval.Undelivered)
	})
}

func TestACardThatLandedWhileTheStoreFailedIsNotForgotten(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		e := w.raised(deletion, http.StatusAccepted)
		w.chat.SetFault(func(chatfake.Call) chatfake.Fault {
			w.store.failing.Store(true)
			return chatfake.Fault{}
		})
		<-w.relay().Done()
		w.chat.SetFault(nil)
		w.stop()
		w.start(w.outbox)
		sleep(time.Second)
		w.answerAtGate(e, approval.Approve)
		sleep(10 * time.Second)
		w.shows(w.messages(2)[1], 0, "No longer waiting")
	})
}

func TestARequestForARemovedPlatformEndsAsUndelivered(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		e := w.raised(deletion, http.StatusAccepted)
		w.chats = nil
		w.crash(0)
		sleep(time.Hour)
		w.contains(w.stored(e.ID).Cause, "no longer configured")
	})
}

func TestNothingStaysOnceEveryCardIsTrue(t *testing.T) {
	inWorld(t, setup{to: []approval.Target{onSlack, onDiscord}}, func(w *world) {
		w.burst(60)
		sleep(time.Hour)
		if left := must(w.session.Load(w.Context(), time.Now())); len(left.Requests)+len(left.Postings) > 0 {
			w.Errorf("a start would still load %d requests and %d postings", len(left.Requests), len(left.Postings))
		}
	})
}
