package approval

import (
	"slices"
	"time"
)

// MaxGrantUses is how many requests one grant answers at most.
const MaxGrantUses = 100

// StandingKind tells a grant from a block.
type StandingKind string

// The kinds of standing answer.
const (
	Grant StandingKind = "grant" // allows repeats of one call
	Block StandingKind = "block" // refuses everything from one agent
)

// Span is how long a person wants their answer to stand. The zero value is this once.
type Span string

// The spans.
const (
	SpanRun     Span = "run" // for a grant only: the rest of the agent's run
	SpanQuarter Span = "15m"
	SpanHour    Span = "1h"
)

// Length is how long the span lasts. It is zero for SpanRun, which has no length of its own.
func (s Span) Length() time.Duration {
	return map[Span]time.Duration{SpanQuarter: 15 * time.Minute, SpanHour: time.Hour}[s]
}

// Offer is a grant or block that a person may choose, and how long it would last at most.
type Offer struct {
	Span Span
	For  time.Duration
}

// StandingTerms are who made a grant or block, and how far it reaches.
type StandingTerms struct {
	Kind    StandingKind
	Votes   []Vote // of its authors
	RunOnly bool   // a grant for the run in which it was made, and no other
	MadeAt  time.Time
	Until   time.Time
}

// Author names the people who made it.
func (t *StandingTerms) Author() string { return VoterNames(t.Votes) }

// StandingAnswer is an answer that named approvers gave for requests yet to come: a
// grant for repeats of one call, or a block on everything from one agent. As with a
// Request, a copy is a consistent snapshot.
type StandingAnswer struct {
	ID int64 // random, so that an old page can never end a newer answer
	StandingTerms
	Uses int
	// End is nil while it is in force. An answer that has ended is kept for a day, so that
	// pages can say so.
	End *StandingEnd

	// Origin is the Seq of the request on which it was made, and Question and Route are
	// that request's. A block keeps none of the call's text. One that was made on no open
	// request has no Origin, and its Route is any on which it holds.
	Origin   int64
	Question Question
	Route    *Route

	// Key is what a request must match: for a grant its Call, and for a block the key of
	// its agent. RunKey is that of its run. None is affected by masking.
	Key, RunKey CallKey
	// KeyID names the relay's key under which those were made.
	KeyID CallKey

	// A block holds on the routes that name its Blocker as an approver, but for those
	// whose approvers have lifted it.
	Blocker Person
	Lifted  []string // route names
	Lifts   []Lift   // who lifted it where, if that was recorded
}

// Lift is the end of a block on some of its routes.
type Lift struct {
	Routes []string
	End    StandingEnd
}

// EndedByApprover is the Cause when somebody pressed End.
const EndedByApprover = "an approver ended it"

// Lift ends a block on some routes.
func (a *StandingAnswer) Lift(routes []string, by string, now time.Time) {
	a.Lifted = slices.Concat(a.Lifted, routes)
	a.Lifts = append(slices.Clip(a.Lifts), Lift{routes, StandingEnd{At: now, By: by, Cause: EndedByApprover}})
}

// LiftOn says how a block was lifted on a route, if that was recorded.
func (a *StandingAnswer) LiftOn(route string) (StandingEnd, bool) {
	for _, lift := range a.Lifts {
		if slices.Contains(lift.Routes, route) {
			return lift.End, true
		}
	}
	return StandingEnd{}, false
}

// BlockNews is what chat is told of a new block.
type BlockNews struct {
	StandingTerms
	Asker, Agent string // Profile.Asker, and the agent's name
}

// News returns what chat is told of a new block.
func (a *StandingAnswer) News() BlockNews {
	return BlockNews{a.StandingTerms, a.Question.Profile().Asker, a.Question.Agent}
}

// StandingEnd is how a grant or block ended.
type StandingEnd struct {
	At    time.Time
	By    string // Person.Name, if a person ended it
	Cause string // in the relay's own words
}

// InForce reports whether it answers requests at a time.
func (a *StandingAnswer) InForce(at time.Time) bool { return a.End == nil && a.Until.After(at) }

// HoldsOn reports whether a block applies to a route.
func (a *StandingAnswer) HoldsOn(route *Route) bool {
	return route.Names(a.Blocker) && !slices.Contains(a.Lifted, route.Name)
}

// Decision is what the answer says to one request, or false if the request offers no
// such outcome. A grant allows just once, so that the guard itself remembers nothing.
func (a *StandingAnswer) Decision(q *Question) (Decision, bool) {
	outcomes := []Outcome{Deny, StopRun}
	if a.Kind == Grant {
		outcomes = []Outcome{Once, Approve}
	}
	i := slices.IndexFunc(outcomes, q.Offers)
	if i < 0 {
		return Decision{}, false
	}
	return Decision{Outcome: outcomes[i], Votes: a.Votes, Standing: a.Kind, StandingID: a.ID}, true
}
