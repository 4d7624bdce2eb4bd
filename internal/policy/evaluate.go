package policy

import (
	"cmp"
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// nearMisses word, for a reviewer, the ways in which a rule can all but match.
var nearMisses = map[fit]string{
	unlistedFinding: "the request has a finding that the rule does not list",
	unsureCommand:   "the relay cannot tell all that the command would run",
	unsureCondition: "its condition cannot be evaluated",
}

// evaluate plans a question as of now. It is the one path of Plan and Explain, and
// notes its reasons in trace, if that is not nil.
func (p *Policy) evaluate(q *approval.Question, now time.Time, trace *Explanation) approval.Plan {
	in := newInput(q, p.sources.named(q.Source), now)
	e := evaluation{in: in, routing: p.routeFor(in), offline: p.env.Offline}
	e.plan = approval.Plan{Route: e.chosen.forSource(in.source, &p.env).OwnedBy(p.Owner(q.Agent)), PolicyHash: p.hash}
	trace.noteRoute(e.routing, in)
	for i := range p.rules {
		r := &p.rules[i]
		if r.endedBy(now) {
			trace.noteEnded(r)
			continue
		}
		var effect string
		fit := r.match.compare(in)
		if fit.matches() {
			effect = e.apply(r)
		} else if fit >= unlistedFinding && !r.shadow {
			effect = e.applyNearMiss(r, nearMisses[fit])
		}
		trace.noteRule(r, fit, effect, in)
	}
	if len(e.plan.Verdicts) == 0 {
		e.plan.Note = cmp.Or(e.heldBack, e.nearMiss)
	}
	e.plan.Overrides = e.overriding != ""
	e.plan.NoGrant = e.whyNoGrant()
	return e.plan
}

// evaluation builds one question's plan from the rules that match it, which it must
// be given in order of precedence: every stricter rule before any approve rule.
type evaluation struct {
	in *input
	routing
	offline    bool // RELAY_APPROVERS may name people on the relay, though it does not here
	plan       approval.Plan
	overriding string // the first rule that refuses or asks, or that may
	// The candidates for the plan's Note, of which the first says more: a rule that was
	// held back, and an approve rule that all but matched.
	heldBack, nearMiss string
}

// applyNearMiss takes in a rule that all but matches. One that would refuse sends the call to a person.
func (e *evaluation) applyNearMiss(r *rule, reason string) (effect string) {
	if r.decide == Approve {
		e.nearMiss = cmp.Or(e.nearMiss, "Rule "+r.name+" did not decide: "+reason+".")
		return ""
	}
	e.overriding = cmp.Or(e.overriding, r.name)
	e.heldBack = cmp.Or(e.heldBack, "Rule "+r.name+" may apply, but "+reason+".")
	return personDecides
}

const personDecides = "a person decides unless a rule refuses"

// apply takes a matching rule into the plan and says what came of it.
func (e *evaluation) apply(r *rule) (effect string) {
	if r.overrides() {
		e.overriding = cmp.Or(e.overriding, r.name)
	}
	if r.decide == Ask {
		return personDecides
	}
	outcome, offered := r.outcome(e.in.question)
	if obstacle := e.obstacle(r, offered); obstacle != "" {
		if !r.shadow && e.heldBack == "" {
			e.heldBack = "Rule " + r.name + " matched but did not decide: " + obstacle + "."
		}
		return "held back: " + obstacle
	}
	verdict := approval.Verdict{Rule: r.name, Outcome: outcome, MaxPerHour: r.maxPerHour}
	switch {
	case r.shadow:
		e.plan.Shadows = append(e.plan.Shadows, verdict)
		return "only recorded"
	case len(e.plan.Verdicts) == 0:
		e.plan.Verdicts = append(e.plan.Verdicts, verdict)
		return "decides"
	case r.decide == Approve: // a second approval would undo the cap of the first
		return "an approve rule with a tighter cap or an earlier name decides"
	default:
		e.plan.Verdicts = append(e.plan.Verdicts, verdict)
		return "decides if the rules above are at their caps"
	}
}

// obstacle says what keeps a matching rule from deciding, or returns "".
func (e *evaluation) obstacle(r *rule, offered bool) string {
	switch {
	case !offered:
		return "the request does not offer that outcome"
	case r.decide != Approve:
		return ""
	case e.overriding != "":
		return "rule " + e.overriding + " is stricter"
	case !all(e.candidates, r.mayApproveOn):
		return "the route names its approvers"
	}
	return r.safeguard(e.in)
}

// whyNoGrant says what keeps a person's grant from covering the question, or returns "".
// A grant names its port and protocol, so those safeguards do not apply to it.
func (e *evaluation) whyNoGrant() string {
	const because = "Repeats of this call cannot be allowed in advance: "
	switch {
	case e.overriding != "":
		return because + "rule " + e.overriding + " covers it."
	case len(e.plan.Route.Approvers) == 0 && !e.offline:
		return because + "this route names no approvers."
	case slices.ContainsFunc(e.candidates, func(r *route) bool { return r.MaxGrant == 0 }):
		return because + "this route allows no grants."
	case e.in.doubts().Has(approval.DoubtNoPreview) && !e.in.source.Direct:
		return because + "it has no preview, so a call with other arguments would look the same."
	}
	if reason := e.in.doubt(trust{maxPreview: e.chosen.maxPreview, eachValue: true}); reason != "" {
		return because + reason + "."
	}
	return ""
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
