package relay

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// whyNoGrant says why no grant may be made on a request or used for it. It is empty if one may.
func whyNoGrant(e *entry) string {
	switch {
	case e.plan.NoGrant != "":
		return e.plan.NoGrant
	case e.Secrets.Unmasked != nil:
		return "Part of this call is masked, so nobody has seen all that would be allowed."
	case e.Call != e.plannedCall || !e.Route.SameAuthority(e.plan.Route):
		return "The policy or the relay has changed since this request arrived, so it can be allowed only once."
	}
	return ""
}

// makeGrant puts in force the grant that a request's approvers chose, now that its guard
// has taken their approval. It reaches only as far as every one of them chose, and is
// nil if any approved just once, or if somebody has refused meanwhile.
func (r *Relay) makeGrant(e *entry, now time.Time) *approval.StandingAnswer {
	d := e.Decision
	if d.Automatic() || d.CoveredBy != "" || e.Objection != nil {
		return nil
	}
	offers, _ := r.grantOffers(e)
	terms := approval.StandingTerms{Kind: approval.Grant, Votes: d.Votes, Until: schedule.Never}
	for _, vote := range d.Votes {
		offer, offered := findOffer(offers, vote.Grant)
		if !offered || !e.Route.Counts(vote) { // an escalation's approvers answer only this request
			return nil
		}
		terms.RunOnly = terms.RunOnly || vote.Grant == approval.SpanRun
		terms.Until = schedule.Earlier(terms.Until, now.Add(offer.For))
	}
	grant := &approval.StandingAnswer{StandingTerms: terms, Question: e.Question, Route: e.Route, Key: e.Call, RunKey: r.cfg.HashKey.Run(e.Unmasked())}
	r.standing.add(grant, &e.Request, now)
	return grant
}

// mayFollow reports whether an open request may be approved because another was. One that a
// rule or a block has a claim on waits for its own answer.
func (r *Relay) mayFollow(e *entry, now time.Time) bool {
	return e.Open() && e.Decision == nil && !r.outdated(e) && !e.plan.Overrides && r.standing.blockOn(e.Unmasked(), e.Route, now) == nil
}

// applyGrant answers the open repeats of the call on which a grant was just made.
func (r *Relay) applyGrant(origin *entry, now time.Time) {
	for _, e := range r.requests.where(func(e *entry) bool { return e != origin && e.SameCall(&origin.Request) }) {
		if !r.mayFollow(e, now) {
			continue
		}
		if grant := r.standing.grantFor(e, now); grant != nil {
			r.answerBy(grant, e, now)
			origin.AlsoAnswered++
		}
	}
}

// applyAlways answers the open requests that an "always" covers. They are allowed once, since
// the guard has saved the first answer.
func (r *Relay) applyAlways(origin *entry, now time.Time) {
	for _, e := range r.requests.where(func(e *entry) bool { return e != origin && origin.AlwaysCovers(&e.Request) }) {
		if r.mayFollow(e, now) && origin.Route.SameAuthority(e.Route) && e.countsAll(origin.Decision.Votes) {
			r.decide(e, approval.Decision{Outcome: approval.Once, Votes: origin.Decision.Votes, CoveredBy: origin.ID}, now)
			origin.AlsoAnswered++
		}
	}
}

// answerBy has a grant or block decide an open request, if it can.
func (r *Relay) answerBy(a *approval.StandingAnswer, e *entry, now time.Time) {
	d, offered := a.Decision(&e.Question)
	if !offered || a.Kind == approval.Block && !e.canBeRefused() {
		return
	}
	r.standing.use(a, e, d, now)
	r.decide(e, d, now)
}
