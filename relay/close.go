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
func (r *Relay) checkDeadlines(e *entry, now time.Time) {
	if e.State == Open && !e.expiryDue().After(now) {
		r.expire(e, now)
	}
	if e.State == Open && !e.receiptDue().After(now) {
		if e.Decision != nil || r.cfg.Outbox.WillShow(&e.Request, now) {
			r.acknowledge(e, now)
		} else {
			r.close(e, Undelivered, r.cfg.Outbox.Trouble(&e.Request), now)
		}
	}
	if e.State == Open {
		r.rt.Clock.Set(&e.alarm, e.nextDeadline())
	}
}

func (e *entry) nextDeadline() time.Time { return schedule.Earlier(e.expiryDue(), e.receiptDue()) }

// expiryDue lets a decision that is on its way to the guard arrive first.
func (e *entry) expiryDue() time.Time { return schedule.If(!e.underWay(), e.ExpiresAt) }

// receiptDue is when the guard must be told whether anybody will see its request.
func (e *entry) receiptDue() time.Time {
	return schedule.If(e.Admission == Pending, e.ReceivedAt.Add(DeliveryBudget))
}

func (r *Relay) expire(e *entry, now time.Time) {
	switch d := e.Decision; {
	case d != nil && d.Result == Unknown:
		r.close(e, Decided, "", now)
	case d != nil:
		r.close(e, Expired, wording.Capitalise(e.Profile().Name)+" never took the decision: "+d.Cause, now)
	case !r.cfg.Outbox.HasShown(&e.Request):
		r.close(e, Undelivered, r.cfg.Outbox.Trouble(&e.Request), now)
	case e.Profile().WaitsForRelay:
		r.close(e, Expired, "there was no decision before the relay's timeout", now)
	default:
		r.close(e, Expired, "the review link expired", now)
	}
}

// close is the one way out of Open. It erases the secrets, writes the audit event in
// the same transaction, and tells the guard and the outbox.
func (r *Relay) close(e *entry, state State, cause string, now time.Time) {
	receipt := r.requests.receipts[e.ID]
	r.requests.remove(e)
	e.alarm.Leave()
	if e.Unanswered = e.endsUnanswered(state); e.Unanswered {
		cause = e.unansweredCause(state)
	}
	e.State, e.Cause, e.ClosedAt, e.KeepUntil = state, cause, now, schedule.Later(e.KeepUntil, e.keepUntil(now))
	e.PageDigest, e.Secrets = e.Secrets.PageDigest, Secrets{}

	r.recordClose(&e.Request, now)
	e.guard().Closed(&e.Request)
	r.revise(e, now)
	r.requests.rememberClosed(&e.Request)

	e.visited().attempt.end(nil)
	if late := e.Objection; late != nil {
		r.rt.Journal.Audit(&e.Request, lateEvent(late.Author(), late.Outcome, late.Reason))
		e.visited().objectionAttempt.end(ErrClosed)
	}
	if state == Undelivered {
		receipt.release(nil) // a refusal promises nothing, so it need not wait for the disk
	} else {
		receipt.release(r.rt.Journal.Latest())
	}
}

func (e *entry) keepUntil(now time.Time) time.Time {
	until := now.Add(repeatWindow)
	if !e.Profile().WaitsForRelay {
		until = schedule.Later(until, e.ExpiresAt.Add(repeatWindow))
	}
	if e.Charged != "" {
		until = schedule.Later(until, e.ReceivedAt.Add(capWindow))
	}
	return until
}

// recordClose tells the audit log, the log and the metrics.
func (r *Relay) recordClose(closed *Request, now time.Time) {
	event, level := Event{Kind: EventClosed, Detail: closed.Cause}, slog.LevelInfo
	attrs := []slog.Attr{slog.String("id", closed.ID), slog.String("source", string(closed.Source)), slog.String("state", string(closed.State))}
	switch {
	case closed.State == Decided:
		event = closed.decisionEvent(EventDecided)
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
	r.rt.Journal.Audit(closed, event)
	r.rt.Log.LogAttrs(context.Background(), level, "request closed", attrs...)
	r.rt.Observer.Closed(closed.Source, &closed.Status, now.Sub(closed.ReceivedAt))
}

// revise saves a change that cards show, and has them edited.
func (r *Relay) revise(e *entry, now time.Time) {
	e.Revision++
	r.rt.Journal.Save(&e.Request)
	r.cfg.Outbox.Update(&e.Request, now)
}
