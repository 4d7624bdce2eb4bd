package relay

import (
	"context"
	"log/slog"
	"time"
)

// post sends a card, a digest or a notice. Its members are fixed and stored before
// the first attempt, so a retry is the same message even after a crash.
func (r *Relay) post(p *posting) job {
	if !p.Attempted {
		// A retry may be answered with what the first attempt posted.
		p.Attempted, p.Shown = true, p.revision()
		r.savePosting(p)
	}
	p.busy = true
	message := p.message()
	var ref Ref
	return job{
		call: func(ctx context.Context) (hold Hold, err error) {
			ref, hold, err = p.channel.chat.Post(ctx, p.To.Channel, message)
			return hold, err
		},
		settle: func(failure *ChatError, now time.Time) {
			p.busy = false
			if failure == nil {
				p.accepted(message)
				r.landed(p, ref, now)
			} else {
				r.postFailed(p, failure, now)
			}
			r.reconcile(p)
		},
	}
}

func (r *Relay) landed(p *posting, ref Ref, now time.Time) {
	p.Ref, p.PostedAt = ref, now
	p.channel.dequeue(p)
	r.savePosting(p)
	where := p.To.String()
	detail := where + " " + ref.ID
	if p.Kind == Notice {
		p.channel.noticedAt = now
		detail += " (notice)"
	}
	for _, e := range p.members {
		r.audit(e, Event{Kind: EventPosted, Detail: detail})
		if p.Kind == Ask && e.State == Open && !e.shown {
			e.shown = true
			r.cfg.Observer.Shown(e.Source, now.Sub(e.ReceivedAt))
			r.acknowledge(e, now)
		}
	}
	r.cfg.Log.LogAttrs(context.Background(), slog.LevelInfo, "posted",
		slog.String("kind", string(p.Kind)), slog.String("channel", where), slog.Any("ids", idsOf(p.members)))
	r.scheduleReminder(p, now)
}

func (r *Relay) postFailed(p *posting, failure *ChatError, now time.Time) {
	p.mayExist = p.mayExist || failure.Class == ClassRetry
	hopeless := r.blameBody(p, failure)
	var affected []*delivery
	switch {
	case hopeless || p.closedBy(now.Add(-giveUpAfter)):
		affected = p.openDeliveries()
		r.giveUp(p, failure)
		r.finish(p)
	case failure.Class != ClassBody:
		affected = p.channel.unposted()
	}
	for _, d := range affected {
		if d.entry.State == Open {
			r.setBack(d, failure, now)
		}
	}
}

// edit makes a message show its requests as they stand.
func (r *Relay) edit(p *posting) job {
	p.busy = true
	message, ref, revision := p.message(), p.Ref, p.revision()
	return job{
		call: func(ctx context.Context) (Hold, error) { return p.channel.chat.Edit(ctx, ref, message) },
		settle: func(failure *ChatError, now time.Time) {
			p.busy = false
			if failure == nil {
				p.Shown = revision
				p.accepted(message)
			} else {
				r.editFailed(p, failure, now)
			}
			r.savePosting(p)
			r.reconcile(p)
		},
	}
}

func (r *Relay) editFailed(p *posting, failure *ChatError, now time.Time) {
	p.Shown = unknownRevision // the edit may have taken effect
	switch {
	case failure.Class == ClassDeleted:
		p.Deleted = true
		p.reminderSlot.leave()
		for _, d := range p.openDeliveries() {
			r.audit(d.entry, Event{Kind: EventFailed, Detail: p.To.String() + ": the card was deleted"})
			r.dispatch(d.entry, now)
		}
	case r.blameBody(p, failure), failure.Class == ClassFrozen, p.closedBy(now.Add(-giveUpAfter)):
		p.Frozen = true
		r.giveUp(p, failure)
	case failure.Class == ClassWait, failure.Class == ClassBody:
		p.channel.stale.put(&p.staleSlot, p.staleSlot.at)
	default:
		p.channel.unedited.put(&p.staleSlot, now)
	}
}

// blameBody has the next attempt leave out the agent's text if that may be the
// trouble. It reports whether the message is refused even so.
func (r *Relay) blameBody(p *posting, failure *ChatError) (hopeless bool) {
	// A filtering proxy can answer anything, and one message must not block a channel.
	if failure.Class == ClassRetry || failure.Class == ClassChannel {
		p.doubts++
		p.suspect = !p.suspect && (p.doubts >= 3 || p.doubts >= 2 && failure.MaybeBody)
	}
	if failure.Class != ClassBody {
		return false
	}
	hopeless, p.Minimal = p.Minimal, true
	r.savePosting(p)
	return hopeless
}

// accepted gives the full text one more try if it was left out on a mere suspicion.
func (p *posting) accepted(m Message) {
	p.doubts, p.suspect = 0, false
	if p.restoring = m.Minimal && !p.Minimal && !p.restoring; p.restoring {
		p.Shown = unknownRevision
	}
}

func (r *Relay) giveUp(p *posting, failure *ChatError) {
	r.cfg.Log.Error("gave up on a message", "channel", p.To.String(), "kind", string(p.Kind), "cause", failure.Error())
	if p.posted() {
		for _, e := range p.members {
			r.audit(e, Event{Kind: EventFailed, Detail: p.To.String() + ": the card can no longer be edited: " + failure.Error()})
		}
	}
}
