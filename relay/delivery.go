package relay

import (
	"slices"
	"strings"
	"time"
)

const (
	// timeToReview is the least that must be left of a queued request's life
	// when its card is expected.
	timeToReview = 15 * time.Second
	// digestEstimate is a low guess at the requests in one digest.
	digestEstimate = 15
)

// delivery is a request's card in one channel: waiting, being posted, or posted.
type delivery struct {
	slot[*delivery] // in channel.waiting, until it joins a posting
	entry           *entry
	channel         *channel
	mentions        []string
	posting         *posting
	failure         *ChatError // the latest
}

func (d *delivery) visible() bool {
	return d.posting != nil && d.posting.posted() && !d.posting.Deleted
}

func (d *delivery) refused() bool { return d.failure != nil && d.failure.Class.final() }

// final reports whether trying again is of no use until somebody fixes something.
func (c Class) final() bool { return c == ClassCredentials || c == ClassChannel || c == ClassBody }

// dispatch queues a card in every channel that should have one and has none.
func (r *Relay) dispatch(e *entry, now time.Time) {
	if e.Decision != nil {
		return
	}
	r.deliver(e, e.Route.To, now)
	if e.FellBack {
		r.deliver(e, e.Route.Fallback, now)
	}
	if e.Escalated {
		r.deliver(e, e.Route.EscalateTo, now)
	}
	if lost := e.lostCard(); lost != nil {
		r.enqueue(e, lost.channel, lost.mentions, now)
	}
}

func (r *Relay) deliver(e *entry, targets []Target, now time.Time) {
	for _, target := range targets {
		if c := r.channel(target.Destination); e.deliveryTo(c) == nil {
			r.enqueue(e, c, target.Mentions, now)
		}
	}
}

func (r *Relay) enqueue(e *entry, c *channel, mentions []string, now time.Time) {
	d := &delivery{entry: e, channel: c, mentions: mentions}
	d.value = d
	e.deliveries = append(e.deliveries, d)
	c.waiting.put(&d.slot, e.ExpiresAt)
	if !e.Acknowledged {
		c.unanswered = append(c.unanswered, e)
	}
	c.posts.hurry(now)
}

func (e *entry) deliveryTo(c *channel) *delivery {
	for _, d := range e.deliveries {
		if d.channel == c {
			return d
		}
	}
	return nil
}

// lostCard returns a deleted card to post once more, if no other shows the request.
func (e *entry) lostCard() (lost *delivery) {
	for _, d := range e.deliveries {
		if reposted := e.deliveryTo(d.channel) != d; reposted || d.visible() {
			return nil
		}
		if d.posting != nil && d.posting.Deleted {
			lost = d
		}
	}
	return lost
}

func (e *entry) canFallBack() bool {
	return len(e.Route.Fallback) > 0 && !e.FellBack && e.Decision == nil
}

func (r *Relay) fallBack(e *entry) {
	e.FellBack = true
	r.save(e)
	r.audit(e, Event{Kind: EventEscalated, Detail: "to the route's fallback: " + e.deliveryTrouble()})
}

func (r *Relay) escalate(e *entry) {
	e.Escalated = true
	r.save(e)
	r.audit(e, Event{Kind: EventEscalated, Detail: "still open after " + e.Route.EscalateAfter.String()})
}

// setBack notes that a channel failed a request, and acts if all its channels have.
func (r *Relay) setBack(d *delivery, failure *ChatError, now time.Time) {
	e := d.entry
	if d.failure == nil && failure.Class != ClassWait {
		r.audit(e, Event{Kind: EventFailed, Detail: d.channel.String() + ": " + failure.Error()})
	}
	if failure.Class != ClassWait {
		d.failure = failure
	}

	allRefuse, allStuck := true, true
	for _, other := range e.deliveries {
		if other.visible() {
			return
		}
		c := other.channel
		allRefuse = allRefuse && other.refused()
		allStuck = allStuck && (other.refused() || c.posts.downFor(now) >= fallbackAfter || !c.leavesTimeFor(e, now))
	}
	switch {
	case allStuck && e.canFallBack():
		r.fallBack(e)
		r.advance(e, now)
	case allRefuse && !e.Acknowledged:
		e.Refused = true
		r.close(e, Undelivered, e.deliveryTrouble(), now)
	}
}

// queueIsMoving reports whether the request only waits its turn in a channel that
// has just taken another post.
func (e *entry) queueIsMoving(now time.Time) bool {
	return slices.ContainsFunc(e.deliveries, func(d *delivery) bool {
		c := d.channel
		return !d.refused() && c.posts.working(now) && now.Sub(c.posts.succeededAt) < fallbackAfter && c.leavesTimeFor(e, now)
	})
}

// leavesTimeFor reports whether the channel's whole backlog will be posted while
// the request can still be reviewed.
func (c *channel) leavesTimeFor(e *entry, now time.Time) bool {
	interval := time.Second
	if rate := c.posts.pacers[HoldChannel].rate; rate.N > 0 {
		interval = rate.Per / time.Duration(rate.N)
	}
	backlog := time.Duration(c.waiting.Len()/digestEstimate) * interval
	return later(now, c.posts.allowedAt()).Add(backlog + timeToReview).Before(e.ExpiresAt)
}

// deliveryTrouble says why each channel has not shown the request.
func (e *entry) deliveryTrouble() string {
	if len(e.deliveries) == 0 {
		return "no relay was able to post it in time"
	}
	causes := make([]string, len(e.deliveries))
	for i, d := range e.deliveries {
		cause := "its rate limit leaves no time"
		if d.failure != nil {
			cause = d.failure.Error()
		} else if d.channel.posts.calling {
			cause = "no answer in time"
		}
		causes[i] = d.channel.String() + ": " + cause
	}
	return strings.Join(causes, "; ")
}

// union returns a with what it lacks of b. It changes neither.
func union(a, b []string) []string {
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(slices.Clip(a), item)
		}
	}
	return a
}
