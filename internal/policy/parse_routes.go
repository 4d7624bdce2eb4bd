package policy

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"gaterelay/relay"
)

var sources = []relay.Source{relay.SourceGate, relay.SourceWardcell}

// readRoutes returns the file's routes, and after them the default.
func (p *parser) readRoutes(n *yaml.Node) []route {
	var routes []route
	taken := map[string]int{}
	open := slices.Clone(sources) // those of which some questions get this far
	for i, item := range p.sequence(n, "routes") {
		before := len(p.problems)
		r := p.readRoute(item, fmt.Sprint("route ", i+1), taken)
		if !slices.ContainsFunc(open, r.match.covers) {
			p.failf(r.line, "nothing reaches this route, because the routes above take all that it matches; move it up")
		}
		if len(p.problems) == before {
			open = slices.DeleteFunc(open, r.match.takesAll)
		}
		routes = append(routes, r)
	}
	p.checkRouteOrder(routes)

	last := route{name: defaultName}
	if slices.ContainsFunc(open, func(source relay.Source) bool { return p.env.serves(&last.match, source) }) {
		p.needDefaultChannel(0)
	}
	p.specialise(&last, relay.Route{To: p.env.Default}, "")
	return append(routes, last)
}

func (p *parser) readRoute(n *yaml.Node, name string, taken map[string]int) route {
	values := p.mapping(n, "a route", "name", "match", "to", "fallback", "card", "remind_after", "escalate", "approvers", "quorum")
	r := route{name: name, line: n.Line, match: p.readMatch(values["match"], false), namesApprovers: values["approvers"] != nil}
	if values["name"] != nil {
		r.name = p.uniqueName(values["name"], "route", taken)
	}
	shared := relay.Route{
		To:          p.targets(values, "to"),
		Fallback:    p.targets(values, "fallback"),
		RemindAfter: p.duration(values, "remind_after"),
	}
	if values["to"] == nil {
		p.needDefaultChannel(n.Line)
		shared.To = p.env.Default
	}
	if n := values["escalate"]; n != nil {
		escalate := p.mapping(n, "escalate", "after", "to")
		p.require(n, escalate, "escalate", "after", "to")
		shared.EscalateAfter, shared.EscalateTo = p.duration(escalate, "after"), p.targets(escalate, "to")
		for _, target := range shared.EscalateTo {
			if slices.ContainsFunc(shared.To, func(t relay.Target) bool { return t.Destination == target.Destination }) {
				p.failf(n.Line, "escalate: %s already has this route's card, so nobody more would be pinged; name another channel", target.Destination)
			}
		}
	}
	shared.Approvers, shared.Quorum = p.readApprovers(values, &r.match)
	p.specialise(&r, shared, p.choice(values["card"], "card", "brief", "full"))
	return r
}

// specialise gives the route its form for each source.
func (p *parser) specialise(r *route, shared relay.Route, card string) {
	gate, wardcell := shared, shared
	gate.Name, gate.Brief = r.name, card == "brief"
	wardcell.Name, wardcell.Brief = r.name+" (wardcell)", card != "full"
	if !r.namesApprovers {
		wardcell.Approvers = p.env.Approvers
		if p.env.GateOwnPage {
			gate.Approvers = p.env.Approvers
		}
	}
	r.gate, r.wardcell = &gate, &wardcell
}
