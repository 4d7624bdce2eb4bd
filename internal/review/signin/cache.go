package signin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// membershipLife bounds how long someone removed in Slack or Discord can still decide.
	membershipLife = time.Minute
	// failureLife spares the platform while it fails, and soon lets in someone who has just joined.
	failureLife = 5 * time.Second
)

// cache remembers a chat platform's answers, so that reloading a page cannot use up the
// bot's rate limits. An answer is never used past its life, even while the platform is
// down. Callers that want the same key share one call. The zero value is ready to use.
type cache[V any] struct {
	life time.Duration // of an answer; membershipLife if zero

	mu      sync.Mutex
	entries map[string]*cached[V]
	limit   *cached[V] // the latest failure that stands for every key
}

type cached[V any] struct {
	ready   chan struct{} // closed once value and err are set
	value   V
	err     error
	expires time.Time // guarded by the cache's mutex
}

// lasting is a failure after which it is no use to ask again for a while.
type lasting struct {
	error
	wait     time.Duration
	everyKey bool // it is a rate limit that all of a cache's calls share
}

func (l lasting) Unwrap() error { return l.error }

// get returns the answer for a key, and calls fetch if it has none that is young enough.
func (c *cache[V]) get(ctx context.Context, key string, fetch func(context.Context) (V, error)) (V, error) {
	c.mu.Lock()
	now := time.Now()
	for _, e := range []*cached[V]{c.entries[key], c.limit} {
		if e != nil && now.Before(e.expires) {
			c.mu.Unlock()
			<-e.ready
			return e.value, e.err
		}
	}
	if c.entries == nil {
		c.entries = map[string]*cached[V]{}
	}
	maps.DeleteFunc(c.entries, func(_ string, e *cached[V]) bool { return !now.Before(e.expires) })
	// The life runs from the question, since the answer may be as old as that.
	e := &cached[V]{ready: make(chan struct{}), expires: now.Add(cmp.Or(c.life, membershipLife))}
	c.entries[key] = e
	c.mu.Unlock()

	defer close(e.ready)
	// Others may be waiting for this answer, so it must not end with the first caller's visit.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), providerTimeout)
	defer cancel()
	e.value, e.err = fetch(ctx)
	if e.err != nil {
		failure, _ := errors.AsType[lasting](e.err)
		c.mu.Lock()
		e.expires = time.Now().Add(min(max(failure.wait, failureLife), membershipLife))
		if failure.everyKey {
			c.limit = e
		}
		c.mu.Unlock()
	}
	return e.value, e.err
}
