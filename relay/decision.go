package relay

import (
	"fmt"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
	"gaterelay/relay/schedule"
)

// A decision's life, with its transitions all in this file:
//
//	none ─decide─► Sending ─┬─► Taken ───────────────────────► the request closes
//	 ▲                      └─► Recorded, NotTaken or Unknown ─► the guard tries again, or
//	 └────────── dropDecision ◄ (approvals only)                 the request closes as it stands
//
// A refusal overrules an approval that is not yet Taken. If an attempt at the approval is
// under way, the refusal waits as the request's Objection until the attempt has ended, so
// that what is said of the approval is true. An attempt that has not yet left is withheld,
// as is one whose grounds have gone: see cleared.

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
// request has none yet, or this one refuses and canBeRefused holds.
func (r *Relay) decide(e *entry, d approval.Decision, now time.Time) {
	d.Result = approval.Sending
	if d.Outcome == approval.StopRun {
		r.noteStop(e, d.Author(), now)
	}
	if e.underWay() {
		e.Objection = &d
		r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventObjected, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason})
		r.revise(e, now)
		return
	}
	overrules := e.Decision != nil
	if overrules { // a rule's approval stays charged to its cap, since it may have been taken
		e.Overruled, e.Note = e.Decision, e.approvalNote()
	}
	e.Decision = &d
	r.send(e, now)
	if e.Open() {
		r.rt.Journal.Audit(e.Seq, e.decisionEvent(approval.EventDeciding))
	}
	if e.Open() && overrules {
		r.revise(e, now)
	}
}

// send begins an attempt at a request's decision. A guard that calls out waits for the commit
// first, so the intent is always on record before its effect.
func (r *Relay) send(e *entry, now time.Time) {
	e.Decision = new(*e.Decision)
	e.Decision.UnderWay = true
	r.rt.Journal.Save(&e.Request)
	e.guard.Deliver(&e.Request, now)
}

// cleared is the last check before a decision leaves the relay, and is called without the lock.
// While the decision waited for the disk, its turn or its guard, the request may have been given
// up or refused, and an approval may have lost its grounds. The attempt is then withheld.
func (r *Relay) cleared(request *approval.Request) (cleared bool) {
	var e *entry
	find := func() []*entry {
		e = r.entryOf(request)
		if e == nil || e.Decision == nil || !e.Decision.Outcome.Allows() {
			return nil // a refusal need not wait for the rules
		}
		return []*entry{e}
	}
	err := r.withPlanned(r.rt.Workers.Running, find, func(now time.Time) {
		switch {
		case e == nil || e.Decision == nil:
		case e.Objection != nil:
			e.withhold(causeWithheld)
			r.sendObjection(e, now)
		default:
			cleared = !r.dropIfLapsed(e, now)
		}
	})
	return cleared && err == nil
}

// dropIfLapsed leaves a request to people again if its approval has lost its grounds, and
// reports whether it had. The request is not outdated.
func (r *Relay) dropIfLapsed(e *entry, now time.Time) bool {
	var cause string
	switch d := e.Decision; {
	case !d.Outcome.Allows():
	case d.Rule != "":
		if !slices.ContainsFunc(e.plan.Verdicts, func(v approval.Verdict) bool { return v.Rule == d.Rule && v.Outcome.Allows() }) {
			cause = "that rule no longer approves it"
		}
	case d.Standing != "":
		if !r.standing.stillGrants(e, now) {
			cause = "the grant has ended"
		}
	case !e.countsAll(d.Votes):
		cause = "under a new policy it takes other approvers"
	}
	if cause == "" {
		return false
	}
	e.withhold(cause)
	r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventFailed, Actor: e.Decision.Author(), Outcome: e.Decision.Outcome, Detail: "not sent: " + cause})
	e.attempt.end(fmt.Errorf("%w: %s", ErrNotTaken, cause))
	inDoubt := e.Decision.Result == approval.Unknown
	e.Note = "An approval is no longer being sent: " + cause + "."
	if inDoubt {
		e.Note += " " + e.approvalNote()
	}
	r.dropDecision(e, inDoubt)
	r.revise(e, now)
	r.checkDeadlines(e, now)
	return true
}

// countsAll reports whether the votes are enough to approve the request. Those of its own Votes
// are not judged again: reroute has kept them, and one stored under format 2 lacks its Groups.
func (e *entry) countsAll(votes []approval.Vote) bool {
	route := e.Authority()
	lapsed := func(v approval.Vote) bool {
		return !route.Counts(v) && !slices.ContainsFunc(e.Votes, func(kept approval.Vote) bool { return kept.By == v.By })
	}
	return len(votes) >= route.Quorum && !slices.ContainsFunc(votes, lapsed)
}

// endAttempt notes what came of the attempt at a request's decision, and returns the decision.
func (e *entry) endAttempt(result approval.Result, cause string) *approval.Decision {
	d := *e.Decision
	if e.Restored && result != approval.Taken && !d.Outcome.Allows() {
		result, cause = approval.Unknown, causeRestored
	}
	d.Result, d.Cause, d.UnderWay = result, cause, false
	e.Decision = &d
	return &d
}

