package policy

import (
	"slices"

	"gaterelay/relay"
)

// field is a part of a question that globs match.
type field int

const (
	fieldTool field = iota
	fieldHost
	fieldAgent
	fieldPort
	fieldProtocol
	fieldMethod
	fieldZone
	fieldPath
	fieldFindings
	fieldCount
)

// matcher is the "match" of a route or a rule. Its zero value matches everything.
type matcher struct {
	source relay.Source // "" for both
	// approving makes the matcher take the narrowest reading of a question.
	// Any other takes the widest, so that a spelling cannot dodge it.
	approving  bool
	conditions []condition // cheapest first
	preview    []expression
}

type condition struct {
	field   field
	globs   globs
	failure string // what mismatch says
}

// mismatch says why the question does not match, or returns "" if it does.
func (m *matcher) mismatch(s *subject) string {
	if !m.covers(s.question.Source) {
		return "it is for the other source"
	}
	for i := range m.conditions {
		if c := &m.conditions[i]; !m.meets(c, s) {
			return c.failure
		}
	}
	if m.preview != nil && !m.meetsPreview(s) {
		return "preview does not match as a whole"
	}
	if m.approving && !m.listsEvery(s.question.Findings) {
		return unlistedFinding
	}
	return ""
}

// unlistedFinding is the mismatch of an approve rule that matches in every other way.
const unlistedFinding = "the request has a finding that the rule does not list"

func (m *matcher) listsEvery(findings []relay.Finding) bool {
	for i := range m.conditions {
		c := &m.conditions[i]
		if c.field == fieldFindings && slices.ContainsFunc(findings, func(f relay.Finding) bool { return !c.globs.matches(f.RuleID) }) {
			return false
		}
	}
	return true
}

func (m *matcher) meets(c *condition, s *subject) bool {
	switch {
	case c.field == fieldFindings:
		return slices.ContainsFunc(s.question.Findings, func(f relay.Finding) bool { return c.globs.matches(f.RuleID) })
	case c.field == fieldPath && !m.approving:
		return slices.ContainsFunc(s.pathReadings(), c.globs.matches)
	default:
		return c.globs.matches(s.values[c.field])
	}
}

func (m *matcher) meetsPreview(s *subject) bool {
	readings := s.previewReadings()
	if m.approving {
		readings = readings[:1]
	}
	for i := range m.preview {
		if slices.ContainsFunc(readings, m.preview[i].matches) {
			return true
		}
	}
	return false
}

func (m *matcher) covers(source relay.Source) bool { return m.source == "" || m.source == source }

// takesAll reports whether every question from the source matches.
func (m *matcher) takesAll(source relay.Source) bool {
	return m.covers(source) && m.conditions == nil && m.preview == nil
}

func (m *matcher) names(f field) bool {
	return slices.ContainsFunc(m.conditions, func(c condition) bool { return c.field == f })
}

// steerable reports whether the matcher looks at text that the agent writes freely.
func (m *matcher) steerable() bool { return m.preview != nil || m.names(fieldPath) }
