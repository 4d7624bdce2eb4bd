package policy

import (
	"fmt"
	"slices"

	"gaterelay/internal/approval"
)

// checkOwnerIsKnown refuses an owner whom the relay could never recognise.
func (p *parser) checkOwnerIsKnown(a *agent) {
	env := &p.env
	switch {
	case env.Offline:
	case !env.SignIn:
		p.failf(a.line, "an owner needs sign-in; %s", setSignIn)
	case a.keyHash == nil && env.Gate && !env.GateOwnPage && !env.Wardcell && !env.running: // a reload may be revoking its key
		p.failf(a.line, "an owner cannot be kept from approving on Gate's own page; set RELAY_GATE_REVIEW=relay")
	}
	p.checkRecognisable(a.owner, a.line, "owner")
}

// warnOfOwners notes the routes that an agent's owner, or the lack of one, leaves without
// enough approvers. It is no error, since removing an agent or its key can bring that about,
// and nothing may stand in the way of revoking. The engine refuses the requests concerned.
func (p *Policy) warnOfOwners(warnings *problems) {
	for i := range p.routes {
		r := &p.routes[i]
		hasOwner := func(a agent) bool { return a.owner != "" && r.match.admitsAgent(a.name) }
		if slices.Contains(slices.Concat(r.Approvers, r.EscalateApprovers), approval.OwnerWord) && !slices.ContainsFunc(p.agents, hasOwner) {
			warnings.failf(r.line, `this route names "owner", but none of its agents has one; give them one under "agents", or remove the word`)
		}
	}
	for i := range p.agents {
		for _, source := range p.sources {
			if a := &p.agents[i]; source.Direct == (a.keyHash != nil) && (p.env.Offline || p.env.enables(source)) {
				p.warnOfAgentsRoutes(a, source, warnings)
			}
		}
	}
}

func (p *Policy) warnOfAgentsRoutes(a *agent, source Source, warnings *problems) {
	for _, r := range p.reachedBy(source, a.name) {
		if !r.forSource(source, &p.env).OwnedBy(a.owner).Approvable() {
			warnings.failf(a.line, "%s", whyUnapprovable(a, r))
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
