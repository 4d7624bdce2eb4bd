package relay

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"
)

const (
	// callTimeout outlasts the budget, so that a post that lands late can be corrected.
	callTimeout    = 10 * time.Second
	firstBackoff   = 200 * time.Millisecond
	longestBackoff = 15 * time.Second
	// freshBackoff is the longest pause while a guard may be waiting.
	freshBackoff = time.Second
)

// lane makes one kind of call in one channel, one call at a time. It is the
// relay's only retry loop for chat.
type lane struct {
	to     Destination
	method string
	pacers [3]*pacer // by HoldScope
	wake   chan struct{}

	due  func() time.Time        // when there is work, or never
	next func(now time.Time) job // takes that work
	rest func(now time.Time)     // optional: called before each pause

	calling      bool
	succeededAt  time.Time
	failures     int
	failingSince time.Time
	failedAt     time.Time
	freshUntil   time.Time
}

// job is one call. Only call runs without the mutex.
type job struct {
	call   func(ctx context.Context) (Hold, error)
	settle func(failure *ChatError, now time.Time)
}

// hurry announces new work, which should not sit out a long backoff.
func (l *lane) hurry(now time.Time) {
	l.freshUntil = now.Add(DeliveryBudget)
	signal(l.wake)
}

// allowedAt is when the rate limits allow the next call.
func (l *lane) allowedAt() (at time.Time) {
	for _, p := range l.pacers {
		at = later(at, p.readyAt())
	}
	return at
}

func (l *lane) readyAt() time.Time {
	at := later(l.due(), l.allowedAt())
	if l.failures == 0 {
		return at
	}
	longest := longestBackoff
	if l.freshUntil.After(l.failedAt) {
		longest = freshBackoff
	}
	return later(at, l.failedAt.Add(backoff(l.failures, firstBackoff, longest)))
}

// working reports whether the platform has taken a call or asked for a pause, and
// nothing has failed since.
func (l *lane) working(now time.Time) bool {
	paused := slices.ContainsFunc(l.pacers[:], func(p *pacer) bool { return p.heldUntil.After(now) })
	return l.failures == 0 && (paused || !l.succeededAt.IsZero())
}

func (l *lane) downFor(now time.Time) time.Duration {
	if l.failures == 0 {
		return 0
	}
	return now.Sub(l.failingSince)
}

func (l *lane) progressing(now time.Time) bool {
	return l.failures == 0 && (l.calling || !l.due().After(now))
}

func (r *Relay) drive(l *lane) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	r.mu.Lock()
	defer r.unlock()
	for !r.stopped() {
		now := time.Now()
		readyAt := l.readyAt()
		if !readyAt.After(now) {
			r.attempt(l, now)
			continue
		}
		if l.rest != nil {
			l.rest(now)
		}
		r.unlock()
		var ready <-chan time.Time
		if !readyAt.Equal(never) {
			timer.Reset(readyAt.Sub(now))
			ready = timer.C
		}
		select {
		case <-ready:
		case <-l.wake:
		case <-r.Done():
		}
		r.mu.Lock()
	}
}

// attempt makes the lane's next call, releasing the mutex meanwhile. All that the
// call shows is committed first.
func (r *Relay) attempt(l *lane, now time.Time) {
	work, recorded := l.next(now), r.journal.next
	l.pacers[HoldMethod].count(now)
	l.pacers[HoldPlatform].count(now)
	l.calling = true
	r.mu.Unlock()

	if r.commit(recorded) != nil {
		r.mu.Lock()
		return
	}
	sentAt := time.Now()
	ctx, cancel := context.WithTimeout(r.calls, callTimeout)
	hold, err := work.call(ctx)
	cancel()

	r.mu.Lock()
	now = time.Now()
	l.calling = false
	l.pacers[HoldChannel].count(sentAt)
	l.pacers[hold.Scope].hold(now.Add(hold.For))
	var failure *ChatError
	if err != nil && !errors.As(err, &failure) {
		failure = &ChatError{Class: ClassRetry, Cause: "the call failed"}
	}
	r.assess(l, failure, sentAt, now)
	work.settle(failure, now)
}

// assess updates what is known of the channel's health.
func (r *Relay) assess(l *lane, failure *ChatError, sentAt, now time.Time) {
	if failure == nil {
		if l.failures > 0 {
			r.cfg.Log.Info("channel works again", "channel", l.to.String(), "call", l.method)
		}
		l.failures, l.succeededAt = 0, now
		return
	}
	level := slog.LevelWarn
	switch failure.Class {
	case ClassWait:
		l.pacers[HoldChannel].hold(now.Add(firstBackoff)) // in case no pause was named
	case ClassBody, ClassDeleted, ClassFrozen: // about one message, not the channel
	case ClassCredentials, ClassChannel:
		level = slog.LevelError
		fallthrough
	default:
		if l.failures == 0 {
			l.failingSince = sentAt
		}
		l.failedAt = now
		l.failures++
	}
	r.cfg.Observer.ChatFailed(l.to.Platform, failure.Class)
	r.cfg.Log.Log(context.Background(), level, "chat call failed",
		"channel", l.to.String(), "call", l.method, "class", string(failure.Class), "cause", failure.Error())
}
