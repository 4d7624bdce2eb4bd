package config

import "gaterelay/internal/policy"

// PolicyEnvironment is what a policy file is checked against. A setting with a bad value
// counts as set, so that its problem is not reported a second time as the policy's.
func (c *Config) PolicyEnvironment() policy.Environment {
	env := policy.Environment{
		Platforms:      map[string]policy.Platform{},
		Default:        c.DefaultTargets(),
		Approvers:      c.Approvers.Names,
		AnyoneWithLink: c.Approvers.AnyoneWithLink,
		SignIn:         c.IdentityHeader != "" || len(c.signInWays()) > 0,
		SignInWith:     c.signInPlatform(),
		SignInGroups:   c.Env.OIDCIssuer.IsSet(),
		Gate:           c.GateSecret != "" || c.Env.GateSecret.Err() != nil,
		GateOwnPage:    c.GateOwnPage,
		GateTimeout:    c.GateTimeout,
		Wardcell:       c.WardcellSecret != "" || c.Env.WardcellSecret.Err() != nil,
	}
	for _, p := range c.platforms() {
		p.syntax.Configured = p.token.IsSet()
		env.Platforms[p.target.Platform] = p.syntax
	}
	return env
}

// ServesGuard reports whether a guard's secret is set, as it is where a relay runs.
func (c *Config) ServesGuard() bool { return anySet(&c.Env.GateSecret, &c.Env.WardcellSecret) }
