package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
)

// doublePress is how soon after a block the same one again is taken for a repeat of its press.
const doublePress = time.Minute

// Block refuses everything from an agent for a while, on the routes that name the person,
// beginning with what it has open. It returns the ID of the block that is then in force.
func (r *Relay) Block(ctx context.Context, p approval.Person, ref AgentRef, span approval.Span, reason string) (id int64, err error) {
	agent, route, err := r.findAgent(ctx, p, ref)
	if err != nil {
		return 0, err
	}
	var attempts []*attempt
	failed := r.rt.Journal.Record(ctx, func(now time.Time) {
		var block *approval.StandingAnswer
		block, err = r.draftBlock(&agent, route, p)
		err = cmp.Or(err, checkBlockSpan(span))
		if err != nil {
			return
		}
		block.Votes[0].Note = safetext.Mask(reason)
		var refused []*entry
		id, refused = r.enactBlock(block, span, nil, now)
		attempts = attemptsAt(refused)
	})
	if failed == nil {
		awaitAttempts(ctx, attempts)
	}
	return id, cmp.Or(failed, err)
}

// blockWith makes the block that a ballot asks for beside its refusal, whatever has become of
// the request. Open is the request's entry, or nil if it has closed.
func (r *Relay) blockWith(b Ballot, request *approval.Request, open *entry, now time.Time) error {
	switch made := request.Made; {
	case b.Block == "":
		return nil
	case b.Outcome.Allows() || !request.Offers(b.Outcome):
		return NotOffered("A block goes with a refusal.")
	case !request.Route.Names(b.Person):
		return NotOffered("Only one of the route's own named approvers can make a block.")
	case made != nil && made.Kind == approval.Block && made.Votes[0].CastBy(b.Person) && made.Until.Sub(made.MadeAt).Round(time.Minute) == b.Block.Length():
		return nil // the form was sent again
	}
	block, err := r.draftBlock(&request.Question, request.Route, b.Person)
	if err := cmp.Or(err, checkBlockSpan(b.Block)); err != nil {
		return err
	}
	r.enactBlock(block, b.Block, open, now)
	return nil
}

func checkBlockSpan(span approval.Span) error {
	if !slices.Contains(blockSpans, span) {
		return NotOffered("A block lasts 15m or 1h.")
	}
	return nil
}

// draftBlock returns the block that a person would put on an agent, but for its times, or says
// why they can put none.
func (r *Relay) draftBlock(agent *approval.Question, route *approval.Route, p approval.Person) (*approval.StandingAnswer, error) {
	block := &approval.StandingAnswer{
		StandingTerms: approval.StandingTerms{Kind: approval.Block, Votes: []approval.Vote{p.Vote(approval.Deny)}},
		Question:      identityOf(agent), Route: route, Blocker: p, Key: cmp.Or(agent.AgentKey, r.cfg.HashKey.Agent(agent)),
	}
	routes := r.standing.routesOf(block)
	switch {
	case agent.Agent == "":
		return nil, NotOffered("This request names no agent, so a block would hit every agent that has no name.")
	case agent.AgentKey == approval.CallKey{} && safetext.Masked(agent.Agent):
		return nil, NotOffered("The agent's name is masked, and this request is too old to tell which agent it was.")
	case len(routes) == 0:
		return nil, NotOffered("No route that this agent can take names you as an approver, so a block of yours would hold nowhere.")
	}
	block.Route = cmp.Or(route, routes[0])
	return block, nil
}

// enactBlock puts a drafted block in force, unless its author has one that does as much. It
// returns that block's ID, and the open requests that it refused. If it comes with the refusal of
// an open request, that origin is left to the person.
func (r *Relay) enactBlock(block *approval.StandingAnswer, span approval.Span, origin *entry, now time.Time) (id int64, refused []*entry) {
	block.Until, block.Votes[0].At = now.Add(span.Length()), now
	earlier := r.standing.blockBy(block.Blocker, &block.Question, now)
	if earlier != nil && len(earlier.Lifted) == 0 && !earlier.Until.Before(block.Until.Add(-doublePress)) {
		return earlier.ID, nil
	}
	if earlier != nil && earlier.Until.Before(block.Until) {
		r.standing.end(earlier, block.Author(), "a longer block took its place", now)
	}

	refused = slices.DeleteFunc(r.refusedBy(block), func(e *entry) bool { return e == origin })
	var madeOn *approval.Request
	if origin != nil && origin.Made == nil { // a request's card tells of only one
		madeOn, origin.AlsoAnswered = &origin.Request, origin.AlsoAnswered+len(refused)
	}
	r.standing.add(block, madeOn, now)
	if madeOn != nil {
		r.revise(origin, now)
	}
	r.cfg.Outbox.AnnounceBlock(block.News(), r.channelsOf(block), madeOn, now)
	for _, e := range refused {
		r.answerBy(block, e, now)
	}
	return block.ID, refused
}

// refusedBy lists the open requests that a new block refuses.
func (r *Relay) refusedBy(block *approval.StandingAnswer) []*entry {
	return r.requests.where(func(e *entry) bool {
		if agentOf(&e.Question) != agentOf(&block.Question) {
			return false
		}
		_, offered := block.Decision(&e.Question)
		return offered && e.canBeRefused() && block.HoldsOn(e.Route)
	})
}

// channelsOf lists, once each, the channels of the routes on which a block holds.
func (r *Relay) channelsOf(block *approval.StandingAnswer) (channels []approval.Destination) {
	for _, route := range r.standing.routesOf(block) {
		for _, target := range route.To {
			if !slices.Contains(channels, target.Destination) {
				channels = append(channels, target.Destination)
			}
		}
	}
	return channels
}
