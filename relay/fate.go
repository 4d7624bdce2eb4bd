package relay

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// Fate is what has become of a person's choice. It is worked out from the request as it stands,
// so it is as true an hour after the press as at once.
type Fate int

// The fates.
const (
	NoChoice  Fate = iota
	Counted        // the approval waits for other people's
	Stands         // it is part of the request's Decision, whose Result says how far that got
	Queued         // the refusal is the Objection, and waits for an attempt at an approval to end
	Agrees         // the request already had that answer, so the choice added nothing
	Overruled      // the approval counted, and then a refusal ended it
	Lapsed         // nothing was decided against the choice, and yet it no longer stands
	TooLate        // another answer, or the close, came first
)

// Yours is one person's choice on a request, and what has become of it.
type Yours struct {
	Fate    Fate
	Outcome approval.Outcome
	Grant   approval.Span
	// ReasonKept is set if the request holds what they typed, or they typed nothing.
	ReasonKept bool
	// Narrowed is set if the choice Stands, but less was allowed or granted than they chose.
	Narrowed bool
}

// yoursOn follows a ballot, whose reason is masked. For one without an outcome it follows
// the person's latest vote, if they have signed in and the request has one.
func yoursOn(r *approval.Request, b Ballot) Yours {
	if own := ownVotes(r, b.Person); b.Outcome == "" && b.Person.Name() != "" && len(own) > 0 {
		b.Outcome, b.Grant = own[0].Outcome, own[0].Grant
	}
	yours := Yours{Fate: fateOf(r, b), Outcome: b.Outcome, Grant: b.Grant, ReasonKept: holdsReason(r, b)}
	yours.Narrowed = yours.Fate == Stands && (r.Decision.Outcome != b.Outcome || b.Grant != "" && !r.Open() && grantsLess(r, b.Grant))
	return yours
}

func fateOf(r *approval.Request, b Ballot) Fate {
	d := r.Decision
	ownOr := func(fate Fate, of *approval.Decision) Fate {
		if of.MadeBy(b.Person) && holdsReason(r, b) {
			return fate
		}
		return Agrees
	}
	approved := b.Outcome.Allows() && slices.ContainsFunc(ownVotes(r, b.Person), func(v approval.Vote) bool { return v.Outcome.Allows() })
	switch {
	case b.Outcome == "":
		return NoChoice
	case r.Open() && r.Objection != nil && r.Objection.Outcome == b.Outcome:
		return ownOr(Queued, r.Objection)
	case d != nil && agreesWith(d, b):
		return ownOr(Stands, d)
	case d != nil && approved && !d.Outcome.Allows():
		return Overruled
	case d == nil && approved && r.Open():
		return Counted
	case d == nil && (approved || r.Open() || r.WasAnswered && b.Outcome.Allows()):
		return Lapsed
	}
	return TooLate
}

// ownVotes lists the votes that the person cast on this very request, the latest first.
func ownVotes(r *approval.Request, p approval.Person) (votes []approval.Vote) {
	for _, d := range []*approval.Decision{r.Objection, r.Decision, r.Overruled} {
		if d != nil && !d.Automatic() && d.CoveredBy == "" {
			votes = append(votes, d.Votes...)
		}
	}
	return slices.DeleteFunc(append(votes, r.Votes...), func(v approval.Vote) bool { return !v.CastBy(p) })
}

// agreesWith reports whether a ballot repeats the decision, or one of the votes behind it.
func agreesWith(d *approval.Decision, b Ballot) bool {
	return d.Outcome == b.Outcome && b.Grant == "" ||
		slices.ContainsFunc(d.Votes, func(v approval.Vote) bool { return v.Outcome == b.Outcome && v.Grant == b.Grant && v.CastBy(b.Person) })
}

func holdsReason(r *approval.Request, b Ballot) bool {
	return b.Reason == "" ||
		slices.ContainsFunc(ownVotes(r, b.Person), func(v approval.Vote) bool { return v.Note == b.Reason }) ||
		slices.ContainsFunc([]*approval.Decision{r.Decision, r.Objection}, func(d *approval.Decision) bool { return d != nil && d.Reason == b.Reason })
}

// grantsLess reports whether a closed request led to no grant, or to one that falls short of a span.
func grantsLess(r *approval.Request, chosen approval.Span) bool {
	made := r.Made
	if made == nil || made.Kind != approval.Grant {
		return true
	}
	return made.RunOnly && chosen != approval.SpanRun || made.Until.Sub(made.MadeAt).Round(time.Second) < lengthOf(chosen, r.Route.MaxGrant)
}
