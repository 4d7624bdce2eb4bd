package relay

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// blockOffers are the blocks that a named approver may make with a refusal.
var blockOffers = []approval.Offer{{Span: approval.SpanQuarter, For: approval.SpanQuarter.Length()}, {Span: approval.SpanHour, For: approval.SpanHour.Length()}}

// BlockOffers lists the blocks that a named approver may make on any of their open requests.
func BlockOffers() []approval.Offer { return slices.Clone(blockOffers) }

// makeBlock refuses everything from a request's agent for a while, beginning with its
// other open requests.
func (r *Relay) makeBlock(origin *entry, b Ballot, now time.Time) {
	block := &approval.StandingAnswer{
		StandingTerms: approval.StandingTerms{Kind: approval.Block, Votes: []approval.Vote{b.Person.Vote(b.Outcome)}, Until: now.Add(b.Block.Length())},
		Question: approval.Question{
			ID: origin.ID, Source: origin.Source, Guard: origin.guard, Agent: origin.Agent,
		},
		Key:     r.cfg.HashKey.Agent(origin.Unmasked()),
		Blocker: b.Person,
	}
	r.standing.add(block, origin, now)
	r.cfg.Outbox.AnnounceBlock(&origin.Request, now)
	blocked, _ := runOf(origin)
	for _, e := range r.requests.where(func(e *entry) bool { id, _ := runOf(e); return e != origin && id.sameAgent(blocked) }) {
		if block.HoldsOn(e.Route) && r.answerBy(block, e, now) {
			origin.AlsoAnswered++
		}
	}
}
