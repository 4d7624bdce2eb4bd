package relay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"gaterelay/relay/schedule"
)

// This file holds the ways to refuse many requests at once: a block, the stop of a run,
// and a new policy.

// blockOffers are the blocks that a named approver may make with a refusal.
var blockOffers = []Offer{{SpanQuarter, spanLengths[SpanQuarter]}, {SpanHour, spanLengths[SpanHour]}}

// BlockOffers lists the blocks that a named approver may make on any of their open requests.
func BlockOffers() []Offer { return slices.Clone(blockOffers) }

// makeBlock refuses everything from a request's agent for a while, beginning with its
// other open requests.
func (r *Relay) makeBlock(origin *Held, b Ballot, now time.Time) {
	block := &StandingAnswer{
		StandingTerms: StandingTerms{Kind: Block, Votes: []Vote{b.Person.Vote(b.Outcome)}, Until: now.Add(spanLengths[b.Block])},
		Question: Question{
			ID: strings.Clone(origin.ID()), Source: origin.Profile().Source, Guard: origin.guard, Agent: strings.Clone(origin.Agent()),
		},
		Key:     agentKey(r.cfg.HashKey, new(origin.Request()).unmasked()),
		Blocker: b.Person,
	}
	r.standing.add(block, origin, now)
	blocked, _ := runOf(origin)
	for _, h := range r.requests.where(func(h *Held) bool { id, _ := runOf(h); return h != origin && id.sameAgent(blocked) }) {
		if block.holdsOn(h.Route) && r.answerBy(block, h, now) {
			origin.Amend(func(s *Status) { s.AlsoAnswered++ })
		}
	}
}

// run identifies an agent's run, as the guard sent it.
type run struct {
	source     Source
	agent, run string
}

func (id run) sameAgent(other run) bool { return id.source == other.source && id.agent == other.agent }

// runOf returns false for a request that names no run, and so shares none.
func runOf(h *Held) (run, bool) {
	id := run{h.Profile().Source, h.Agent(), h.Run()}
	if q := h.extras.unmasked; q != nil {
		id.agent, id.run = q.Agent, q.Run
	}
	return id, id.run != ""
}

// stopRuns also stops the other open requests of the runs that a person has just stopped,
// where that person is a named approver. Each origin counts those of its run.
func (r *Relay) stopRuns(origins map[run]*Held, b Ballot, now time.Time) {
	for _, h := range r.requests.where(func(h *Held) bool { id, _ := runOf(h); return origins[id] != nil }) {
		id, _ := runOf(h)
		if h.canBeRefused() && h.offers(StopRun) && h.Route.Names(b.Person) {
			r.decide(h, decisionOf([]Vote{b.Person.Vote(StopRun)}, b.Reason), now)
			origins[id].Amend(func(s *Status) { s.AlsoAnswered++ })
		}
	}
}

// stoppedRuns gathers the runs whose stop a guard has taken, so that one pass over the
// open requests serves all the stops of a moment.
type stoppedRuns struct {
	by    map[run]string // who stopped each
	alarm schedule.Alarm
}

func (r *Relay) noteStoppedRun(h *Held, now time.Time) {
	if id, named := runOf(h); named && h.Decision().Outcome == StopRun && h.Decision().Result == Taken {
		r.stopped.by[id] = h.Decision().Author()
		if !r.stopped.alarm.Queued() {
			r.rt.Clock.Set(&r.stopped.alarm, now.Add(100*time.Millisecond))
		}
	}
}

// tellOfStoppedRuns has the requests that are left of a stopped run say so.
func (r *Relay) tellOfStoppedRuns(now time.Time) {
	for _, h := range r.requests.where(func(h *Held) bool { return h.Decision() == nil && !h.Status().RunStopped }) {
		id, _ := runOf(h)
		if by, stopped := r.stopped.by[id]; stopped {
			note := "This run was stopped, through another of its requests."
			if by != "" {
				note = "This run was stopped by " + by + ", through another of its requests."
			}
			h.Amend(func(s *Status) { s.RunStopped, s.Note = true, note })
			r.revise(h, now)
		}
	}
	clear(r.stopped.by)
}

// ApplyPolicy brings the open requests, grants and blocks under the policy now in force.
// Call it after a reload, and after Start. Deny and stop rules refuse the open requests
// that they match, and their number is returned. Nothing is ever approved this way.
func (r *Relay) ApplyPolicy(ctx context.Context) (refused int, err error) {
	var (
		open   []*Held
		copies []Held
	)
	if err := r.rt.Journal.Change(func(now time.Time) {
		r.reloads.Add(1)
		r.standing.prune(now)
		open = r.requests.where((*Held).canBeRefused)
		copies = make([]Held, len(open))
		for i, h := range open {
			copies[i] = *h
		}
	}); err != nil {
		return 0, err
	}

	// The slow part reads the copies, and so needs no lock.
	verdicts := make([][]Verdict, len(open))
	for i := range copies {
		verdicts[i] = r.newRefusals(new(copies[i].Request()))
	}
	err = r.rt.Journal.Record(ctx, func(now time.Time) {
		for i, h := range open {
			if r.refuseByRule(h, verdicts[i], now) {
				refused++
			}
		}
	})
	return refused, err
}

// newRefusals returns the deny and stop rules that match a request, unless they are from the
// policy under which it arrived, and so have already had their turn. It needs no lock.
func (r *Relay) newRefusals(request *Request) []Verdict {
	plan := r.cfg.Policy.Plan(request.unmasked())
	if plan.PolicyHash == request.PolicyHash {
		return nil
	}
	return refusing(plan.Verdicts)
}

// refuseByRule has the first of the rules with room under its cap refuse an open request,
// and reports whether one did.
func (r *Relay) refuseByRule(h *Held, refusals []Verdict, now time.Time) bool {
	if !h.canBeRefused() {
		return false
	}
	verdict, found := r.caps.Choose(refusals, h.ReceivedAt)
	if found {
		// Only one charge is stored, and that of an approval which may have been taken matters more.
		h.Amend(func(s *Status) { s.Charged = cmp.Or(s.Charged, verdict.Rule) })
		r.decide(h, Decision{Outcome: verdict.Outcome, Rule: verdict.Rule}, now)
	}
	return found
}

func refusing(verdicts []Verdict) []Verdict {
	return slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Outcome.Allows() })
}
