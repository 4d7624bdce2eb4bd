package outbox

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
)

const (
	// turnLength is how many links to one call an agent may add before it is another's turn.
	turnLength = 8
	// maxMembers bounds the work of drawing and storing one message, for requests that
	// take no room in it.
	maxMembers = 1000
)

// gather begins a card for the delivery whose turn it is, with as many more as fit.
func (o *Outbox) gather(c *channel, b *backlog, now time.Time) {
	m := o.newMessage(c, approval.Ask)
	m.Escalated = b == c.escalations
	g := gathering{message: m, backlog: b, now: now}
	if b.len() == 1 {
		g.admit(b.byDeadline.First())
	} else {
		g.fill()
	}

	c.begun = append(c.begun, m)
	c.cardedAt = now
	edits := min(len(m.members), editsPerDigest)
	if m.Escalated {
		c.escalatedAt = now
	} else if b.len() > 0 || m.Counted > 0 || len(m.members) >= fullCount {
		// No wait could have saved a full digest, and a flood's should not delay those who come next.
		c.filledAt, edits = now, 1
	}
	c.editBudget.charge(c, edits, now)
}

// gathering is a message while it takes its members from a backlog.
type gathering struct {
	*message
	backlog *backlog
	now     time.Time
	packing approval.Packing
}

// fill lists deliveries until the message is full, and then counts those that have an inbox.
func (g *gathering) fill() {
	b := g.backlog
	var countable []*ticket
	g.packing.Room = 1
	if b.withInbox > 0 && b.size > 1 {
		countable = slices.DeleteFunc(b.byDeadline.Values(), func(t *ticket) bool { return !t.hasInbox })
		g.packing.Room -= approval.CountsRoom + countable[0].share.Entry
	}
	for b.len() > 0 {
		timeIsShort := !g.channel.leavesTimeFor(b.byDeadline.First().delivery, g.now)
		if !g.takeTurn(b.next(timeIsShort)) {
			break
		}
	}
	if g.packing.Room < 0 { // the first entry took the room of the counts
		return
	}
	for _, t := range countable {
		if t.message == nil && g.accepts(t) {
			g.admit(t)
			g.Counted++
			b.endTurn(t.call.agent)
		}
	}
}

// takeTurn lists some deliveries of one call, and reports whether more might fit.
func (g *gathering) takeTurn(c *call) bool {
	for taken := 0; c.waiting.Len() > 0; taken++ {
		t := c.waiting.First()
		if taken >= turnLength && t.share.Repeat > 0 {
			break
		}
		if !g.accepts(t) || !g.packing.Add(t.item.request.Sameness(), t.share) {
			if taken > 0 {
				g.backlog.endTurn(c.agent)
			}
			return false
		}
		g.admit(t)
	}
	g.backlog.endTurn(c.agent)
	return true
}

// accepts is false once the message has all the members or mentions that it can hold.
func (g *gathering) accepts(t *ticket) bool {
	return len(g.members) == 0 ||
		len(g.members) < maxMembers && len(union(g.Mentions, g.channel.pingsFor(t.delivery, g.now))) <= approval.MaxMentions
}

// admit makes a delivery a member.
func (g *gathering) admit(t *ticket) {
	pings := g.channel.pingsFor(t.delivery, g.now)
	g.channel.pingLogFor(t.delivery).record(pings, g.now)
	g.Mentions = union(g.Mentions, pings)
	g.add(t.item)
	g.backlog.assign(t, g.message)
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
