// Package heartbeat asks each chat platform, twice a minute, whose the relay's token is.
//
// That finds a revoked token before a request needs it. It also keeps the connection to
// the platform open, so that the first card after a quiet spell does not wait for TCP and
// TLS handshakes.
package heartbeat

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

const (
	// Interval and timeout together stay under the 50 seconds after which httpx.NewClient
	// closes an idle connection; its HTTP/2 pings do not count as use. Slack allows
	// "hundreds" of auth.test calls a minute (https://docs.slack.dev/reference/methods/auth.test),
	// and Discord 50 calls a second in all.
	Interval = 30 * time.Second
	timeout  = 5 * time.Second

	// firstRetry follows a beat that got no verdict, which has probably cost the connection.
	firstRetry = 5 * time.Second
	// A platform that rejects the token or limits its rate is asked ever less often. Discord
	// bans an address that collects too many such answers.
	firstRefusalPause   = time.Minute
	longestRefusalPause = 10 * time.Minute
	// failuresToReport is how many beats in a row get no verdict before that is logged.
	failuresToReport = 3
)

// TokenChecker is a chat platform that can say whose its token is, without posting.
type TokenChecker interface {
	// Identify makes one call. Its error is a *approval.ChatError.
	Identify(ctx context.Context) (string, error)
}

// Health is what the beats have shown of a platform.
type Health struct {
	// Up is set if the latest beat succeeded.
	Up bool
	// TokenRejected is set from a rejection until a success, whatever fails in between.
	TokenRejected bool
}

// Monitor beats for some platforms, each on its own, until its context ends. It is safe
// for concurrent use.
type Monitor struct {
	hearts     map[string]*heart
	firstBeats sync.WaitGroup
}

// heart beats for one platform. Other goroutines than its own read only health.
type heart struct {
	platform TokenChecker
	log      *slog.Logger
	health   atomic.Pointer[Health]

	beats    int
	failures int  // beats in a row that did not succeed
	refusals int  // those of them that the platform itself refused
	reported bool // the log says that something is wrong
}

// Start begins to beat at once. The keys of platforms are their names.
func Start[P TokenChecker](ctx context.Context, platforms map[string]P, log *slog.Logger) *Monitor {
	m := &Monitor{hearts: map[string]*heart{}}
	for name, platform := range platforms {
		h := &heart{platform: platform, log: log.With("platform", name)}
		h.health.Store(&Health{})
		m.hearts[name] = h
		m.firstBeats.Add(1)
		go h.run(ctx, sync.OnceFunc(m.firstBeats.Done))
	}
	return m
}

// AwaitFirstBeats returns once every platform's first beat has ended.
func (m *Monitor) AwaitFirstBeats() { m.firstBeats.Wait() }

// Health returns what is known of each platform, by name.
func (m *Monitor) Health() map[string]Health {
	all := make(map[string]Health, len(m.hearts))
	for name, h := range m.hearts {
		all[name] = *h.health.Load()
	}
	return all
}

// AllRejected reports whether no platform takes its token.
func (m *Monitor) AllRejected() bool {
	for _, health := range m.Health() {
		if !health.TokenRejected {
			return false
		}
	}
	return true
}

func (h *heart) run(ctx context.Context, beaten func()) {
	for {
		pause := h.beat(ctx)
		beaten()
		if !schedule.Pause(ctx, pause) {
			return
		}
	}
}

// beat makes one call, and returns the pause until the next.
func (h *heart) beat(ctx context.Context) time.Duration {
	call, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	who, err := h.platform.Identify(call)
	h.beats++
	switch {
	case ctx.Err() != nil: // a stop says nothing of the platform
		return 0
	case err != nil:
		return h.failed(err)
	case h.beats == 1 || h.reported:
		h.log.Info("token accepted", "as", who)
	}
	h.failures, h.refusals, h.reported = 0, 0, false
	h.health.Store(&Health{Up: true})
	return Interval
}

func (h *heart) failed(err error) time.Duration {
	failure := &approval.ChatError{Class: approval.ClassRetry}
	errors.As(err, &failure)
	rejected := failure.Class == approval.ClassCredentials
	h.failures++
	h.health.Store(&Health{TokenRejected: rejected || h.health.Load().TokenRejected})

	switch {
	case rejected:
		h.reported = true
		h.log.Error("token rejected", "cause", failure.Cause, "fix", failure.Fix)
	case !h.reported && (h.beats == 1 || h.failures >= failuresToReport):
		h.reported = true
		h.log.Error("token could not be checked", "cause", err)
	}
	if failure.Class == approval.ClassRetry {
		return schedule.Backoff(h.failures, firstRetry, Interval)
	}
	h.refusals++
	return schedule.Backoff(h.refusals, firstRefusalPause, longestRefusalPause)
}
