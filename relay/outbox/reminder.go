package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

const (
	defaultRemindAfter = 5 * time.Minute
	// checkLead lets the edit that would show a card to be deleted go before its reminder.
	checkLead = time.Second
	// checkedAtOnce bounds the cards that wait for such an edit.
	checkedAtOnce = 3
	// promptCard is how soon after its arrival a request must be posted for its reminder to
	// count from the arrival, which gives all the requests of a burst one reminder.
	promptCard = 30 * time.Second
)

// reminders is a channel's state for reminding. Each request has its own time for a
// reminder, and one message reminds of all whose time has come, whichever cards show them.
type reminders struct {
	cards    schedule.Queue[*message] // with a member that is due, by the latest time to remind
	underWay []*message               // those of the reminder that is being posted
	sentAt   time.Time
	failures int // in a row; the next attempt then leaves out the agents' text
	// spentKeys counts the keys that the platform would not take again.
	spentKeys int
}

func (r *reminders) due() time.Time { return r.cards.Earliest() }

func remindAfter(r *approval.Request) time.Duration {
	if r.Route.RemindAfter > 0 {
		return r.Route.RemindAfter
	}
	return min(defaultRemindAfter, r.Deadline().Sub(r.ReceivedAt)/2)
}

// reminderDue is when a posted delivery should next be reminded of, or Never.
func (d *delivery) reminderDue() time.Time {
	if !d.visible() || !d.item.needsPerson() {
		return schedule.Never
	}
	m, r := d.message, d.item.request
	since, after := m.PostedAt, remindAfter(r)
	if m.PostedAt.Sub(r.ReceivedAt) < min(promptCard, after/2) {
		since = r.ReceivedAt
	}
	due := since.Add(after)
	if !due.After(m.RemindedAt) {
		every := r.Profile().RemindEvery
		if every == 0 {
			return schedule.Never
		}
		return due.Add((m.RemindedAt.Sub(due)/every + 1) * every)
	}
	if d.owesPing() {
		due = schedule.Earlier(due, m.PostedAt.Add(d.channel.beats(pingInterval)))
	}
	return due
}

// remindsAnew reports whether the delivery's call has not been reminded of lately.
func (d *delivery) remindsAnew(now time.Time) bool {
	return now.Sub(d.call.remindedAt) >= remindAfter(d.item.request)
}

// owesPing reports whether an escalation came too soon after another to ping, and no
// later one has brought its people to the channel.
func (d *delivery) owesPing() bool {
	m := d.message
	return m.Escalated && m.Reminders == 0 && slices.ContainsFunc(d.channel.escalationPings.notSince(d.target.Mentions, m.PostedAt),
		func(who string) bool { return !slices.Contains(m.Mentions, who) })
}

// scheduleReminder sets the alarm for a card's next reminder, or queues it if it is due.
func (o *Outbox) scheduleReminder(m *message, now time.Time) {
	c := m.channel
	if m.Kind != approval.Ask || m.reminderSlot.Queued() || slices.Contains(c.reminders.underWay, m) {
		return
	}
	due, spacing := schedule.Never, c.beats(pingInterval)
	for _, d := range m.openDeliveries() {
		due, spacing = schedule.Earlier(due, d.reminderDue()), min(spacing, remindAfter(d.item.request)/4)
	}
	if due.After(now) {
		o.rt.Clock.Set(&m.alarm, due)
		return
	}
	// Only an edit shows whether the card is still there, but dead links need edits more. After
	// a restore the card may know more than the relay does, and must not be drawn anew.
	known := m.all(func(it *item) bool { return !it.request.Restored })
	if m.Stage == approval.Posted && known && !c.platform.editSpacer.scarce(now) && c.stale.Len() < checkedAtOnce {
		m.Shown = unknownRevision
		o.reconcile(m, now)
		if m.staleSlot.Queued() {
			c.stale.Put(&m.staleSlot, now)
		}
	}
	c.reminders.cards.Put(&m.reminderSlot, schedule.Later(now.Add(checkLead), c.reminders.sentAt.Add(spacing)))
	c.posts.wakeup.Signal()
}

