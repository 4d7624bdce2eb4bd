package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readRules returns the rules in order of precedence, which the file's order does not
// affect: the strictest decision first, then the tightest cap, then by name.
func (p *parser) readRules(n *yaml.Node, routes []route) []rule {
	var rules []rule
	taken := map[string]int{}
	for _, item := range p.sequence(n, "rules") {
		rules = append(rules, p.readRule(item, taken, routes))
	}
	slices.SortFunc(rules, func(a, b rule) int {
		return cmp.Or(
			cmp.Compare(slices.Index(Verdicts, a.decide), slices.Index(Verdicts, b.decide)),
			cmp.Compare(cmp.Or(a.maxPerHour, math.MaxInt), cmp.Or(b.maxPerHour, math.MaxInt)),
			cmp.Compare(a.name, b.name),
		)
	})
	return rules
}

func (p *parser) readRule(n *yaml.Node, taken map[string]int, routes []route) rule {
	values := p.mapping(n, "a rule", "name", "match", "decide", "shadow", "max_per_hour", "max_preview", "until", "bypass", "fields")
	p.require(n, values, "a rule", "name", "match", "decide")
	r := rule{
		name:       p.uniqueName(values["name"], "rule", taken),
		line:       n.Line,
		decide:     p.choice(values["decide"], "decide", Verdicts...),
		shadow:     p.choice(values["shadow"], "shadow", "true", "false") == "true",
		maxPerHour: p.positive(values, "max_per_hour"),
		maxPreview: cmp.Or(p.positive(values, "max_preview"), defaultMaxPreview),
		until:      parsed(&p.reader, values["until"], "until", ParseTime),
	}
	r.match = p.readMatch(values["match"], r.decide == Approve)
	r.match.refusing = r.decide != Approve
	r.bypass, r.fields = p.readBypass(values, &r, routes), p.readFields(values, &r)

	if r.decide == Ask && (r.shadow || r.maxPerHour > 0) {
		p.failf(n.Line, "an ask rule decides nothing, so it takes neither shadow nor max_per_hour")
	}
	for _, key := range []string{"max_preview", "fields"} {
		if n := values[key]; n != nil && r.decide != Approve {
			p.failf(n.Line, "%s applies only to an approve rule", key)
		}
	}
	p.checkMaxPreview(values, &r.match)
	return r
}

// readFields reads the arguments that a call may have. A condition or a command says nothing
// of those that it does not read, so such a rule always has a list.
func (p *parser) readFields(values mapping, r *rule) (fields []string) {
	for _, item := range p.scalars(values, "fields") {
		p.restrict(&r.match, item.Line, "fields", ToolCall)
		if strings.ContainsAny(item.Value, ",*") {
			p.failf(item.Line, "fields %q: list each top-level field by its whole name, as in [amount, currency]", item.Value)
		}
		fields = append(fields, item.Value)
	}
	if r.match.command != nil || r.match.when != nil && fields == nil {
		fields = append(fields, commandField)
	}
	return fields
}

// readBypass reads the routes whose approvers an approve rule may stand in for. Each is
// named in full, so that no route added later is opened by accident.
func (p *parser) readBypass(values mapping, r *rule, routes []route) (bypass []string) {
	if n := values["bypass"]; n != nil && r.decide != Approve {
		p.failf(n.Line, "bypass applies only to an approve rule; any rule may refuse on any route")
		return nil
	}
	for _, name := range p.scalars(values, "bypass") {
		// A route without a name of its own is "route 2", which moves when another is added.
		i := slices.IndexFunc(routes, func(route route) bool { return route.Name == name.Value && validName.MatchString(route.Name) })
		switch {
		case i < 0:
			p.failf(name.Line, "bypass: no route is named %q; %s", name.Value, adviseBypass(name.Value, routes))
		case !routes[i].namesApprovers():
			p.failf(name.Line, "bypass: the route %s names no approvers, so rules may approve on it already", name.Value)
		}
		bypass = append(bypass, name.Value)
	}
	return bypass
}

func adviseBypass(wrong string, routes []route) string {
	var names []string
	for i := range routes {
		if routes[i].namesApprovers() && validName.MatchString(routes[i].Name) {
			names = append(names, routes[i].Name)
		}
	}
	if names == nil {
		return "give the route with the approvers a name, and use that"
	}
	return advise(wrong, names)
}
