// Package longpoll is what the two askers that poll have in common: wardcell's plugin, and
// callers of the HTTP door. Each hands the relay a question, polls for the answer, and rides
// out a restart. Every such call may be repeated.
//
// This package is the asker's side, and links no chat, database or engine code. Package
// pollserver is the relay's.
package longpoll

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Hold is the longest that the relay holds a poll. The asker calls again at once, which is
// how the relay knows that it is alive.
const Hold = 20 * time.Second

const (
	// insistLimit is above the relay's 4 s for a post and below the 5 s promised to wardcell.
	insistLimit = 4600 * time.Millisecond
	// outageLimit covers a restart of 30 s.
	outageLimit = 32 * time.Second
	pollTimeout = Hold + 5*time.Second
	// callSpacing is the least time between one question's calls, so that failures do not spin.
	callSpacing = 200 * time.Millisecond
)

// outage is a failure that a restart of the relay would explain, so the call is worth repeating.
type outage struct{ error }

func isOutage(err error) bool { return errors.As(err, new(outage)) }

// Insist makes a call that the relay answers promptly. While the relay is away it tries again,
// for under five seconds in all.
func Insist[Reply any](ctx context.Context, call func(context.Context) (Reply, error)) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, insistLimit)
	defer cancel()
	var earlier error
	for {
		reply, err := call(ctx)
		if !isOutage(err) {
			return reply, err
		}
		if ctx.Err() != nil && earlier != nil {
			return reply, earlier // it says more than an attempt that was cut short
		}
		earlier = err
		if !sleep(ctx, callSpacing) {
			return reply, err
		}
	}
}

// Poll makes one poll, and reports whether the question is still waiting.
//
// With probe set it must ask for a prompt reply. That is so after a failed call, to learn at once
// that the relay is back. Otherwise two restarts within one Hold would look like a single long outage.
type Poll[Reply any] func(ctx context.Context, probe bool) (reply Reply, waiting bool, err error)

// Await polls until the question is answered, ctx ends, or the relay stays away for 32 seconds.
func Await[Reply any](ctx context.Context, poll Poll[Reply]) (Reply, error) {
	var none Reply
	var downSince time.Time
	for {
		started := time.Now()
		limited, cancel := context.WithTimeout(ctx, pollTimeout)
		reply, waiting, err := poll(limited, !downSince.IsZero())
		cancel()
		switch {
		case err == nil && waiting:
			downSince = time.Time{}
		case !isOutage(err):
			return reply, err
		case downSince.IsZero():
			downSince = time.Now()
		case time.Since(downSince) >= outageLimit:
			return none, fmt.Errorf("gave up after %s: %w", outageLimit, err)
		}
		if !sleep(ctx, callSpacing-time.Since(started)) {
			return none, ctx.Err()
		}
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
