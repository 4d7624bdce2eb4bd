package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
)

// Explanation is a Plan with its reasons. It assumes that no rule is at its cap.
type Explanation struct {
	approval.Plan
	// OwnApprovers is set if the route names approvers in the file, which keeps rules from approving.
	OwnApprovers bool
	Verdict      string       // one of Verdicts
	Rules        []RuleResult // in order of precedence
}

// RuleResult is what one rule made of a question.
type RuleResult struct {
	Rule    string
	Decide  string
	Shadow  bool
	Matched bool
	Why     string // what did not match, or what came of the match
}

func (e *Explanation) note(r *rule, matched bool, why string) {
	e.Rules = append(e.Rules, RuleResult{Rule: r.name, Decide: r.decide, Shadow: r.shadow, Matched: matched, Why: why})
}

// describe words a mismatch for the operator, with the value that did not match.
func (m *matcher) describe(why mismatch, in *input) string {
	q := in.question
	switch why {
	case noMismatch:
		return ""
	case otherSource:
		return "it is not for source " + string(q.Source)
	case otherPreview:
		return "preview " + Quote(q.Preview) + " does not match as a whole"
	case unlistedFinding:
		return unlistedFindingReason + ": " + Quote(m.unlistedFindings(q)...)
	case mismatch(fieldFindings):
		if len(q.Findings) == 0 {
			return "the request has no findings"
		}
		return "findings " + Quote(FindingIDs(q)...) + " do not match"
	}
	return fieldSpecs[why].key + " " + Quote(in.values[why]) + " does not match"
}

// Explain is Plan, with the reason for each rule.
func (p *Policy) Explain(q *approval.Question, at time.Time) Explanation {
	e := Explanation{Verdict: Ask}
	e.Plan = p.evaluate(q, at, &e)
	if len(e.Verdicts) > 0 {
		e.Verdict = VerdictFor(e.Verdicts[0].Outcome)
	}
	return e
}

// VerdictFor returns the word of Verdicts that an outcome amounts to.
func VerdictFor(o approval.Outcome) string {
	if o.Allows() {
		return Approve
	}
	return string(o)
}

// FindingIDs returns the rule ids of a question's findings, sorted and each once.
func FindingIDs(q *approval.Question) []string {
	ids := make([]string, len(q.Findings))
	for i, f := range q.Findings {
		ids[i] = f.RuleID
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Quote makes the agent's text fit for one line of a terminal or of a YAML comment:
// masked, in quotes, with escapes for all that is not plainly visible, and cut if long.
func Quote(values ...string) string {
	const mostValues, mostCharacters = 5, 120
	var parts []string
	for _, value := range values[:min(len(values), mostValues)] {
		value = safetext.Remask(value)
		rest := ""
		if over := utf8.RuneCountInString(value) - mostCharacters; over > 0 {
			value, rest = fmt.Sprintf("%.*s", mostCharacters, value), fmt.Sprintf(" [%d more characters]", over)
		}
		parts = append(parts, safetext.Flat(strconv.Quote(value))+rest)
	}
	if over := len(values) - mostValues; over > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", over))
	}
	return strings.Join(parts, ", ")
}
