package outbox

import (
	"context"
	"log/slog"
	"time"

	"gaterelay/internal/approval"
)

// giveUpAfter ends the retries for a message whose requests closed that long ago.
const giveUpAfter = 24 * time.Hour

// fixMembers stores a message before its first attempt, so that a retry is the same message
// even after a crash.
func (o *Outbox) fixMembers(m *message) {
	// Shown is set now, because a retry may be answered with what the first attempt posted.
	m.Stage, m.Shown = approval.Attempted, m.revision()
	save := func() { o.rt.Journal.SavePosting(&m.Posting) }
	if m.Kind == approval.Ask && m.all((*item).awaitsReceipt) {
		o.rt.Journal.Provisionally(save)
	} else {
		save()
	}
}

// post sends a card, a digest or a notice.
func (o *Outbox) post(m *message) *job {
	if m.Stage == approval.Gathering {
		o.fixMembers(m)
	}
	drawn := m.draw()
	var ref approval.Ref
	return &job{
		draws: m,
		call: func(ctx context.Context) (hold approval.Hold, err error) {
			ref, hold, err = m.channel.platform.chat.Post(ctx, m.To.Channel, drawn)
			return hold, err
		},
		settle: func(failure *approval.ChatError, now time.Time) {
			if failure == nil {
				o.posted(m, ref, now)
			} else {
				o.postFailed(m, failure, now)
			}
			o.reconcile(m, now)
		},
	}
}

func (o *Outbox) posted(m *message, ref approval.Ref, now time.Time) {
	m.accepted()
	o.recordPost(m, ref, now)
	for _, d := range m.openDeliveries() {
		if !d.item.shown {
			d.item.shown = true
			o.events.Shown(d.item.request, now)
		}
	}
	o.scheduleReminder(m, now)
}

func (o *Outbox) recordPost(m *message, ref approval.Ref, now time.Time) {
	m.Stage, m.Ref, m.PostedAt = approval.Posted, ref, now
	m.channel.dequeue(m)
	o.rt.Journal.SavePosting(&m.Posting)
	where := m.To.String()
	detail := where + " " + ref.ID
	switch {
	case m.Kind == approval.Notice:
		m.channel.notices.decisionsDue = now.Add(noticeInterval)
		detail += " (notice)"
	case m.Kind == approval.BlockNotice:
		detail += " (notice of the block)"
	case m.Escalated:
		detail += " (escalation)"
	}
	for i, it := range m.members {
		if i == len(m.members)-m.Counted {
			detail += " (counted, with a link to the inbox)"
		}
		o.audit(it, approval.EventPosted, detail)
	}
	o.rt.Log.LogAttrs(context.Background(), slog.LevelInfo, "posted",
		slog.String("kind", string(m.Kind)), slog.String("channel", where), slog.Any("ids", m.ids()))
}

func (o *Outbox) postFailed(m *message, failure *approval.ChatError, now time.Time) {
	switch failure.Class {
	case approval.ClassRetry:
		m.Stage = approval.Unconfirmed
	case approval.ClassDeleted: // an earlier attempt landed and was deleted, and its key now posts nothing
		m.Stage, m.Key = approval.Attempted, newKey()
		o.rt.Journal.SavePosting(&m.Posting)
	default:
	}
	var affected []*delivery
	hopeless := o.blameText(m, failure)
	switch {
	case hopeless || m.closedBy(now.Add(-giveUpAfter)):
		affected = m.openDeliveries()
		o.giveUp(m, failure)
		o.retire(m)
	case failure.Class != approval.ClassBody:
		affected = m.channel.unposted()
	}
	for _, d := range affected {
		if d.item.open() {
			o.deliveryFailed(d, failure, now)
		}
	}
}

// edit makes a message show its requests as they stand.
func (o *Outbox) edit(m *message) *job {
	drawn, ref, revision := m.draw(), m.Ref, m.revision()
	return &job{
		draws: m,
		call:  func(ctx context.Context) (approval.Hold, error) { return m.channel.platform.chat.Edit(ctx, ref, drawn) },
		settle: func(failure *approval.ChatError, now time.Time) {
			if failure == nil {
				m.Shown = revision
				m.accepted()
			} else {
				o.editFailed(m, failure, now)
			}
			o.rt.Journal.SavePosting(&m.Posting)
			o.reconcile(m, now)
		},
	}
}

func (o *Outbox) editFailed(m *message, failure *approval.ChatError, now time.Time) {
	m.Shown = unknownRevision // the edit may have taken effect
	switch {
	case failure.Class == approval.ClassDeleted:
		m.Stage = approval.Deleted
		m.reminderSlot.Leave()
		for _, d := range m.openDeliveries() {
			o.audit(d.item, approval.EventFailed, m.To.String()+": the card was deleted")
			d.withdraw()
			o.route(d.item, now)
		}
	case o.blameText(m, failure), failure.Class == approval.ClassFrozen, m.closedBy(now.Add(-giveUpAfter)):
		m.Stage = approval.Frozen
		o.giveUp(m, failure)
	case failure.Class == approval.ClassWait, failure.Class == approval.ClassBody:
		m.channel.stale.Put(&m.staleSlot, m.staleSlot.At())
	default:
		m.channel.failedEdits.Put(&m.staleSlot, now)
	}
}

// blameText has the next attempt leave out the agent's text if that may be the
// trouble. It reports whether the message was refused even without it.
func (o *Outbox) blameText(m *message, failure *approval.ChatError) (hopeless bool) {
	m.text.failed(failure)
	if failure.Class != approval.ClassBody {
		return false
	}
	hopeless, m.Minimal = m.Minimal, true
	o.rt.Journal.SavePosting(&m.Posting)
	return hopeless
}

// accepted gives the full text one more try if it was left out on a mere suspicion.
func (m *message) accepted() {
	if m.text.succeeded() && !m.Minimal {
		m.Shown = unknownRevision
	}
}

func (o *Outbox) giveUp(m *message, failure *approval.ChatError) {
	o.rt.Log.Error("gave up on a message", "channel", m.To.String(), "kind", string(m.Kind), "cause", failure.Error())
	if m.posted() {
		for _, it := range m.members {
			o.audit(it, approval.EventFailed, m.To.String()+": the card can no longer be edited: "+failure.Error())
		}
	}
}
