package policy

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"gaterelay/relay"
)

// readRules returns the rules in order of precedence, which the file's order does not affect.
func (p *parser) readRules(n *yaml.Node) []rule {
	var rules []rule
	taken := map[string]int{}
	firstDecider := 0
	for _, item := range p.sequence(n, "rules") {
		r := p.readRule(item, taken)
		if firstDecider == 0 && r.decide != Ask && !r.shadow && p.env.serves(&r.match, relay.SourceGate) {
			firstDecider = item.Line
		}
		rules = append(rules, r)
	}
	if firstDecider > 0 && !p.env.CanDecideGate {
		p.failf(firstDecider, "this rule can decide a Gate request, which needs RELAY_GATE_SECRET_HEADER; set it, or add shadow: true")
	}
	slices.SortFunc(rules, func(a, b rule) int {
		return cmp.Or(
			cmp.Compare(slices.Index(Verdicts, a.decide), slices.Index(Verdicts, b.decide)),
			cmp.Compare(a.hourlyCap(), b.hourlyCap()),
			cmp.Compare(a.name, b.name),
		)
	})
	return rules
}

func (p *parser) readRule(n *yaml.Node, taken map[string]int) rule {
	values := p.mapping(n, "a rule", "name", "match", "decide", "shadow", "max_per_hour", "max_preview")
	p.require(n, values, "a rule", "name", "match", "decide")
	r := rule{
		name:       p.uniqueName(values["name"], "rule", taken),
		decide:     p.choice(values["decide"], "decide", Verdicts...),
		shadow:     p.choice(values["shadow"], "shadow", "true", "false") == "true",
		maxPerHour: p.positive(values, "max_per_hour"),
		maxPreview: cmp.Or(p.positive(values, "max_preview"), defaultMaxPreview),
	}
	r.match = p.readMatch(values["match"], r.decide == Approve)

	if r.decide == Ask && (r.shadow || r.maxPerHour > 0) {
		p.failf(n.Line, "an ask rule decides nothing, so it takes neither shadow nor max_per_hour")
	}
	if limit := values["max_preview"]; limit != nil && (r.decide != Approve || !r.match.covers(relay.SourceGate)) {
		p.failf(limit.Line, "max_preview applies only to an approve rule for Gate")
	}
	return r
}
