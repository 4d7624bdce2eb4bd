package trial

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
	"gaterelay/internal/policy"
	"gaterelay/internal/wording"
)

// Suggester finds, in one pass over the stored requests, the calls that people were often
// asked about and always answered the same way, and writes a shadow rule for each.
//
// Most calls come only once, so it counts those for a while only. What speaks against a
// rule is never forgotten, and takes a few bytes for each family of calls.
type Suggester struct {
	policy  *policy.Policy // the one in force, whose routes and rules a suggestion must fit
	options SuggestOptions
	// frequent has the calls that were asked about often enough to be listed, and rare the latest others.
	frequent, rare map[digest]*tally
	families       map[family]marks

	requests, asked, unknown int
}

// maxRare is how many calls that came once are remembered, in case they come again.
const maxRare = 100_000

// family stands for the calls that have the same policy.Plainest. Two that share one by chance
// can only cost each other a suggestion.
type family [8]byte

// marks is a set of facts about a family's requests.
type marks uint8

// formerApprovers says that one went to a route that may have named its approvers, and that the
// present policy does not have.
const formerApprovers marks = 1 << 7

// given says that somebody gave one an answer, which is one of policy.Verdicts.
func given(answer string) marks { return 1 << slices.Index(policy.Verdicts, answer) }

// SuggestOptions say how much a Suggester writes.
type SuggestOptions struct {
	MinAnswers int // the fewest answers that justify a rule
	Limit      int // the most rules, and the most other calls, to list
}

// NewSuggester returns a Suggester of additions to a policy.
func NewSuggester(p *policy.Policy, options SuggestOptions) *Suggester {
	return &Suggester{policy: p, options: options, frequent: map[digest]*tally{}, rare: map[digest]*tally{}, families: map[family]marks{}}
}

// Add takes in one stored request. One that a rule, a grant or a block answered put no
// question to anybody, and is no evidence of what people think.
func (s *Suggester) Add(req *approval.Request) {
	s.requests++
	decision := req.Decision
	if decision != nil && decision.Automatic() {
		return
	}
	s.asked++
	t := s.count(&req.Question)
	if route := req.Route; route != nil && len(route.Approvers) > 0 && s.policy.Route(route.Name) == nil {
		s.families[t.family] |= formerApprovers
	}

	// An answer counts against a rule even if it was outvoted, or never reached the guard.
	for _, vote := range req.Votes {
		s.families[t.family] |= given(policy.VerdictFor(vote.Outcome))
	}
	for _, d := range []*approval.Decision{decision, req.Overruled, req.Objection} {
		if d != nil {
			s.families[t.family] |= given(policy.VerdictFor(d.Outcome))
		}
	}
	switch req.Ending() {
	case approval.EndTaken:
		answer := policy.VerdictFor(decision.Outcome)
		t.answered, t.answer, t.disagreed = t.answered+1, answer, t.disagreed || t.answered > 0 && t.answer != answer
	case approval.EndAtGuard, approval.EndResultUnknown:
		t.unknown++
		s.unknown++
	}
}

// count adds a question to the tally of its call, which may be new.
func (s *Suggester) count(q *approval.Question) *tally {
	key := digestOf(callFields(q)...)
	t := cmp.Or(s.frequent[key], s.rare[key])
	if t == nil {
		if len(s.rare) == maxRare {
			clear(s.rare)
		}
		plainest := digestOf(policy.Plainest(q)...)
		t = &tally{family: family(plainest[:]), first: s.asked}
		s.rare[key] = t
	}
	t.asked++
	if t.asked == min(2, s.options.MinAnswers) {
		t.keep(q)
		s.frequent[key] = t
	}
	return t
}

// Write writes a valid policy file: the rules, the most frequent first, and as comments
// the other frequent calls, each with the reason why it has no rule.
func (s *Suggester) Write(w io.Writer) error {
	options := s.options
	frequent := slices.SortedFunc(maps.Values(s.frequent), func(a, b *tally) int { return cmp.Or(cmp.Compare(b.asked, a.asked), cmp.Compare(a.first, b.first)) })
	var rules, others []string
	names := map[string]bool{}
	for _, t := range frequent {
		if len(rules) == options.Limit {
			break
		}
		reason := s.objection(t)
		if reason == "" {
			name := suggestedName(t, names)
			text := suggestedRule(name, t)
			reason = checkSuggestion(text, t)
			if reason == "" {
				rules, names[name] = append(rules, "\n  # "+t.counts()+"\n"+text), true
			}
		}
		if reason != "" && len(others) < options.Limit {
			others = append(others, fmt.Sprintf("#\n# %s\n#   %s\n#   No rule: %s.\n", t.describe(), t.counts(), reason))
		}
	}

	var out bytes.Buffer
	fmt.Fprintf(&out, "# From %s, of which people were asked about %d.\n", wording.Count(s.requests, "stored request"), s.asked)
	if s.unknown > 0 {
		fmt.Fprintf(&out, "# The answer to %d is unknown: Gate does not report what is decided on its own page.\n", s.unknown)
		out.WriteString("# With RELAY_GATE_REVIEW=relay, the relay sees every decision.\n")
	}
	if rules == nil {
		fmt.Fprintf(&out, "# No rule to suggest. It takes a call that people answered at least %s, always alike.\nrules: []\n", wording.Count(options.MinAnswers, "time"))
	} else {
		out.WriteString("# These rules only record what they would do. Read each before you remove its \"shadow\".\nrules:" + strings.Join(rules, ""))
	}
	if others != nil {
		out.WriteString("\n# The most frequent calls that have no rule above:\n" + strings.Join(others, ""))
	}
	_, err := out.WriteTo(w)
	return err
}

