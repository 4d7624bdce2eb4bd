package relay

import (
	"crypto/rand"
	"slices"
	"time"
)

const (
	// unknownRevision as Posting.Shown forces an edit.
	unknownRevision = -1
	// mergeWindow gathers a digest's changes into one edit. Slack allows only 50 a minute.
	mergeWindow = 2 * time.Second
	// giveUpAfter ends the retries for a message whose requests closed that long ago.
	giveUpAfter = 24 * time.Hour
)

// posting is a message in memory. Only the Posting is stored.
type posting struct {
	Posting
	channel *channel
	members []*entry
	filled  float64 // the members' Shares

	staleSlot    slot[*posting]
	reminderSlot slot[*posting]
	alarm        alarm // for the next reminder

	unsaved, finished bool
	busy              bool // a post or an edit is under way
	mayExist          bool // a post failed in a way that leaves its result unknown
	doubts            int  // failures in a row that the body may have caused
	suspect           bool // the next attempt is minimal, in case it did
	restoring         bool // the full text is being tried again after such failures
}

func (r *Relay) newPosting(c *channel, kind MessageKind) *posting {
	r.lastPosting++
	const keyLength = 20 // leaves room for a reminder's number
	return r.trackPosting(c, Posting{ID: r.lastPosting, Key: rand.Text()[:keyLength], Kind: kind, To: c.Destination})
}

func (r *Relay) trackPosting(c *channel, stored Posting) *posting {
	p := &posting{Posting: stored, channel: c}
	p.staleSlot.value, p.reminderSlot.value = p, p
	p.alarm.value = func(now time.Time) { r.scheduleReminder(p, now) }
	r.postings[p.ID] = p
	return p
}

func (p *posting) add(e *entry) {
	p.members = append(p.members, e)
	p.Members = append(p.Members, e.Seq)
}

func (p *posting) posted() bool { return p.Ref != Ref{} }

func (p *posting) revision() (sum int) {
	for _, e := range p.members {
		sum += e.Revision
	}
	return sum
}

func (p *posting) openDeliveries() (open []*delivery) {
	for _, e := range p.members {
		for _, d := range e.deliveries {
			if d.posting == p && e.State == Open {
				open = append(open, d)
			}
		}
	}
	return open
}

// closedBy reports whether every member had closed by then.
func (p *posting) closedBy(t time.Time) bool {
	return !slices.ContainsFunc(p.members, func(e *entry) bool { return e.State == Open || e.ClosedAt.After(t) })
}

// message is the posting as it should look now.
func (p *posting) message() Message {
	return Message{Kind: p.Kind, Key: p.Key, Requests: snapshot(p.members), Mentions: p.Mentions, More: p.More, Minimal: p.Minimal || p.suspect}
}

func snapshot(entries []*entry) []Request {
	requests := make([]Request, len(entries))
	for i, e := range entries {
		requests[i] = e.Request
	}
	return requests
}

func idsOf(entries []*entry) []string {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}

// reconcile queues an edit for a message that is no longer true, and forgets one
// that can change no more. A card whose requests all closed first is never posted.
func (r *Relay) reconcile(p *posting) {
	allClosed := p.closedBy(never)
	if allClosed {
		p.reminderSlot.leave()
	}
	switch {
	case p.busy || p.finished:
	case p.posted() && !p.Deleted && !p.Frozen && p.Shown != p.revision():
		now := time.Now()
		due := now
		if len(p.members) > 1 && !allClosed {
			due = now.Add(mergeWindow)
		}
		if !p.staleSlot.queued() || due.Before(p.staleSlot.at) {
			p.channel.stale.put(&p.staleSlot, due)
			p.channel.edits.hurry(now)
		}
	case allClosed && (p.posted() || p.Kind == Ask):
		r.finish(p)
	}
}

func (r *Relay) finish(p *posting) {
	if p.mayExist && !p.posted() {
		r.cfg.Log.Warn("a post was never confirmed; if it landed, it cannot be edited and keeps a dead link",
			"channel", p.To.String(), "ids", idsOf(p.members))
	}
	p.finished = true
	p.staleSlot.leave()
	p.reminderSlot.leave()
	p.alarm.leave()
	p.channel.dequeue(p)
	delete(r.postings, p.ID)
	r.journal.finished = append(r.journal.finished, p.ID)
}

func (c *channel) dequeue(p *posting) {
	c.asking, c.notices = without(c.asking, p), without(c.notices, p)
}
