package config

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"gaterelay/discord"
	"gaterelay/internal/policy"
	"gaterelay/relay"
	"gaterelay/slack"
)

// Chat is a platform that has a token.
type Chat struct {
	Platform string
	Client   relay.Chat
	Default  *relay.Target // nil if only the policy file names channels there
}

// Checker is what the Client of a real platform can also do.
type Checker interface {
	Identify(ctx context.Context) (string, error)
	CheckChannel(ctx context.Context, channel string) (checked bool, err error)
}

var platforms = map[string]policy.Platform{
	slack.Platform:   {ParseChannel: slack.ParseChannel, ParseMention: slack.ParseMention},
	discord.Platform: {ParseChannel: discord.ParseChannel, ParseMention: discord.ParseMention},
}

func (r *reader) chats(client *http.Client) []Chat {
	slackClient := slack.New(slack.Config{
		Token:  parse(r, "RELAY_SLACK_TOKEN", r.SlackToken, "", oneLine),
		APIURL: parse(r, "RELAY_SLACK_API_URL", r.SlackAPIURL, "", secureURL),
		Rate:   parse(r, "RELAY_SLACK_RATE", r.SlackRate, 0, postRate),
		HTTP:   client,
	})
	discordClient := discord.New(discord.Config{
		Token:  parse(r, "RELAY_DISCORD_TOKEN", r.DiscordToken, "", oneLine),
		APIURL: parse(r, "RELAY_DISCORD_API_URL", r.DiscordAPIURL, "", secureURL),
		HTTP:   client,
	})
	return slices.Concat(
		r.chat(slack.Platform, slackClient, r.SlackToken, r.SlackChannel, r.SlackMention),
		r.chat(discord.Platform, discordClient, r.DiscordToken, r.DiscordChannel, r.DiscordMention),
	)
}

// chat reads what all platforms have in common. It returns nothing for one that is off.
func (r *reader) chat(platform string, client relay.Chat, tokenValue, channelValue, mentionValue string) []Chat {
	prefix, parsers := "RELAY_"+strings.ToUpper(platform), platforms[platform]
	token := setting{prefix + "_TOKEN", tokenValue}
	channel := setting{prefix + "_CHANNEL", channelValue}
	mention := setting{prefix + "_MENTION", mentionValue}
	r.needs(token, channel, mention)
	if r.Policy == "" {
		r.needs(channel, token, mention)
	} else {
		r.needs(channel, mention)
	}

	target := &relay.Target{Destination: relay.Destination{
		Platform: platform,
		Channel:  parse(r, channel.name, channel.value, "", parsers.ParseChannel),
	}}
	for _, name := range strings.Fields(strings.ReplaceAll(mention.value, ",", " ")) {
		if id := parse(r, mention.name, name, "", parsers.ParseMention); !slices.Contains(target.Mentions, id) {
			target.Mentions = append(target.Mentions, id)
		}
	}
	if len(target.Mentions) > relay.MaxMentions {
		r.fail(mention.name, "may name at most %d; use a group or a role", relay.MaxMentions)
	}
	switch {
	case token.value == "":
		return nil
	case channel.value == "":
		target = nil
	}
	return []Chat{{Platform: platform, Client: client, Default: target}}
}

func postRate(value string) (float64, error) {
	const slowest, fastest = 0.01, 1e9
	rate, err := strconv.ParseFloat(value, 64)
	if inRange := rate >= slowest && rate <= fastest; err != nil || !inRange {
		return 0, errors.New("must be a number of posts a second, such as 1 or 0.5")
	}
	return rate, nil
}

// PolicyEnvironment is what a policy file is checked against.
func (c *Config) PolicyEnvironment() policy.Environment {
	env := policy.Environment{
		Platforms:      map[string]policy.Platform{},
		Approvers:      c.Page.Approvers,
		AnyoneWithLink: c.Page.AnyoneWithLink,
		SignIn:         c.Page.OIDCIssuer != "" || c.Page.IdentityHeader != "",
		Gate:           c.Gate.Secret != "",
		GateOwnPage:    c.Gate.OwnPage,
		Wardcell:       c.Wardcell.Secret != "",
		CanDecideGate:  c.Gate.SecretHeader != "",
	}
	for name, platform := range platforms {
		platform.Configured = slices.ContainsFunc(c.Chats, func(chat Chat) bool { return chat.Platform == name })
		env.Platforms[name] = platform
	}
	for _, chat := range c.Chats {
		if chat.Default != nil {
			env.Default = append(env.Default, *chat.Default)
		}
	}
	return env
}
