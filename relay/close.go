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
func (r *Relay) checkDeadlines(h *Held, now time.Time) {
	r.enforceDeadlines(h, now)
	r.awaitDeadline(h)
}

func (r *Relay) enforceDeadlines(h *Held, now time.Time) {
	if h.Open() && !h.expiryDue().After(now) {
		r.expire(h, now)
	}
	if h.Open() && !h.receiptDue().After(now) {
		if h.Decision() != nil || r.cfg.Outbox.WillShow(h, now) {
			r.acknowledge(h, now)
		} else {
			r.close(h, Undelivered, r.cfg.Outbox.Trouble(h), now)
		}
	}
}

// awaitDeadline has an open request checked at its next deadline.
func (r *Relay) awaitDeadline(h *Held) {
	if h.Open() {
		r.deadlines.Set(&h.due, schedule.Earlier(h.expiryDue(), h.receiptDue()))
	}
}

// expiryDue lets a decision that is on its way to the guard arrive first.
func (h *Held) expiryDue() time.Time { return schedule.If(!h.underWay(), h.ExpiresAt) }

// receiptDue is when the guard must be told whether anybody will see its request.
func (h *Held) receiptDue() time.Time {
	return schedule.If(h.Pending(), h.ReceivedAt.Add(DeliveryBudget))
}

func (r *Relay) expire(h *Held, now time.Time) {
	switch d := h.Decision(); {
	case d != nil && d.Result == Unknown:
		r.close(h, Decided, "", now)
	case d != nil:
		r.close(h, Expired, wording.Capitalise(h.Profile().Name)+" never took the decision: "+d.Cause, now)
	case !r.cfg.Outbox.HasShown(h):
		r.close(h, Undelivered, r.cfg.Outbox.Trouble(h), now)
	case h.Profile().WaitsForRelay:
		r.close(h, Expired, "there was no decision before the relay's timeout", now)
	default:
		r.close(h, Expired, "the review link expired", now)
	}
}

// close is the one way out of Open. It erases the secrets, writes the audit event in
// the same transaction, and tells the guard and the outbox.
func (r *Relay) close(h *Held, state State, cause string, now time.Time) {
	r.requests.remove(h)
	h.due.Leave()
	receipt, visitors := h.receipt, h.extras.visitors
	closed := h.Request()
	if closed.Unanswered = closed.endsUnanswered(state); closed.Unanswered {
		cause = closed.unansweredCause(state)
	}
	closed.State, closed.Cause, closed.ClosedAt = state, cause, now
	closed.KeepUntil, closed.PageDigest = schedule.Later(closed.KeepUntil, closed.keepUntil(now)), closed.Secrets.PageDigest
	closed.Secrets, h.receipt = Secrets{}, nil
	h.pack(&closed)

	r.recordClose(h, now)
	h.guard.Closed(h)
	r.revise(h, now)
	r.requests.rememberClosed(h)

	if late := closed.Objection; late != nil {
		r.rt.Journal.Audit(h, lateEvent(late.Author(), late.Outcome, late.Reason))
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
func (r *Relay) recordClose(h *Held, now time.Time) {
	closed, source := h.Status(), h.Profile().Source
	event, level := Event{Kind: EventClosed, Detail: closed.Cause}, slog.LevelInfo
	attrs := []slog.Attr{slog.String("id", h.ID()), slog.String("source", string(source)), slog.String("state", string(closed.State))}
	switch {
	case closed.State == Decided:
		event = h.decisionEvent(EventDecided)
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
	r.rt.Journal.Audit(h, event)
	r.rt.Log.LogAttrs(context.Background(), level, "request closed", attrs...)
	r.rt.Observer.Closed(source, &closed, now.Sub(h.ReceivedAt))
}

// revise saves a change that cards show, and has them edited.
func (r *Relay) revise(h *Held, now time.Time) {
	h.Amend(func(s *Status) { s.Revision++ })
	r.rt.Journal.Save(h)
	r.cfg.Outbox.Update(h, now)
}
