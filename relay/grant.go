package relay

import (
	"slices"
	"time"
)

// whyNoGrant says why no grant may be made on a request or used for it, given the
// policy's present plan for it. It is empty if one may.
func whyNoGrant(r *Request, plan Plan) string {
	switch {
	case plan.NoGrant != "":
		return plan.NoGrant
	case r.Secrets.Unmasked != nil:
		return "Part of this call is masked, so nobody has seen all that would be allowed."
	case r.Call == CallKey{} || r.Route.MaxGrant == 0 || !r.Route.SameAuthority(plan.Route):
		return "The policy or the relay has changed since this request arrived, so it can be allowed only once."
	}
	return ""
}

// grantOffers lists the grants that can be made on a request, or says why there are none. It
// needs no lock.
func (r *Relay) grantOffers(request *Request) (offers []Offer, whyNone string) {
	plan := r.cfg.Policy.Plan(request.unmasked())
	if whyNone = whyNoGrant(request, plan); whyNone != "" {
		return nil, whyNone
	}
	longest := min(request.Route.MaxGrant, plan.Route.MaxGrant)
	if request.Run != "" {
		offers = append(offers, Offer{SpanRun, longest})
	}
	for _, span := range []Span{SpanQuarter, SpanHour} {
		offers = append(offers, Offer{span, min(spanLengths[span], longest)})
	}
	return offers, ""
}

func findOffer(offers []Offer, span Span) (Offer, bool) {
	i := slices.IndexFunc(offers, func(o Offer) bool { return o.Span == span })
	if i < 0 {
		return Offer{}, false
	}
	return offers[i], true
}

// makeGrant puts in force the grant that a request's approvers chose, now that its guard
// has taken their approval. It reaches only as far as every one of them chose, and is
// nil if any approved just once, or if somebody has refused meanwhile.
func (r *Relay) makeGrant(h *Held, now time.Time) *StandingAnswer {
	d := h.Decision()
	onlyOnce := func(v Vote) bool { return v.Grant == "" }
	if d.Result != Taken || !d.Outcome.Allows() || d.Automatic() || h.Status().Objection != nil || slices.ContainsFunc(d.Votes, onlyOnce) {
		return nil
	}
	origin := h.Request()
	offers, _ := r.grantOffers(&origin)
	grant := &StandingAnswer{
		StandingTerms: StandingTerms{Kind: Grant, Votes: d.Votes, Until: now.Add(h.Route.MaxGrant)},
		Question:      h.questionAlone(), Key: h.Call, RunKey: runKey(r.cfg.HashKey, origin.unmasked()),
	}
	for _, vote := range d.Votes {
		offer, offered := findOffer(offers, vote.Grant)
		if !offered {
			return nil
		}
		grant.RunOnly = grant.RunOnly || vote.Grant == SpanRun
		if until := now.Add(offer.For); until.Before(grant.Until) {
			grant.Until = until
		}
	}
	r.standing.add(grant, h, now)
	return grant
}

// applyGrant answers the open repeats of the call on which a grant was just made.
func (r *Relay) applyGrant(grant *StandingAnswer, origin *Held, now time.Time) {
	for _, h := range r.requests.where(func(h *Held) bool { return h != origin && h.Call.sameAs(origin.Call) }) {
		if grant.Uses >= MaxGrantUses {
			return
		}
		repeat := h.Request()
		if !h.Open() || h.Decision() != nil || r.standing.blockOn(repeat.unmasked(), h.Route, now) != nil {
			continue
		}
		if covering := r.standing.grantFor(&repeat, r.cfg.Policy.Plan(repeat.unmasked()), now); covering != nil && r.answerBy(covering, h, now) {
			origin.Amend(func(s *Status) { s.AlsoAnswered++ })
		}
	}
}

// answerBy has a grant or block decide an open request, and reports whether it could.
func (r *Relay) answerBy(a *StandingAnswer, h *Held, now time.Time) bool {
	d, offered := a.decision(h)
	if !offered || a.Kind == Block && !h.canBeRefused() {
		return false
	}
	r.standing.use(a, h, d)
	r.decide(h, d, now)
	return true
}
