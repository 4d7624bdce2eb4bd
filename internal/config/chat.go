package config

import (
	"errors"

	"gaterelay/discord"
	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/slack"
)

// platform is the settings that every chat platform has.
type platform struct {
	token, channel, mentions, apiURL *Variable

	syntax policy.Platform // how a policy file names its channels and mentions
	target approval.Target // the default channel, which may be empty
}

func (c *Config) platforms() []platform {
	target := func(name, channel string, mentions []string) approval.Target {
		return approval.Target{Destination: approval.Destination{Platform: name, Channel: channel}, Mentions: mentions}
	}
	return []platform{{
		&c.Env.SlackToken, &c.Env.SlackChannel, &c.Env.SlackMention, &c.Env.SlackAPIURL,
		policy.Platform{ParseChannel: slack.ParseChannel, ParseMention: slack.ParseMention},
		target(slack.Platform, c.SlackChannel, c.SlackMention),
	}, {
		&c.Env.DiscordToken, &c.Env.DiscordChannel, &c.Env.DiscordMention, &c.Env.DiscordAPIURL,
		policy.Platform{ParseChannel: discord.ParseChannel, ParseMention: discord.ParseMention},
		target(discord.Platform, c.DiscordChannel, c.DiscordMention),
	}}
}

// ChatErr reports the problems with the chat settings alone, for a command that posts
// without serving a guard. Having no platform at all is not one.
func (c *Config) ChatErr() error {
	k := &checker{problems: []error{c.Env.SlackRate.Err()}}
	for _, p := range c.platforms() {
		k.problems = append(k.problems, valueProblems(p.token, p.channel, p.mentions, p.apiURL))
	}
	c.checkChat(k)
	return errors.Join(k.problems...)
}

// DefaultTargets are where a request goes if no route names channels: one for each
// platform that has a token and a channel.
func (c *Config) DefaultTargets() []approval.Target {
	var targets []approval.Target
	for _, p := range c.platforms() {
		if p.token.IsSet() && p.channel.IsSet() {
			targets = append(targets, p.target)
		}
	}
	return targets
}
