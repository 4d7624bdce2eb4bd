package relay

import (
	"context"
	"slices"
	"time"
)

// worthWaiting is the pause below which a guard might as well wait for the post itself.
const worthWaiting = 25 * time.Millisecond

// platform holds the limits that a platform's channels share.
type platform struct {
	chat                Chat
	posts, edits, calls pacer
}

// channel is all that one destination has yet to be sent.
type channel struct {
	Destination
	chat         Chat
	posts, edits lane

	waiting    queue[*delivery] // nearest deadline first
	unanswered []*entry         // of those, the ones whose guard may still be waiting
	asking     []*posting       // cards that were begun and must be finished first
	reminders  queue[*posting]
	notices    []*posting
	noticedAt  time.Time
	stale      queue[*posting]
	unedited   queue[*posting] // stale ones whose edit failed: they go last, so that none blocks the rest
}

// channel returns a destination's channel, and starts its lanes on first use.
func (r *Relay) channel(to Destination) *channel {
	if c := r.channels[to]; c != nil {
		return c
	}
	p := r.platform(to.Platform)
	c := &channel{Destination: to, chat: p.chat}
	c.posts = lane{
		to: to, method: "post", wake: make(chan struct{}, 1),
		pacers: [3]*pacer{{rate: p.chat.Limits().PostsPerChannel}, &p.posts, &p.calls},
		due:    c.postDue,
		next:   func(now time.Time) job { return r.nextPost(c, now) },
		rest:   func(now time.Time) { r.acknowledgeBacklog(c, now) },
	}
	c.edits = lane{
		to: to, method: "edit", wake: make(chan struct{}, 1),
		pacers: [3]*pacer{{}, &p.edits, &p.calls},
		due:    func() time.Time { return earlier(c.stale.earliest(), c.unedited.earliest()) },
		next:   func(now time.Time) job { return r.edit(c.stale.orElse(&c.unedited, now).take()) },
	}
	r.channels[to] = c
	r.spawn(func() { r.drive(&c.posts) })
	r.spawn(func() { r.drive(&c.edits) })
	return c
}

func (r *Relay) platform(name string) *platform {
	if r.platforms[name] == nil {
		chat := r.cfg.Chats[name]
		if chat == nil {
			chat = removedChat{}
		}
		limits := chat.Limits()
		r.platforms[name] = &platform{chat: chat, edits: pacer{rate: limits.Edits}, calls: pacer{rate: limits.Calls}}
	}
	return r.platforms[name]
}

func (c *channel) postDue() time.Time {
	if len(c.asking) > 0 || c.waiting.Len() > 0 {
		return time.Time{}
	}
	return earlier(c.reminders.earliest(), dueIf(len(c.notices) > 0, c.noticedAt.Add(noticeInterval)))
}

// nextPost picks the most urgent post: requests, then reminders, then notices.
func (r *Relay) nextPost(c *channel, now time.Time) job {
	c.dropAnswered()
	if len(c.asking) == 0 && c.waiting.Len() > 0 {
		r.gather(c)
	}
	switch {
	case len(c.asking) > 0:
		return r.post(c.asking[0])
	case !c.reminders.earliest().After(now):
		return r.remind(c.reminders.take())
	}
	return r.post(c.notices[0])
}

// gather begins a card for the most urgent request, with as many more as fit.
func (r *Relay) gather(c *channel) {
	p := r.newPosting(c, Ask)
	c.asking = append(c.asking, p)
	alone := c.waiting.Len() == 1
	for c.waiting.Len() > 0 {
		d := c.waiting.first().value
		mentions := union(p.Mentions, d.mentions)
		if !alone {
			p.filled += c.chat.Share(&d.entry.Request)
		}
		if len(p.members) > 0 && (p.filled > 1 || len(mentions) > MaxMentions) {
			return
		}
		d.leave()
		d.posting, p.Mentions = p, mentions
		p.add(d.entry)
	}
}

// acknowledgeBacklog tells the guards of requests that only a rate limit holds back.
func (r *Relay) acknowledgeBacklog(c *channel, now time.Time) {
	if c.posts.working(now) && c.posts.allowedAt().Sub(now) > worthWaiting {
		for _, e := range c.unanswered {
			if e.State == Open && !e.deliveryTo(c).refused() && c.leavesTimeFor(e, now) {
				r.acknowledge(e, now)
			}
		}
	}
	c.dropAnswered()
}

func (c *channel) dropAnswered() {
	c.unanswered = slices.DeleteFunc(c.unanswered, func(e *entry) bool { return e.answered == nil })
}

// unposted lists the open requests' cards that the channel still owes.
func (c *channel) unposted() []*delivery {
	var owed []*delivery
	for _, p := range c.asking {
		owed = append(owed, p.openDeliveries()...)
	}
	for _, s := range c.waiting.slots {
		owed = append(owed, s.value)
	}
	return owed
}

// removedChat stands for a platform that a stored request names and the
// configuration no longer has.
type removedChat struct{}

var errRemoved = &ChatError{Class: ClassCredentials, Cause: "this platform is no longer configured", Fix: "set its token again"}

func (removedChat) Post(context.Context, string, Message) (Ref, Hold, error) {
	return Ref{}, Hold{}, errRemoved
}
func (removedChat) Edit(context.Context, Ref, Message) (Hold, error) { return Hold{}, errRemoved }
func (removedChat) Share(*Request) float64                           { return 1 }
func (removedChat) Limits() Limits                                   { return Limits{} }