// remind posts one reminder of the requests that are due one. It returns nil if none is any more.
func (o *Outbox) remind(c *channel, now time.Time) *job {
	state := &c.reminders
	due, mentions := c.takeDueReminders(now)
	if len(due) == 0 {
		o.finishReminder(c, now)
		return nil
	}
	reminder := approval.Message{Kind: approval.Reminder, Mentions: mentions, Minimal: state.failures > 0, ReplyTo: due[0].message.Ref}
	key := sha256.New()
	for _, d := range due {
		m, r := d.message, d.item.request
		reminder.Requests = append(reminder.Requests, *r)
		reminder.Minimal = reminder.Minimal || m.Minimal
		reminder.Unsure = reminder.Unsure || !o.events.StillWaiting(r)
		if m != due[0].message {
			reminder.ReplyTo = approval.Ref{}
		}
		_, _ = fmt.Fprintln(key, m.Key, m.Reminders, r.Seq, state.spentKeys) // a hash takes every write
	}
	reminder.Key = hex.EncodeToString(key.Sum(nil))[:keyLength]

	return &job{
		call: func(ctx context.Context) (approval.Hold, error) {
			_, hold, err := c.platform.chat.Post(ctx, c.Channel, reminder)
			return hold, err
		},
		settle: func(failure *approval.ChatError, settledAt time.Time) {
			switch {
			case failure == nil:
				o.reminded(c, due, approval.EventReminded, c.String(), mentions, now)
			case failure.Class == approval.ClassBody && reminder.Minimal:
				o.reminded(c, due, approval.EventFailed, c.String()+": no reminder: "+failure.Error(), nil, now)
			case failure.Class == approval.ClassDeleted:
				state.spentKeys++
			case failure.Class != approval.ClassWait:
				state.failures++
			}
			o.finishReminder(c, settledAt)
		},
	}
}

// takeDueReminders empties the queue, as far as one message can go. The repeats of a call
// ping nobody if the call itself was lately reminded of.
func (c *channel) takeDueReminders(now time.Time) (due []*delivery, mentions []string) {
	state := &c.reminders
	for state.cards.Len() > 0 && len(due) < maxMembers {
		m, withCard := state.cards.First(), mentions
		ofCard := slices.DeleteFunc(m.openDeliveries(), func(d *delivery) bool { return d.reminderDue().After(now) })
		for _, d := range ofCard {
			if d.remindsAnew(now) {
				withCard = union(withCard, d.target.Mentions)
			}
		}
		if len(due) > 0 && len(withCard) > approval.MaxMentions {
			break
		}
		due, mentions = append(due, ofCard...), withCard
		state.underWay = append(state.underWay, state.cards.Take())
	}
	return due, mentions
}

// reminded records that the deliveries that were due at a time have had their reminder.
func (o *Outbox) reminded(c *channel, due []*delivery, kind approval.EventKind, detail string, pinged []string, at time.Time) {
	c.reminders.sentAt, c.reminders.failures = at, 0
	for _, d := range due {
		o.audit(d.item, kind, detail)
		if d.call != nil && d.remindsAnew(at) {
			d.call.remindedAt = at
		}
		if d.escalates() {
			c.escalationPings.record(pinged, at)
		}
		if m := d.message; m.Stage != approval.Retired && !m.RemindedAt.Equal(at) {
			m.Reminders++
			m.RemindedAt = at
			o.rt.Journal.SavePosting(&m.Posting)
		}
	}
}

// finishReminder schedules the next reminder of each card, or the same one if it failed.
func (o *Outbox) finishReminder(c *channel, now time.Time) {
	cards := c.reminders.underWay
	c.reminders.underWay = nil
	for _, m := range cards {
		if slices.ContainsFunc(m.openDeliveries(), func(d *delivery) bool { return !d.reminderDue().After(now) }) {
			c.reminders.cards.Put(&m.reminderSlot, now)
		} else {
			o.scheduleReminder(m, now)
		}
	}
}
