package policy

import (
	"fmt"
	"slices"

	"gaterelay/internal/approval"
)

// The checks here find, at loading, the owners who could not be told from others, and the
// requests that nobody could approve. The engine refuses any such request that is left.

// checkOwnerIsKnown refuses an owner whom the relay could never recognise.
func (p *parser) checkOwnerIsKnown(a *agent) {
	env := &p.env
	switch {
	case env.Offline:
	case !env.SignIn:
		p.failf(a.line, "an owner needs sign-in; %s", setSignIn)
	case a.keyHash == nil && env.Gate && !env.GateOwnPage && !env.Wardcell:
		p.failf(a.line, "an owner cannot be kept from approving on Gate's own page; set RELAY_GATE_REVIEW=relay")
	}
	p.checkRecognisable(a.owner, a.line, "owner")
}

// checkOwners notes the routes that an agent's owner, or the lack of one, leaves without
// enough approvers. That is an error where the route is plainly meant for the agent. Where it
// only might take the agent's calls it is a warning, since narrowing the route would send
// those calls to other approvers.
func (p *Policy) checkOwners(errs, warnings *problems) {
	for i := range p.routes {
		r := &p.routes[i]
		hasOwner := func(a agent) bool { return a.owner != "" && r.match.admitsAgent(a.name) }
		if !slices.Contains(slices.Concat(r.Approvers, r.EscalateApprovers), approval.OwnerWord) || slices.ContainsFunc(p.agents, hasOwner) {
			continue
		}
		report := warnings
		if !r.Approvable() {
			report = errs
		}
		report.failf(r.line, `this route names "owner", but none of its agents has one; give them one under "agents", or remove the word`)
	}
	for i := range p.agents {
		for _, source := range p.sources {
			if a := &p.agents[i]; source.Direct == (a.keyHash != nil) && (p.env.Offline || p.env.enables(source)) {
				p.checkRoutesOfAgent(a, source, errs, warnings)
			}
		}
	}
}

func (p *Policy) checkRoutesOfAgent(a *agent, source Source, errs, warnings *problems) {
	for i := range p.routes {
		r := &p.routes[i]
		if !r.match.covers(source) || !r.match.admitsAgent(a.name) {
			continue
		}
		takesAll := r.match.looksOnlyAtAgent()
		if !r.forSource(source, &p.env).OwnedBy(a.owner).Approvable() {
			report := warnings
			// A key says which source the agent uses. Without one, only its name ties it to a route.
			if r.match.names(fieldAgent) || takesAll && (source.Direct || r.match.sources == nil) {
				report = errs
			}
			report.failf(a.line, "%s", whyUnapprovable(a, r))
		}
		if takesAll {
			return
		}
	}
}

func whyUnapprovable(a *agent, r *route) string {
	where := fmt.Sprintf("the route on line %d", r.line)
	if !r.namesApprovers() {
		where = "RELAY_APPROVERS"
	}
	if a.owner == "" {
		return fmt.Sprintf("%s has no owner, so %s has too few approvers for its calls; give it one", a.name, where)
	}
	return fmt.Sprintf(`%s owns %s, so %s has too few other approvers for its calls; add one, or add the word "owner" to let people approve their own agents`, a.owner, a.name, where)
}
