package relay

import (
	"slices"
	"time"
)

// restore rebuilds memory from the store, and catches up on all that fell due meanwhile.
func (r *Relay) restore(stored Snapshot, previous *Relay) {
	now := time.Now()
	r.lastSeq = stored.LastSeq
	entries := make([]*entry, len(stored.Requests))
	bySeq := make(map[int64]*entry, len(entries))
	for i, request := range stored.Requests {
		entries[i] = &entry{Request: request, stored: true}
		bySeq[request.Seq] = entries[i]
	}
	postings := make([]*posting, len(stored.Postings))
	for i, p := range stored.Postings {
		postings[i] = r.restorePosting(p, bySeq)
		// Held back until its requests have caught up, like any post under way.
		postings[i].busy = true
	}

	for _, e := range entries {
		if e.Charged != "" {
			r.caps.charge(e.Charged, e.ReceivedAt)
		}
		if e.State == Open {
			r.reopen(e, now)
		} else {
			r.bury(e)
		}
	}
	for _, p := range postings {
		p.busy = false
		if ref, ok := previous.refOf(p); ok && !p.posted() {
			p.Shown = unknownRevision
			r.landed(p, ref, now)
		}
		r.scheduleReminder(p, now)
		r.reconcile(p)
	}
}

func (r *Relay) restorePosting(stored Posting, bySeq map[int64]*entry) *posting {
	c := r.channel(stored.To)
	p := r.trackPosting(c, stored)
	p.mayExist = p.Attempted
	r.lastPosting = max(r.lastPosting, p.ID)
	for _, seq := range p.Members {
		e := bySeq[seq]
		p.members = append(p.members, e)
		if p.Kind == Notice {
			e.notices = append(e.notices, p)
			p.filled += c.chat.Share(&e.Request)
			continue
		}
		e.deliveries = append(e.deliveries, &delivery{entry: e, channel: c, mentions: p.Mentions, posting: p})
		if p.posted() && e.State == Open {
			e.shown, e.Acknowledged = true, true
		}
	}
	if !p.posted() && p.Kind == Notice {
		c.notices = append(c.notices, p)
	} else if !p.posted() {
		c.asking = append(c.asking, p)
	}
	return p
}

func (r *Relay) reopen(e *entry, now time.Time) {
	r.track(e, now.Add(restartGrace))
	if e.Decision != nil {
		r.resend(e, now)
	}
	if e.told = e.Acknowledged || e.Decision != nil; e.Acknowledged {
		r.watch(e, now)
	}
	r.advance(e, now)
	for _, d := range e.deliveries {
		if !e.Acknowledged && !slices.Contains(d.channel.unanswered, e) {
			d.channel.unanswered = append(d.channel.unanswered, e)
		}
	}
}

func (r *Relay) resend(e *entry, now time.Time) {
	if d := *e.Decision; d.UnderWay {
		d.Result, d.Cause, d.UnderWay = Unknown, "the relay restarted while sending it", false
		e.Decision = &d
		r.audit(e, d.event(EventFailed))
		r.notice(e)
		r.revise(e)
	}
	e.sender = &sender{inDoubt: e.Decision.Result == Unknown, retryAt: dueIf(r.cfg.Gate != nil, now)}
}

// refOf returns where a stopped Relay, which may be nil, knew a message to be.
func (r *Relay) refOf(p *posting) (Ref, bool) {
	if r == nil {
		return Ref{}, false
	}
	known := r.postings[p.ID]
	if known == nil || known.Key != p.Key {
		return Ref{}, false
	}
	return known.Ref, known.posted()
}
