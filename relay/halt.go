package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// This file holds the ways to refuse many requests at once: a block, the stop of a run,
// and a new policy.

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
	blocked, _ := runOf(origin)
	for _, e := range r.requests.where(func(e *entry) bool { id, _ := runOf(e); return e != origin && id.sameAgent(blocked) }) {
		if block.HoldsOn(e.Route) && r.answerBy(block, e, now) {
			origin.AlsoAnswered++
		}
	}
}

// run identifies an agent's run, as the guard sent it.
type run struct {
	source     approval.Source
	agent, run string
}

func (id run) sameAgent(other run) bool { return id.source == other.source && id.agent == other.agent }

// runOf returns false for a request that names no run, and so shares none.
func runOf(e *entry) (run, bool) {
	id := run{e.Source, e.Agent, e.Run}
	if q := e.Secrets.Unmasked; q != nil {
		id.agent, id.run = q.Agent, q.Run
	}
	return id, id.run != ""
}

// stopRuns also stops the other open requests of the runs that a person has just stopped,
// where that person is a named approver. Each origin counts those of its run.
func (r *Relay) stopRuns(origins map[run]*entry, b Ballot, now time.Time) {
	for _, e := range r.requests.where(func(e *entry) bool { id, _ := runOf(e); return origins[id] != nil }) {
		id, _ := runOf(e)
		if e.canBeRefused() && e.Offers(approval.StopRun) && e.Route.Names(b.Person) {
			r.decide(e, approval.DecisionOf([]approval.Vote{b.Person.Vote(approval.StopRun)}, b.Reason), now)
			origins[id].AlsoAnswered++
		}
	}
}

// stoppedRuns gathers the runs whose stop a guard has taken, so that one pass over the
// open requests serves all the stops of a moment.
type stoppedRuns struct {
	by    map[run]string // who stopped each
	alarm schedule.Alarm
}

func (r *Relay) noteStoppedRun(e *entry, now time.Time) {
	if id, named := runOf(e); named && e.Decision.Outcome == approval.StopRun && e.Decision.Result == approval.Taken {
		r.stopped.by[id] = e.Decision.Author()
		if !r.stopped.alarm.Queued() {
			r.rt.Clock.Set(&r.stopped.alarm, now.Add(100*time.Millisecond))
		}
	}
}

// tellOfStoppedRuns has the requests that are left of a stopped run say so.
func (r *Relay) tellOfStoppedRuns(now time.Time) {
	for _, e := range r.requests.where(func(e *entry) bool { return e.Decision == nil && !e.RunStopped }) {
		id, _ := runOf(e)
		if by, stopped := r.stopped.by[id]; stopped {
			note := "This run was stopped, through another of its requests."
			if by != "" {
				note = "This run was stopped by " + by + ", through another of its requests."
			}
			e.RunStopped, e.Note = true, note
			r.revise(e, now)
		}
	}
	clear(r.stopped.by)
}

// ApplyPolicy brings the open requests, grants and blocks under the policy now in force.
// Call it after a reload, and after Start. Deny and stop rules refuse the open requests
// that they match, and their number is returned. Nothing is ever approved this way.
func (r *Relay) ApplyPolicy(ctx context.Context) (refused int, err error) {
	var (
		open   []*entry
		copies []approval.Request
	)
	if err := r.rt.Journal.Change(func(now time.Time) {
		r.reloads.Add(1)
		r.standing.prune(now)
		open = r.requests.where((*entry).canBeRefused)
		copies = make([]approval.Request, len(open))
		for i, e := range open {
			copies[i] = e.Request
		}
	}); err != nil {
		return 0, err
	}

	// The slow part reads the copies, and so needs no lock.
	verdicts := make([][]approval.Verdict, len(open))
	for i := range copies {
		verdicts[i] = r.newRefusals(&copies[i])
	}
	err = r.rt.Journal.Record(ctx, func(now time.Time) {
		for i, e := range open {
			if r.refuseByRule(e, verdicts[i], now) {
				refused++
			}
		}
	})
	return refused, err
}

// newRefusals returns the deny and stop rules that match a request, unless they are from the
// policy under which it arrived, and so have already had their turn. It needs no lock.
func (r *Relay) newRefusals(request *approval.Request) []approval.Verdict {
	plan := r.cfg.Policy.Plan(request.Unmasked())
	if plan.PolicyHash == request.PolicyHash {
		return nil
	}
	return refusing(plan.Verdicts)
}

// refuseByRule has the first of the rules with room under its cap refuse an open request,
// and reports whether one did.
func (r *Relay) refuseByRule(e *entry, refusals []approval.Verdict, now time.Time) bool {
	if !e.canBeRefused() {
		return false
	}
	verdict, found := r.caps.Choose(refusals, e.ReceivedAt)
	if found {
		// Only one charge is stored, and that of an approval which may have been taken matters more.
		e.Charged = cmp.Or(e.Charged, verdict.Rule)
		r.decide(e, approval.Decision{Outcome: verdict.Outcome, Rule: verdict.Rule}, now)
	}
	return found
}

func refusing(verdicts []approval.Verdict) []approval.Verdict {
	return slices.DeleteFunc(slices.Clone(verdicts), func(v approval.Verdict) bool { return v.Outcome.Allows() })
}
