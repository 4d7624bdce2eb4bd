package relay

import "time"

// pacer keeps calls within a Rate and within the pauses that were asked for.
type pacer struct {
	rate      Rate
	recent    []time.Time // the last rate.N calls, oldest first
	heldUntil time.Time
}

// readyAt is when the next call may go.
func (p *pacer) readyAt() time.Time {
	if p.rate.N == 0 || len(p.recent) < p.rate.N {
		return p.heldUntil
	}
	// The other side times our calls on arrival, so leave room for jitter.
	period := p.rate.Per + p.rate.Per/32
	return later(p.heldUntil, p.recent[0].Add(period))
}

func (p *pacer) count(at time.Time) {
	if p.rate.N == 0 {
		return
	}
	if len(p.recent) == p.rate.N {
		p.recent = p.recent[1:]
	}
	p.recent = append(p.recent, at)
}

func (p *pacer) hold(until time.Time) { p.heldUntil = later(p.heldUntil, until) }
