package outbox

import (
	"crypto/rand"
	"slices"
	"time"

	"gaterelay/internal/approval"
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
	approval.Posting
	channel *channel
	members []*item
	filled  float64 // of a notice: its entries' Shares
	text    textFallback

	staleSlot    schedule.Slot[*message] // in channel.stale or channel.failedEdits
	reminderSlot schedule.Slot[*message] // in channel.reminders, once one is due
	alarm        schedule.Alarm          // for the next reminder
	release      schedule.Alarm          // for when no member can be corrected any more
}

func (o *Outbox) newMessage(c *channel, kind approval.MessageKind) *message {
	o.lastMessage++
	return o.trackMessage(c, approval.Posting{ID: o.lastMessage, Key: newKey(), Kind: kind, To: c.Destination})
}

func newKey() string { return rand.Text()[:keyLength] }

func (o *Outbox) trackMessage(c *channel, stored approval.Posting) *message {
	m := &message{Posting: stored, channel: c}
	m.staleSlot.Value, m.reminderSlot.Value = m, m
	m.alarm.Value = func(now time.Time) { o.scheduleReminder(m, now) }
	m.release.Value = func(now time.Time) { o.reconcile(m, now) }
	o.messages[m.ID] = m
	return m
}

func (m *message) add(it *item) {
	it.messages = append(it.messages, m)
	m.members = append(m.members, it)
	m.Members = append(m.Members, it.request.Seq)
}

// posted reports whether the platform has ever confirmed the post.
func (m *message) posted() bool { return m.Ref != approval.Ref{} }

func (m *message) revision() (sum int) {
	for _, it := range m.members {
		sum += it.request.Revision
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

// closedBy reports whether every member had closed by then, and any block that it announces was made.
func (m *message) closedBy(t time.Time) bool {
	return (m.Block == nil || !m.Block.MadeAt.After(t)) && m.all(func(it *item) bool { return !it.open() && !it.request.ClosedAt.After(t) })
}

// correctableUntil is how long a message whose members have all closed may yet need an edit.
func (m *message) correctableUntil() (until time.Time) {
	for _, it := range m.members {
		until = schedule.Later(until, it.request.CorrectableUntil())
	}
	return until
}

// draw returns the message as it should look now.
func (m *message) draw() approval.Message {
	requests := make([]approval.Request, len(m.members))
	for i, it := range m.members {
		requests[i] = *it.request
	}
	return approval.Message{
		Kind: m.Kind, Key: m.Key, Requests: requests, Mentions: m.Mentions, More: m.More, Block: m.Block,
		Counted: min(m.Counted, len(m.members)), Escalated: m.Escalated, Minimal: m.Minimal || m.text.leftOut(),
	}
}

func (m *message) ids() []string {
	ids := make([]string, len(m.members))
	for i, it := range m.members {
		ids[i] = it.request.ID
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
	case m.Stage == approval.Retired:
	case c.posts.drawing(m) || c.edits.drawing(m): // it is reconciled when that call ends
	case m.Kind == approval.BlockNotice && m.posted(): // it speaks only of the moment of the block
		o.retire(m)
	case m.Stage == approval.Posted && m.Shown != m.revision():
		due := now
		if len(m.members) > 1 && !allClosed {
			due = now.Add(mergeWindow)
		}
		if !m.staleSlot.Queued() || schedule.Before(due, m.staleSlot.At()) {
			c.stale.Put(&m.staleSlot, due)
			c.edits.hurry(now)
		}
	case allClosed && m.Stage == approval.Posted && m.Kind == approval.Ask && m.correctableUntil().After(now):
		o.rt.Clock.Set(&m.release, m.correctableUntil())
	case allClosed && (m.posted() || m.Kind == approval.Ask):
		o.retire(m)
	}
}

func (o *Outbox) retire(m *message) {
	if m.Stage == approval.Unconfirmed && m.Kind == approval.Ask {
		o.rt.Log.Warn("a post was never confirmed; if it landed, it cannot be edited and keeps a dead link",
			"channel", m.To.String(), "ids", m.ids())
	}
	m.Stage = approval.Retired
	m.staleSlot.Leave()
	m.reminderSlot.Leave()
	m.alarm.Leave()
	m.release.Leave()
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
