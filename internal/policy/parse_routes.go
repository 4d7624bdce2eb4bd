package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

const defaultMaxGrant = time.Hour

// readRoutes returns the file's routes, and after them the default.
func (p *parser) readRoutes(n *yaml.Node) []route {
	var routes []route
	taken := map[string]int{}
	unrouted := slices.Clone(p.sources) // those of which the routes so far leave some questions over
	for i, item := range p.sequence(n, "routes") {
		problemsBefore := len(p.found)
		r := p.readRoute(item, fmt.Sprint("route ", i+1), taken)
		if !slices.ContainsFunc(unrouted, r.match.covers) && slices.ContainsFunc(p.sources, r.match.covers) {
			p.failf(r.line, "nothing reaches this route, because the routes above take all that it matches; move it up")
		}
		if len(p.found) == problemsBefore {
			unrouted = slices.DeleteFunc(unrouted, r.match.takesAll)
		}
		routes = append(routes, r)
	}
	p.checkRouteOrder(routes)

	if slices.ContainsFunc(unrouted, p.env.enables) {
		p.needDefaultChannel(0)
	}
	routes = append(routes, route{Route: approval.Route{Name: defaultName, To: p.env.Default, MaxGrant: defaultMaxGrant}, maxPreview: defaultMaxPreview})
	for i := range routes {
		r := &routes[i]
		r.bySource = map[approval.Source]*approval.Route{}
		for _, source := range p.sources {
			r.bySource[source.Name] = r.forSource(source, &p.env)
		}
	}
	return routes
}

func (p *parser) readRoute(n *yaml.Node, name string, taken map[string]int) route {
	values := p.mapping(n, "a route", "name", "match", "to", "fallback", "card", "remind_after", "escalate", "approvers", "quorum", "max_grant", "max_preview")
	r := route{
		Route: approval.Route{
			Name:        name,
			To:          p.targets(values, "to"),
			Fallback:    p.targets(values, "fallback"),
			RemindAfter: parsed(&p.reader, values["remind_after"], "remind_after", wording.ParseDuration),
		},
		line:       n.Line,
		match:      p.readMatch(values["match"], false),
		card:       p.choice(values["card"], "card", "brief", "full"),
		maxPreview: cmp.Or(p.positive(values, "max_preview"), defaultMaxPreview),
	}
	if values["name"] != nil {
		r.Name = p.uniqueName(values["name"], "route", taken)
	}
	if values["to"] == nil {
		p.needDefaultChannel(n.Line)
		r.To = p.env.Default
	}
	p.checkMaxPreview(values, &r.match)
	r.Approvers, r.Quorum = p.readApprovers(values, &r.match)
	if n := values["escalate"]; n != nil {
		p.readEscalation(n, &r)
	}
	switch {
	case values["max_grant"] != nil:
		r.MaxGrant = parsed(&p.reader, values["max_grant"], "max_grant", wording.ParseDurationOrZero)
	case r.Quorum <= 1: // what takes several people, such as a payment, is seldom safe to repeat unseen
		r.MaxGrant = defaultMaxGrant
	}
	return r
}

func (p *parser) readEscalation(n *yaml.Node, r *route) {
	values := p.mapping(n, "escalate", "after", "to", "approvers")
	p.require(n, values, "escalate", "after", "to")
	r.EscalateAfter, r.EscalateTo = parsed(&p.reader, values["after"], "after", wording.ParseDuration), p.targets(values, "to")
	if list := values["approvers"]; list != nil {
		r.EscalateApprovers = p.readApproverList(values, &r.match)
		if !r.namesApprovers() && len(p.env.Approvers) == 0 && !p.env.Offline {
			p.failf(list.Line, "escalate: anyone with the link may decide on this route already; give it approvers, or name some in RELAY_APPROVERS")
		}
	}
	for _, target := range r.EscalateTo {
		if slices.ContainsFunc(r.To, func(t approval.Target) bool { return t.Destination == target.Destination }) {
			p.failf(n.Line, "escalate: %s already has this route's card, so nobody more would be pinged; name another channel", target.Destination)
		}
	}
}

// checkMaxPreview refuses a limit where no preview could have been cut.
func (p *parser) checkMaxPreview(values mapping, m *matcher) {
	if limit := values["max_preview"]; limit != nil && !p.coversInspector(m) {
		p.failf(limit.Line, "max_preview applies only to Gate's requests")
	}
}
