package relay

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
	"gaterelay/relay/schedule"
)

// repeatWindow is how long a closed request is remembered after its guard can last
// have been waiting for it.
const repeatWindow = 5 * time.Minute

// checkDeadlines acts on the deadlines that have passed, and sets the alarm for the next. It
// follows every change that leaves a request to people.
func (r *Relay) checkDeadlines(e *entry, now time.Time) {
	r.refuseUnapprovable(e, now)
	r.enforceDeadlines(e, now)
	r.awaitDeadline(e)
}

// refuseUnapprovable closes a request before its card is posted, if nobody could approve it.
func (r *Relay) refuseUnapprovable(e *entry, now time.Time) {
	if !e.Open() || e.Decision != nil || r.cfg.Outbox.HasShown(&e.Request) || e.Route.Approvable() {
		return
	}
	if e.Pending() {
		e.Admission = approval.Refused
	}
	r.close(e, approval.Undelivered, "on the route "+e.Route.Name+", too few people may approve this agent's calls: check its approvers and the agent's owner", now)
}

func (r *Relay) enforceDeadlines(e *entry, now time.Time) {
	if e.Open() && !e.expiryDue().After(now) {
		r.expire(e, now)
	}
	if e.Open() && !e.escalationDue().After(now) {
		r.escalate(e, now)
	}
	if e.Open() && !e.receiptDue().After(now) {
		if e.Decision != nil || r.cfg.Outbox.WillShow(&e.Request, now) {
			r.acknowledge(e, now)
		} else {
			r.close(e, approval.Undelivered, r.cfg.Outbox.Trouble(&e.Request), now)
		}
	}
}

// awaitDeadline has an open request checked at its next deadline.
func (r *Relay) awaitDeadline(e *entry) {
	if e.Open() {
		r.rt.Clock.Set(&e.alarm, schedule.Earlier(e.expiryDue(), schedule.Earlier(e.escalationDue(), e.receiptDue())))
	}
}

// expiryDue lets a decision that is on its way to the guard arrive first.
func (e *entry) expiryDue() time.Time { return schedule.If(!e.underWay(), e.openUntil()) }

// openUntil is when the request's time is up, which is later for a decision that waits to be collected.
func (e *entry) openUntil() time.Time {
	if e.Decision != nil {
		return e.ExpiresAt.Add(e.Profile().KeepsDecision)
	}
	return e.ExpiresAt
}

// receiptDue is when the guard must be told whether anybody will see its request.
func (e *entry) receiptDue() time.Time {
	return schedule.If(e.Pending(), e.ReceivedAt.Add(DeliveryBudget))
}

// escalationDue waits while a decision is on its way, which needs nobody else.
func (e *entry) escalationDue() time.Time {
	return schedule.If(len(e.Route.EscalateTo) > 0 && !e.Escalated && e.Decision == nil, e.ReceivedAt.Add(e.Route.EscalateAfter))
}

// escalate brings in the route's further channels and approvers.
func (r *Relay) escalate(e *entry, now time.Time) {
	e.Escalated = true
	r.rt.Journal.Save(&e.Request)
	r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventEscalated, Detail: "still open after " + e.Route.EscalateAfter.String()})
	r.cfg.Outbox.Update(&e.Request, now)
}

func (r *Relay) expire(e *entry, now time.Time) {
	switch d := e.Decision; {
	case d != nil && d.Result == approval.Unknown:
		r.close(e, approval.Decided, "", now)
	case d != nil:
		r.close(e, approval.Expired, wording.Capitalise(e.Profile().Name)+" never took the decision: "+d.Cause, now)
	case !r.cfg.Outbox.HasShown(&e.Request):
		r.close(e, approval.Undelivered, r.cfg.Outbox.Trouble(&e.Request), now)
	case e.Profile().WaitsForRelay:
		r.close(e, approval.Expired, "there was no decision before the relay's timeout", now)
	default:
		r.close(e, approval.Expired, "the review link expired", now)
	}
}

