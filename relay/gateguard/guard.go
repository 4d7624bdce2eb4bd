// Package gateguard is the engine's guard for Invarix Gate. Gate hears a decision as a
// form POST, which can fail or be lost (send.go). It reports nothing of what happens on
// its own page, so the relay watches each review link until it turns to 404 (watch.go).
package gateguard

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// Config is what a Guard works with.
type Config struct {
	Client Client
	// Watch has review links fetched, to learn when Gate has closed their requests.
	Watch bool
}

// Guard implements relay.Guard. Its state is used under the journal's lock.
type Guard struct {
	Presenter
	cfg      Config
	rt       relay.Runtime
	requests relay.GuardRequests

	calls    chan struct{} // holds one value for each decision on its way
	resends  chan struct{} // holds a value while an approval is cleared to be sent again
	senders  map[*approval.Request]*sender
	links    map[*approval.Request]*link
	watchers map[string]*watcher // by address
}

// New returns a guard for one Relay.
func New(cfg Config) *Guard {
	return &Guard{
		cfg: cfg, calls: make(chan struct{}, maxCalls), resends: make(chan struct{}, 1),
		senders: map[*approval.Request]*sender{}, links: map[*approval.Request]*link{}, watchers: map[string]*watcher{},
	}
}

// Start implements relay.Guard.
func (g *Guard) Start(rt relay.Runtime, requests relay.GuardRequests) {
	g.rt, g.requests = rt, requests
}

// Admit takes every question, since Gate has a cap of its own.
func (g *Guard) Admit(*approval.Request) error { return nil }

// Opened has nothing to do: until the request is acknowledged, Gate waits for its webhook.
func (g *Guard) Opened(*approval.Request, time.Time) {}

// Acknowledged begins to watch the request's link.
func (g *Guard) Acknowledged(r *approval.Request, now time.Time) {
	if g.cfg.Watch {
		g.watch(r, now)
	}
}

// Closed implements relay.Guard.
func (g *Guard) Closed(r *approval.Request) {
	g.stopSending(r)
	g.unwatch(r)
}
