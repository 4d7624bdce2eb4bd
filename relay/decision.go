package relay

import (
	"fmt"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
	"gaterelay/relay/schedule"
)

// A decision's life, with its transitions all in this file:
//
//	none ─decide─► Sending ─┬─► Taken ─────────────► the request closes
//	 ▲                      └─► NotTaken or Unknown ─► the guard retries, or
//	 └────────── askAgain ◄──── (approvals only)       the request closes as it stands
//
// A refusal overrules an approval that is not yet Taken. If an attempt at the approval is
// under way, the refusal waits as the request's Objection until the attempt has ended, so
// that what is said of the approval is true. An attempt that has not yet left is withheld.

// attempt lets people wait for the end of the attempt at a decision that is under way.
type attempt struct {
	ended   chan struct{}
	failure error // why their choice no longer stands; set before ended is closed
}

// joinAttempt returns the attempt that is under way, and begins one if there is none.
func joinAttempt(current **attempt) *attempt {
	if *current == nil || schedule.IsClosed((*current).ended) {
		*current = &attempt{ended: make(chan struct{})}
	}
	return *current
}

func (a *attempt) end(failure error) {
	if a != nil && !schedule.IsClosed(a.ended) {
		a.failure = failure
		close(a.ended)
	}
}

func (e *entry) underWay() bool { return e.Decision != nil && e.Decision.UnderWay }

// canBeRefused reports whether a refusal would be the request's first.
func (e *entry) canBeRefused() bool {
	return e.Open() && e.Objection == nil && (e.Decision == nil || e.Decision.Outcome.Allows())
}

// decide acts on the decision of a rule, a standing answer or authorised people. The
// request has none yet, or this one refuses and canBeRefused holds. A guard that calls out
// waits for the commit first, so the intent is always on record before its effect.
func (r *Relay) decide(e *entry, d approval.Decision, now time.Time) {
	d.Result = approval.Sending
	if e.underWay() {
		e.Objection = &d
		r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventObjected, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason})
		r.revise(e, now)
		return
	}
	if earlier := e.Decision; earlier != nil {
		// A rule's approval stays charged to its cap, since it may have been taken.
		e.Overruled, e.Note = earlier, e.approvalNote()
		defer func() {
			if e.Open() {
				r.revise(e, now)
			}
		}()
	}
	e.Decision = &d
	r.rt.Journal.Save(&e.Request)
	e.guard.Deliver(&e.Request, now)
	if e.Open() {
		r.rt.Journal.Audit(e.Seq, e.decisionEvent(approval.EventDeciding))
	}
}

// delivered takes a guard's report on an attempt.
func (r *Relay) delivered(e *entry, report DeliveryReport, now time.Time) {
	if report.Next == Withheld {
		r.withheld(e, now)
		return
	}
	d, before := *e.Decision, e.Decision.Result
	d.Result, d.Cause, d.UnderWay = report.Result, report.Cause, false
	e.Decision = &d
	if d.Result != approval.Taken {
		r.rt.Observer.DecisionMissed(d.Result)
	}
	if report.Next == Finished {
		r.finish(e, now)
		return
	}

	r.rt.Journal.Save(&e.Request)
	if d.Result != before {
		r.rt.Journal.Audit(e.Seq, e.decisionEvent(approval.EventFailed))
		r.rt.Log.Error(wording.Capitalise(e.Profile().Name)+" was not seen to take a decision",
			"id", e.ID, "by", d.Author(), "outcome", string(d.Outcome), "result", string(d.Result), "cause", d.Cause)
	}
	switch {
	case e.Objection != nil:
		r.sendObjection(e, now)
	case report.Next == AskAgain:
		e.attempt.end(fmt.Errorf("%w: %s", ErrNotTaken, d.Cause))
		r.askAgain(e, report.InDoubt, now)
	default:
		e.attempt.end(nil)
		if d.Result != before {
			r.revise(e, now)
		}
		r.acknowledge(e, now)
	}
	r.checkDeadlines(e, now)
}

