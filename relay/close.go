package relay

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"gaterelay/internal/wording"
	"gaterelay/relay/schedule"
)

// repeatWindow is how long a closed request is remembered after its guard can last
// have been waiting for it.
const repeatWindow = 5 * time.Minute

// checkDeadlines acts on the deadlines that have passed, and sets the alarm for the next.
func (r *Relay) checkDeadlines(e *Held, now time.Time) {
	r.enforceDeadlines(e, now)
	r.awaitDeadline(e)
}

func (r *Relay) enforceDeadlines(e *Held, now time.Time) {
	if e.Open() && !e.expiryDue().After(now) {
		r.expire(e, now)
	}
	if e.Open() && !e.receiptDue().After(now) {
		if e.Decision() != nil || r.cfg.Outbox.WillShow(e, now) {
			r.acknowledge(e, now)
		} else {
			r.close(e, Undelivered, r.cfg.Outbox.Trouble(e), now)
		}
	}
}

// awaitDeadline has an open request checked at its next deadline. All share one alarm,
// which at worst rings for one that has left the queue.
func (r *Relay) awaitDeadline(e *Held) {
	if !e.Open() {
		return
	}
	if r.deadlines.Put(&e.due, schedule.Earlier(e.expiryDue(), e.receiptDue())); r.deadlines.First() == e {
		r.rt.Clock.Set(&r.deadlineAlarm, r.deadlines.Earliest())
	}
}

func (r *Relay) checkNextDeadline(now time.Time) {
	if !r.deadlines.Earliest().After(now) {
		r.checkDeadlines(r.deadlines.Take(), now)
	}
	r.rt.Clock.Set(&r.deadlineAlarm, r.deadlines.Earliest())
}

// expiryDue lets a decision that is on its way to the guard arrive first.
func (e *Held) expiryDue() time.Time { return schedule.If(!e.underWay(), e.ExpiresAt) }

// receiptDue is when the guard must be told whether anybody will see its request.
func (e *Held) receiptDue() time.Time {
	return schedule.If(e.Pending(), e.ReceivedAt.Add(DeliveryBudget))
}

func (r *Relay) expire(e *Held, now time.Time) {
	switch d := e.Decision(); {
	case d != nil && d.Result == Unknown:
		r.close(e, Decided, "", now)
	case d != nil:
		r.close(e, Expired, wording.Capitalise(e.Profile().Name)+" never took the decision: "+d.Cause, now)
	case !r.cfg.Outbox.HasShown(e):
		r.close(e, Undelivered, r.cfg.Outbox.Trouble(e), now)
	case e.Profile().WaitsForRelay:
		r.close(e, Expired, "there was no decision before the relay's timeout", now)
	default:
		r.close(e, Expired, "the review link expired", now)
	}
}

// close is the one way out of Open. It erases the secrets, writes the audit event in
// the same transaction, and tells the guard and the outbox.
func (r *Relay) close(e *Held, state State, cause string, now time.Time) {
	r.requests.remove(e)
	e.due.Leave()
	receipt, visitors := e.receipt, e.extras.visitors
	closed := e.Request()
	if closed.Unanswered = closed.endsUnanswered(state); closed.Unanswered {
		cause = closed.unansweredCause(state)
	}
	closed.State, closed.Cause, closed.ClosedAt = state, cause, now
	closed.KeepUntil, closed.PageDigest = schedule.Later(closed.KeepUntil, closed.keepUntil(now)), closed.Secrets.PageDigest
	closed.Secrets, e.receipt = Secrets{}, nil
	e.pack(&closed)

	r.recordClose(e, now)
	e.guard.Closed(e)
	r.revise(e, now)
	r.requests.rememberClosed(e)

	if late := closed.Objection; late != nil {
		r.rt.Journal.Audit(e, lateEvent(late.Author(), late.Outcome, late.Reason))
	}
	if visitors != nil {
		visitors.attempt.end(nil)
		visitors.objectionAttempt.end(ErrClosed)
	}
	if state == Undelivered {
		receipt.release(nil) // a refusal promises nothing, so it need not wait for the disk
	} else {
		receipt.release(r.rt.Journal.Latest())
	}
}

func (r *Request) keepUntil(now time.Time) time.Time {
	until := now.Add(repeatWindow)
	if !r.Profile().WaitsForRelay {
		until = schedule.Later(until, r.ExpiresAt.Add(repeatWindow))
	}
	if r.Charged != "" {
		until = schedule.Later(until, r.ReceivedAt.Add(capWindow))
	}
	return until
}

// recordClose tells the audit log, the log and the metrics.
func (r *Relay) recordClose(e *Held, now time.Time) {
	closed, source := e.Status(), e.Profile().Source
	event, level := Event{Kind: EventClosed, Detail: closed.Cause}, slog.LevelInfo
	attrs := []slog.Attr{slog.String("id", e.ID()), slog.String("source", string(source)), slog.String("state", string(closed.State))}
	switch {
	case closed.State == Decided:
		event = e.decisionEvent(EventDecided)
		event.Detail = cmp.Or(event.Detail, closed.Cause)
	case closed.State == Undelivered:
		event, level = Event{Kind: EventFailed, Detail: "reached nobody: " + closed.Cause}, slog.LevelError
	case closed.Decision != nil:
		event.Kind, level = EventFailed, slog.LevelError
	case closed.Unanswered:
		level = slog.LevelWarn
	}
	if closed.State == Decided {
		attrs = append(attrs, slog.String("outcome", string(event.Outcome)),
			slog.String("by", event.Actor), slog.String("result", string(closed.Decision.Result)))
	} else {
		attrs = append(attrs, slog.String("cause", closed.Cause))
	}
	r.rt.Journal.Audit(e, event)
	r.rt.Log.LogAttrs(context.Background(), level, "request closed", attrs...)
	r.rt.Observer.Closed(source, &closed, now.Sub(e.ReceivedAt))
}

// revise saves a change that cards show, and has them edited.
func (r *Relay) revise(e *Held, now time.Time) {
	e.Amend(func(s *Status) { s.Revision++ })
	r.rt.Journal.Save(e)
	r.cfg.Outbox.Update(e, now)
}
