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

func (h *Held) underWay() bool { return h.Decision() != nil && h.Decision().UnderWay }

// canBeRefused reports whether a refusal would be the request's first.
func (h *Held) canBeRefused() bool {
	return h.Open() && h.Status().Objection == nil && (h.Decision() == nil || h.Decision().Outcome.Allows())
}

// decide acts on the decision of a rule, a standing answer or authorised people. The
// request has none yet, or this one refuses and canBeRefused holds. A guard that calls out
// waits for the commit first, so the intent is always on record before its effect.
func (r *Relay) decide(h *Held, d Decision, now time.Time) {
	d.Result = Sending
	if h.underWay() {
		h.Amend(func(s *Status) { s.Objection = &d })
		r.rt.Journal.Audit(h, Event{Kind: EventObjected, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason})
		r.revise(h, now)
		return
	}
	if approval := h.Decision(); approval != nil {
		// A rule's approval stays charged to its cap, since it may have been taken.
		h.Amend(func(s *Status) { s.Overruled, s.Note = approval, h.approvalNote() })
		defer func() {
			if h.Open() {
				r.revise(h, now)
			}
		}()
	}
	h.SetDecision(d)
	r.rt.Journal.Save(h)
	if h.guard.Deliver(h, now); h.Open() {
		r.rt.Journal.Audit(h, h.decisionEvent(EventDeciding))
	}
}

// delivered takes a guard's report on an attempt.
func (r *Relay) delivered(h *Held, report DeliveryReport, now time.Time) {
	if report.Next == Withheld {
		r.withheld(h, now)
		return
	}
	d, before := *h.Decision(), h.Decision().Result
	d.Result, d.Cause, d.UnderWay = report.Result, report.Cause, false
	h.SetDecision(d)
	if d.Result != Taken {
		r.rt.Observer.DecisionMissed(d.Result)
	}
	if report.Next == Finished {
		r.finish(h, now)
		return
	}

	r.rt.Journal.Save(h)
	if d.Result != before {
		r.rt.Journal.Audit(h, h.decisionEvent(EventFailed))
		r.rt.Log.Error(wording.Capitalise(h.Profile().Name)+" was not seen to take a decision",
			"id", h.ID(), "by", d.Author(), "outcome", string(d.Outcome), "result", string(d.Result), "cause", d.Cause)
	}
	switch {
	case h.Status().Objection != nil:
		r.sendObjection(h, now)
	case report.Next == AskAgain:
		h.visited().attempt.end(fmt.Errorf("%w: %s", ErrNotTaken, d.Cause))
		r.askAgain(h, report.InDoubt, now)
	default:
		h.visited().attempt.end(nil)
		if d.Result != before {
			r.revise(h, now)
		}
		r.acknowledge(h, now)
	}
	r.checkDeadlines(h, now)
}

// causeWithheld is the Cause of an approval that never left the relay.
const causeWithheld = "a refusal came before it was sent"

// withheld ends an attempt at an approval that the guard did not make, because of the
// request's Objection. The result of any earlier attempt stands.
func (r *Relay) withheld(h *Held, now time.Time) {
	d := *h.Decision()
	if d.UnderWay = false; d.Result == Sending {
		d.Result, d.Cause = NotTaken, causeWithheld
	}
	h.SetDecision(d)
	r.sendObjection(h, now)
}

// finish closes a request whose decision needs no more sending, and draws what follows
// for other requests.
func (r *Relay) finish(h *Held, now time.Time) {
	r.noteStoppedRun(h, now)
	if grant := r.makeGrant(h, now); grant != nil {
		r.applyGrant(grant, h, now)
	}
	r.close(h, Decided, "", now)
}

// sendObjection sends the refusal that waited for an attempt at an approval to end.
func (r *Relay) sendObjection(h *Held, now time.Time) {
	refusal, waiting := *h.Status().Objection, h.visited()
	waiting.attempt.end(ErrOverruled)
	waiting.attempt, waiting.objectionAttempt = waiting.objectionAttempt, nil
	h.Amend(func(s *Status) { s.Objection = nil })
	r.decide(h, refusal, now)
}

// askAgain leaves to a person an approval that the guard was not seen to take.
func (r *Relay) askAgain(h *Held, inDoubt bool, now time.Time) {
	h.Amend(func(s *Status) { s.Note = h.approvalNote() })
	r.dropDecision(h, inDoubt)
	r.revise(h, now)
}

// approvalNote says what is known of an approval that the relay is about to stop sending.
func (h *Held) approvalNote() string {
	d := h.Decision()
	if d.Cause == causeWithheld {
		return "An approval was not sent, because a refusal came first."
	}
	what, fate := "An approval was sent", "but "+h.Profile().Name+" did not take it"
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
func (r *Relay) dropDecision(h *Held, inDoubt bool) {
	h.Amend(func(s *Status) {
		if s.Decision.Rule != "" && !inDoubt {
			r.caps.refund(s.Charged, h.ReceivedAt)
			s.Charged = ""
		}
		s.WasAnswered = s.WasAnswered || inDoubt || !s.Decision.Automatic()
		s.Decision = nil
	})
}

// resumeDecision goes on with a decision that a stopped engine had not delivered.
func (r *Relay) resumeDecision(h *Held, now time.Time) {
	if d := *h.Decision(); d.UnderWay {
		d.Result, d.Cause, d.UnderWay = Unknown, "the relay restarted while sending it", false
		h.SetDecision(d)
		r.rt.Journal.Audit(h, h.decisionEvent(EventFailed))
		r.revise(h, now)
	}
	switch r.checkDeadlines(h, now); {
	case !h.Open():
	case h.Status().Objection != nil:
		r.sendObjection(h, now)
	case r.refuseByRule(h, r.newRefusals(new(h.Request())), now):
		// The relay restarted under a policy that forbids what it was approving.
	default:
		h.guard.Deliver(h, now)
	}
}

func (h *Held) decisionEvent(kind EventKind) Event {
	d := h.Decision()
	event := Event{Kind: kind, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason}
	switch {
	case d.Result == NotTaken:
		event.Detail = wording.Capitalise(h.Profile().Name) + " did not take it: " + d.Cause
	case d.Result == Unknown && d.Rule != "":
		event.Detail = fmt.Sprintf("sent by rule %s, result unknown: %s", d.Rule, d.Cause)
	case d.Result == Unknown:
		event.Detail = "sent, result unknown: " + d.Cause
	}
	return event
}
