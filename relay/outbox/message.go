package outbox

import (
	"crypto/rand"
	"slices"
	"time"

	"gaterelay/relay"
	"gaterelay/relay/schedule"
)

const (
	// unknownRevision as Posting.Shown forces an edit.
	unknownRevision = -1
	// mergeWindow gathers a digest's changes into one edit. Slack allows only 50 a minute.
	mergeWindow = 2 * time.Second
	keyLength   = 20
)

// message is a card, a digest or a notice, for as long as the relay may have to post or
// edit it. It is a view of its members, drawn afresh for every call, and it is stale
// whenever their revisions differ from those that it shows. Only the Posting is stored.
type message struct {
	relay.Posting
	channel *channel
	members []*item
	filled  float64 // of a notice: its entries' Shares
	text    textFallback
	fixed   *relay.Commit // holds its members, from when they are fixed until its first attempt
	fixedAt time.Time

	staleSlot    schedule.Slot[*message] // in channel.stale or channel.failedEdits
	reminderSlot schedule.Slot[*message] // in channel.reminders, once one is due
	alarm        schedule.Alarm          // for the next reminder
}

func (o *Outbox) newMessage(c *channel, kind relay.MessageKind) *message {
	o.lastMessage++
	return o.trackMessage(c, relay.Posting{ID: o.lastMessage, Key: newKey(), Kind: kind, To: c.Destination})
}

func newKey() string { return rand.Text()[:keyLength] }

func (o *Outbox) trackMessage(c *channel, stored relay.Posting) *message {
	m := &message{Posting: stored, channel: c}
	m.staleSlot.Value, m.reminderSlot.Value = m, m
	m.alarm.Value = func(now time.Time) { o.scheduleReminder(m, now) }
	o.messages[m.ID] = m
	return m
}

func (m *message) add(it *item) {
	it.messages = append(it.messages, m)
	m.members = append(m.members, it)
	m.Members = append(m.Members, it.request.Seq)
}

// posted reports whether the platform has ever confirmed the post.
func (m *message) posted() bool { return m.Ref != relay.Ref{} }

func (m *message) revision() (sum int) {
	for _, it := range m.members {
		sum += int(it.request.Status().Revision)
	}
	return sum
}

func (m *message) openDeliveries() []*delivery {
	open := make([]*delivery, 0, len(m.members))
	for _, it := range m.members {
		for _, d := range it.deliveries {
			if d.message == m && it.open() {
				open = append(open, d)
			}
		}
	}
	return open
}

// all reports whether something holds of every member.
func (m *message) all(holds func(*item) bool) bool {
	return !slices.ContainsFunc(m.members, func(it *item) bool { return !holds(it) })
}

// closedBy reports whether every member had closed by then.
func (m *message) closedBy(t time.Time) bool {
	return m.all(func(it *item) bool { return !it.open() && !it.request.Status().ClosedAt.After(t) })
}

// draw returns the message as it should look now, for one call of a sender.
func (m *message) draw(s *sender) relay.Message {
	for _, it := range m.members {
		s.drawn = append(s.drawn, it.request.Request())
	}
	return relay.Message{
		Kind: m.Kind, Key: m.Key, Requests: s.drawn, Mentions: m.Mentions, More: m.More,
		Counted: min(m.Counted, len(m.members)), Escalated: m.Escalated, Minimal: m.Minimal || m.text.leftOut(),
	}
}

func (m *message) ids() []string {
	ids := make([]string, len(m.members))
	for i, it := range m.members {
		ids[i] = it.request.ID()
	}
	return ids
}

// reconcile queues an edit for a message that is no longer true, and retires one that
// can change no more. A card whose requests all closed first is never posted.
func (o *Outbox) reconcile(m *message, now time.Time) {
	c, allClosed := m.channel, m.closedBy(schedule.Never)
	if allClosed {
		m.reminderSlot.Leave()
	}
	switch {
	case m.Stage == relay.Retired:
	case c.posts.drawing(m) || c.edits.drawing(m): // it is reconciled when that call ends
	case m.Kind == relay.BlockNotice && m.posted(): // it speaks only of the moment of the block
		o.retire(m)
	case m.Stage == relay.Posted && m.Shown != m.revision():
		due := now
		if len(m.members) > 1 && !allClosed {
			due = now.Add(mergeWindow)
		}
		if !m.staleSlot.Queued() || schedule.Before(due, m.staleSlot.At()) {
			c.stale.Put(&m.staleSlot, due)
			c.edits.hurry(now)
		}
	case allClosed && (m.posted() || m.Kind == relay.Ask):
		o.retire(m)
	}
}

func (o *Outbox) retire(m *message) {
	if m.Stage == relay.Unconfirmed && m.Kind == relay.Ask {
		o.rt.Log.Warn("a post was never confirmed; if it landed, it cannot be edited and keeps a dead link",
			"channel", m.To.String(), "ids", m.ids())
	}
	m.Stage = relay.Retired
	m.staleSlot.Leave()
	m.reminderSlot.Leave()
	m.alarm.Leave()
	m.channel.dequeue(m)
	delete(o.messages, m.ID)
	for _, d := range m.openDeliveries() {
		d.withdraw()
	}
	for _, it := range m.members {
		it.messages = slices.DeleteFunc(it.messages, func(other *message) bool { return other == m })
		o.hold(it)
	}
	m.members = nil // an open request's delivery still points to the message
	o.rt.Journal.FinishPosting(&m.Posting)
}
