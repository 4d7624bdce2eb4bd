package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
)

// rule is one entry of "rules".
type rule struct {
	name       string
	line       int
	match      matcher
	decide     string // one of Verdicts
	shadow     bool
	maxPerHour int       // 0 for no cap
	maxPreview int       // in characters
	until      time.Time // from then on the rule is ignored; zero for never
	bypass     []string  // the routes on which it may approve although they name approvers
}

func (r *rule) endedBy(now time.Time) bool { return !r.until.IsZero() && !now.Before(r.until) }

// overrides reports whether the rule, when it matches, forbids every approval but a person's own.
func (r *rule) overrides() bool { return r.decide != Approve && !r.shadow }

// mayApproveOn reports whether the route's approvers leave room for this rule.
func (r *rule) mayApproveOn(route *route) bool {
	return !route.namesApprovers() || slices.Contains(r.bypass, route.Name)
}

// outcomesFor lists what each decision may be sent as, best first. An approval takes
// the narrowest outcome on offer, and never one that outlasts the request.
var outcomesFor = map[string][]approval.Outcome{
	Approve: {approval.Once, approval.Approve},
	Deny:    {approval.Deny},
	StopRun: {approval.StopRun, approval.Deny},
}

// outcome translates the rule's decision into one that the question offers.
func (r *rule) outcome(q *approval.Question) (o approval.Outcome, offered bool) {
	outcomes := outcomesFor[r.decide]
	if i := slices.IndexFunc(outcomes, q.Offers); i >= 0 {
		return outcomes[i], true
	}
	return "", false
}

// unlistedFindingReason is why an approve rule that matches in every other way does not decide.
const unlistedFindingReason = "the request has a finding that the rule does not list"

// evaluate plans a question as of now. It is the one path of Plan and Explain, and
// notes its reasons in trace, if that is not nil.
func (p *Policy) evaluate(q *approval.Question, now time.Time, trace *Explanation) approval.Plan {
	in := newInput(q, p.sources.named(q.Source))
	route := p.routeFor(&in)
	if trace != nil {
		trace.OwnApprovers = route.namesApprovers()
	}
	e := evaluation{question: q, route: route, plan: approval.Plan{Route: route.forSource(in.source, &p.env), PolicyHash: p.hash}}
	for i := range p.rules {
		r := &p.rules[i]
		if r.endedBy(now) {
			if trace != nil {
				trace.note(r, false, "it ended at "+timestamp(r.until))
			}
			continue
		}
		var effect string
		mismatch := r.match.compare(&in)
		if mismatch == noMismatch {
			effect = e.apply(r)
		} else if mismatch == unlistedFinding && !r.shadow && e.nearMiss == "" {
			e.nearMiss = "Rule " + r.name + " did not decide: " + unlistedFindingReason + "."
		}
		if trace != nil {
			trace.note(r, mismatch == noMismatch, cmp.Or(effect, r.match.describe(mismatch, &in)))
		}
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
	question   *approval.Question
	route      *route
	plan       approval.Plan
	overriding string // the first rule that refuses or asks
	// The candidates for the plan's Note, of which the first says more: a rule that
	// matched and was held back, and one that lacked only a finding.
	heldBack, nearMiss string
}

// apply takes a matching rule into the plan and says what came of it.
func (e *evaluation) apply(r *rule) (effect string) {
	if r.overrides() {
		e.overriding = cmp.Or(e.overriding, r.name)
	}
	if r.decide == Ask {
		return "a person decides unless a rule refuses"
	}
	outcome, offered := r.outcome(e.question)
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
	case !r.mayApproveOn(e.route):
		return "the route names its approvers"
	}
	return r.safeguard(e.question)
}

// whyNoGrant says what keeps a person's grant from covering the question, or returns "".
// A grant names its port and protocol, so those safeguards do not apply to it.
func (e *evaluation) whyNoGrant() string {
	const because = "Repeats of this call cannot be allowed in advance: "
	q := e.question
	switch {
	case e.overriding != "":
		return because + "rule " + e.overriding + " covers it."
	case len(e.plan.Route.Approvers) == 0:
		return because + "this route names no approvers."
	case e.route.MaxGrant == 0:
		return because + "this route allows no grants."
	case q.Network == nil && strings.TrimSpace(q.Preview) == "":
		return because + "it has no preview, so a call with other arguments would look the same."
	}
	if reason := doubt(q, e.route.maxPreview, false); reason != "" {
		return because + reason + "."
	}
	return ""
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
