package outbox

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

const (
	// noticeInterval keeps automatic decisions from drowning the questions for people.
	noticeInterval = time.Minute
	// maxNoticeMembers leaves further repeats of a call to a tally, which keeps no request in memory.
	maxNoticeMembers = 100
)

// notices are a channel's unposted messages that ask nothing, each kind oldest first.
type notices struct {
	blocks    []*message
	decisions []*message
	// Blocks are due from when the first of them was queued, and decisions noticeInterval
	// after their last notice, or from when they were queued if that is later.
	blocksDue, decisionsDue time.Time
}

func (n *notices) add(m *message, now time.Time) {
	line, due := &n.decisions, &n.decisionsDue
	if m.Kind == approval.BlockNotice {
		line, due = &n.blocks, &n.blocksDue
	}
	if len(*line) == 0 {
		*due = schedule.Later(*due, now)
	}
	*line = append(*line, m)
}

func (n *notices) remove(m *message) {
	same := func(other *message) bool { return other == m }
	n.blocks, n.decisions = slices.DeleteFunc(n.blocks, same), slices.DeleteFunc(n.decisions, same)
}

func (n *notices) due() time.Time {
	return schedule.Earlier(schedule.If(len(n.blocks) > 0, n.blocksDue), schedule.If(len(n.decisions) > 0, n.decisionsDue))
}

func (n *notices) next() *message {
	if len(n.blocks) > 0 {
		return n.blocks[0]
	}
	return n.decisions[0]
}

// AnnounceBlock implements relay.Outbox.
func (o *Outbox) AnnounceBlock(news approval.BlockNews, to []approval.Destination, origin *approval.Request, now time.Time) {
	for _, channel := range to {
		m := o.newNotice(o.channel(channel), approval.BlockNotice, now)
		m.Block = &news
		if origin != nil { // so that its audit log shows the post
			m.add(o.item(origin))
		}
		o.rt.Journal.SavePosting(&m.Posting)
	}
}

// AnnounceDecision implements relay.Outbox.
func (o *Outbox) AnnounceDecision(r *approval.Request, now time.Time) {
	it := o.item(r)
	for _, target := range r.Route.To {
		m := o.gatheringNotice(o.channel(target.Destination), now)
		if !m.fit(it) {
			m.tally(r.Decision)
		}
		o.rt.Journal.SavePosting(&m.Posting)
	}
	o.hold(it)
}

func (o *Outbox) newNotice(c *channel, kind approval.MessageKind, now time.Time) *message {
	m := o.newMessage(c, kind)
	c.notices.add(m, now)
	c.posts.wakeup.Signal()
	return m
}

// gatheringNotice returns the channel's notice that can still take entries.
func (o *Outbox) gatheringNotice(c *channel, now time.Time) *message {
	if queued := c.notices.decisions; len(queued) > 0 && queued[len(queued)-1].Stage == approval.Gathering {
		return queued[len(queued)-1]
	}
	return o.newNotice(c, approval.Notice, now)
}

// fit makes the request a member of a notice, if there is room.
func (m *message) fit(it *item) bool {
	switch {
	case slices.Contains(m.members, it): // a refusal has overruled the approval that it came for
		return true
	case m.hasLineFor(it):
		if len(m.members) >= maxNoticeMembers {
			return false
		}
	case m.filled > approval.NoticeRoom:
		return false
	default:
		// Room is used up even by a request that does not fit, which spares measuring the rest.
		m.filled += m.channel.platform.chat.Share(it.request).Entry
		if len(m.members) > 0 && m.filled > approval.NoticeRoom {
			return false
		}
	}
	m.add(it)
	return true
}

// hasLineFor reports whether a notice has a line that the request will share for good.
func (m *message) hasLineFor(it *item) bool {
	return slices.ContainsFunc(m.members, func(member *item) bool { return member.request.EndedAlike(it.request) })
}

// tally counts a decision for which a notice has no room.
func (m *message) tally(d *approval.Decision) {
	m.More = slices.Clone(m.More) // a commit may be reading the old one
	if i := slices.IndexFunc(m.More, func(t approval.Tally) bool { return d.Alike(t.Decision()) }); i >= 0 {
		m.More[i].Count++
		return
	}
	m.More = append(m.More, approval.Tally{Rule: d.Rule, Standing: d.Standing, Votes: d.Votes, Outcome: d.Outcome, Result: d.Result, Count: 1})
}
