package outbox

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// This file says when a waiting request is posted, and whom it pings. The aim is few
// messages and fewer pings, with no delay for an agent that is not already being heard.

// The pace, in beats (see approval.Limits.Beat).
const (
	// gatherNew and gatherRepeat are how long a request waits for company, when its agent
	// or the very same call is already in the channel.
	gatherNew    = 4
	gatherRepeat = 8
	// burstTail is how long after a full digest an arrival is taken for the end of the
	// same burst, which has waited for company enough.
	burstTail = 1
	// pingInterval is the least time between two pings of one person in one channel, for
	// one agent's requests or for escalations.
	pingInterval = 60
)

const (
	// fullCount requests make a full digest, even if they would all share one link.
	fullCount = 40
	// shortestBeat turns gathering off at rates so high that setting a timer would take
	// longer than the wait.
	shortestBeat = 100 * time.Microsecond
	// timeToReview is the least that must be left of a queued request's life when its
	// card is expected.
	timeToReview = 15 * time.Second
)

func (c *channel) beats(n time.Duration) time.Duration { return n * c.platform.limits.Beat }

// releaseTime is how long an enrolled delivery may wait for others to join it.
func (c *channel) releaseTime(d *delivery, now time.Time) time.Time {
	switch {
	case d.escalates():
		return c.escalatedAt.Add(c.beats(gatherRepeat))
	case d.call.agent.open == 1, now.Before(c.filledAt.Add(c.beats(burstTail))):
		return now
	case d.call.open == 1:
		return now.Add(c.beats(gatherNew))
	}
	return now.Add(c.beats(gatherRepeat))
}

// backlogDue is when the next message of a backlog should be posted, or Never.
func (c *channel) backlogDue(b *backlog, now time.Time) time.Time {
	switch {
	case b.len() == 0:
		return schedule.Never
	case b.size >= 1, b.len() >= fullCount, c.platform.flushing, c.beats(1) < shortestBeat:
		return time.Time{}
	case !c.posts.working(now): // only a post can show that it does, and a guard may be waiting to hear
		return time.Time{}
	}
	due := b.release
	if wait := c.editBudget.wait(c.editGap(), now); wait > 0 {
		due = schedule.Later(due, schedule.Earlier(b.oldest, c.cardedAt).Add(wait))
	}
	return schedule.Earlier(due, b.byDeadline.Earliest().Add(-2*timeToReview))
}

// leavesTimeFor reports whether a delivery will be posted while its request can still be
// reviewed.
func (c *channel) leavesTimeFor(d *delivery, now time.Time) bool {
	var messages float64
	if d.ticket != nil {
		messages = d.backlog().messagesUntil(d.ticket)
	}
	queueing := time.Duration(int64(messages)) * c.postGap()
	return schedule.Before(schedule.Later(now, c.posts.allowedAt()).Add(queueing+timeToReview), d.item.request.Deadline())
}

// pingsFor returns whom a delivery would ping if it joined a message now.
func (c *channel) pingsFor(d *delivery, now time.Time) []string {
	switch {
	case d.escalates():
	case d.call.agent.carded == 0:
		return d.target.Mentions
	case d.call.carded > 0:
		return nil
	}
	return c.pingLogFor(d).notSince(d.target.Mentions, now.Add(-c.beats(pingInterval)))
}

func (c *channel) pingLogFor(d *delivery) *pingLog {
	if d.escalates() {
		return &c.escalationPings
	}
	return &d.call.agent.pings
}

// pingLog holds when each person or group was last pinged. The zero value is empty.
type pingLog map[string]time.Time

func (l *pingLog) record(mentions []string, now time.Time) {
	for _, who := range mentions {
		if *l == nil {
			*l = pingLog{}
		}
		(*l)[who] = now
	}
}

// notSince returns those of the mentions that were not pinged after a time.
func (l *pingLog) notSince(mentions []string, since time.Time) (unpinged []string) {
	for _, who := range mentions {
		if !(*l)[who].After(since) {
			unpinged = append(unpinged, who)
		}
	}
	return unpinged
}

// gapOf is the average time between two calls at a rate, or zero for no limit.
func gapOf(rate approval.Rate) time.Duration {
	if rate.N == 0 {
		return 0
	}
	return rate.Per / time.Duration(rate.N)
}
