package policy

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy/condition"
	"gaterelay/internal/policy/shell"
	"gaterelay/internal/safetext"
)

var matchKeys = func() []string {
	keys := []string{"source", "preview", "command", "when"}
	for _, spec := range fieldSpecs {
		keys = append(keys, spec.key)
	}
	return keys
}()

// readMatch reads the "match" of a route or a rule. Without one, everything matches.
func (p *parser) readMatch(n *yaml.Node, approving bool) matcher {
	m := matcher{approving: approving}
	if n == nil {
		return m
	}
	if isNull(n) || n.Kind == yaml.MappingNode && len(n.Content) == 0 {
		p.failf(n.Line, "match is empty; to match everything, write match: {agent: '*'}")
		return m
	}
	values := p.mapping(n, "match", matchKeys...)
	for _, item := range p.scalars(values, "source") {
		if name := p.choice(item, "source", p.sources.names()...); name != "" {
			m.sources = append(m.sources, approval.Source(name))
		}
	}
	for f, spec := range fieldSpecs {
		if values[spec.key] != nil {
			p.restrict(&m, values[spec.key].Line, spec.key, spec.kind)
			m.tests = append(m.tests, p.readFieldTest(field(f), values, approving))
		}
	}
	for _, item := range p.scalars(values, "preview") {
		p.restrict(&m, item.Line, "preview", ToolCall)
		m.preview = append(m.preview, p.readExpression(item, approving))
	}
	for _, item := range p.scalars(values, "command") {
		p.restrict(&m, item.Line, "command", ToolCall)
		m.command = append(m.command, parsed(&p.reader, item, "command", func(text string) (shell.Pattern, error) { return shell.Compile(text, approving) }))
	}
	m.when = p.readCondition(values["when"])
	if m.when != nil && m.when.ReadsCall {
		p.restrict(&m, values["when"].Line, "a condition on args, tool or directory", ToolCall)
	}
	p.checkOpaqueConnection(&m, n.Line)
	if findings := values["findings"]; findings != nil && m.kind == ToolCall && !p.coversInspector(&m) {
		p.failf(findings.Line, "this source has no findings, so nothing could match; remove them")
	}

	switch {
	case !approving || m.names(fieldHost):
	case values["source"] != nil && m.sources == nil: // that has been reported, and the rest depends on it
	case !m.names(fieldTool):
		p.failf(n.Line, "an approve rule must name a tool or a host")
	case !m.names(fieldFindings) && p.coversInspector(&m):
		p.failf(n.Line, "an approve rule for Gate must list the findings that it covers; one for agents with keys must say source: ask")
	}
	return m
}

// coversInspector reports whether the matcher can match a question that has findings.
func (p *parser) coversInspector(m *matcher) bool {
	return slices.ContainsFunc(p.sources, func(s Source) bool { return s.inspects() && m.covers(s) })
}

func (p *parser) readCondition(n *yaml.Node) *condition.Condition {
	if !p.scalar(n, "when") {
		return nil
	}
	when, mistakes := condition.Compile(n.Value)
	for _, mistake := range mistakes {
		line := n.Line
		if n.Style&yaml.LiteralStyle != 0 { // only such a block keeps its lines, which start below the "|"
			line += 1 + mistake.Line
		}
		p.failf(line, "when: %s", safetext.Flat(mistake.Text))
	}
	return when
}

// restrict narrows the matcher to the kind of question that has the key.
func (p *parser) restrict(m *matcher, line int, key string, k Kind) {
	if k == AnyKind {
		return
	}
	owners := slices.DeleteFunc(slices.Clone(p.sources), func(s Source) bool { return !k.overlaps(s.Kind) })
	if m.kind.overlaps(k) && slices.ContainsFunc(owners, m.covers) {
		m.kind = k
	} else {
		p.failf(line, "%s belongs to %s and the rest of this match does not, so nothing could match; write one for each source", key, strings.Join(owners.names(), " or "))
	}
}

// checkOpaqueConnection refuses a match for tcp alone that asks for a method or a path.
func (p *parser) checkOpaqueConnection(m *matcher, line int) {
	protocol := m.test(fieldProtocol)
	if protocol == nil || !protocol.globs.matches("tcp") || protocol.globs.matches("http") {
		return
	}
	for _, f := range []field{fieldMethod, fieldPath} {
		if c := m.test(f); c != nil && !c.globs.matches("") {
			p.failf(line, "a tcp connection has no %s, so nothing could match; remove it, or use protocol: http", fieldSpecs[f].key)
		}
	}
}

func (p *parser) readExpression(n *yaml.Node, approving bool) expression {
	switch {
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && strings.HasSuffix(n.Value, "\n"):
		p.failf(n.Line, `preview ends in a newline, which it would have to match; start the block with "|-"`)
	case hasUnprintableInLines(bracketed.ReplaceAllString(n.Value, "")):
		p.failf(n.Line, `preview %+q holds a hidden character; remove it, or write it as in \x{200b} to match it`, n.Value)
	}
	expr, err := compileExpression(n.Value, !approving)
	if err != nil || !approving {
		err = cmp.Or(checkExpression(n.Value), err)
	}
	if err != nil {
		p.failf(n.Line, "preview: %v", err)
	}
	return expr
}

func (p *parser) readFieldTest(f field, values mapping, approving bool) fieldTest {
	key := fieldSpecs[f].key
	t := fieldTest{field: f}
	for _, item := range p.scalars(values, key) {
		compiled, err := compileField(f, item.Value, approving)
		if err != nil {
			p.failf(item.Line, "%s %q: %v", key, item.Value, err)
		}
		t.globs = append(t.globs, compiled...)
		if f == fieldTool && !approving {
			folded, _ := compileGlob(item.Value, "", foldCase) // it fails only as the above did
			t.anyCase = append(t.anyCase, folded)
		}
	}
	return t
}
