package policy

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
