package relay

import (
	"time"

	"gaterelay/internal/wording"
)

// outboxEvents is the Relay as its outbox sees it.
type outboxEvents struct{ relay *Relay }

func (o outboxEvents) Queued(r *Held, now time.Time) { o.relay.acknowledge(r, now) }

func (o outboxEvents) Shown(r *Held, now time.Time) {
	o.relay.rt.Observer.Shown(r.Profile().Source, now.Sub(r.ReceivedAt))
	o.relay.acknowledge(r, now)
}

// Refused closes only a request whose guard still waits. After an acknowledgement
// the relay keeps trying, in case somebody fixes the channel.
func (o outboxEvents) Refused(r *Held, now time.Time) {
	if r.Pending() {
		r.Amend(func(s *Status) { s.Admission = Refused })
		o.relay.close(r, Undelivered, o.relay.cfg.Outbox.Trouble(r), now)
	}
}

func (o outboxEvents) StillWaiting(r *Held) bool { return r.guard.StillWaiting(r) }

// guardRequests is the Relay as its guards see it.
type guardRequests struct{ relay *Relay }

func (g guardRequests) Report(r *Held, report DeliveryReport, now time.Time) {
	g.relay.delivered(r, report, now)
}

// End treats it as a failure if the guard closed a request that nobody had been shown.
func (g guardRequests) End(r *Held, state State, cause string, now time.Time) {
	if outbox := g.relay.cfg.Outbox; state == ClosedAtGate && r.Decision() == nil && !outbox.HasShown(r) {
		state, cause = Undelivered, wording.Capitalise(r.Profile().Name)+" stopped waiting first: "+outbox.Trouble(r)
	}
	g.relay.close(r, state, cause, now)
}

func (g guardRequests) Cover(r *Held, d Decision, by *Held, now time.Time) {
	d.Result = Taken
	r.SetDecision(d)
	g.relay.close(r, Decided, "covered by the answer to "+by.ID(), now)
}

func (g guardRequests) Status(id string) (Status, bool) { return g.relay.requests.status(id) }
