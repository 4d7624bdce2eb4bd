package relay_test

import (
	"errors"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/slack"
)

// useRapidSlack restarts the relay on a Slack without limits.
func (w *world) useRapidSlack() {
	w.slack = chatfake.NewSlack(chatfake.Options{NoRateLimits: true})
	w.chat, w.chats[slack.Platform] = w.slack, slack.New(slack.Config{Token: "t", HTTP: chatfake.Client(w.slack), Rate: 100_000})
	w.crash(0)
}

// inRapidWorld has a Slack that answers in 2 ms. Its fourth call meets some trouble instead.
func inRapidWorld(t *testing.T, trouble func(w *world) chatfake.Fault, test func(w *world)) {
	t.Helper()
	inWorld(t, setup{noWatch: true}, func(w *world) {
		w.useRapidSlack()
		w.chat.SetFault(func(call chatfake.Call) chatfake.Fault {
			if call.N == 4 {
				return trouble(w)
			}
			return chatfake.Fault{Delay: 2 * time.Millisecond}
		})
		test(w)
	})
}

func TestARapidChannelShowsEachRequestOnceThroughFailuresAndACrash(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]chatfake.Fault{
		"none": {}, "an outage": {Status: http.StatusServiceUnavailable}, "a pause": {RetryAfter: time.Second}, "a slow post": {Delay: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inRapidWorld(t, func(*world) chatfake.Fault { return fault }, func(w *world) {
				all := w.burst(200)
				sleep(10 * time.Second)
				w.crash(time.Second)
				sleep(10 * time.Second)
				w.showsEachOnce(w.chat, all)
			})
		})
	}
}

func TestWithoutAFloodARapidChannelsRefusalReachesEveryGuard(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{noWatch: true}, func(w *world) {
		w.useRapidSlack()
		must(w.submit(payloadFor("works", time.Hour)))
		refusal := w.refusal(approval.ClassChannel)
		refusal.Delay = 10 * time.Millisecond
		w.chat.SetFault(failing(chatfake.Post, refusal))
		var calls sync.WaitGroup
		for i := range 3 {
			calls.Go(func() {
				if receipt, err := w.submit(payloadFor(strconv.Itoa(i), time.Hour)); !errors.Is(err, relay.ErrRefused) {
					w.Errorf("guard %d heard %q, %v", i, receipt, err)
				}
			})
			sleep(2 * time.Millisecond)
		}
		calls.Wait()
	})
}
