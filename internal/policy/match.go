package policy

import (
	"slices"

	"gaterelay/internal/approval"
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

// mismatch is the first reason found why a matcher does not match a question. A
// value below fieldCount is the field whose globs did not match.
type mismatch int

const (
	noMismatch mismatch = mismatch(fieldCount) + iota
	otherSource
	otherPreview
	// unlistedFinding is the mismatch of an approve rule that matches in every other way.
	unlistedFinding
)

// matcher is the "match" of a route or a rule. Every condition must hold, so its
// zero value matches everything.
type matcher struct {
	sources []approval.Source // those that the file names; nil for any
	kind    Kind              // the one that has the fields which the file names
	// approving makes the matcher take the narrowest reading of a question.
	// Any other takes the widest, so that another spelling cannot dodge it.
	approving  bool
	conditions []condition  // in the order of the fields
	preview    []expression // one must match; nil for any preview
}

// condition holds when one of its globs matches the field.
type condition struct {
	field field
	globs globs
}

// compare returns noMismatch if the question matches.
func (m *matcher) compare(in *input) mismatch {
	if !m.covers(in.source) {
		return otherSource
	}
	for i := range m.conditions {
		if c := &m.conditions[i]; !m.meets(c, in) {
			return mismatch(c.field)
		}
	}
	if m.preview != nil && !m.meetsPreview(in) {
		return otherPreview
	}
	if m.approving && m.unlistedFindings(in.question) != nil {
		return unlistedFinding
	}
	return noMismatch
}

// unlistedFindings returns the rule ids of the findings that the matcher's list leaves out.
func (m *matcher) unlistedFindings(q *approval.Question) (ids []string) {
	if listed := m.condition(fieldFindings); listed != nil {
		for _, f := range q.Findings {
			if !listed.globs.matches(f.RuleID) {
				ids = append(ids, f.RuleID)
			}
		}
	}
	return ids
}

func (m *matcher) meets(c *condition, in *input) bool {
	switch {
	case c.field == fieldFindings:
		return slices.ContainsFunc(in.question.Findings, func(f approval.Finding) bool { return c.globs.matches(f.RuleID) })
	case c.field == fieldPath && !m.approving:
		return slices.ContainsFunc(in.pathReadings(), c.globs.matches)
	default:
		return c.globs.matches(in.values[c.field])
	}
}

func (m *matcher) meetsPreview(in *input) bool {
	readings := in.previewReadings()
	if m.approving {
		readings = readings[:1]
	}
	for i := range m.preview {
		if slices.ContainsFunc(readings, m.preview[i].whole.MatchString) {
			return true
		}
	}
	return false
}

// covers reports whether a question from the source could match.
func (m *matcher) covers(s Source) bool {
	return (m.sources == nil || slices.Contains(m.sources, s.Name)) && m.kind.overlaps(s.Kind)
}

// takesAll reports whether every question from the source matches.
func (m *matcher) takesAll(s Source) bool {
	return m.covers(s) && m.conditions == nil && m.preview == nil
}

// condition returns the matcher's condition on a field, or nil.
func (m *matcher) condition(f field) *condition {
	for i := range m.conditions {
		if m.conditions[i].field == f {
			return &m.conditions[i]
		}
	}
	return nil
}

func (m *matcher) names(f field) bool { return m.condition(f) != nil }

// steerable reports whether the matcher looks at text that the agent writes freely,
// and could reword in order to match or not to match.
func (m *matcher) steerable() bool { return m.preview != nil || m.names(fieldPath) }
