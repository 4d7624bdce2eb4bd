package policy

import (
	"cmp"
	"slices"
	"strings"

	"gaterelay/internal/approval"
)

// route is one entry of "routes", or the default route after them. What the relay
// gets of it differs by source, in its name and its defaults: see forSource.
type route struct {
	// Route is what the file says. Its Approvers are only those that the file names:
	// they keep rules from approving, which those of RELAY_APPROVERS do not.
	approval.Route
	line       int
	match      matcher
	card       string // "brief", "full", or "" for the source's default
	maxPreview int    // the longest preview that a grant may cover
	// bySource holds the result of forSource for the known sources, so that their requests share it.
	bySource map[approval.Source]*approval.Route
}

func (r *route) namesApprovers() bool { return r.Approvers != nil }

// forSource returns the route as it applies to the questions of one source.
func (r *route) forSource(source Source, env *Environment) *approval.Route {
	if applied := r.bySource[source.Name]; applied != nil {
		return applied
	}
	applied := r.Route
	if source.Name != approval.SourceGate {
		applied.Name += " (" + string(source.Name) + ")"
	}
	applied.Brief = r.card == "brief" || r.card == "" && source.Brief
	if !r.namesApprovers() && env.decidedOnOwnPage(source.Name) {
		applied.Approvers = env.Approvers
	}
	return &applied
}

// Route implements relay.Policy. It takes apart again a name that forSource made.
func (p *Policy) Route(fullName string) *approval.Route {
	name, suffix, _ := strings.Cut(fullName, " (")
	source := cmp.Or(approval.Source(strings.TrimSuffix(suffix, ")")), approval.SourceGate)
	for i := range p.routes {
		if p.routes[i].Name == name {
			return p.routes[i].forSource(p.sources.named(source), &p.env)
		}
	}
	return nil
}

// Routes lists the routes of each enabled guard.
func (p *Policy) Routes() (routes []*approval.Route) {
	for _, source := range p.sources {
		if p.env.enables(source) {
			routes = append(routes, p.RoutesOf(source.Name)...)
		}
	}
	return routes
}

// RoutesOf implements relay.Policy.
func (p *Policy) RoutesOf(name approval.Source) (routes []*approval.Route) {
	source := p.sources.named(name)
	for i := range p.routes {
		r := &p.routes[i]
		if r.match.covers(source) {
			routes = append(routes, r.forSource(source, &p.env))
		}
		if r.match.takesAll(source) {
			break
		}
	}
	return routes
}

// RoutesOfAgent implements relay.Policy.
func (p *Policy) RoutesOfAgent(name approval.Source, agent string) (routes []*approval.Route) {
	source := p.sources.named(name)
	for _, r := range p.reachedBy(source, agent) {
		routes = append(routes, r.forSource(source, &p.env).OwnedBy(p.Owner(agent)))
	}
	return routes
}

// reachedBy lists the routes that one agent's questions can take.
func (p *Policy) reachedBy(source Source, agent string) (routes []*route) {
	for i := range p.routes {
		if r := &p.routes[i]; r.match.covers(source) && r.match.admitsAgent(agent) {
			routes = append(routes, r)
			if r.match.looksOnlyAtAgent() {
				break
			}
		}
	}
	return routes
}

// routing is where a question goes.
type routing struct {
	chosen *route
	fit    fit // of the chosen
	// candidates are the first route that matches exactly, and those above it that match in
	// doubt or by another letter case. Rules and grants must suit them all.
	candidates []*route
}

// routeFor chooses the first route that matches. But the agent can cause doubt at will, and
// must not gain by it, so a stricter route among the candidates comes first.
func (p *Policy) routeFor(in *input) (to routing) {
	var fits []fit
	for i := 0; !slices.Contains(fits, exact); i++ { // the last route matches everything
		if f := p.routes[i].match.compare(in); f.matches() || f.unsure() {
			to.candidates, fits = append(to.candidates, &p.routes[i]), append(fits, f)
		}
	}
	// If the file spells out this very name, it knows it for another tool.
	isOtherTool := to.candidates[len(fits)-1].match.spellsOutTool(in.question.Tool)
	for i, r := range to.candidates {
		if (fits[i] != otherCase || !isOtherTool) && (to.chosen == nil || r.strictness() > to.chosen.strictness()) {
			to.chosen, to.fit = r, fits[i]
		}
	}
	return to
}

// strictness orders routes as far as the file shows: two lists of people cannot be compared.
func (r *route) strictness() int {
	switch {
	case r.Quorum > 1:
		return r.Quorum
	case slices.Contains(r.Approvers, approval.OwnerWord):
		return -1
	case r.namesApprovers():
		return 1
	}
	return 0
}
