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

// ServesGuard reports whether somebody could ask with these settings, as they can where a relay runs.
func (c *Config) ServesGuard() bool { return c.hasGuardSecret() || c.mayServeDoor() }

func (c *Config) hasGuardSecret() bool { return anySet(&c.Env.GateSecret, &c.Env.WardcellSecret) }

// mayServeDoor reports whether the settings are those that /ask takes. Its keys are in the policy.
func (c *Config) mayServeDoor() bool {
	return c.Env.Policy.IsSet() && c.Env.Approvers.IsSet() && c.Env.PublicURL.IsSet()
}

// NobodyCanAsk returns a warning for a relay that has no guard's secret and no agent's key, or else "".
func (c *Config) NobodyCanAsk(rules *policy.Policy) string {
	if c.hasGuardSecret() || rules.HasKeys() {
		return ""
	}
	return "nobody can ask: add an agent's line from `relay key` to the policy, or set " + c.Env.GateSecret.Name + " or " + c.Env.WardcellSecret.Name
}