// objection says why a call gets no rule, or returns "".
func (s *Suggester) objection(t *tally) string {
	switch {
	case t.unknown > 0 && t.unknown >= t.answered:
		return "too many of the answers are unknown"
	case t.disagreed:
		return "people answered it in different ways"
	case t.answered < s.options.MinAnswers:
		return "it takes " + wording.Count(s.options.MinAnswers, "answer")
	case t.call == nil:
		return "the call is too long"
	case s.families[t.family]&^(given(t.answer)|formerApprovers) != 0:
		return "someone gave another answer to this call, or to one that the rule would match too"
	}

	plan := s.policy.Explain(t.call, time.Now())
	deciding := slices.Concat(plan.Verdicts, plan.Shadows)
	heldBack := s.policy.HeldBack(t.call)
	switch {
	case s.families[t.family]&formerApprovers != 0 || plan.OwnApprovers:
		return "its route has approvers"
	case heldBack != "":
		return heldBack
	case wasMasked(t.call):
		return "a name in the request is masked"
	case len(deciding) > 0:
		return "rule " + deciding[0].Rule + " covers it already"
	case plan.Overrides:
		return "a rule asks for a person"
	case t.call.Agent == "":
		return "it names no agent, so a rule would cover every agent"
	case t.call.Source != approval.SourceAsk && t.call.Network == nil && len(t.call.Findings) == 0:
		return "it has no findings, so a rule would cover any"
	}
	return ""
}

// checkSuggestion loads a rule as the relay would, and tries it on its own call. This is
// what makes the output valid for any text. It returns an objection, or "".
func checkSuggestion(rule string, t *tally) string {
	if p, err := policy.Parse("suggestion", []byte("rules:\n"+rule), policy.Environment{Offline: true}); err == nil {
		if shadows := p.PlanAt(t.call, time.Time{}).Shadows; len(shadows) == 1 && policy.VerdictFor(shadows[0].Outcome) == t.answer {
			return ""
		}
	}
	return "the policy file cannot match exactly this call"
}

// suggestedRule writes a shadow rule that names every field of the call, as a literal.
func suggestedRule(name string, t *tally) string {
	var text strings.Builder
	fmt.Fprintf(&text, "  - name: %s\n    match:\n", name)
	line := func(key, value string) { fmt.Fprintf(&text, "      %s: %s\n", key, value) }
	literal := func(key, value string) {
		if value != "" {
			line(key, singleQuoted(policy.QuoteGlob(key, value)))
		}
	}

	q := t.call
	literal("agent", q.Agent)
	if n := q.Network; n != nil {
		literal("host", n.Host)
		line("port", strconv.Itoa(n.Port))
		literal("protocol", n.Protocol)
		literal("method", n.Method)
		literal("path", n.Path)
		literal("zone", n.Zone)
	} else {
		literal("tool", q.Tool)
		if q.Source == approval.SourceAsk {
			line("source", string(q.Source))
		} else {
			line("findings", list(policy.FindingIDs(q), func(id string) string { return policy.QuoteGlob("findings", id) }))
		}
		// An approve rule must match JSON both as it was sent and decoded.
		if decoded := cmp.Or(arguments.Decode(q.Preview).Decoded(), q.Preview); decoded != q.Preview {
			line("preview", list([]string{q.Preview, decoded}, quoteExpression))
		} else {
			line("preview", singleQuoted(quoteExpression(q.Preview)))
		}
	}
	fmt.Fprintf(&text, "    decide: %s\n    shadow: true\n", t.answer)
	return text.String()
}

// list writes a YAML list of the patterns for some values.
func list(values []string, pattern func(string) string) string {
	var items []string
	for _, value := range values {
		items = append(items, singleQuoted(pattern(value)))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// singleQuoted writes text as a YAML scalar in which no character has a meaning.
func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// quoteExpression returns a regular expression, on one line, that matches exactly text.
func quoteExpression(text string) string {
	if strings.TrimSpace(text) == "" { // the file takes no blank value
		return "^" + strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text) + "$"
	}
	var expr strings.Builder
	for _, c := range regexp.QuoteMeta(text) {
		if unicode.IsPrint(c) {
			expr.WriteRune(c)
		} else {
			expr.WriteString(cmp.Or(map[rune]string{'\n': `\n`, '\t': `\t`}[c], fmt.Sprintf(`\x{%x}`, c)))
		}
	}
	return expr.String()
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// suggestedName is the answer, the tool or host, and the start of the call's digest, which
// keeps the name the same from one run of the command to the next.
func suggestedName(t *tally, taken map[string]bool) string {
	key := digestOf(callFields(t.call)...)
	words := fmt.Sprintf("%.30s", notInName.ReplaceAllString(t.answer+" "+strings.ToLower(subjectOf(t.call)), "-"))
	name := func(digestBytes int) string {
		return fmt.Sprintf("%s-%x", strings.TrimRight(words, "-"), key[:digestBytes])
	}
	if short := name(3); !taken[short] {
		return short
	}
	return name(8)
}
