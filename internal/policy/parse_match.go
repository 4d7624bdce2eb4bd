package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/publicsuffix"

	"gaterelay/relay"
)

// fieldSpec says how a field is written in the file.
type fieldSpec struct {
	key       string
	source    relay.Source // "" for both
	separator string       // what "*" does not cross
	// canonical gives a pattern the form that subject gives the value, or says
	// why it could never match. It may be nil.
	canonical func(pattern string) (string, error)
}

var fieldSpecs = [fieldCount]fieldSpec{
	fieldAgent:    {key: "agent"},
	fieldTool:     {key: "tool", source: relay.SourceGate},
	fieldFindings: {key: "findings", source: relay.SourceGate},
	fieldHost:     {"host", relay.SourceWardcell, ".", hostPattern},
	fieldPort:     {"port", relay.SourceWardcell, "", portPattern},
	fieldProtocol: {"protocol", relay.SourceWardcell, "", protocolPattern},
	fieldMethod:   {"method", relay.SourceWardcell, "", methodPattern},
	fieldPath:     {"path", relay.SourceWardcell, "/", pathPattern},
	fieldZone:     {key: "zone", source: relay.SourceWardcell},
}

var matchKeys = func() []string {
	keys := []string{"source", "preview"}
	for _, spec := range fieldSpecs {
		keys = append(keys, spec.key)
	}
	return keys
}()

func (p *parser) readMatch(n *yaml.Node, approving bool) matcher {
	m := matcher{approving: approving}
	if n == nil {
		return m
	}
	if isNull(n) || n.Kind == yaml.MappingNode && len(n.Content) == 0 {
		p.failf(n.Line, "match is empty; to match everything, write match: {source: [gate, wardcell]}")
		return m
	}
	values := p.mapping(n, "match", matchKeys...)
	p.readSource(&m, values)
	for f, spec := range fieldSpecs {
		if values[spec.key] != nil {
			p.restrict(&m, values[spec.key].Line, spec.key, spec.source)
			m.conditions = append(m.conditions, p.readCondition(field(f), values, approving))
		}
	}
	for _, item := range p.scalars(values, "preview") {
		p.restrict(&m, item.Line, "preview", relay.SourceGate)
		if item.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && strings.HasSuffix(item.Value, "\n") {
			p.failf(item.Line, `preview ends in a newline, which it would have to match; start the block with "|-"`)
		}
		expr, err := compileExpression(item.Value, !approving)
		if err != nil {
			p.failf(item.Line, "preview: %v", err)
		}
		m.preview = append(m.preview, expr)
	}

	switch {
	case !approving || m.names(fieldHost):
	case !m.names(fieldTool):
		p.failf(n.Line, "an approve rule must name a tool or a host")
	case !m.names(fieldFindings):
		p.failf(n.Line, "an approve rule for Gate must list the findings that it covers")
	}
	return m
}

func (p *parser) readSource(m *matcher, values mapping) {
	var named []string
	for _, item := range p.scalars(values, "source") {
		named = appendNew(named, p.choice(item, "source", string(relay.SourceGate), string(relay.SourceWardcell)))
	}
	if len(named) == 1 {
		m.source = relay.Source(named[0])
	}
}

// restrict narrows the matcher to the source that has the key.
func (p *parser) restrict(m *matcher, line int, key string, source relay.Source) {
	switch {
	case source == "":
	case m.covers(source):
		m.source = source
	default:
		p.failf(line, "%s belongs to %s and the rest of this match to %s, so nothing could match; write one for each", key, source, m.source)
	}
}

func (p *parser) readCondition(f field, values mapping, approving bool) condition {
	key := fieldSpecs[f].key
	c := condition{field: f, failure: key + " does not match"}
	for _, item := range p.scalars(values, key) {
		compiled, err := compileField(f, item.Value, approving)
		if err != nil {
			p.failf(item.Line, "%s %q: %v", key, item.Value, err)
		}
		c.globs = append(c.globs, compiled...)
	}
	return c
}

func compileField(f field, pattern string, approving bool) (compiled globs, err error) {
	spec := fieldSpecs[f]
	if hasHidden(pattern) || pattern != strings.TrimSpace(pattern) {
		return nil, errors.New("remove the hidden character or the space at its edge")
	}
	if spec.canonical != nil {
		if pattern, err = spec.canonical(pattern); err != nil {
			return nil, err
		}
	}
	if approving {
		if err := checkNarrow(f, pattern); err != nil {
			return nil, err
		}
	}
	widePath := f == fieldPath && !approving
	if widePath {
		pattern = strings.ToLower(pattern)
	}
	g, err := compileGlob(pattern, spec.separator)
	if err != nil {
		return nil, err
	}
	compiled = globs{g}
	if decoded := strings.ToLower(percentDecode(pattern)); widePath && decoded != pattern {
		if g, err := compileGlob(decoded, spec.separator); err == nil {
			compiled = append(compiled, g)
		}
	}
	return compiled, nil
}

// checkNarrow refuses a tool or host pattern too wide to count as naming one.
func checkNarrow(f field, pattern string) error {
	last := strings.LastIndexAny(pattern, wildcards)
	switch {
	case last < 0:
	case f == fieldTool && strings.Trim(pattern, wildcards) == "":
		return errors.New("an approve rule must name a tool, not match every one")
	case f == fieldHost:
		_, domain, _ := strings.Cut(pattern[last:], ".")
		if suffix, icann := publicsuffix.PublicSuffix("x." + domain); domain == "" || icann && len(suffix) >= len(domain) {
			return errors.New("anyone could register a host that matches; in an approve rule, keep wildcards to the left of a domain, as in *.example.com")
		}
	}
	return nil
}

var (
	hostSyntax   = regexp.MustCompile(`^[a-z0-9_*?-]+(\.[a-z0-9_*?-]+)*$`)
	portSyntax   = regexp.MustCompile(`^[0-9]*[*?][0-9*?]*$`)
	methodSyntax = regexp.MustCompile(`^[A-Za-z_*?-]+$`)
)

func isPlainHost(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Zone() == ""
	}
	return hostSyntax.MatchString(host)
}

func hostPattern(pattern string) (string, error) {
	if pattern = canonicalHost(pattern); !isPlainHost(pattern) {
		return "", errors.New("write a name such as *.example.com or an address, with no scheme, port or path")
	}
	return pattern, nil
}

func portPattern(pattern string) (string, error) {
	if portSyntax.MatchString(pattern) {
		return pattern, nil
	}
	port, err := strconv.ParseUint(pattern, 10, 16)
	if err != nil || port == 0 {
		return "", errors.New("write a number from 1 to 65535, or a glob such as 80??")
	}
	return fmt.Sprint(port), nil
}

func protocolPattern(pattern string) (string, error) {
	if pattern = strings.ToLower(pattern); !slices.Contains([]string{"http", "tcp", "*"}, pattern) {
		return "", errors.New("use http, which includes HTTPS, or tcp")
	}
	return pattern, nil
}

func methodPattern(pattern string) (string, error) {
	if !methodSyntax.MatchString(pattern) {
		return "", errors.New("write one method such as GET, or a list such as [GET, HEAD]")
	}
	return strings.ToUpper(pattern), nil
}

func pathPattern(pattern string) (string, error) {
	switch {
	case !strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "**"):
		return "", errors.New("a path starts with / or **")
	case strings.Contains(pattern, "?"):
		return "", errors.New("wardcell removes the query string, so a path holds no ?")
	}
	return pattern, nil
}
