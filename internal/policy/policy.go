// Package policy reads the policy file and says, for each question, where it goes
// and whether a rule answers it. docs/policy.md describes the file.
//
// Parse turns the file into a Policy, and refuses whatever could not mean what was
// typed (parse*.go). A Policy finds a question's route (route.go) and weighs its rules
// (evaluate.go). Routes and rules share one matcher (match.go), which hands "when" to
// package condition and "command" to package shell. An approval must
// also pass the safeguards (safeguards.go). The operator's commands are in package trial,
// and go through the same evaluation.
package policy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// The words of a rule's "decide" and of an Explanation's Verdict.
const (
	StopRun = "stop_run"
	Deny    = "deny"
	Ask     = "ask"
	Approve = "approve"
)

// Verdicts lists those words, strictest first.
var Verdicts = []string{StopRun, Deny, Ask, Approve}

// Policy is a checked policy file together with the settings that it was checked
// against. It never changes, so it is safe for concurrent use.
type Policy struct {
	file     string // its name, for messages
	hash     string
	env      Environment
	sources  sources
	channels map[string][]approval.Target // by name, with the default
	agents   []agent
	routes   []route // the last is the default, which matches everything
	rules    []rule  // in order of precedence
}

// PlanAt implements relay.Policy.
func (p *Policy) PlanAt(q *approval.Question, at time.Time) approval.Plan {
	return p.evaluate(q, at, nil)
}

// Hash is the first 12 hexadecimal digits of the file's SHA-256, or "" without a file.
func (p *Policy) Hash() string { return p.hash }

// Targets lists every channel that the policy can post in, once, with everyone whom it may ping there.
func (p *Policy) Targets() []approval.Target {
	var targets []approval.Target
	for _, name := range slices.Sorted(maps.Keys(p.channels)) {
		targets = mergeTargets(targets, p.channels[name])
	}
	return targets
}

// Approvers lists once each person and group that sign-in must know: those of
// RELAY_APPROVERS, of the routes and their escalations, and the owners.
func (p *Policy) Approvers() []string {
	approvers := slices.Concat(p.env.Approvers, p.Owners())
	for i := range p.routes {
		approvers = append(append(approvers, p.routes[i].Approvers...), p.routes[i].EscalateApprovers...)
	}
	approvers = slices.DeleteFunc(approvers, func(a string) bool { return a == "" || a == approval.OwnerWord })
	slices.Sort(approvers)
	return slices.Compact(approvers)
}

// Summary counts what the file defines, on one line.
func (p *Policy) Summary() string {
	shadows := 0
	for i := range p.rules {
		if p.rules[i].shadow {
			shadows++
		}
	}
	summary := wording.Count(len(p.channels)-1, "channel") + ", " + wording.Count(len(p.routes)-1, "route") + ", " + wording.Count(len(p.rules), "rule")
	if len(p.agents) > 0 {
		summary = wording.Count(len(p.agents), "agent") + ", " + summary
	}
	if shadows > 0 {
		summary += fmt.Sprintf(" (%d in shadow)", shadows)
	}
	return summary
}

// Decides reports whether a rule may send a decision to the source.
func (p *Policy) Decides(source approval.Source) bool {
	return slices.ContainsFunc(p.rules, func(r rule) bool {
		return r.decide != Ask && !r.shadow && r.match.covers(p.sources.named(source))
	})
}