// delivered takes a guard's report on an attempt.
func (r *Relay) delivered(e *entry, report DeliveryReport, now time.Time) {
	before := e.Decision.Result
	d := e.endAttempt(report.Result, report.Cause)
	missed := d.Result == approval.NotTaken || d.Result == approval.Unknown
	if missed {
		r.rt.Observer.DecisionMissed(d.Result)
	}
	if report.Next == Finished {
		r.finish(e, now)
		if before == approval.Sending {
			r.announce(e, now)
		}
		return
	}

	r.rt.Journal.Save(&e.Request)
	if missed && d.Result != before {
		r.rt.Journal.Audit(e.Seq, e.decisionEvent(approval.EventFailed))
		r.rt.Log.Error(wording.Capitalise(e.Profile().Name)+" was not seen to take a decision",
			"id", e.ID, "by", d.Author(), "outcome", string(d.Outcome), "result", string(d.Result), "cause", d.Cause)
	}
	switch {
	case e.Objection != nil:
		r.sendObjection(e, now)
	case report.Next == AskAgain:
		e.attempt.end(fmt.Errorf("%w: %s", ErrNotTaken, d.Cause))
		e.Note = e.approvalNote()
		r.dropDecision(e, report.InDoubt)
		r.revise(e, now)
	default:
		e.attempt.end(nil)
		if before == approval.Sending {
			r.announce(e, now)
		}
		if d.Result != before {
			r.revise(e, now)
		}
		r.acknowledge(e, now)
	}
	r.checkDeadlines(e, now)
}

// CauseUncollected is the Cause of a decision that is Recorded.
const CauseUncollected = "it has not collected the answer"

// causeWithheld is the Cause of an approval that never left the relay.
const causeWithheld = "a refusal came before it was sent"

// causeRestored is the Cause of a refusal that a restored backup cannot say was not taken.
const causeRestored = "it may have been answered after the backup was made"

// withhold ends an attempt at an approval that the guard did not make. The result of any
// earlier attempt stands.
func (e *entry) withhold(cause string) {
	if d := e.Decision; d.Result == approval.Sending || d.Result == approval.Recorded {
		e.endAttempt(approval.NotTaken, cause)
	} else {
		e.endAttempt(d.Result, d.Cause)
	}
}

// announce tells chat of an automatic decision, once its first attempt has ended.
func (r *Relay) announce(e *entry, now time.Time) {
	if e.Decision.Automatic() {
		r.cfg.Outbox.AnnounceDecision(&e.Request, now)
	}
}

// finish closes a request whose decision needs no more sending, and draws what follows
// for other requests.
func (r *Relay) finish(e *entry, now time.Time) {
	switch d := e.Decision; {
	case d.Result != approval.Taken:
	case d.Outcome == approval.StopRun:
		r.noteStopTaken(e, now)
	case d.Outcome.Allows():
		var grant *approval.StandingAnswer
		if !collectedLate(d, now) {
			grant = r.makeGrant(e, now)
		}
		if grant != nil {
			r.applyGrant(e, now)
		}
		if d.Outcome.Saved() {
			r.applyAlways(e, now)
		}
	}
	var cause string
	if by := e.Decision.CoveredBy; by != "" {
		cause = "covered by the answer to " + by
	}
	r.close(e, approval.Decided, cause, now)
}

// collectedLate reports whether an approval is too old to make a grant. An agent may leave one
// uncollected for hours, and must not thereby choose when its grant runs, or outwait stopMemory.
func collectedLate(d *approval.Decision, now time.Time) bool {
	return !slices.ContainsFunc(d.Votes, func(v approval.Vote) bool { return now.Sub(v.At) < stopMemory })
}

// sendObjection sends the refusal that waited for an attempt at an approval to end.
func (r *Relay) sendObjection(e *entry, now time.Time) {
	refusal := *e.Objection
	e.attempt.end(ErrOverruled)
	e.attempt, e.objectionAttempt = e.objectionAttempt, nil
	e.Objection = nil
	r.decide(e, refusal, now)
}

// approvalNote says what is known of an approval that the relay is about to stop sending.
func (e *entry) approvalNote() string {
	d := e.Decision
	if d.Cause == causeWithheld || d.Result == approval.Recorded {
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
	if e.underWay() {
		first := e.Decision.Result == approval.Sending
		if e.Profile().WaitsForRelay { // a poll gets no answer before the close is stored
			e.endAttempt(approval.Recorded, CauseUncollected)
		} else {
			e.endAttempt(approval.Unknown, "the relay restarted while sending it")
			r.rt.Journal.Audit(e.Seq, e.decisionEvent(approval.EventFailed))
		}
		r.revise(e, now)
		if first {
			r.announce(e, now)
		}
	}
	r.checkDeadlines(e, now)
	switch {
	case !e.Open():
	case e.Objection != nil:
		r.sendObjection(e, now)
	default:
		r.send(e, now)
	}
}

func (e *entry) decisionEvent(kind approval.EventKind) approval.Event {
	d := e.Decision
	event := approval.Event{Kind: kind, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason}
	if !d.Automatic() && d.CoveredBy == "" && len(d.Votes) > 0 {
		event.Calls = d.Votes[len(d.Votes)-1].Calls
	}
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
