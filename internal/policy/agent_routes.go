package policy

import "gaterelay/internal/approval"

// RoutesOfAgent implements relay.Policy.
func (p *Policy) RoutesOfAgent(name approval.Source, agent string) (routes []*approval.Route) {
	source := p.sources.named(name)
	for i := range p.routes {
		r := &p.routes[i]
		if !r.match.covers(source) || !r.match.admitsAgent(agent) {
			continue
		}
		routes = append(routes, r.forSource(source, &p.env).OwnedBy(p.Owner(agent)))
		if r.match.looksOnlyAtAgent() {
			break
		}
	}
	return routes
}

// Owners implements relay.Policy.
func (p *Policy) Owners() (owners []string) {
	for _, a := range p.agents {
		if a.owner != "" {
			owners = append(owners, a.owner)
		}
	}
	return owners
}
