package outbox

import (
	"math"
	"math/bits"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// rarities is how many degrees of rarity are told apart: calls that are open once, up
// to 3 times, up to 7 times, and more often.
const rarities = 4

// backlog holds the deliveries that wait for a message in one channel, and says which
// goes next.
//
// Agents take turns, and one that has nothing in the channel yet goes before the others.
// An agent's rarest call goes first, so that a flood of repeats cannot bury the one call
// that differs. Among equals, the nearest deadline goes first.
//
// The backlog knows an agent and a call for as long as they have an open delivery here,
// posted or not, since that decides how their next request is paced.
type backlog struct {
	chat   approval.Chat
	agents map[agentKey]*agent
	calls  map[approval.CallKey]*call

	byDeadline schedule.Queue[*ticket] // all that wait
	newcomers  schedule.Queue[*agent]  // those with nothing in a message, by deadline
	regulars   schedule.Queue[*agent]  // the others, by their last turn

	size      float64 // the messages that the measured tickets will fill
	withInbox int     // the tickets that a digest may merely count

	// These two are set by the tickets that came since the backlog was last empty.
	oldest  time.Time // the first arrival
	release time.Time // the first end of a gathering time
}

type agentKey struct {
	source approval.Source
	name   string
}

// agent is one agent's open deliveries in a backlog.
type agent struct {
	key     agentKey
	open    int // its deliveries
	carded  int // those of them that are in a message
	waiting [rarities]schedule.Queue[*call]
	turn    schedule.Slot[*agent] // in newcomers or regulars, while any delivery waits
	pings   pingLog
}

// call is the open deliveries in a backlog that have one CallKey, and so share a ping.
type call struct {
	agent        *agent
	open, carded int
	remindedAt   time.Time // zero until it has been reminded of

	waiting  schedule.Queue[*ticket]
	slot     schedule.Slot[*call] // in agent.waiting
	lineSize float64              // what its line adds to backlog.size, beyond its tickets
}

// ticket is a delivery's place in a backlog, until it joins a message.
type ticket struct {
	*delivery
	inBacklog, inCall schedule.Slot[*ticket]
	share             approval.Share // zero until it is measured
	size              float64        // what it adds to backlog.size
	hasInbox          bool
}

func newBacklog(chat approval.Chat) *backlog {
	return &backlog{chat: chat, agents: map[agentKey]*agent{}, calls: map[approval.CallKey]*call{}}
}

func (b *backlog) len() int { return b.byDeadline.Len() }

// enrol counts an open delivery for its agent and its call.
func (b *backlog) enrol(d *delivery) {
	r := d.item.request
	c := b.calls[r.Call]
	if c == nil {
		c = &call{agent: b.agent(agentKey{r.Source, r.Agent})}
		c.slot.Value = c
		if r.Call != (approval.CallKey{}) { // an unknown call is the same as no other
			b.calls[r.Call] = c
		}
	}
	d.call = c
	c.open++
	c.agent.open++
	if d.message != nil {
		c.carded++
		c.agent.carded++
	}
}

func (b *backlog) agent(key agentKey) *agent {
	a := b.agents[key]
	if a == nil {
		a = &agent{key: key}
		a.turn.Value = a
		b.agents[key] = a
	}
	return a
}

// add has an enrolled delivery wait, until release at the latest.
func (b *backlog) add(d *delivery, release, now time.Time) {
	t := &ticket{delivery: d, hasInbox: d.item.request.InboxLink() != ""}
	t.inBacklog.Value, t.inCall.Value, d.ticket = t, t, t
	if t.hasInbox {
		b.withInbox++
	}
	if b.len() == 0 { // it may well get a card to itself, and so need no measuring
		b.oldest, b.release = now, release
	} else {
		b.release = schedule.Earlier(b.release, release)
		b.measure(b.byDeadline.First())
		b.measure(t)
	}
	deadline := d.item.request.Deadline()
	b.byDeadline.Put(&t.inBacklog, deadline)
	d.call.waiting.Put(&t.inCall, deadline)
	b.lineUp(d.call)
}

// measure adds a ticket to the backlog's size, allowing for the room that is left over
// in a message that is full of its like.
func (b *backlog) measure(t *ticket) {
	if t.share.Entry > 0 {
		return
	}
	t.share = b.chat.Share(t.item.request)
	if !t.item.request.SeenWhole { // it takes a line of its own
		t.size = t.sizeAlone()
	} else if t.share.Repeat > 0 {
		t.size = 1 / (1 + math.Floor((1-t.share.Entry)/t.share.Repeat))
	}
	b.size += t.size
	if c := t.call; c.lineSize == 0 {
		c.lineSize = max(0, t.sizeAlone()-t.size)
		b.size += c.lineSize
	}
}

// sizeAlone is the part of a message that the ticket takes if no other is the same call.
func (t *ticket) sizeAlone() float64 { return 1 / math.Floor(1/t.share.Entry) }

// assign moves a waiting delivery into a message.
func (b *backlog) assign(t *ticket, m *message) {
	t.message = m
	t.call.carded++
	t.call.agent.carded++
	b.remove(t)
	b.lineUp(t.call)
}

func (b *backlog) remove(t *ticket) {
	t.inBacklog.Leave()
	t.inCall.Leave()
	t.ticket = nil
	if t.hasInbox {
		b.withInbox--
	}
	b.size -= t.size
	if c := t.call; c.waiting.Len() == 0 {
		b.size -= c.lineSize
		c.slot.Leave()
		c.lineSize = 0
	}
	if b.len() == 0 {
		b.size = 0 // rounding errors must not add up
	}
}

// forget undoes enrol, for a delivery that will never again show an open request.
func (b *backlog) forget(d *delivery) {
	c, a := d.call, d.call.agent
	if d.ticket != nil {
		b.remove(d.ticket)
	} else {
		c.carded--
		a.carded--
	}
	d.call = nil
	c.open--
	if c.open == 0 {
		delete(b.calls, d.item.request.Call)
	}
	a.open--
	if a.open == 0 {
		delete(b.agents, a.key)
	}
	b.lineUp(c)
}

// lineUp puts a call, and its agent, where they belong after a change.
func (b *backlog) lineUp(c *call) {
	a := c.agent
	if c.waiting.Len() > 0 {
		rarity := min(bits.Len(uint(c.open)), rarities) - 1
		a.waiting[rarity].Put(&c.slot, c.waiting.Earliest())
	}
	switch {
	case a.open == a.carded:
		a.turn.Leave()
	case a.turn.Queued():
	case a.carded == 0:
		b.newcomers.Put(&a.turn, a.rarest().slot.At())
	default:
		b.endTurn(a)
	}
}

// endTurn sends an agent that still has deliveries waiting to the back of the line.
func (b *backlog) endTurn(a *agent) {
	if a.open > a.carded {
		b.regulars.Put(&a.turn, time.Time{}) // equal times keep their order
	}
}

func (a *agent) rarest() *call {
	for i := range rarities - 1 {
		if a.waiting[i].Len() > 0 {
			return a.waiting[i].First()
		}
	}
	return a.waiting[rarities-1].First()
}

// next returns the call whose turn it is. When time is short, deadlines count for more
// than turns and rarity, so that nothing is passed over until it is too late. The
// backlog must not be empty.
func (b *backlog) next(timeIsShort bool) *call {
	switch {
	case b.newcomers.Len() > 0:
		return b.newcomers.First().rarest()
	case timeIsShort:
		return b.byDeadline.First().call
	}
	return b.regulars.First().rarest()
}

// messagesUntil estimates how many messages it takes to reach a waiting delivery.
func (b *backlog) messagesUntil(t *ticket) float64 {
	if t.call.agent.open == 1 && t.share.Entry > 0 { // a newcomer waits only for its like
		return min(b.size, float64(b.newcomers.Len())*t.sizeAlone())
	}
	return b.size
}
