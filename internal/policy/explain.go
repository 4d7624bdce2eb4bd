package policy

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"gaterelay/internal/wording"
	"gaterelay/relay"
)

// Explanation is a Plan with its reasons. It assumes that no rule is at its cap.
type Explanation struct {
	relay.Plan
	Call    string       // the fields that the policy read, made safe for a terminal
	Masked  bool         // some were masked before the policy saw them, as a stored request's may be
	Verdict string       // one of Verdicts
	Rules   []RuleResult // in order of precedence
}

// RuleResult is what one rule made of a question.
type RuleResult struct {
	Rule    string
	Decide  string
	Shadow  bool
	Matched bool
	Why     string // what did not match, or what came of the match
}

func (r *rule) result(matched bool, why string) RuleResult {
	return RuleResult{Rule: r.name, Decide: r.decide, Shadow: r.shadow, Matched: matched, Why: why}
}

// describe words a mismatch for the operator, with the value that did not match.
func (m *matcher) describe(why mismatch, in *input) string {
	q := in.question
	switch why {
	case noMismatch:
		return ""
	case otherOrigin:
		return "it is not for source " + string(q.Source)
	case otherPreview:
		return "preview " + quoted(q.Preview) + " does not match as a whole"
	case unlistedFinding:
		return unlistedFindingReason + ": " + quoted(m.unlistedFindings(q)...)
	case mismatch(fieldFindings):
		if len(q.Findings) == 0 {
			return "the request has no findings"
		}
		return "findings " + quoted(findingIDs(q)...) + " do not match"
	}
	return fieldSpecs[why].key + " " + quoted(in.values[why]) + " does not match"
}

// Explain is Plan, with the reason for each rule.
func (p *Policy) Explain(q *relay.Question) Explanation {
	e := Explanation{Call: describeCall(q), Masked: wasMasked(q), Verdict: Ask}
	e.Plan = p.evaluate(q, time.Now(), func(r RuleResult) { e.Rules = append(e.Rules, r) })
	if len(e.Verdicts) > 0 {
		e.Verdict = verdictFor(e.Verdicts[0].Outcome)
	}
	return e
}

// verdictFor returns the word of Verdicts that an outcome amounts to.
func verdictFor(o relay.Outcome) string {
	if o.Allows() {
		return Approve
	}
	return string(o)
}

// WriteText writes the explanation for a terminal. The agent's text in it is masked and inert.
func (e Explanation) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(label, value string) {
		if value != "" {
			fmt.Fprintf(table, "%s:\t%s\n", label, value)
		}
	}
	row("call", e.Call)
	if e.Masked {
		row("masked", "the rules saw masked text; on the call as it was sent, they may answer otherwise")
	}
	row("route", e.Route.Name)
	row("to", wording.Commas(e.Route.To))
	row("fallback", wording.Commas(e.Route.Fallback))
	row("approvers", strings.Join(e.Route.Approvers, ", "))
	if e.Route.Quorum > 1 {
		row("quorum", fmt.Sprint(e.Route.Quorum))
	}
	row("verdict", e.describeVerdict())
	row("note", e.Note)
	if len(e.Route.Approvers) > 0 && e.Verdict == Ask { // only a named approver can make a grant
		row("grants", cmp.Or(e.NoGrant, "for at most "+e.Route.MaxGrant.String()))
	}

	if len(e.Rules) > 0 {
		fmt.Fprint(table, "\nRULE\tDECIDE\tMATCH\tWHY\n")
	}
	for _, r := range e.Rules {
		decide, match := r.Decide, "no"
		if r.Shadow {
			decide += " (shadow)"
		}
		if r.Matched {
			match = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Rule, decide, match, r.Why)
	}
	return table.Flush()
}

func (e Explanation) describeVerdict() string {
	if len(e.Verdicts) == 0 {
		return e.Verdict
	}
	first := e.Verdicts[0]
	text := e.Verdict + ", by rule " + first.Rule
	if first.MaxPerHour > 0 {
		text += fmt.Sprintf(" (at most %d an hour)", first.MaxPerHour)
	}
	return text
}
