// Package outbox puts requests in chat, and keeps what it has posted true.
//
// A request has a delivery in each channel that should show it (delivery.go). There it
// waits in a backlog (backlog.go) until the pace allows a message (pace.go, edit_budget.go).
// The channel then gathers deliveries into a card or a digest (channel.go, gather.go).
// That message is posted once (post.go), and edited whenever its requests change
// (message.go). Each channel has one sender for posts and one for edits, which keep to
// the rate limits and do all the retrying (sender.go).
//
// Everything here runs under the journal's lock, but for the calls to the platforms.
package outbox

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// Outbox implements relay.Outbox. It owns the channels and the messages in them.
type Outbox struct {
	chats    map[string]approval.Chat
	previous *Outbox // until Start
	rt       relay.Runtime
	events   relay.OutboxEvents

	items       map[*approval.Request]*item // the open requests
	messages    map[int64]*message
	channels    map[approval.Destination]*channel
	platforms   map[string]*platform
	lastMessage int64
	heldText    int // see HeldText
}

// New returns an outbox that posts to these chats, by platform. Previous, if not nil, is
// the outbox of the stopped Relay that the new one replaces: what it posted but could
// not record is recorded at the start, and not posted again.
func New(chats map[string]approval.Chat, previous *Outbox) *Outbox {
	return &Outbox{
		chats:     chats,
		previous:  previous,
		items:     map[*approval.Request]*item{},
		messages:  map[int64]*message{},
		channels:  map[approval.Destination]*channel{},
		platforms: map[string]*platform{},
	}
}

// Update implements relay.Outbox.
func (o *Outbox) Update(r *approval.Request, now time.Time) {
	it := o.item(r)
	if r.Open() {
		o.route(it, now)
	} else {
		delete(o.items, r)
		o.withdraw(it)
	}
	for _, m := range slices.Clone(it.messages) { // one that retires leaves the list
		o.reconcile(m, now)
		o.scheduleReminder(m, now)
	}
	o.hold(it)
}

// Correct implements relay.Outbox. It is rare enough to look through every message.
func (o *Outbox) Correct(r *approval.Request, now time.Time) {
	for _, m := range o.messages {
		if i := slices.IndexFunc(m.members, func(it *item) bool { return it.request.Seq == r.Seq }); i >= 0 {
			m.members[i].request.Status = r.Status
			o.reconcile(m, now)
		}
	}
}

// hold keeps heldText in step with whether a closed request is still in a message.
func (o *Outbox) hold(it *item) {
	const besidesText = 1000                    // bytes for a request and the outbox's records of it
	size := it.request.TextSize() + besidesText // a closed request's never changes
	if it.held {
		o.heldText -= size
	}
	it.held = !it.open() && len(it.messages) > 0
	if it.held {
		o.heldText += size
	}
}

// HeldText implements relay.Outbox.
func (o *Outbox) HeldText() int { return o.heldText }

// HasShown implements relay.Outbox.
func (o *Outbox) HasShown(r *approval.Request) bool {
	it := o.items[r]
	return it != nil && it.shown
}

// WillShow implements relay.Outbox.
func (o *Outbox) WillShow(r *approval.Request, now time.Time) bool {
	return slices.ContainsFunc(o.item(r).deliveries, func(d *delivery) bool { return d.willShow(now) })
}

// Trouble implements relay.Outbox.
func (o *Outbox) Trouble(r *approval.Request) string { return o.item(r).trouble() }

// Flush implements relay.Outbox.
func (o *Outbox) Flush() {
	for _, c := range o.channels {
		c.platform.flushing = true
		c.posts.wakeup.Signal()
		c.edits.wakeup.Signal()
	}
}

// Idle implements relay.Outbox. A card is worth the wait for a rate limit's usual pause,
// but an edit is not: the next start makes it, and meanwhile the link merely fails.
func (o *Outbox) Idle(now time.Time) bool {
	const cardWait, editWait = 5 * time.Second, 100 * time.Millisecond
	for _, c := range o.channels {
		postWait := editWait
		if !c.cardDue(now).After(now) {
			postWait = cardWait
		}
		if c.posts.progressing(postWait, now) || c.edits.progressing(editWait, now) {
			return false
		}
	}
	return true
}

// Load implements relay.Outbox.
func (o *Outbox) Load() (backlog, stale map[string]int) {
	backlog, stale = map[string]int{}, map[string]int{}
	for _, c := range o.channels {
		backlog[c.Platform] += c.cards.len() + c.escalations.len()
		for _, m := range c.begun {
			backlog[c.Platform] += len(m.members)
		}
		stale[c.Platform] += c.stale.Len() + c.failedEdits.Len()
	}
	return backlog, stale
}
