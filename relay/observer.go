package relay

import "time"

// Observer is told what happens, for metrics. Its methods must not block.
type Observer interface {
	// Answered counts each result of Submit.
	Answered(source Source, receipt Receipt, err error)
	// Shown reports how long a request took to reach its first card.
	Shown(source Source, after time.Duration)
	// Closed reports how long a request was open. Decision is nil for most states.
	Closed(source Source, state State, decision *Decision, after time.Duration)
	// ChatFailed counts each failed call to a platform.
	ChatFailed(platform string, class Class)
	// GateMissed counts each attempt at a decision that Gate was not seen to take.
	GateMissed(result Result)
}

// Load is how much work a Relay holds.
type Load struct {
	Open    map[Source]int
	Backlog map[string]int // requests waiting for a card, by platform
	Stale   map[string]int // messages waiting for an edit, by platform
}

// Load returns the work in hand.
func (r *Relay) Load() Load {
	r.mu.Lock()
	defer r.mu.Unlock()
	load := Load{
		Open:    map[Source]int{SourceGate: len(r.open) - r.questions, SourceWardcell: r.questions},
		Backlog: map[string]int{},
		Stale:   map[string]int{},
	}
	for _, c := range r.channels {
		load.Backlog[c.Platform] += c.waiting.Len()
		for _, p := range c.asking {
			load.Backlog[c.Platform] += len(p.members)
		}
		load.Stale[c.Platform] += c.stale.Len() + c.unedited.Len()
	}
	return load
}
