package outbox

import (
	"cmp"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

const (
	// worthWaiting is the pause below which a guard might as well wait for the post itself.
	worthWaiting = 25 * time.Millisecond
	// patience is how long a reminder or a notice that is due lets cards go first.
	patience = 2 * time.Second
)

// channel is all that one destination has yet to be sent. It has a sender of its own
// for posts and one for edits, so a slow channel holds up no other.
type channel struct {
	approval.Destination
	platform     *platform
	posts, edits *sender

	// Escalations have a backlog of their own, since they share no message with the rest.
	cards, escalations *backlog
	unacknowledged     []*delivery // unposted ones whose guard may still wait for a receipt
	begun              []*message  // cards whose members are fixed, which must be posted first

	// When a card was last begun: any, a full digest, and an escalation.
	cardedAt, filledAt, escalatedAt time.Time
	escalationPings                 pingLog

	reminders reminders
	notices   notices

	stale       schedule.Queue[*message] // messages that need an edit
	failedEdits schedule.Queue[*message] // stale ones that go last, so that none blocks the rest
	editBudget  *editBudget
	recentCards int // how many of the budget's recent messages are this channel's
}

// channel returns a destination's channel, and starts its senders on first use.
func (o *Outbox) channel(to approval.Destination) *channel {
	if c := o.channels[to]; c != nil {
		return c
	}
	p := o.platform(to.Platform)
	c := &channel{Destination: to, platform: p, cards: newBacklog(p.chat), escalations: newBacklog(p.chat), editBudget: p.editBudget()}
	c.posts = &sender{
		rt: o.rt, to: to, method: methodPost, wakeup: schedule.NewWakeup(), retries: &p.retries,
		pacers: [3]*schedule.Pacer{{Rate: schedule.Rate(p.limits.PostsPerChannel)}, &p.posts, &p.calls},
		due:    c.postDue,
		next:   func(now time.Time) *job { return o.nextPost(c, now) },
		pause:  func(now time.Time) { o.reportQueued(c, now) },
	}
	c.edits = &sender{
		rt: o.rt, to: to, method: methodEdit, wakeup: schedule.NewWakeup(), retries: &p.retries,
		pacers: [3]*schedule.Pacer{{}, &p.edits, &p.calls},
		due:    c.editDue,
		next: func(now time.Time) *job {
			p.editSpacer.count(now)
			return o.edit(c.stale.OrElse(&c.failedEdits, now).Take())
		},
		pause: func(time.Time) {},
	}
	o.channels[to] = c
	p.channels = append(p.channels, c)
	o.rt.Workers.Go(c.posts.run)
	o.rt.Workers.Go(c.edits.run)
	return c
}

// postGap is the time that a backlog takes for each message.
func (c *channel) postGap() time.Duration {
	return max(cmp.Or(gapOf(c.platform.limits.PostsPerChannel), gapOf(c.posts.reportedLimit), c.beats(1)), c.posts.callTime)
}

// editGap is the average time between edits at the platform's limit, or zero if no limit
// is known. Until a platform has reported one for edits, that for posts stands in.
func (c *channel) editGap() time.Duration {
	return gapOf(cmp.Or(c.platform.limits.Edits, c.edits.reportedLimit, c.posts.reportedLimit))
}

func (c *channel) cardDue(now time.Time) time.Time {
	if len(c.begun) > 0 {
		return time.Time{}
	}
	return schedule.Earlier(c.backlogDue(c.cards, now), c.backlogDue(c.escalations, now))
}

func (c *channel) postDue(now time.Time) time.Time {
	return schedule.Earlier(c.cardDue(now), schedule.Earlier(c.reminders.due(), c.notices.due()))
}

// nextPost picks the most urgent post: cards, then reminders, then notices. The last two
// are few, so one that has lost patience goes first, unless the channel is failing and
// it could be the cause.
func (o *Outbox) nextPost(c *channel, now time.Time) *job {
	c.dropAcknowledged()
	cutoff := now
	if !c.cardDue(now).After(now) {
		if c.posts.failures > 0 {
			return o.nextCard(c, now)
		}
		cutoff = now.Add(-patience)
	}
	switch {
	case !c.reminders.due().After(cutoff):
		return o.remind(c, now)
	case !c.notices.due().After(cutoff):
		return o.post(c.notices.next())
	}
	return o.nextCard(c, now)
}

// nextCard returns the post of the next card or digest.
func (o *Outbox) nextCard(c *channel, now time.Time) *job {
	if len(c.begun) == 0 {
		o.gather(c, c.nextBacklog(now), now)
	}
	return o.post(c.begun[0])
}

// nextBacklog lets the two backlogs take turns when both are due.
func (c *channel) nextBacklog(now time.Time) *backlog {
	b, other := c.escalations, c.cards
	if c.escalatedAt.Equal(c.cardedAt) {
		b, other = other, b
	}
	if c.backlogDue(b, now).After(now) {
		return other
	}
	return b
}

// editDue is when the channel should next edit. While edits are scarce, the message that
// has been stale longest goes first, whichever of the platform's channels it is in.
func (c *channel) editDue(now time.Time) time.Time {
	p, staleSince := c.platform, schedule.Earlier(c.stale.Earliest(), c.failedEdits.Earliest())
	if p.flushing || !p.editSpacer.scarce(now) {
		return staleSince
	}
	due := schedule.Later(staleSince, p.editSpacer.readyAt())
	if due.After(now) {
		return due
	}
	for _, other := range p.channels {
		if other.stale.Earliest().Before(staleSince) && other.edits.free(now) {
			other.edits.wakeup.Signal()
			return now.Add(c.editGap())
		}
	}
	return due
}

// reportQueued names the requests that only a rate limit or the pace holds back, so that
// their guards need not wait for the post.
func (o *Outbox) reportQueued(c *channel, now time.Time) {
	if c.posts.working(now) && schedule.Later(c.posts.allowedAt(), c.cardDue(now)).Sub(now) > worthWaiting {
		for _, d := range c.unacknowledged {
			if d.item.awaitsReceipt() && d.willShow(now) {
				o.events.Queued(d.item.request, now)
			}
		}
	}
	c.dropAcknowledged()
}

func (c *channel) dropAcknowledged() {
	c.unacknowledged = slices.DeleteFunc(c.unacknowledged, func(d *delivery) bool { return !d.item.awaitsReceipt() })
}

// unposted lists the cards of open requests that the channel still owes.
func (c *channel) unposted() []*delivery {
	var owed []*delivery
	for _, m := range c.begun {
		owed = append(owed, m.openDeliveries()...)
	}
	for _, t := range append(c.cards.byDeadline.Values(), c.escalations.byDeadline.Values()...) {
		owed = append(owed, t.delivery)
	}
	return owed
}

// dequeue takes a message out of the line for posting.
func (c *channel) dequeue(m *message) {
	c.begun = slices.DeleteFunc(c.begun, func(other *message) bool { return other == m })
	c.notices.remove(m)
}
