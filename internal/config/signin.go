package config

import (
	"slices"
	"strings"

	"gaterelay/discord"
	"gaterelay/internal/review/signin"
	"gaterelay/slack"
)

// signInWays returns the setting that turns on each way of signing in that is on.
func (c *Config) signInWays() []*Variable {
	return slices.DeleteFunc([]*Variable{&c.Env.OIDCIssuer, &c.Env.IdentityHeader, &c.Env.SlackClientID, &c.Env.DiscordClientID},
		func(v *Variable) bool { return !v.IsSet() })
}

// signInPlatform returns the chat platform that people sign in through, if any.
func (c *Config) signInPlatform() string {
	switch {
	case c.Env.SlackClientID.IsSet():
		return slack.Platform
	case c.Env.DiscordClientID.IsSet():
		return discord.Platform
	}
	return ""
}

func (c *Config) checkSignIn(k *checker) {
	ways := c.signInWays()
	if len(ways) > 0 && c.Env.GateSecret.IsSet() && !c.GateOwnPage && !c.Env.WardcellSecret.IsSet() && !c.mayServeDoor() {
		k.fail(&c.Env.GateOwnPage, "must be relay for sign-in to have any effect: cards link to Gate's own page")
	}
	// With two ways in, one person could be both halves of a quorum.
	for i := 1; i < len(ways); i++ {
		k.fail(ways[i], "cannot be set beside %s: choose one way to sign in", ways[0].Name)
	}

	k.together(&c.Env.OIDCIssuer, &c.Env.OIDCClientID, &c.Env.OIDCClientSecret)
	if !anySet(&c.Env.OIDCClientID, &c.Env.OIDCClientSecret) { // or else its lack has just been reported
		k.needs(&c.Env.OIDCIssuer, &c.Env.OIDCScopes)
	}
	if c.OIDCTrustEmails && signin.AnyoneCanJoin(c.OIDCIssuer) {
		k.fail(&c.Env.OIDCTrustEmails, "cannot be used with this %s: anyone can make an account there, and claim an approver's address", c.Env.OIDCIssuer.Name)
	}

	k.together(&c.Env.SlackClientID, &c.Env.SlackClientSecret)
	k.together(&c.Env.DiscordClientID, &c.Env.DiscordClientSecret)
	k.needs(&c.Env.SlackToken, &c.Env.SlackClientID)
	k.needs(&c.Env.DiscordToken, &c.Env.DiscordClientID)
	for _, pair := range [][2]*Variable{{&c.Env.SlackClientSecret, &c.Env.SlackToken}, {&c.Env.DiscordClientSecret, &c.Env.DiscordToken}} {
		if secret, token := pair[0], pair[1]; secret.text != "" && secret.text == token.text {
			k.fail(secret, "is the bot's token; it must be the app's client secret, which is another value")
		}
	}

	k.together(&c.Env.IdentityHeader, &c.Env.TrustedProxies)
	if c.IdentityHeader != "" && c.Env.TrustedProxies.IsSet() && c.Env.TrustedProxies.Err() == nil {
		_, err := signin.NewProxy(c.IdentityHeader, strings.Join(c.TrustedProxies, ","))
		k.problems = append(k.problems, err)
	}
}
