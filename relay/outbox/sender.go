package outbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
	"gaterelay/relay/journal"
	"gaterelay/relay/schedule"
)

const (
	// callTimeout outlasts a guard's wait, so that a post that lands late can be corrected.
	callTimeout    = 10 * time.Second
	firstBackoff   = 200 * time.Millisecond
	longestBackoff = 15 * time.Second
	// freshBackoff is the longest pause while a guard may be waiting.
	freshBackoff = time.Second
)

// method is the kind of call that a sender makes.
type method string

const (
	methodPost method = "post"
	methodEdit method = "edit"
)

// sender makes one kind of call in one channel, one call at a time, within the rate
// limits. It is the only retry loop for chat, and knows whether its channel works.
type sender struct {
	rt     relay.Runtime
	to     approval.Destination
	method method
	pacers [3]*schedule.Pacer // by approval.HoldScope
	// retries paces all of the platform's failing senders together.
	retries *schedule.Pacer
	wakeup  schedule.Wakeup

	due   func(now time.Time) time.Time // when there is work, or Never
	next  func(now time.Time) *job      // takes that work; nil if it has gone
	pause func(now time.Time)           // called before each wait

	reportedLimit approval.Rate // the platform's latest word on it, if any
	callTime      time.Duration // a moving average of the calls that succeeded

	current      *job // the call under way
	succeededAt  time.Time
	failures     int // in a row
	failingSince time.Time
	failedAt     time.Time
	freshUntil   time.Time // until then, a guard may be waiting for new work
}

// job is one call. Only call runs without the lock.
type job struct {
	draws    *message        // the message that it posts or edits, if any
	recorded *journal.Commit // holds all that it shows; set by the sender
	call     func(ctx context.Context) (approval.Hold, error)
	settle   func(failure *approval.ChatError, now time.Time)
}

// run makes calls until the engine halts. One call's result and the next one's message are
// recorded under the same hold of the lock, and so share a commit.
func (s *sender) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var settle func(now time.Time) // the result of the latest call, until it is recorded
	for {
		var (
			work    *job
			readyAt time.Time
		)
		s.rt.Journal.Conclude(func(now time.Time) {
			if settle != nil {
				settle(now)
				settle = nil
			}
			for work == nil && !s.rt.Workers.Halted() {
				readyAt = s.readyAt(now)
				if readyAt.After(now) {
					s.pause(now)
					return
				}
				work = s.begin(now)
			}
		})
		if work != nil {
			// All that the call shows is in the store before the call is made.
			if work.recorded.Write() == nil {
				settle = s.call(work)
			}
			continue
		}
		if s.rt.Workers.Halted() {
			return
		}

		var ready <-chan time.Time
		if !readyAt.Equal(schedule.Never) {
			timer.Reset(schedule.SleepFor(readyAt))
			ready = timer.C
		}
		select {
		case <-ready:
		case <-s.wakeup:
		case <-s.rt.Workers.Running.Done():
		}
	}
}

func (s *sender) begin(now time.Time) *job {
	s.current = s.next(now)
	if s.current != nil {
		s.current.recorded = s.rt.Journal.Next()
		s.pacers[approval.HoldMethod].Count(now)
		s.pacers[approval.HoldPlatform].Count(now)
		if s.failures > 0 {
			s.retries.Count(now)
		}
	}
	return s.current
}

// call makes a call without the lock, and returns what to do about it under the lock.
func (s *sender) call(work *job) (settle func(now time.Time)) {
	sentAt := schedule.Now()
	ctx, cancel := context.WithTimeout(s.rt.Workers.Calls, callTimeout)
	hold, err := work.call(ctx)
	cancel()
	var failure *approval.ChatError
	if err != nil && !errors.As(err, &failure) {
		failure = &approval.ChatError{Class: approval.ClassRetry, Cause: "the call failed"}
	}

	return func(now time.Time) {
		s.current = nil
		s.pacers[approval.HoldChannel].Count(sentAt)
		s.pacers[hold.Scope].Hold(now.Add(hold.For))
		s.reportedLimit = cmp.Or(hold.Limit, s.reportedLimit)
		s.assess(failure, sentAt, now)
		work.settle(failure, now)
	}
}

// assess updates what is known of the channel's health.
func (s *sender) assess(failure *approval.ChatError, sentAt, now time.Time) {
	if failure == nil {
		if s.failures > 0 {
			s.rt.Log.Info("channel works again", "channel", s.to.String(), "call", string(s.method))
		}
		s.failures, s.succeededAt = 0, now
		s.callTime += (now.Sub(sentAt) - s.callTime) / 4
		return
	}
	level := slog.LevelWarn
	switch class := failure.Class; {
	case class == approval.ClassWait:
		s.pacers[approval.HoldChannel].Hold(now.Add(firstBackoff)) // in case no pause was named
	case class == approval.ClassBody, s.method == methodEdit && (class == approval.ClassDeleted || class == approval.ClassFrozen):
		// It is about one message, which will not be sent like that again.
	case class == approval.ClassCredentials, class == approval.ClassChannel:
		level = slog.LevelError
		fallthrough
	default:
		if s.failures == 0 {
			s.failingSince = sentAt
		}
		s.failedAt = now
		s.failures++
	}
	s.rt.Observer.ChatFailed(s.to.Platform, failure.Class)
	s.rt.Log.Log(context.Background(), level, "chat call failed",
		"channel", s.to.String(), "call", string(s.method), "class", string(failure.Class), "cause", failure.Error())
}

// hurry announces new work, which should not sit out a long backoff.
func (s *sender) hurry(now time.Time) {
	s.freshUntil = now.Add(relay.DeliveryBudget)
	s.wakeup.Signal()
}

// allowedAt is when the rate limits allow the next call.
func (s *sender) allowedAt() (at time.Time) {
	for _, p := range s.pacers {
		at = schedule.Later(at, p.ReadyAt())
	}
	return at
}

// readyAt is when there is work, the limits allow it, and any backoff has passed.
func (s *sender) readyAt(now time.Time) time.Time {
	at := schedule.Later(s.due(now), s.allowedAt())
	if s.failures == 0 {
		return at
	}
	longest := longestBackoff
	if s.freshUntil.After(s.failedAt) {
		longest = freshBackoff
	}
	at = schedule.Later(at, s.retries.ReadyAt())
	return schedule.Later(at, s.failedAt.Add(schedule.Backoff(s.failures, firstBackoff, longest)))
}

// working reports whether the platform has taken a call or asked for a pause, and
// nothing has failed since.
func (s *sender) working(now time.Time) bool {
	paused := slices.ContainsFunc(s.pacers[:], func(p *schedule.Pacer) bool { return p.Held(now) })
	return s.failures == 0 && (paused || !s.succeededAt.IsZero())
}

func (s *sender) downFor(now time.Time) time.Duration {
	if s.failures == 0 {
		return 0
	}
	return now.Sub(s.failingSince)
}

func (s *sender) calling() bool { return s.current != nil }

func (s *sender) drawing(m *message) bool { return s.calling() && s.current.draws == m }

// free reports whether nothing keeps the sender from making a call now.
func (s *sender) free(now time.Time) bool {
	return s.failures == 0 && !s.calling() && !s.allowedAt().After(now)
}

// progressing reports whether the sender is making a call that should succeed, or has
// work that the rate limits allow within a while.
func (s *sender) progressing(within time.Duration, now time.Time) bool {
	return s.failures == 0 && (s.calling() || !s.due(now).After(now) && !s.allowedAt().After(now.Add(within)))
}
