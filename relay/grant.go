package relay

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// whyNoGrant says why no grant may be made on a request or used for it, given the
// policy's present plan for it. It is empty if one may.
func whyNoGrant(r *approval.Request, plan approval.Plan) string {
	switch {
	case plan.NoGrant != "":
		return plan.NoGrant
	case r.Secrets.Unmasked != nil:
		return "Part of this call is masked, so nobody has seen all that would be allowed."
	case r.Call == approval.CallKey{} || r.Route.MaxGrant == 0 || !r.Route.SameAuthority(plan.Route):
		return "The policy or the relay has changed since this request arrived, so it can be allowed only once."
	}
	return ""
}

// grantOffers lists the grants that can be made on a request, or says why there are none. It
// needs no lock.
func (r *Relay) grantOffers(request *approval.Request) (offers []approval.Offer, whyNone string) {
	plan := r.cfg.Policy.Plan(request.Unmasked())
	if whyNone = whyNoGrant(request, plan); whyNone != "" {
		return nil, whyNone
	}
	longest := min(request.Route.MaxGrant, plan.Route.MaxGrant)
	if request.Run != "" {
		offers = append(offers, approval.Offer{Span: approval.SpanRun, For: longest})
	}
	for _, span := range []approval.Span{approval.SpanQuarter, approval.SpanHour} {
		offers = append(offers, approval.Offer{Span: span, For: min(span.Length(), longest)})
	}
	return offers, ""
}

func findOffer(offers []approval.Offer, span approval.Span) (approval.Offer, bool) {
	i := slices.IndexFunc(offers, func(o approval.Offer) bool { return o.Span == span })
	if i < 0 {
		return approval.Offer{}, false
	}
	return offers[i], true
}

// makeGrant puts in force the grant that a request's approvers chose, now that its guard
// has taken their approval. It reaches only as far as every one of them chose, and is
// nil if any approved just once, or if somebody has refused meanwhile.
func (r *Relay) makeGrant(e *entry, now time.Time) *approval.StandingAnswer {
	d := e.Decision
	onlyOnce := func(v approval.Vote) bool { return v.Grant == "" }
	if d.Result != approval.Taken || !d.Outcome.Allows() || d.Automatic() || e.Objection != nil || slices.ContainsFunc(d.Votes, onlyOnce) {
		return nil
	}
	origin := e.Request
	offers, _ := r.grantOffers(&origin)
	grant := &approval.StandingAnswer{
		StandingTerms: approval.StandingTerms{Kind: approval.Grant, Votes: d.Votes, Until: now.Add(e.Route.MaxGrant)},
		Question:      e.Question, Key: e.Call, RunKey: r.cfg.HashKey.Run(origin.Unmasked()),
	}
	for _, vote := range d.Votes {
		offer, offered := findOffer(offers, vote.Grant)
		if !offered {
			return nil
		}
		grant.RunOnly = grant.RunOnly || vote.Grant == approval.SpanRun
		if until := now.Add(offer.For); until.Before(grant.Until) {
			grant.Until = until
		}
	}
	r.standing.add(grant, e, now)
	return grant
}

// applyGrant answers the open repeats of the call on which a grant was just made.
func (r *Relay) applyGrant(grant *approval.StandingAnswer, origin *entry, now time.Time) {
	for _, e := range r.requests.where(func(e *entry) bool { return e != origin && e.SameCall(&origin.Request) }) {
		if grant.Uses >= approval.MaxGrantUses {
			return
		}
		repeat := e.Request
		if !e.Open() || e.Decision != nil || r.standing.blockOn(repeat.Unmasked(), e.Route, now) != nil {
			continue
		}
		if covering := r.standing.grantFor(&repeat, r.cfg.Policy.Plan(repeat.Unmasked()), now); covering != nil && r.answerBy(covering, e, now) {
			origin.AlsoAnswered++
		}
	}
}

// answerBy has a grant or block decide an open request, and reports whether it could.
func (r *Relay) answerBy(a *approval.StandingAnswer, e *entry, now time.Time) bool {
	d, offered := a.Decision(&e.Question)
	if !offered || a.Kind == approval.Block && !e.canBeRefused() {
		return false
	}
	r.standing.use(a, e, d)
	r.decide(e, d, now)
	return true
}
