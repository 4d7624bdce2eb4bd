package relay_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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

// inRapidWorld has a Slack that answers in 2 ms, so that several digests
// are committed together. Its fourth call meets some trouble instead.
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

// flood raises escalations all at once, and does not wait for the answers.
func (w *world) flood(n int) {
	for i := range n {
		ticket := deletion
		ticket.Agent = fmt.Sprintf("support-agent-%03d", i)
		go w.raise(ticket)
	}
}

func TestARapidChannelShowsEachRequestOnceThroughFailuresAndACrash(t *testing.T) {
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

// countingStore counts the commits that hold anything.
type countingStore struct {
	relay.Store
	commits *atomic.Int64
}

func (s countingStore) Commit(ctx context.Context, b *relay.Batch) error {
	if len(b.Added)+len(b.Changed)+len(b.Postings)+len(b.Events) > 0 {
		s.commits.Add(1)
	}
	return s.Store.Commit(ctx, b)
}

func TestTheDigestsOfARapidRunShareCommits(t *testing.T) {
	inRapidWorld(t, func(*world) chatfake.Fault { return chatfake.Fault{} }, func(w *world) {
		var commits atomic.Int64
		w.wrapStore = func(s relay.Store) relay.Store { return countingStore{s, &commits} }
		w.crash(0)
		w.burst(200)
		sleep(time.Second)
		if messages := len(w.chat.Messages()); messages < 10 || commits.Load() >= int64(messages) {
			w.Errorf("%d commits for %d messages", commits.Load(), messages)
		}
	})
}

// The fourth post hangs, 6 ms into a flood.
func TestARapidChannelQueuesAtOnceOnlyWhileItKeepsUp(t *testing.T) {
	for name, c := range map[string]struct {
		after       time.Duration
		least, most int64
	}{"as the post begins": {10 * time.Millisecond, 500, 1900}, "once it is overdue": {100 * time.Millisecond, 0, 0}} {
		t.Run(name, func(t *testing.T) {
			inRapidWorld(t, func(*world) chatfake.Fault { return chatfake.Fault{Delay: time.Second} }, func(w *world) {
				w.flood(160)
				sleep(c.after)
				var queued atomic.Int64
				for i := range 2000 {
					p := payloadFor(strconv.Itoa(i), time.Hour)
					p.Preview = strconv.Itoa(i)
					go func() {
						if receipt, _ := w.submit(p); receipt == relay.ReceiptQueued {
							queued.Add(1)
						}
					}()
				}
				if sleep(100 * time.Millisecond); queued.Load() < c.least || queued.Load() > c.most {
					w.Errorf("%d were queued, want %d to %d", queued.Load(), c.least, c.most)
				}
				sleep(10 * time.Second)
			})
		})
	}
}

func TestWithoutAFloodARapidChannelsRefusalReachesEveryGuard(t *testing.T) {
	inWorld(t, setup{noWatch: true}, func(w *world) {
		w.useRapidSlack()
		must(w.submit(payloadFor("works", time.Hour)))
		refusal := w.refusal(relay.ClassChannel)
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

func TestADigestThatWasLinedUpWaitsUntilADecisionInItIsRecorded(t *testing.T) {
	inRapidWorld(t, func(w *world) chatfake.Fault {
		w.store.stall.Store(int64(time.Second))
		go w.reload("rules: [{name: halt, decide: deny, match: {tool: run_sql}}]")
		return chatfake.Fault{Delay: 2 * time.Millisecond}
	}, func(w *world) {
		w.flood(160)
		sleep(500 * time.Millisecond)
		w.messages(4)
		sleep(10 * time.Second)
	})
}

// With an inbox a digest counts up to 1,000 requests, so it takes thousands to line one up.
func TestADigestThatWasLinedUpWaitsUntilAVoteInItIsRecorded(t *testing.T) {
	s := twoPeople
	s.noWatch = true
	inWorld(t, s, func(w *world) {
		w.useRapidSlack()
		ids := make([]string, 3100)
		w.chat.SetFault(func(call chatfake.Call) chatfake.Fault {
			if call.N == 2 {
				time.Sleep(time.Millisecond) // for the commit that holds the digests behind it
				w.store.stall.Store(int64(time.Second))
				go func() { _, _ = w.relay().DecideAll(w.Context(), ana, ids, relay.Approve, "") }()
			}
			return chatfake.Fault{Delay: 2 * time.Millisecond}
		})
		for i := range ids {
			p := payloadFor(strconv.Itoa(i), time.Hour)
			ids[i] = p.ApprovalID
			go func() { _, _ = w.submit(p) }()
		}
		sleep(500 * time.Millisecond)
		w.messages(2)
		sleep(10 * time.Second)
	})
}

func TestADigestThatWasLinedUpLongAgoIsNotPostedByAReplacedRelay(t *testing.T) {
	inRapidWorld(t, func(w *world) chatfake.Fault {
		time.AfterFunc(time.Second/2, func() { w.store.failing.Store(true) })
		return chatfake.Fault{Delay: time.Second}
	}, func(w *world) {
		w.flood(160)
		sleep(10 * time.Second)
		w.messages(4)
	})
}
