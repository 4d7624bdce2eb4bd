package config

import (
	"errors"
	"slices"
	"strings"

	"gaterelay/internal/policy"
	"gaterelay/internal/store"
)

// checker gathers the problems that involve more than one setting.
type checker struct{ problems []error }

func (k *checker) fail(v *Variable, format string, args ...any) {
	k.problems = append(k.problems, v.errorf(format, args...))
}

// needs reports a missing setting if any of those that depend on it is set.
func (k *checker) needs(needed *Variable, dependents ...*Variable) {
	if i := slices.IndexFunc(dependents, (*Variable).IsSet); i >= 0 && !needed.IsSet() {
		k.fail(needed, "is needed, because %s is set", dependents[i].Name)
	}
}

// together reports each setting that is missing from a group that is partly set.
func (k *checker) together(group ...*Variable) {
	for _, v := range group {
		k.needs(v, group...)
	}
}

func anySet(variables ...*Variable) bool { return slices.ContainsFunc(variables, (*Variable).IsSet) }

// conflicts reports half-configured features, and settings that contradict each other.
func (c *Config) conflicts() error {
	k := new(checker)
	k.together(&c.Env.TLSCertFile, &c.Env.TLSKeyFile)
	if c.PolicyWatch {
		k.needs(&c.Env.Policy, &c.Env.PolicyWatch)
	}
	c.checkSecrets(k)
	c.checkGuards(k)
	c.checkChat(k)
	if !anySet(&c.Env.SlackToken, &c.Env.SlackChannel, &c.Env.DiscordToken, &c.Env.DiscordChannel) {
		k.fail(&c.Env.SlackToken, "is needed, or %s: run `relay setup slack` or `relay setup discord`, or try `relay demo`", c.Env.DiscordToken.Name)
	}
	c.checkReviewPage(k)
	c.checkSignIn(k)
	return errors.Join(k.problems...)
}

func (c *Config) checkSecrets(k *checker) {
	if store.IsPostgres(c.Database) && !c.Env.SealKey.IsSet() {
		k.fail(&c.Env.SealKey, "is needed on PostgreSQL, the same for every relay; make one with: openssl rand -hex 32")
	}
	// Whoever holds one secret must not be able to act as the holder of another.
	usedBy := map[string]string{}
	for _, secret := range []*Variable{&c.Env.SealKey, &c.Env.GateSecret, &c.Env.GateSecretPrevious, &c.Env.WardcellSecret, &c.Env.WardcellSecretPrevious} {
		if secret.text == "" || secret.problem != nil {
			continue
		}
		if other, used := usedBy[secret.text]; used {
			k.fail(secret, "must differ from %s", other)
		}
		usedBy[secret.text] = secret.Name
	}
}

func (c *Config) checkGuards(k *checker) {
	// The policy need hold no key yet: a relay whose last key was revoked must still start.
	if !anySet(&c.Env.GateSecret, &c.Env.GateAddresses, &c.Env.WardcellSecret, &c.Env.Policy) {
		k.fail(&c.Env.GateSecret, "is needed, or %s, or a %s with an agent's key from `relay key`: nobody can ask", c.Env.WardcellSecret.Name, c.Env.Policy.Name)
	}
	k.needs(&c.Env.WardcellSecret, &c.Env.WardcellSecretPrevious)
	k.needs(&c.Env.GateAddresses, &c.Env.GateSecret)
	k.needs(&c.Env.GateSecret, &c.Env.GateAddresses, &c.Env.GateSecretPrevious, &c.Env.GateAuthorization, &c.Env.GateSecretHeader, &c.Env.GateInboundHeader)
	inbound := &c.Env.GateInboundHeader
	if !inbound.IsSet() {
		inbound = &c.Env.GateSecretHeader
	}
	if strings.EqualFold(inbound.text, "Authorization") && c.Env.GateAuthorization.IsSet() {
		k.fail(&c.Env.GateAuthorization, "cannot be set while %s is Authorization: they need the same header", inbound.Name)
	}
}

func (c *Config) checkChat(k *checker) {
	for _, p := range c.platforms() {
		k.needs(p.token, p.channel, p.mentions)
		if c.Env.Policy.IsSet() { // the policy file may name the channels
			k.needs(p.channel, p.mentions)
		} else {
			k.needs(p.channel, p.token, p.mentions)
		}
	}
}

func (c *Config) checkReviewPage(k *checker) {
	if c.GateOwnPage && !c.Env.PublicURL.IsSet() {
		k.fail(&c.Env.PublicURL, "is needed with %s=relay", c.Env.GateOwnPage.Name)
	} else {
		k.needs(&c.Env.PublicURL, append(c.signInWays(), &c.Env.WardcellSecret)...)
	}
	// Unlike any other empty value: a template that came out blank must not mean "anyone".
	if list := c.Approvers; c.Env.Approvers.present && c.Env.Approvers.Err() == nil && len(list.Names) == 0 && !list.AnyoneWithLink {
		k.fail(&c.Env.Approvers, "is set but names nobody: list the approvers, or say %s", policy.AnyoneWithLink)
	}
}
