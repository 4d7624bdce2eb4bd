package policy

import (
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy/condition"
	"gaterelay/internal/policy/shell"
)

// field is a part of a question that globs match. A matcher tries them in this
// order, which puts the cheapest and most telling first.
type field int

const (
	fieldTool field = iota
	fieldHost
	fieldAgent
	fieldRun
	fieldPort
	fieldProtocol
	fieldMethod
	fieldZone
	fieldPath
	fieldFindings
	fieldCount
)

// fit is how a matcher and a question compare. One below fieldCount is the first field
// whose globs did not match.
type fit int

const (
	otherSource fit = fit(fieldCount) + iota
	otherPreview
	otherCommand
	falseCondition
	// unlistedFinding is for an approve rule that matches in every other way.
	unlistedFinding

	// The question may match: the rest does, and this cannot be told. That must never help
	// the agent, so an approve rule takes it for no, and a refusing rule for a reason to ask.
	unsureCommand
	unsureCondition

	// otherCase matches, but with the tool's name in another letter case.
	otherCase
	exact
)

func (f fit) matches() bool { return f >= otherCase }
func (f fit) unsure() bool  { return f == unsureCommand || f == unsureCondition }

// matcher is the "match" of a route or a rule. Every part must hold, so its zero value
// matches everything.
type matcher struct {
	sources []approval.Source // those that the file names; nil for any
	kind    Kind              // the one that has the fields which the file names
	// approving makes the matcher take the narrowest reading of a question.
	// Any other takes the widest, so that another spelling cannot dodge it.
	approving bool
	refusing  bool                 // it belongs to any other rule, and not to a route
	tests     []fieldTest          // in the order of the fields
	preview   []expression         // nil for any preview
	command   []shell.Pattern      // nil for any command
	when      *condition.Condition // or nil
}

// fieldTest holds when one of its globs matches the field.
type fieldTest struct {
	field field
	globs globs
	// anyCase are the globs for a tool's folded name, unless the matcher is approving.
	anyCase globs
}

func (m *matcher) compare(in *input) fit {
	if !m.covers(in.source) {
		return otherSource
	}
	result := exact
	for i := range m.tests {
		switch t := &m.tests[i]; {
		case m.meets(t, in):
		case t.anyCase.matches(in.foldedTool):
			result = otherCase
		default:
			return fit(t.field)
		}
	}
	if m.preview != nil && !m.meetsPreview(in) {
		return otherPreview
	}
	if m.command != nil {
		switch _, found := m.findCommand(in); found {
		case shell.NotFound:
			return otherCommand
		case shell.Possibly:
			result = unsureCommand
		}
	}
	if m.when != nil {
		switch holds, err := in.evaluate(m.when, m.refusing); {
		case err != nil:
			result = unsureCondition
		case !holds:
			return falseCondition
		}
	}
	if m.approving && result == exact && m.unlistedFindings(in.question) != nil {
		return unlistedFinding
	}
	return result
}

// unlistedFindings returns the rule ids of the findings that the matcher's list leaves out.
func (m *matcher) unlistedFindings(q *approval.Question) (ids []string) {
	if listed := m.test(fieldFindings); listed != nil {
		for _, f := range q.Findings {
			if !listed.globs.matches(f.RuleID) {
				ids = append(ids, f.RuleID)
			}
		}
	}
	return ids
}

func (m *matcher) meets(t *fieldTest, in *input) bool {
	switch {
	case t.field == fieldFindings:
		return slices.ContainsFunc(in.question.Findings, func(f approval.Finding) bool { return t.globs.matches(f.RuleID) })
	case t.field == fieldPath && !m.approving:
		return slices.ContainsFunc(in.paths(), t.globs.matches)
	default:
		return t.globs.matches(in.values[t.field])
	}
}

func (m *matcher) meetsPreview(in *input) bool {
	matches := func(reading string) bool {
		return slices.ContainsFunc(m.preview, func(e expression) bool { return e.whole.MatchString(reading) })
	}
	if m.approving {
		return all(in.sentAndDecoded(), matches)
	}
	return slices.ContainsFunc(in.previews(), matches)
}

// findCommand says whether the call's script meets the matcher's patterns, and returns the
// command that settles it: to approve, one that no pattern covers, and otherwise one that is found.
func (m *matcher) findCommand(in *input) (text string, found shell.Finding) {
	commands := in.commands()
	if m.approving {
		if commands.unreadable || len(commands.scripts) != 1 {
			return "", shell.NotFound
		}
		if text, uncovered := commands.scripts[0].Uncovered(m.command); uncovered {
			return text, shell.NotFound
		}
		return "", shell.Surely
	}
	if commands.unreadable {
		found = shell.Possibly
	}
	for _, script := range commands.scripts {
		for i := range m.command {
			if command, finding := script.Find(&m.command[i]); finding > found {
				text, found = command, finding
			}
		}
	}
	return text, found
}

// covers reports whether a question from the source could match.
func (m *matcher) covers(s Source) bool {
	named := slices.Contains(m.sources, s.Name)
	// An approve rule that was written for a guard's findings must not reach a source without any.
	return m.kind.overlaps(s.Kind) && (named || m.sources == nil && (!m.approving || !s.Direct))
}

// takesAll reports whether every question from the source matches.
func (m *matcher) takesAll(s Source) bool {
	return m.covers(s) && m.looksOnlyAtAgent() && !m.names(fieldAgent)
}

// looksOnlyAtAgent reports whether who asks is all that matters.
func (m *matcher) looksOnlyAtAgent() bool {
	return !m.steerable() && m.when == nil && all(m.tests, func(t fieldTest) bool { return t.field == fieldAgent })
}

func (m *matcher) admitsAgent(name string) bool {
	t := m.test(fieldAgent)
	return t == nil || t.globs.matches(name)
}

// test returns the matcher's test of a field, or nil.
func (m *matcher) test(f field) *fieldTest {
	for i := range m.tests {
		if m.tests[i].field == f {
			return &m.tests[i]
		}
	}
	return nil
}

func (m *matcher) names(f field) bool { return m.test(f) != nil }

// spellsOutTool reports whether the matcher has this very name, and not only a wildcard for it.
func (m *matcher) spellsOutTool(name string) bool {
	t := m.test(fieldTool)
	return t != nil && slices.ContainsFunc(t.globs, func(g glob) bool { return g.wild == nil && g.literal == name })
}

// steerable reports whether the matcher looks at text that the agent writes freely,
// and could reword in order to match or not to match.
func (m *matcher) steerable() bool { return m.preview != nil || m.command != nil || m.names(fieldPath) }
