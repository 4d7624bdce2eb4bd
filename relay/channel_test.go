package relay_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
)

func TestABurstIsAcknowledgedWhileASlowChannelWorksThroughIt(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Delay: 1500 * time.Millisecond}))
		all := w.burst(256)
		sleep(time.Minute)
		w.showsEachOnce(w.chat, all)
	})
}

func TestEachEntryOfADigestClosesOnItsOwn(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		all := w.burst(40)
		sleep(10 * time.Second)
		for _, e := range all[:30] {
			w.answerAtGate(e, approval.Approve)
		}
		sleep(40 * time.Second)
		w.showsEachOnce(w.chat, all[30:])
	})
}

func TestTheNearestDeadlineGoesFirst(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{noWatch: true}, func(w *world) {
		for i := range 100 {
			must(w.submit(payloadFor(fmt.Sprint("late", i), time.Hour)))
		}
		if receipt := must(w.submit(payloadFor("soon", time.Minute))); receipt != relay.ReceiptQueued {
			w.Errorf("got %q", receipt)
		}
		sleep(1100 * time.Millisecond)
		if next := w.messages(2)[1]; !strings.Contains(next.Links[0], "/soon?") {
			w.Errorf("the digest starts with %s", next.Links[0])
		}
	})
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.chat.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: 30 * time.Second}))
		w.raised(deletion, http.StatusAccepted)
		sleep(29 * time.Second)
		if calls := w.chat.Calls(); calls != 1 {
			w.Errorf("%d calls during the pause", calls)
		}
		sleep(2 * time.Second)
		w.shows(w.only(), 1)
	})
}

func TestAQueuedRequestThatReachesNobodyIsAnError(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		e := w.raised(deletion, http.StatusAccepted)
		w.chat.SetFault(failing(chatfake.Post, w.refusal(approval.ClassChannel)))
		w.intercept(http.MethodGet, answering(http.StatusOK))
		sleep(29 * time.Minute)
		w.isIn(e.ID, approval.Open)
		sleep(2 * time.Minute)
		w.isIn(e.ID, approval.Undelivered)
		w.audited(e.ID, "received", "failed", "failed")
		w.contains(w.log.String(), `level=ERROR msg="request closed" id=`+e.ID)
	})
}

func TestAQueuedRequestThatClosesAtGateUnseenIsAnError(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		e := w.raised(deletion, http.StatusAccepted)
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Status: http.StatusBadGateway}))
		go func() { _, _ = e.Wait(w.Context()) }()
		sleep(11 * time.Minute) // Gate's own timeout comes before the link's expiry
		w.isIn(e.ID, approval.Undelivered)
		w.contains(w.log.String(), `level=ERROR msg="request closed" id=`+e.ID)
	})
}

func TestAWholeBurstClosesWithoutSpendingTheEditLimit(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		all := w.burst(256)
		sleep(time.Minute)
		for _, e := range all {
			w.answerAtGate(e, approval.Deny)
		}
		sleep(40 * time.Second) // each link is looked at within 30 s
		w.showsEachOnce(w.chat, nil)
	})
}

const withFallback = `
channels:
  main:  {slack: C0APPROVALS}
  spare: {discord: "1180000000000000000", mention: ["role:1190000000000000000"]}
routes:
  - match: {tool: run_sql}
    to: [main]
    fallback: [spare]
`

func TestTheFallbackTakesWhatTheRouteCannot(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]chatfake.Fault{
		"refusing": {Code: "is_archived"},
		"down":     {Status: http.StatusInternalServerError},
		"hanging":  {Hang: true},
		"limited":  {RetryAfter: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, setup{policy: withFallback}, func(w *world) {
				w.slack.SetFault(failing(chatfake.Post, fault))
				w.showsEachOnce(w.discord, []escalation{w.raised(deletion, http.StatusOK)})
			})
		})
		t.Run(name+" once requests are queued", func(t *testing.T) {
			inWorld(t, setup{policy: withFallback}, func(w *world) {
				w.raised(deletion, http.StatusOK)
				queued := w.burst(50)
				w.slack.SetFault(failing(chatfake.Post, fault))
				sleep(20 * time.Second)
				w.showsEachOnce(w.discord, queued)
			})
		})
	}
}

func TestOneFailedPostDoesNotWakeTheFallback(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{policy: withFallback}, func(w *world) {
		w.slack.SetFault(failingAtFirst(1, chatfake.Fault{Status: http.StatusInternalServerError}))
		w.raised(deletion, http.StatusOK)
		sleep(time.Minute)
		w.only()
		w.showsEachOnce(w.discord, nil)
	})
}

func TestASlowSlackChannelDelaysNoOtherButA429Does(t *testing.T) {
	t.Parallel()
	const twoChannels = "channels: {other: {slack: " + slackOther + "}}\nroutes: [{match: {tool: other}, to: [other]}]"
	inWorld(t, setup{policy: twoChannels}, func(w *world) {
		other := deletion
		other.Tool = "other"
		w.slack.SetFault(failingAtFirst(1, chatfake.Fault{Delay: 3 * time.Second}))
		var slow sync.WaitGroup
		slow.Go(func() { w.raise(deletion) })
		sleep(time.Millisecond)
		if e := w.raised(other, http.StatusOK); e.took != 0 {
			w.Errorf("took %s", e.took)
		}
		slow.Wait()

		sleep(time.Minute)
		w.slack.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: 20 * time.Second}))
		w.raised(cleanup(0), http.StatusAccepted)
		other.Agent = "another"
		w.raised(other, http.StatusAccepted)
		sleep(19 * time.Second)
		w.messages(2)
		sleep(2 * time.Second)
		w.messages(4)
	})
}

func TestAWorkspacesPauseQueuesForAChannelNotYetTried(t *testing.T) {
	t.Parallel()
	const twoChannels = "channels: {other: {slack: " + slackOther + "}}\nroutes: [{match: {tool: other}, to: [other]}]"
	inWorld(t, setup{policy: twoChannels}, func(w *world) {
		other := deletion
		other.Tool = "other"
		w.slack.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: 20 * time.Second}))
		w.raised(deletion, http.StatusAccepted)
		w.raised(other, http.StatusAccepted)
		sleep(21 * time.Second)
		w.messages(2)
	})
}