// causeWithheld is the Cause of an approval that never left the relay.
const causeWithheld = "a refusal came before it was sent"

// withheld ends an attempt at an approval that the guard did not make, because of the
// request's Objection. The result of any earlier attempt stands.
func (r *Relay) withheld(e *entry, now time.Time) {
	d := *e.Decision
	d.UnderWay = false
	if d.Result == approval.Sending {
		d.Result, d.Cause = approval.NotTaken, causeWithheld
	}
	e.Decision = &d
	r.sendObjection(e, now)
}

// finish closes a request whose decision needs no more sending, and draws what follows
// for other requests.
func (r *Relay) finish(e *entry, now time.Time) {
	r.noteStoppedRun(e, now)
	if grant := r.makeGrant(e, now); grant != nil {
		r.applyGrant(grant, e, now)
	}
	r.close(e, approval.Decided, "", now)
}

// sendObjection sends the refusal that waited for an attempt at an approval to end.
func (r *Relay) sendObjection(e *entry, now time.Time) {
	refusal := *e.Objection
	e.attempt.end(ErrOverruled)
	e.attempt, e.objectionAttempt = e.objectionAttempt, nil
	e.Objection = nil
	r.decide(e, refusal, now)
}

// askAgain leaves to a person an approval that the guard was not seen to take.
func (r *Relay) askAgain(e *entry, inDoubt bool, now time.Time) {
	e.Note = e.approvalNote()
	r.dropDecision(e, inDoubt)
	r.revise(e, now)
}

// approvalNote says what is known of an approval that the relay is about to stop sending.
func (e *entry) approvalNote() string {
	d := e.Decision
	if d.Cause == causeWithheld {
		return "An approval was not sent, because a refusal came first."
	}
	what, fate := "An approval was sent", "but "+e.Profile().Name+" did not take it"
	if d.Rule != "" {
		what += " by rule " + d.Rule
	} else if d.Standing != "" {
		what += " under a grant"
	}
	if d.Result == approval.Unknown {
		fate = "result unknown"
	}
	return fmt.Sprintf("%s, %s: %s.", what, fate, d.Cause)
}

// dropDecision gives a rule its use back, unless the guard may have taken the decision.
func (r *Relay) dropDecision(e *entry, inDoubt bool) {
	if e.Decision.Rule != "" && !inDoubt {
		r.caps.Refund(e.Charged, e.ReceivedAt)
		e.Charged = ""
	}
	e.WasAnswered = e.WasAnswered || inDoubt || !e.Decision.Automatic()
	e.Decision = nil
}

// resumeDecision goes on with a decision that a stopped engine had not delivered.
func (r *Relay) resumeDecision(e *entry, now time.Time) {
	if d := *e.Decision; d.UnderWay {
		d.Result, d.Cause, d.UnderWay = approval.Unknown, "the relay restarted while sending it", false
		e.Decision = &d
		r.rt.Journal.Audit(e.Seq, e.decisionEvent(approval.EventFailed))
		r.revise(e, now)
	}
	r.checkDeadlines(e, now)
	switch {
	case !e.Open():
	case e.Objection != nil:
		r.sendObjection(e, now)
	case r.refuseByRule(e, r.newRefusals(&e.Request), now):
		// The relay restarted under a policy that forbids what it was approving.
	default:
		e.guard.Deliver(&e.Request, now)
	}
}

func (e *entry) decisionEvent(kind approval.EventKind) approval.Event {
	d := e.Decision
	event := approval.Event{Kind: kind, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason}
	switch {
	case d.Result == approval.NotTaken:
		event.Detail = wording.Capitalise(e.Profile().Name) + " did not take it: " + d.Cause
	case d.Result == approval.Unknown && d.Rule != "":
		event.Detail = fmt.Sprintf("sent by rule %s, result unknown: %s", d.Rule, d.Cause)
	case d.Result == approval.Unknown:
		event.Detail = "sent, result unknown: " + d.Cause
	}
	return event
}
