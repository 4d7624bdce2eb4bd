package relay

import (
	"slices"
	"time"
)

// noticeInterval keeps rules' decisions from drowning the questions for people.
const noticeInterval = time.Minute

// notice queues a rule's decision for the route's channels, once.
func (r *Relay) notice(e *entry) {
	if e.Decision == nil || e.Decision.Rule == "" || e.Decision.Noticed {
		return
	}
	noticed := *e.Decision
	noticed.Noticed = true
	e.Decision = &noticed

	for _, target := range e.Route.To {
		p := r.gatheringNotice(r.channel(target.Destination))
		if !p.fit(e) {
			p.tally(e.Decision)
		}
		r.savePosting(p)
	}
}

// gatheringNotice returns the channel's notice that can still take entries.
func (r *Relay) gatheringNotice(c *channel) *posting {
	if n := len(c.notices); n == 0 || c.notices[n-1].Attempted {
		c.notices = append(c.notices, r.newPosting(c, Notice))
		signal(c.posts.wake)
	}
	return c.notices[len(c.notices)-1]
}

// fit gives the request an entry of its own in a notice, if there is room.
func (p *posting) fit(e *entry) bool {
	if len(p.More) > 0 {
		return false
	}
	filled := p.filled + p.channel.chat.Share(&e.Request)
	if len(p.members) > 0 && filled > NoticeRoom {
		return false
	}
	p.filled = filled
	p.add(e)
	e.notices = append(e.notices, p)
	return true
}

func (p *posting) tally(d *Decision) {
	p.More = slices.Clone(p.More) // a commit may be reading the old one
	i := slices.IndexFunc(p.More, func(t Tally) bool {
		return t.Rule == d.Rule && t.Outcome == d.Outcome && t.Result == d.Result
	})
	if i < 0 {
		p.More = append(p.More, Tally{Rule: d.Rule, Outcome: d.Outcome, Result: d.Result, Count: 1})
	} else {
		p.More[i].Count++
	}
}
