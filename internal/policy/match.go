package policy

import (
	"slices"

	"gaterelay/relay"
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
	otherOrigin
	otherPreview
	// unlistedFinding is the mismatch of an approve rule that matches in every other way.
	unlistedFinding
)

// matcher is the "match" of a route or a rule. Every condition must hold, so its
// zero value matches everything.
type matcher struct {
	source relay.Source // the one that the file names; "" for any
	kind   kind         // the one that has the fields which the file names
	// approving makes the matcher take the narrowest reading of a question.
	// Any other takes the widest, so that another spelling cannot dodge it.
	approving  bool
	conditions []condition  // in the order of the fields
	preview    []expression // one must match; nil for any preview
}

// condition holds when one of its globs matches the field.
type condition struct {
	field    field
	patterns []string // as the operator wrote them
	globs    globs
}

// compare returns noMismatch if the question matches.
func (m *matcher) compare(in *input) mismatch {
	if !m.covers(in.origin) {
		return otherOrigin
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
func (m *matcher) unlistedFindings(q *relay.Question) (ids []string) {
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
		return slices.ContainsFunc(in.question.Findings, func(f relay.Finding) bool { return c.globs.matches(f.RuleID) })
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

// covers reports whether a question of that origin could match.
func (m *matcher) covers(o origin) bool {
	return (m.source == "" || m.source == o.source) && (m.kind == anyKind || m.kind == o.kind)
}

// takesAll reports whether every question of that origin matches.
func (m *matcher) takesAll(o origin) bool {
	return m.covers(o) && m.conditions == nil && m.preview == nil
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

// includes reports whether m plainly matches every question that other does. Where
// that is hard to tell, it says no.
func (m *matcher) includes(other *matcher) bool {
	sharedPreview := func(e expression) bool {
		return slices.ContainsFunc(m.preview, func(own expression) bool { return own.source == e.source })
	}
	return all(knownOrigins, func(o origin) bool { return m.covers(o) || !other.covers(o) }) &&
		(m.preview == nil || other.preview != nil && all(other.preview, sharedPreview)) &&
		all(m.conditions, func(c condition) bool {
			narrower := other.condition(c.field)
			return narrower != nil && c.globs.includes(narrower.globs)
		})
}

// excludes reports whether plainly no question matches both m and other.
func (m *matcher) excludes(other *matcher) bool {
	return all(knownOrigins, func(o origin) bool { return !m.covers(o) || !other.covers(o) }) ||
		slices.ContainsFunc(m.conditions, func(c condition) bool {
			// A question has several findings, and a path several readings, so each could match both.
			theirs := other.condition(c.field)
			return theirs != nil && c.field != fieldFindings && c.field != fieldPath &&
				(c.globs.excludes(theirs.globs) || theirs.globs.excludes(c.globs))
		})
}
