package outbox

import (
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
	"gaterelay/relay/schedule"
)

// fallbackAfter leaves a fallback channel half of the time that a guard waits.
const fallbackAfter = relay.DeliveryBudget / 2

// item is what the outbox knows of one request. After the request closes, only the
// messages that still need an edit keep it.
type item struct {
	request    *approval.Request
	deliveries []*delivery
	messages   []*message     // those that show it and are not retired
	held       bool           // it counts toward Outbox.heldText
	shown      bool           // it has had a card
	fellBack   bool           // the route's Fallback is among its channels
	later      schedule.Alarm // for its fallback
}

// delivery is a request's card in one channel: waiting, being posted, or posted.
type delivery struct {
	item    *item
	channel *channel
	purpose purpose
	target  *approval.Target // in the route; the pace decides whether its mentions are pinged

	call    *call   // until it is withdrawn
	ticket  *ticket // until it joins a message
	message *message
	failure *approval.ChatError // the latest
}

// purpose is why a request is in a channel. It has at most one live card there for each.
type purpose uint8

const (
	toAsk      purpose = iota // the route's channels, and its fallback
	toEscalate                // posted even where the request already has a card
)

func (d *delivery) escalates() bool { return d.purpose == toEscalate }

// item returns what is known of a request. That of a closed one is new, and only messages keep it.
func (o *Outbox) item(r *approval.Request) *item {
	it := o.items[r]
	if it == nil {
		it = &item{request: r}
		it.later.Value = func(now time.Time) { o.route(it, now) }
		if r.Open() {
			o.items[r] = it
		}
	}
	return it
}

func (it *item) addDelivery(d delivery) *delivery {
	d.item = it
	it.deliveries = append(it.deliveries, &d)
	return &d
}

func (it *item) open() bool { return it.request.Open() }

// needsPerson is false while a decision is on its way, which needs no further card.
func (it *item) needsPerson() bool { return it.open() && it.request.Decision == nil }

func (it *item) awaitsReceipt() bool { return it.open() && it.request.Pending() }

// withdraw takes a closed request out of every queue.
func (o *Outbox) withdraw(it *item) {
	it.later.Leave()
	for _, d := range it.deliveries {
		d.withdraw()
	}
}

// withdraw stops a delivery from counting as something that waits in its channel.
func (d *delivery) withdraw() {
	if d.call != nil {
		d.backlog().forget(d)
	}
}

// willShow reports whether the delivery only waits its turn, or for a slow post, in a
// channel whose last post succeeded.
func (d *delivery) willShow(now time.Time) bool {
	return !d.refused() && d.channel.posts.working(now) && d.channel.leavesTimeFor(d, now)
}

func (d *delivery) visible() bool {
	return d.message != nil && (d.message.Stage == approval.Posted || d.message.Stage == approval.Frozen)
}

// refused reports whether trying again is of no use until somebody fixes something.
func (d *delivery) refused() bool {
	return d.failure != nil && slices.Contains([]approval.Class{approval.ClassCredentials, approval.ClassChannel, approval.ClassBody}, d.failure.Class)
}

// route queues a card in every channel that should have one by now and has none, and
// sets the alarm for its fallback.
func (o *Outbox) route(it *item, now time.Time) {
	if !it.needsPerson() {
		return
	}
	r := it.request
	o.deliver(it, r.Route.To, toAsk, now)
	if !it.fallbackDue().After(now) {
		o.fallBack(it)
	}
	if it.fellBack {
		o.deliver(it, r.Route.Fallback, toAsk, now)
	}
	if r.Escalated {
		o.deliver(it, r.Route.EscalateTo, toEscalate, now)
	}
	if lost := it.lostCard(); lost != nil {
		o.enqueue(it.addDelivery(delivery{channel: lost.channel, purpose: lost.purpose, target: lost.target}), now)
	}
	o.rt.Clock.Set(&it.later, it.fallbackDue())
}

func (o *Outbox) deliver(it *item, targets []approval.Target, why purpose, now time.Time) {
	for i := range targets {
		if c := o.channel(targets[i].Destination); it.deliveryTo(c, why) == nil {
			o.enqueue(it.addDelivery(delivery{channel: c, purpose: why, target: &targets[i]}), now)
		}
	}
}

func (o *Outbox) enqueue(d *delivery, now time.Time) {
	it, c := d.item, d.channel
	b := d.backlog()
	b.enrol(d)
	b.add(d, c.releaseTime(d, now), now)
	if it.awaitsReceipt() {
		c.unacknowledged = append(c.unacknowledged, d)
	}
	c.posts.hurry(now)
}

func (d *delivery) backlog() *backlog {
	if d.escalates() {
		return d.channel.escalations
	}
	return d.channel.cards
}

// deliveryTo returns the request's first delivery of its kind.
func (it *item) deliveryTo(c *channel, why purpose) *delivery {
	for _, d := range it.deliveries {
		if d.channel == c && d.purpose == why {
			return d
		}
	}
	return nil
}

// lostCard returns a deleted card to post once more, if no other shows the request.
func (it *item) lostCard() (lost *delivery) {
	for _, d := range it.deliveries {
		if reposted := it.deliveryTo(d.channel, d.purpose) != d; reposted || d.visible() {
			return nil
		}
		if d.message != nil && d.message.Stage == approval.Deleted {
			lost = d
		}
	}
	return lost
}

func (it *item) canFallBack() bool {
	return len(it.request.Route.Fallback) > 0 && !it.fellBack && it.needsPerson()
}

func (it *item) fallbackDue() time.Time {
	return schedule.If(it.awaitsReceipt() && it.canFallBack(), it.request.ReceivedAt.Add(fallbackAfter))
}

func (o *Outbox) fallBack(it *item) {
	it.fellBack = true
	o.audit(it, approval.EventEscalated, "to the route's fallback: "+it.trouble())
}

func (o *Outbox) audit(it *item, kind approval.EventKind, detail string) {
	o.rt.Journal.Audit(it.request.Seq, approval.Event{Kind: kind, Detail: detail})
}

// deliveryFailed notes that a channel failed a request, and acts if all its channels have.
func (o *Outbox) deliveryFailed(d *delivery, failure *approval.ChatError, now time.Time) {
	it := d.item
	if failure.Class != approval.ClassWait {
		if d.failure == nil {
			o.audit(it, approval.EventFailed, d.channel.String()+": "+failure.Error())
		}
		d.failure = failure
	}

	allRefuse, allStuck := true, true
	for _, other := range it.deliveries {
		if other.visible() {
			return
		}
		c := other.channel
		allRefuse = allRefuse && other.refused()
		allStuck = allStuck && (other.refused() || c.posts.downFor(now) >= fallbackAfter || !c.leavesTimeFor(other, now))
	}
	switch {
	case allStuck && it.canFallBack():
		o.fallBack(it)
		o.route(it, now)
	case allRefuse:
		o.events.Refused(it.request, now)
	}
}

// trouble says why each channel has not shown the request.
func (it *item) trouble() string {
	if len(it.deliveries) == 0 {
		return "no relay was able to post it in time"
	}
	causes := make([]string, len(it.deliveries))
	for i, d := range it.deliveries {
		cause := "its rate limit leaves no time"
		switch {
		case d.failure != nil:
			cause = d.failure.Error()
		case d.channel.posts.calling():
			cause = "no answer in time"
		case d.willShow(schedule.Now()):
			cause = "it was waiting to be posted with others"
		}
		causes[i] = d.channel.String() + ": " + cause
	}
	return strings.Join(causes, "; ")
}
