package relay

import (
	"context"
	"slices"
	"strconv"
	"time"
)

const (
	defaultRemindAfter = 5 * time.Minute
	// wardcell waits for as long as it takes, so its reminder repeats.
	wardcellRemindEvery = time.Hour
	// checkLead lets the edit that would show a card to be deleted go before its reminder.
	checkLead = 500 * time.Millisecond
)

func (e *entry) remindAfter() time.Duration {
	if e.Route.RemindAfter > 0 {
		return e.Route.RemindAfter
	}
	return min(defaultRemindAfter, e.ExpiresAt.Sub(e.ReceivedAt)/2)
}

// reminderDue is per message, so that a digest earns one reminder and not one per entry.
func (p *posting) reminderDue() time.Time {
	due := never
	if p.Kind != Ask || !p.posted() || p.Deleted {
		return due
	}
	for _, e := range p.members {
		switch {
		case e.State != Open || e.Decision != nil:
		case p.Reminders == 0:
			due = earlier(due, p.PostedAt.Add(e.remindAfter()))
		case e.Source == SourceWardcell:
			due = earlier(due, p.RemindedAt.Add(wardcellRemindEvery))
		}
	}
	return due
}

// scheduleReminder sets the alarm for a card's reminder, or queues it if it is due.
func (r *Relay) scheduleReminder(p *posting, now time.Time) {
	if due := p.reminderDue(); due.After(now) {
		r.clock.set(&p.alarm, due)
		return
	}
	if !p.reminderSlot.queued() {
		// Only an edit shows whether the card is still there.
		p.Shown = unknownRevision
		r.reconcile(p)
		p.channel.reminders.put(&p.reminderSlot, later(now, p.staleSlot.at).Add(checkLead))
		signal(p.channel.posts.wake)
	}
}

func (r *Relay) remind(p *posting) job {
	waiting := slices.DeleteFunc(slices.Clone(p.members), func(e *entry) bool { return e.State != Open })
	message := Message{
		Kind:     Reminder,
		Key:      p.Key + strconv.FormatInt(int64(p.Reminders), 36),
		Requests: snapshot(waiting),
		Mentions: p.Mentions,
		ReplyTo:  p.Ref,
		Unsure:   slices.ContainsFunc(waiting, func(e *entry) bool { return e.Source == SourceGate && !e.seenWaiting() }),
	}
	return job{
		call: func(ctx context.Context) (Hold, error) {
			_, hold, err := p.channel.chat.Post(ctx, p.To.Channel, message)
			return hold, err
		},
		settle: func(failure *ChatError, now time.Time) {
			if failure != nil && failure.Class != ClassBody {
				if !p.closedBy(never) && !p.Deleted {
					p.channel.reminders.put(&p.reminderSlot, now)
				}
				return
			}
			event := Event{Kind: EventReminded, Detail: p.To.String()}
			if failure != nil {
				event = Event{Kind: EventFailed, Detail: p.To.String() + ": no reminder: " + failure.Error()}
			}
			for _, e := range waiting {
				r.audit(e, event)
			}
			p.Reminders++
			p.RemindedAt = now
			r.savePosting(p)
			r.scheduleReminder(p, now)
		},
	}
}
