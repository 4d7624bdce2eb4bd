package config

import (
	"slices"
	"strings"

	"gaterelay/discord"
	"gaterelay/internal/review/signin"
	"gaterelay/slack"
)

// signInWays returns the setting that turns on each way of signing in that is on.
func (c *Config) signInWays() []field {
	return slices.DeleteFunc([]field{&c.OIDCIssuer, &c.IdentityHeader, &c.SlackClientID, &c.DiscordClientID},
		func(f field) bool { return !isSet(f) })
}

// signInPlatform returns the chat platform that people sign in through, if any.
func (c *Config) signInPlatform() string {
	switch {
	case c.SlackClientID.IsSet():
		return slack.Platform
	case c.DiscordClientID.IsSet():
		return discord.Platform
	}
	return ""
}

func (c *Config) checkSignIn(k *checker) {
	ways := c.signInWays()
	if len(ways) > 0 && !c.GateOwnPage.Value && !c.WardcellSecret.IsSet() {
		k.fail(&c.GateOwnPage, "must be relay for sign-in to have any effect: cards link to Gate's own page")
	}
	// With two ways in, one person could be both halves of a quorum.
	for i := 1; i < len(ways); i++ {
		k.fail(ways[i], "cannot be set beside %s: choose one way to sign in", ways[0].variable().Name)
	}

	k.together(&c.OIDCIssuer, &c.OIDCClientID, &c.OIDCClientSecret)
	if !anySet(&c.OIDCClientID, &c.OIDCClientSecret) { // or else its lack has just been reported
		k.needs(&c.OIDCIssuer, &c.OIDCScopes)
	}
	if c.OIDCTrustEmails.Value && signin.AnyoneCanJoin(c.OIDCIssuer.Value) {
		k.fail(&c.OIDCTrustEmails, "cannot be used with this %s: anyone can make an account there, and claim an approver's address", c.OIDCIssuer.Name)
	}

	k.together(&c.SlackClientID, &c.SlackClientSecret)
	k.together(&c.DiscordClientID, &c.DiscordClientSecret)
	k.needs(&c.SlackToken, &c.SlackClientID)
	k.needs(&c.DiscordToken, &c.DiscordClientID)
	for _, pair := range [][2]*Token{{&c.SlackClientSecret, &c.SlackToken}, {&c.DiscordClientSecret, &c.DiscordToken}} {
		if secret, token := pair[0], pair[1]; secret.Value != "" && secret.Value == token.Value {
			k.fail(secret, "is the bot's token; it must be the app's client secret, which is another value")
		}
	}

	k.together(&c.IdentityHeader, &c.TrustedProxies)
	if c.IdentityHeader.Value != "" && c.TrustedProxies.IsSet() && c.TrustedProxies.Err() == nil {
		_, err := signin.NewProxy(c.IdentityHeader.Value, strings.Join(c.TrustedProxies.Value, ","))
		k.problems = append(k.problems, err)
	}
}
