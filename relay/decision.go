package relay

import (
	"fmt"
	"time"

	"gaterelay/internal/wording"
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
	if *current == nil || isClosed((*current).ended) {
		*current = &attempt{ended: make(chan struct{})}
	}
	return *current
}

func (a *attempt) end(failure error) {
	if a != nil && !isClosed(a.ended) {
		a.failure = failure
		close(a.ended)
	}
}

func (e *Held) underWay() bool { return e.Decision() != nil && e.Decision().UnderWay }

// canBeRefused reports whether a refusal would be the request's first.
func (e *Held) canBeRefused() bool {
	return e.Open() && e.Status().Objection == nil && (e.Decision() == nil || e.Decision().Outcome.Allows())
}

// decide acts on the decision of a rule, a standing answer or authorised people. The
// request has none yet, or this one refuses and canBeRefused holds. A guard that calls out
// waits for the commit first, so the intent is always on record before its effect.
func (r *Relay) decide(e *Held, d Decision, now time.Time) {
	d.Result = Sending
	if e.underWay() {
		e.Amend(func(s *Status) { s.Objection = &d })
		r.rt.Journal.Audit(e, Event{Kind: EventObjected, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason})
		r.revise(e, now)
		return
	}
	if approval := e.Decision(); approval != nil {
		// A rule's approval stays charged to its cap, since it may have been taken.
		e.Amend(func(s *Status) { s.Overruled, s.Note = approval, e.approvalNote() })
		defer func() {
			if e.Open() {
				r.revise(e, now)
			}
		}()
	}
	e.SetDecision(d)
	r.rt.Journal.Save(e)
	if e.guard.Deliver(e, now); e.Open() {
		r.rt.Journal.Audit(e, e.decisionEvent(EventDeciding))
	}
}

// delivered takes a guard's report on an attempt.
func (r *Relay) delivered(e *Held, report DeliveryReport, now time.Time) {
	if report.Next == Withheld {
		r.withheld(e, now)
		return
	}
	d, before := *e.Decision(), e.Decision().Result
	d.Result, d.Cause, d.UnderWay = report.Result, report.Cause, false
	e.SetDecision(d)
	if d.Result != Taken {
		r.rt.Observer.DecisionMissed(d.Result)
	}
	if report.Next == Finished {
		r.finish(e, now)
		return
	}

	r.rt.Journal.Save(e)
	if d.Result != before {
		r.rt.Journal.Audit(e, e.decisionEvent(EventFailed))
		r.rt.Log.Error(wording.Capitalise(e.Profile().Name)+" was not seen to take a decision",
			"id", e.ID(), "by", d.Author(), "outcome", string(d.Outcome), "result", string(d.Result), "cause", d.Cause)
	}
	switch {
	case e.Status().Objection != nil:
		r.sendObjection(e, now)
	case report.Next == AskAgain:
		e.visited().attempt.end(fmt.Errorf("%w: %s", ErrNotTaken, d.Cause))
		r.askAgain(e, report.InDoubt, now)
	default:
		e.visited().attempt.end(nil)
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
func (r *Relay) withheld(e *Held, now time.Time) {
	d := *e.Decision()
	if d.UnderWay = false; d.Result == Sending {
		d.Result, d.Cause = NotTaken, causeWithheld
	}
	e.SetDecision(d)
	r.sendObjection(e, now)
}

// finish closes a request whose decision needs no more sending, and draws what follows
// for other requests.
func (r *Relay) finish(e *Held, now time.Time) {
	r.noteStoppedRun(e, now)
	if grant := r.makeGrant(e, now); grant != nil {
		r.applyGrant(grant, e, now)
	}
	r.close(e, Decided, "", now)
}

// sendObjection sends the refusal that waited for an attempt at an approval to end.
func (r *Relay) sendObjection(e *Held, now time.Time) {
	refusal, waiting := *e.Status().Objection, e.visited()
	waiting.attempt.end(ErrOverruled)
	waiting.attempt, waiting.objectionAttempt = waiting.objectionAttempt, nil
	e.Amend(func(s *Status) { s.Objection = nil })
	r.decide(e, refusal, now)
}

// askAgain leaves to a person an approval that the guard was not seen to take.
func (r *Relay) askAgain(e *Held, inDoubt bool, now time.Time) {
	e.Amend(func(s *Status) { s.Note = e.approvalNote() })
	r.dropDecision(e, inDoubt)
	r.revise(e, now)
}

// approvalNote says what is known of an approval that the relay is about to stop sending.
func (e *Held) approvalNote() string {
	d := e.Decision()
	if d.Cause == causeWithheld {
		return "An approval was not sent, because a refusal came first."
	}
	what, fate := "An approval was sent", "but "+e.Profile().Name+" did not take it"
	if d.Rule != "" {
		what += " by rule " + d.Rule
	} else if d.Standing != "" {
		what += " under a grant"
	}
	if d.Result == Unknown {
		fate = "result unknown"
	}
	return fmt.Sprintf("%s, %s: %s.", what, fate, d.Cause)
}

// dropDecision gives a rule its use back, unless the guard may have taken the decision.
func (r *Relay) dropDecision(e *Held, inDoubt bool) {
	e.Amend(func(s *Status) {
		if s.Decision.Rule != "" && !inDoubt {
			r.caps.refund(s.Charged, e.ReceivedAt)
			s.Charged = ""
		}
		s.WasAnswered = s.WasAnswered || inDoubt || !s.Decision.Automatic()
		s.Decision = nil
	})
}

// resumeDecision goes on with a decision that a stopped engine had not delivered.
func (r *Relay) resumeDecision(e *Held, now time.Time) {
	if d := *e.Decision(); d.UnderWay {
		d.Result, d.Cause, d.UnderWay = Unknown, "the relay restarted while sending it", false
		e.SetDecision(d)
		r.rt.Journal.Audit(e, e.decisionEvent(EventFailed))
		r.revise(e, now)
	}
	switch r.checkDeadlines(e, now); {
	case !e.Open():
	case e.Status().Objection != nil:
		r.sendObjection(e, now)
	case r.refuseByRule(e, r.newRefusals(new(e.Request())), now):
		// The relay restarted under a policy that forbids what it was approving.
	default:
		e.guard.Deliver(e, now)
	}
}

func (e *Held) decisionEvent(kind EventKind) Event {
	d := e.Decision()
	event := Event{Kind: kind, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason}
	switch {
	case d.Result == NotTaken:
		event.Detail = wording.Capitalise(e.Profile().Name) + " did not take it: " + d.Cause
	case d.Result == Unknown && d.Rule != "":
		event.Detail = fmt.Sprintf("sent by rule %s, result unknown: %s", d.Rule, d.Cause)
	case d.Result == Unknown:
		event.Detail = "sent, result unknown: " + d.Cause
	}
	return event
}
