package relay

import (
	"cmp"
	"context"
	"log/slog"
	"time"
)

const (
	// fallbackAfter leaves a fallback channel half of the budget.
	fallbackAfter = DeliveryBudget / 2
	// repeatWindow is how long a closed request is remembered past its deadline
	// at Gate, or past its close for wardcell.
	repeatWindow = 5 * time.Minute
)

// advance does whatever is due for an open request, and sets its alarm for the rest.
func (r *Relay) advance(e *entry, now time.Time) {
	due := func(at time.Time) bool { return e.State == Open && !at.After(now) }
	if due(e.expiryDue()) {
		r.expire(e, now)
	}
	if due(e.budgetDue()) {
		r.spendBudget(e, now)
	}
	if due(e.askerDue()) {
		r.loseAsker(e, now)
	}
	if due(e.retryDue()) {
		r.send(e)
	}
	if due(e.fallbackDue()) {
		r.fallBack(e)
	}
	if due(e.escalationDue()) {
		r.escalate(e)
	}
	if e.State == Open {
		r.dispatch(e, now)
		r.clock.set(&e.alarm, e.nextDue())
	}
}

func (e *entry) nextDue() time.Time {
	next := e.expiryDue()
	for _, at := range [...]time.Time{e.budgetDue(), e.askerDue(), e.retryDue(), e.fallbackDue(), e.escalationDue()} {
		next = earlier(next, at)
	}
	return next
}

func dueIf(condition bool, at time.Time) time.Time {
	if condition {
		return at
	}
	return never
}

// expiryDue lets a decision that is on its way to Gate arrive first.
func (e *entry) expiryDue() time.Time { return dueIf(!e.sending(), e.ExpiresAt) }

func (e *entry) budgetDue() time.Time {
	return dueIf(!e.Acknowledged, e.ReceivedAt.Add(DeliveryBudget))
}

func (e *entry) fallbackDue() time.Time {
	return dueIf(!e.Acknowledged && e.canFallBack(), e.ReceivedAt.Add(fallbackAfter))
}

func (e *entry) escalationDue() time.Time {
	waiting := len(e.Route.EscalateTo) > 0 && !e.Escalated && e.Decision == nil
	return dueIf(waiting, e.ReceivedAt.Add(e.Route.EscalateAfter))
}

// spendBudget settles what the guard hears when its time is up.
func (r *Relay) spendBudget(e *entry, now time.Time) {
	if e.Decision != nil || e.queueIsMoving(now) {
		r.acknowledge(e, now)
		return
	}
	r.close(e, Undelivered, e.deliveryTrouble(), now)
}

func (r *Relay) expire(e *entry, now time.Time) {
	switch {
	case e.Decision != nil && e.Decision.Result == Unknown:
		r.close(e, Decided, "", now)
	case e.Decision != nil:
		r.close(e, Expired, "Gate never took the decision: "+e.Decision.Cause, now)
	case !e.shown:
		r.close(e, Undelivered, e.deliveryTrouble(), now)
	case e.Source == SourceWardcell:
		r.close(e, Expired, "there was no decision before the relay's timeout", now)
	default:
		r.close(e, Expired, "the review link expired", now)
	}
}

// close is the one way out of Open. It erases the secrets, writes the audit event
// in the same transaction, and has every message that shows the request edited.
func (r *Relay) close(e *entry, state State, cause string, now time.Time) {
	e.State, e.Cause, e.ClosedAt, e.Secrets = state, cause, now, Secrets{}
	e.KeepUntil = now.Add(repeatWindow)
	if e.Source == SourceGate {
		e.KeepUntil = later(now, e.ExpiresAt).Add(repeatWindow)
	}
	if e.Charged != "" {
		e.KeepUntil = later(e.KeepUntil, e.ReceivedAt.Add(capWindow))
	}

	event, level := Event{Kind: EventClosed, Detail: cause}, slog.LevelInfo
	switch {
	case state == Decided:
		event = e.Decision.event(EventDecided)
		event.Detail = cmp.Or(event.Detail, cause)
	case state == Undelivered:
		event, level = Event{Kind: EventFailed, Detail: "reached nobody: " + cause}, slog.LevelError
	case e.Decision != nil:
		event.Kind, level = EventFailed, slog.LevelError
	}
	r.audit(e, event)
	r.logClose(e, level, event)
	r.cfg.Observer.Closed(e.Source, state, e.Decision, now.Sub(e.ReceivedAt))

	r.untrack(e)
	r.bury(e)
	for _, d := range e.deliveries {
		d.leave()
	}
	r.notice(e)
	r.revise(e)
}

func (r *Relay) logClose(e *entry, level slog.Level, event Event) {
	attrs := []slog.Attr{slog.String("id", e.ID), slog.String("source", string(e.Source)), slog.String("state", string(e.State))}
	if e.State == Decided {
		attrs = append(attrs, slog.String("outcome", string(event.Outcome)),
			slog.String("by", event.Actor), slog.String("result", string(e.Decision.Result)))
	} else {
		attrs = append(attrs, slog.String("cause", e.Cause))
	}
	r.cfg.Log.LogAttrs(context.Background(), level, "request closed", attrs...)
}

// revise saves a change that cards show, and has them edited.
func (r *Relay) revise(e *entry) {
	e.Revision++
	r.save(e)
	for _, d := range e.deliveries {
		if d.posting != nil {
			r.reconcile(d.posting)
		}
	}
	for _, p := range e.notices {
		r.reconcile(p)
	}
}
