package policy

import (
	"cmp"
	"strings"

	"gaterelay/relay"
)

// route is one entry of "routes", or the default route after them. What the relay
// gets of it differs by source, in its name and its defaults: see forSource.
type route struct {
	// Route is what the file says. Its Approvers are only those that the file names:
	// they keep rules from approving, which those of RELAY_APPROVERS do not.
	relay.Route
	line       int
	match      matcher
	card       string // "brief", "full", or "" for the source's default
	maxPreview int    // the longest preview that a grant may cover
	// bySource holds the result of forSource for the known sources, so that their requests share it.
	bySource map[relay.Source]*relay.Route
}

func (r *route) namesApprovers() bool { return r.Approvers != nil }

// forSource returns the route as it applies to the questions of one source.
func (r *route) forSource(source relay.Source, env *Environment) *relay.Route {
	if applied := r.bySource[source]; applied != nil {
		return applied
	}
	applied := r.Route
	if source != relay.SourceGate {
		applied.Name += " (" + string(source) + ")"
	}
	// A sandbox's host or path may be a secret, so by default its cards leave them to the page.
	applied.Brief = r.card == "brief" || r.card == "" && source == relay.SourceWardcell
	if !r.namesApprovers() && env.decidedOnOwnPage(source) {
		applied.Approvers = env.Approvers
	}
	return &applied
}

// Route implements relay.Policy. It takes apart again a name that forSource made.
func (p *Policy) Route(fullName string) *relay.Route {
	name, suffix, _ := strings.Cut(fullName, " (")
	source := cmp.Or(relay.Source(strings.TrimSuffix(suffix, ")")), relay.SourceGate)
	for i := range p.routes {
		if p.routes[i].Name == name {
			return p.routes[i].forSource(source, &p.env)
		}
	}
	return nil
}

// Routes lists the routes in the file's order, each once for every enabled guard
// whose questions can reach it.
func (p *Policy) Routes() []*relay.Route { return p.reachableRoutes(p.env.enables) }

// RoutesOf implements relay.Policy.
func (p *Policy) RoutesOf(source relay.Source) []*relay.Route {
	return p.reachableRoutes(func(o origin) bool { return o.source == source })
}

func (p *Policy) reachableRoutes(from func(origin) bool) []*relay.Route {
	var routes []*relay.Route
	exhausted := map[origin]bool{}
	for i := range p.routes {
		r := &p.routes[i]
		for _, o := range knownOrigins {
			if !exhausted[o] && from(o) && r.match.covers(o) {
				routes, exhausted[o] = append(routes, r.forSource(o.source, &p.env)), r.match.takesAll(o)
			}
		}
	}
	return routes
}

// routeFor returns the first route that matches.
func (p *Policy) routeFor(in *input) *route {
	i := 0
	for i < len(p.routes)-1 && p.routes[i].match.compare(in) != noMismatch {
		i++
	}
	return &p.routes[i]
}
