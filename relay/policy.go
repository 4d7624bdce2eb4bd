package relay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// Policy is one reading of the operator's policy. It never changes, and is safe for
// concurrent use. The Relay tells one reading from another with ==.
type Policy interface {
	// PlanAt must be given the question as the guard sent it, before credentials are masked,
	// and the time of its arrival. It has no effect, so an open request can be planned again.
	// It may be slow, and is never called under the lock.
	PlanAt(q *approval.Question, at time.Time) approval.Plan
	// Route returns the route whose Name is name, or nil if there is none.
	Route(name string) *approval.Route
	// RoutesOf lists the routes that a source's questions can take.
	RoutesOf(source approval.Source) []*approval.Route
	// Owner returns an agent's owner, or "".
	Owner(agent string) string
	// RoutesOfAgent lists those that one agent's questions can take, each with its Owner.
	RoutesOfAgent(source approval.Source, agent string) []*approval.Route
	// Owners lists the agents' owners.
	Owners() []string
	// Hash is the PolicyHash of its plans.
	Hash() string
}

// An open request is outdated from a start or a reload until the policy in force has planned
// it. Nothing approves an outdated request: whatever is about to has it planned first, without
// the lock. So a new policy holds from the moment that it is loaded, however slow its rules are.

// outdated reports whether an open request has yet to be planned by the policy in force.
func (r *Relay) outdated(e *entry) bool { return e.Open() && e.plannedBy != r.cfg.Policy() }

// withPlanned runs change under the lock, at a moment when none of the requests that find
// returns is outdated. Find runs under the lock too, and may return nils.
func (r *Relay) withPlanned(ctx context.Context, find func() []*entry, change func(now time.Time)) error {
	for {
		var outdated []*entry
		err := r.rt.Journal.Change(func(now time.Time) {
			outdated = slices.DeleteFunc(find(), func(e *entry) bool { return e == nil || !r.outdated(e) })
			if len(outdated) == 0 {
				change(now)
			}
		})
		if err != nil || len(outdated) == 0 {
			return err
		}
		if _, err := r.replan(ctx, outdated); err != nil {
			return err
		}
	}
}

// ApplyPolicy brings the grants, blocks and open requests under the policy in force, and returns
// how many requests its rules refused. Call it after a reload. It approves nothing.
func (r *Relay) ApplyPolicy(ctx context.Context) (refused int, err error) {
	var outdated []*entry
	err = r.rt.Journal.Change(func(now time.Time) {
		r.notePolicy()
		r.standing.prune(now)
		outdated = r.requests.where(r.outdated)
	})
	if err != nil {
		return 0, err
	}
	refused, err = r.replan(ctx, outdated)
	if refused > 0 {
		r.rt.Log.Info("the policy's rules refused open requests", "count", refused)
	}
	return refused, cmp.Or(err, r.rt.Journal.Record(ctx, func(time.Time) {}))
}

// notePolicy audits the policy in force, if it is not the one that was last audited.
func (r *Relay) notePolicy() {
	if hash := r.cfg.Policy().Hash(); hash != r.auditedPolicy {
		r.auditedPolicy = hash
		r.rt.Journal.Audit(0, approval.Event{Kind: approval.EventPolicyLoaded, Detail: hash})
	}
}

// replan has the policy in force plan those of the requests that are outdated, one at a time.
// It is called without the lock.
func (r *Relay) replan(ctx context.Context, entries []*entry) (refused int, err error) {
	for _, e := range entries {
		if ctx.Err() != nil {
			return refused, ErrUnavailable
		}
		var asked *approval.Question // it never changes, so it can be read without the lock
		r.rt.Journal.Read(func(time.Time) {
			if r.outdated(e) {
				asked = e.Unmasked()
			}
		})
		if asked == nil {
			continue
		}
		planned := r.plan(asked, e.ReceivedAt)
		err = r.rt.Journal.Change(func(now time.Time) {
			if !r.outdated(e) || planned.plannedBy != r.cfg.Policy() {
				return
			}
			e.planning = planned
			r.reroute(e, now)
			if r.refuseByNewRule(e, now) {
				refused++
			} else if e.Decision != nil && !e.underWay() {
				r.dropIfLapsed(e, now)
			}
		})
		if err != nil {
			return refused, err
		}
	}
	return refused, nil
}

// planning is what one reading of the policy says of a request.
type planning struct {
	plannedBy Policy // nil for a request that was loaded, and has not been planned since
	plan      approval.Plan
	// plannedCall is the key that a repeat would get under that plan.
	plannedCall approval.CallKey
}

// plan asks the policy in force about an unmasked question. It is called without the lock.
func (r *Relay) plan(q *approval.Question, receivedAt time.Time) planning {
	policy := r.cfg.Policy()
	plan := policy.PlanAt(q, receivedAt)
	return planning{plannedBy: policy, plan: plan, plannedCall: r.cfg.HashKey.Call(q, plan.Route)}
}

// reroute gives a request the approvers of its new plan, and drops the approvals that no
// longer count.
func (r *Relay) reroute(e *entry, now time.Time) {
	route, before := e.Route.Under(e.plan.Route), e.Route
	if route.SameAuthority(before) {
		return
	}
	e.Route = route
	r.rt.Journal.SaveRoute(&e.Request)

	votes := slices.DeleteFunc(slices.Clone(e.Votes), func(v approval.Vote) bool { return !e.Authority().Counts(v) })
	dropped := slices.DeleteFunc(slices.Clone(e.Votes), e.Authority().Counts)
	detail := fmt.Sprintf("route %s: %s from %s", route.Name, wording.Count(max(route.Quorum, 1), "approval"),
		cmp.Or(strings.Join(route.Approvers, ", "), "anyone with the link"))
	if len(dropped) > 0 {
		e.Votes, e.Note = votes, "Under a new policy, the approval of "+approval.VoterNames(dropped)+" no longer counts."
		detail += "; the approval of " + approval.VoterNames(dropped) + " no longer counts"
	}
	if !route.Approvable() {
		e.Note = "Under a new policy too few people may approve this, so it can only be refused."
	}
	r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventRerouted, Detail: detail})
	if len(dropped) > 0 || !route.Approvable() || route.Quorum != before.Quorum || route.Owner != before.Owner {
		r.revise(e, now)
	}
}

// refuseByNewRule has the first deny or stop rule with room under its cap refuse a request, and
// reports whether one did. The rules under which it arrived have already had their turn.
func (r *Relay) refuseByNewRule(e *entry, now time.Time) bool {
	if !e.canBeRefused() || e.plan.PolicyHash == e.PolicyHash {
		return false
	}
	verdict, found := r.caps.Choose(refusing(e.plan.Verdicts), e.ReceivedAt)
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
