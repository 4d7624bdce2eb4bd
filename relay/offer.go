package relay

import (
	"cmp"
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// This file says what a person may press. Pages show exactly that.

// Offers are the choices that would do something to an open request, if one person made them now.
type Offers struct {
	Outcomes []approval.Outcome
	// OwnAgent is set if they may only refuse, because they are the agent's owner.
	OwnAgent bool
	// Grants go with an approval. Two may last equally long, where max_grant is short. NoGrant
	// tells a named approver why there are none.
	Grants  []approval.Offer
	NoGrant string
	Blocks  BlockOffers // go with a refusal
}

// BlockOffers are the blocks that one person may put on an agent.
type BlockOffers struct {
	Spans   []approval.Span // empty if such a block would hold nowhere
	Refuses int             // how many open requests it would refuse at once
}

var blockSpans = []approval.Span{approval.SpanQuarter, approval.SpanHour}

func (r *Relay) offers(e *entry, p approval.Person) (o Offers) {
	route := e.Authority()
	o.OwnAgent = !route.MayApprove(p)
	o.Outcomes = slices.DeleteFunc(slices.Clone(e.Outcomes), func(outcome approval.Outcome) bool { return !e.mayPress(p, outcome) })
	if !route.Names(p) { // a link by itself reaches one request
		return o
	}
	if e.Decision == nil && slices.ContainsFunc(o.Outcomes, approval.Outcome.Allows) {
		o.Grants, o.NoGrant = r.grantOffers(e)
		if why := whyNoGrantBy(e, p); why != "" && o.NoGrant == "" {
			o.Grants, o.NoGrant = nil, why
		}
	}
	if e.canBeRefused() && e.Route.Names(p) {
		o.Blocks = r.blockOffers(&e.Question, e.Route, p)
	}
	return o
}

func (e *entry) mayPress(p approval.Person, outcome approval.Outcome) bool {
	switch d := e.Decision; {
	case !outcome.Allows() && e.canBeRefused():
		return true
	case d != nil: // its author can hurry the next attempt
		return outcome == d.Outcome && e.Objection == nil && d.MadeBy(p) && (d.Result == approval.NotTaken || d.Result == approval.Unknown)
	}
	// The narrowest approval applies, so a wider one than somebody has given would not be true.
	return e.needs(p) && approval.DecisionOf(append(slices.Clip(e.Votes), p.Vote(outcome)), "").Outcome == outcome
}

// needs reports whether an open request waits for an approval that this person can give.
func (e *entry) needs(p approval.Person) bool { return e.WaitsFor(p) && e.Authority().MayApprove(p) }

// checkOffered refuses a choice that the request could never offer this person. One that another
// person's choice has only overtaken is let through, to be narrowed or found too late.
func (r *Relay) checkOffered(e *entry, b Ballot) error {
	switch {
	case !e.Offers(b.Outcome):
		return ErrNotOffered
	case b.Grant != "" && !b.Outcome.Allows():
		return NotOffered("A grant goes with an approval.")
	case b.Grant != "" && !e.Route.Names(b.Person):
		return NotOffered("Only one of the route's own named approvers can make a grant.")
	case b.Grant != "":
		offers, whyNone := r.grantOffers(e)
		if _, offered := findOffer(offers, b.Grant); !offered {
			return NotOffered(cmp.Or(whyNone, "No such grant is on offer."))
		}
	}
	return nil
}

// grantOffers lists the grants that can be made on a request, or says why there are none.
func (r *Relay) grantOffers(e *entry) (offers []approval.Offer, whyNone string) {
	switch why := whyNoGrant(e); {
	case r.outdated(e):
		return nil, "The policy has just changed."
	case why != "":
		return nil, why
	case e.Network != nil && e.Network.Protocol == "tcp":
		return nil, "A plain TCP connection cannot be allowed in advance: nothing tells one from the next."
	}
	for _, span := range []approval.Span{approval.SpanRun, approval.SpanQuarter, approval.SpanHour} {
		if span != approval.SpanRun || e.Run != "" && !r.inStoppedRun(e) {
			offers = append(offers, approval.Offer{Span: span, For: lengthOf(span, e.plan.Route.MaxGrant)})
		}
	}
	return offers, ""
}

// whyNoGrantBy says why a grant that this person chose would not be made, or returns "".
func whyNoGrantBy(e *entry, p approval.Person) string {
	if !e.Route.MayApprove(p) {
		return "An escalation lets you answer this request, but not later ones."
	}
	if i := slices.IndexFunc(e.Votes, func(v approval.Vote) bool { return v.Grant == "" || !e.Route.Counts(v) }); i >= 0 {
		return "A grant takes every approver, and " + e.Votes[i].By + " approved just this once."
	}
	return ""
}

// lengthOf is how long a grant lasts at most.
func lengthOf(span approval.Span, maxGrant time.Duration) time.Duration {
	return min(cmp.Or(span.Length(), maxGrant), maxGrant)
}

func findOffer(offers []approval.Offer, span approval.Span) (approval.Offer, bool) {
	i := slices.IndexFunc(offers, func(o approval.Offer) bool { return o.Span == span })
	if i < 0 {
		return approval.Offer{}, false
	}
	return offers[i], true
}

// blockOffers is for the agent of a question, which came by a route or, with nil, by its name.
func (r *Relay) blockOffers(agent *approval.Question, route *approval.Route, p approval.Person) BlockOffers {
	block, err := r.draftBlock(agent, route, p)
	if err != nil {
		return BlockOffers{}
	}
	return BlockOffers{Spans: blockSpans, Refuses: len(r.refusedBy(block))}
}
