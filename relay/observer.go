package relay

import (
	"time"

	"gaterelay/internal/approval"
)

// Observer is told what happens, for metrics. Its methods must not block.
type Observer interface {
	// Answered counts each result of Submit.
	Answered(source approval.Source, receipt Receipt, err error)
	// Shown reports how long a request took to reach its first card.
	Shown(source approval.Source, after time.Duration)
	// Closed reports how long a request was open, and how it ended.
	Closed(source approval.Source, status *approval.Status, after time.Duration)
	// ChatFailed counts each failed call to a platform.
	ChatFailed(platform string, class approval.Class)
	// DecisionMissed counts each attempt at a decision that a guard was not seen to take.
	DecisionMissed(result approval.Result)
}

// Load is how much work a Relay holds.
type Load struct {
	Open    map[approval.Source]int
	Backlog map[string]int // requests waiting for a card, by platform
	Stale   map[string]int // messages waiting for an edit, by platform
}

// Load returns the work in hand.
func (r *Relay) Load() Load {
	load := Load{Open: map[approval.Source]int{}}
	r.rt.Journal.Read(func(time.Time) {
		for source := range r.guards {
			load.Open[source] = r.requests.bySource[source]
		}
		load.Backlog, load.Stale = r.cfg.Outbox.Load()
	})
	return load
}
