package relay

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// outboxEvents is the Relay as its outbox sees it.
type outboxEvents struct{ relay *Relay }

func (o outboxEvents) Queued(r *approval.Request, now time.Time) {
	o.relay.acknowledge(o.relay.entryOf(r), now)
}

func (o outboxEvents) Shown(r *approval.Request, now time.Time) {
	o.relay.rt.Observer.Shown(r.Profile().Source, now.Sub(r.ReceivedAt))
	o.relay.acknowledge(o.relay.entryOf(r), now)
}

// Refused closes only a request whose guard still waits. After an acknowledgement
// the relay keeps trying, in case somebody fixes the channel.
func (o outboxEvents) Refused(r *approval.Request, now time.Time) {
	if r.Pending() {
		r.Admission = approval.Refused
		o.relay.close(o.relay.entryOf(r), approval.Undelivered, o.relay.cfg.Outbox.Trouble(r), now)
	}
}

func (o outboxEvents) StillWaiting(r *approval.Request) bool {
	return o.relay.guards[r.Source].StillWaiting(r)
}

// guardRequests is the Relay as its guards see it.
type guardRequests struct{ relay *Relay }

func (g guardRequests) Report(r *approval.Request, report DeliveryReport, now time.Time) {
	g.relay.delivered(g.relay.entryOf(r), report, now)
}

// End treats it as a failure if the guard closed a request that nobody had been shown.
func (g guardRequests) End(r *approval.Request, state approval.State, cause string, now time.Time) {
	if outbox := g.relay.cfg.Outbox; state == approval.ClosedAtGate && r.Decision == nil && !outbox.HasShown(r) {
		state, cause = approval.Undelivered, wording.Capitalise(r.Profile().Name)+" stopped waiting first: "+outbox.Trouble(r)
	}
	g.relay.close(g.relay.entryOf(r), state, cause, now)
}

func (g guardRequests) Cover(r *approval.Request, d approval.Decision, by *approval.Request, now time.Time) {
	d.Result = approval.Taken
	r.Decision = &d
	g.relay.close(g.relay.entryOf(r), approval.Decided, "covered by the answer to "+by.ID, now)
}

func (g guardRequests) Status(id string) (approval.Status, bool) {
	status, _, found := g.relay.requests.find(id)
	return status, found
}

// entryOf returns the entry of an open request.
func (r *Relay) entryOf(request *approval.Request) *entry { return r.requests.open[request.ID] }
