package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy/shell"
	"gaterelay/internal/safetext"
)

// Explanation is a Plan with its reasons. It assumes that no rule is at its cap.
type Explanation struct {
	approval.Plan
	// OwnApprovers is set if the route names approvers in the file, which keeps rules from approving.
	OwnApprovers bool
	// WhyRoute is set if the route was chosen in doubt, or by a condition.
	WhyRoute string
	Verdict  string       // one of Verdicts
	Rules    []RuleResult // in order of precedence
}

// RuleResult is what one rule made of a question.
type RuleResult struct {
	Rule    string
	Decide  string
	Shadow  bool
	Matched bool
	Unsure  bool   // it could not be told whether it matches
	Why     string // what did not match, or what came of the match
}

// The notes do nothing on a nil Explanation, so that only Explain pays for the wording.

func (e *Explanation) noteRoute(to routing, in *input) {
	if e == nil {
		return
	}
	e.OwnApprovers = slices.ContainsFunc(to.candidates, (*route).namesApprovers)
	e.WhyRoute = to.chosen.match.describe(to.fit, in)
	if first := to.candidates[0]; first != to.chosen {
		e.WhyRoute = "the route " + first.Name + " matches only in doubt or in another letter case, and gives way to this one"
	}
}

func (e *Explanation) noteEnded(r *rule) {
	if e != nil {
		e.Rules = append(e.Rules, RuleResult{Rule: r.name, Decide: r.decide, Shadow: r.shadow, Why: "it ended at " + timestamp(r.until)})
	}
}

func (e *Explanation) noteRule(r *rule, f fit, effect string, in *input) {
	if e != nil {
		why := joinClauses(r.match.describe(f, in), effect)
		e.Rules = append(e.Rules, RuleResult{Rule: r.name, Decide: r.decide, Shadow: r.shadow, Matched: f.matches(), Unsure: f.unsure(), Why: why})
	}
}

func joinClauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}

// describe words a fit for the operator, with the value, command or condition that settled it.
func (m *matcher) describe(f fit, in *input) string {
	q := in.question
	switch f {
	case exact, otherCase:
		return m.describeMatch(f, in)
	case otherSource:
		if m.approving && in.source.Direct && m.sources == nil {
			return "it does not say source: " + string(q.Source)
		}
		return "it is not for source " + string(q.Source)
	case otherPreview:
		if m.approving && len(in.sentAndDecoded()) > 1 {
			return "preview " + Quote(q.Preview) + " does not match as a whole, both as sent and decoded"
		}
		return "preview " + Quote(q.Preview) + " does not match as a whole"
	case otherCommand, unsureCommand:
		return m.describeCommand(in)
	case falseCondition, unsureCondition:
		return m.describeFailure(f, in)
	case unlistedFinding:
		return nearMisses[f] + ": " + Quote(m.unlistedFindings(q)...)
	case fit(fieldFindings):
		if len(q.Findings) == 0 {
			return "the request has no findings"
		}
		return "findings " + Quote(FindingIDs(q)...) + " do not match"
	}
	return fieldSpecs[f].key + " " + Quote(in.values[f]) + " does not match"
}

// describeFailure names the clause of a condition that is false, or that cannot be evaluated.
func (m *matcher) describeFailure(f fit, in *input) string {
	for _, clause := range append(slices.Clip(m.when.Clauses()), m.when) {
		switch holds, err := in.evaluate(clause, m.refusing); {
		case err != nil && f == unsureCondition:
			return Quote(singleSpaced(clause.Text)) + " cannot be evaluated: " + strings.Trim(Quote(err.Error()), `"`)
		case err == nil && !holds && f == falseCondition:
			return Quote(singleSpaced(clause.Text)) + " is false"
		}
	}
	return ""
}

func (m *matcher) describeMatch(f fit, in *input) string {
	var clauses []string
	if f == otherCase {
		clauses = append(clauses, "the tool matches in another letter case")
	}
	if m.command != nil {
		clauses = append(clauses, m.describeCommand(in))
	}
	if m.when != nil {
		clauses = append(clauses, Quote(singleSpaced(m.when.Text))+" is true")
	}
	return joinClauses(clauses...)
}

func (m *matcher) describeCommand(in *input) string {
	switch command, found := m.findCommand(in); {
	case found == shell.Surely && m.approving:
		return "every command matches"
	case found == shell.Surely:
		return "command " + Quote(command) + " matches"
	case found == shell.Possibly && command != "":
		return "command " + Quote(command) + " may match"
	case found == shell.Possibly:
		return "the command cannot all be read"
	case command != "":
		return "command " + Quote(command) + " matches no pattern"
	case m.approving:
		return "the call has no command that can be read"
	}
	return "no command matches"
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