// close is the one way out of Open. It erases the secrets, writes the audit event in
// the same transaction, and tells the guard and the outbox.
func (r *Relay) close(e *entry, state approval.State, cause string, now time.Time) {
	r.requests.remove(e)
	e.alarm.Leave()
	if e.Decision != nil && state != approval.Decided && e.Profile().WaitsForRelay {
		e.withhold("it never collected the answer")
	}
	e.State, e.ClosedAt = state, now
	e.Unanswered = e.knownUnanswered()
	e.Cause = e.closingCause(cause)
	e.KeepUntil, e.PageDigest = schedule.Later(e.KeepUntil, e.keepUntil(now)), e.Secrets.PageDigest
	e.Secrets = approval.Secrets{}

	r.recordClose(e, now)
	e.guard.Closed(&e.Request)
	r.revise(e, now)
	r.requests.rememberClosed(&e.Request)

	if late := e.Objection; late != nil {
		r.rt.Journal.Audit(e.Seq, lateEvent(late.Author(), late.Outcome, late.Reason))
	}
	e.attempt.end(nil)
	e.objectionAttempt.end(ErrClosed)
	if state == approval.Undelivered {
		e.receipt.release(nil) // a refusal promises nothing, so it need not wait for the disk
	} else {
		e.receipt.release(r.rt.Journal.Latest())
	}
}

// knownUnanswered reports whether a request that is closing is known to have gone without an
// answer. That takes a guard that gave up by its own clock, and a card that linked to the relay's
// page, so that nobody else had the guard's token.
func (e *entry) knownUnanswered() bool {
	gaveUp := (e.State == approval.ClosedAtGate || e.State == approval.Expired) && !e.Profile().WaitsForRelay
	onlyHere := e.Secrets.Link != e.Secrets.ReviewURL
	return gaveUp && onlyHere && e.Decision == nil && !e.WasAnswered && !e.RunStopped && !e.Restored
}

// closingCause words a request's Ending for the logs, given what made it close.
func (e *entry) closingCause(cause string) string {
	gaveUp := e.Profile().Name + " stopped waiting"
	if e.State == approval.Expired {
		gaveUp = "the review link expired"
	}
	switch e.Ending() {
	case approval.EndUnanswered:
		return "nobody answered here before " + gaveUp
	case approval.EndTooFewVotes:
		return fmt.Sprintf("not enough people answered here (%d of %d) before %s", len(e.Votes), e.Route.Quorum, gaveUp)
	case approval.EndRestored:
		return "outcome unknown: it was open in a restored backup, and may have been answered after that was made"
	}
	return cause
}

func (e *entry) keepUntil(now time.Time) time.Time {
	until := now.Add(repeatWindow)
	if !e.Profile().WaitsForRelay {
		until = schedule.Later(until, e.ExpiresAt.Add(repeatWindow))
	}
	if e.Charged != "" {
		until = schedule.Later(until, e.ReceivedAt.Add(approval.CapWindow))
	}
	return until
}

// recordClose tells the audit log, the log and the metrics.
func (r *Relay) recordClose(e *entry, now time.Time) {
	event, level := approval.Event{Kind: approval.EventClosed, Detail: e.Cause}, slog.LevelInfo
	attrs := []slog.Attr{slog.String("id", e.ID), slog.String("source", string(e.Source)), slog.String("state", string(e.State))}
	switch e.Ending() {
	case approval.EndUndelivered:
		event, level = approval.Event{Kind: approval.EventFailed, Detail: "reached nobody: " + e.Cause}, slog.LevelError
	case approval.EndNotTaken:
		event.Kind, level = approval.EventFailed, slog.LevelError
		event.Actor, event.Outcome = e.Decision.Author(), e.Decision.Outcome
		if e.State == approval.Withdrawn {
			event.Detail = e.Profile().Name + " never collected the answer: " + e.Cause
		}
	case approval.EndUnanswered, approval.EndTooFewVotes, approval.EndRestored:
		level = slog.LevelWarn
	default:
	}
	if e.State == approval.Decided {
		event = e.decisionEvent(approval.EventDecided)
		event.Detail = cmp.Or(event.Detail, e.Cause)
		attrs = append(attrs, slog.String("outcome", string(event.Outcome)),
			slog.String("by", event.Actor), slog.String("result", string(e.Decision.Result)))
	} else {
		attrs = append(attrs, slog.String("cause", e.Cause))
	}
	r.rt.Journal.Audit(e.Seq, event)
	r.rt.Log.LogAttrs(context.Background(), level, "request closed", attrs...)
	r.rt.Observer.Closed(e.Source, &e.Status, now.Sub(e.ReceivedAt))
}

// revise saves a change that cards show, and has them edited.
func (r *Relay) revise(e *entry, now time.Time) {
	e.Revision++
	r.rt.Journal.Save(&e.Request)
	r.cfg.Outbox.Update(&e.Request, now)
}
