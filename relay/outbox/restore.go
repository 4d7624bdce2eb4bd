package outbox

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// Start implements relay.Outbox.
func (o *Outbox) Start(rt relay.Runtime, events relay.OutboxEvents, postings []approval.Posting, requests map[int64]*approval.Request, now time.Time) {
	o.rt, o.events = rt, events
	items := make(map[int64]*item, len(requests))
	for seq, r := range requests {
		items[seq] = o.item(r)
	}
	restored := make([]*message, len(postings))
	for i, stored := range postings {
		restored[i] = o.restore(stored, items, now)
	}
	for _, m := range restored {
		if ref, known := o.previous.refOf(m); known && !m.posted() {
			m.Shown = unknownRevision
			o.recordPost(m, ref, now)
		}
		for _, d := range m.openDeliveries() {
			d.item.shown = d.item.shown || m.posted()
			if d.item.request.Pending() {
				m.channel.unacknowledged = append(m.channel.unacknowledged, d)
			}
		}
		o.reconcile(m, now)
	}
	for _, it := range items {
		o.hold(it)
	}
	o.previous = nil
}

func (o *Outbox) restore(stored approval.Posting, items map[int64]*item, now time.Time) *message {
	if stored.Stage == approval.Attempted { // the process may have ended during the attempt
		stored.Stage = approval.Unconfirmed
	}
	c := o.channel(stored.To)
	m := o.trackMessage(c, stored)
	o.lastMessage = max(o.lastMessage, m.ID)
	for _, seq := range m.Members {
		it := items[seq]
		if m.Kind == approval.Notice && m.Stage == approval.Gathering && !m.hasLineFor(it) {
			m.filled += c.platform.chat.Share(it.request).Entry
		}
		m.members, it.messages = append(m.members, it), append(it.messages, m)
		if m.Kind == approval.Ask {
			restoreDelivery(it, m)
		}
	}
	switch {
	case m.posted():
	case m.Kind == approval.Ask:
		c.begun = append(c.begun, m)
	default:
		c.notices.add(m, now)
	}
	return m
}

// restoreDelivery works out from the request's route why it is in a stored card.
func restoreDelivery(it *item, m *message) {
	r, c := it.request, m.channel
	d := it.addDelivery(delivery{channel: c, target: &approval.Target{Destination: c.Destination}, message: m})
	targets := slices.Concat(r.Route.To, r.Route.Fallback)
	isHere := func(t approval.Target) bool { return t.Destination == c.Destination }
	switch {
	case m.Escalated, r.Escalated && !slices.ContainsFunc(targets, isHere): // database format 1 did not mark the first
		d.purpose, targets = toEscalate, r.Route.EscalateTo
	case !slices.ContainsFunc(r.Route.To, isHere):
		it.fellBack = true
	}
	if i := slices.IndexFunc(targets, isHere); i >= 0 {
		d.target = &targets[i]
	}
	if !it.open() || m.Stage == approval.Deleted {
		return
	}
	d.backlog().enrol(d)
	c.pingLogFor(d).record(m.Mentions, m.PostedAt)
	if m.RemindedAt.After(d.call.remindedAt) {
		d.call.remindedAt = m.RemindedAt
	}
}

// refOf returns where a stopped Outbox, which may be nil, knew a message to be.
func (o *Outbox) refOf(m *message) (approval.Ref, bool) {
	if o == nil {
		return approval.Ref{}, false
	}
	known := o.messages[m.ID]
	if known == nil || known.Key != m.Key {
		return approval.Ref{}, false
	}
	return known.Ref, known.posted()
}
