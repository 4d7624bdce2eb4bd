package server

import (
	"context"
	"net/http"

	"gaterelay/discord"
	"gaterelay/internal/approval"
	"gaterelay/internal/config"
	"gaterelay/internal/gate"
	"gaterelay/internal/server/heartbeat"
	"gaterelay/slack"
)

// Platform is a chat platform's client: it posts cards, and the heartbeat and the doctor can
// try it without posting. Each of its errors is an *approval.ChatError.
type Platform interface {
	approval.Chat
	heartbeat.TokenChecker
	// CheckChannel reports false if only a post could tell whether the bot may use the channel.
	CheckChannel(ctx context.Context, channel string) (checked bool, err error)
}

// MentionChecker is a Platform on which a well-formed mention may still ping nobody.
type MentionChecker interface {
	// CheckMentions returns a problem for each such mention.
	CheckMentions(ctx context.Context, channel string, mentions []string) ([]*approval.ChatError, error)
}

var _ MentionChecker = (*discord.Client)(nil)

// Clients are what a relay calls other services with. Building them makes no call.
type Clients struct {
	HTTP      *http.Client             // under every outgoing call
	Platforms map[string]Platform      // by name, those that have a token
	Chats     map[string]approval.Chat // what posts the cards: the Platforms, unless a demo stands in
	Gate      *gate.Client
}

// NewClients builds the clients that cfg describes, all on one HTTP client.
func NewClients(cfg *config.Config, client *http.Client) Clients {
	platforms := map[string]Platform{}
	if token := cfg.SlackToken; token != "" {
		platforms[slack.Platform] = slack.New(slack.Config{Token: token, APIURL: cfg.SlackAPIURL, Rate: cfg.SlackRate, HTTP: client})
	}
	if token := cfg.DiscordToken; token != "" {
		platforms[discord.Platform] = discord.New(discord.Config{Token: token, APIURL: cfg.DiscordAPIURL, HTTP: client})
	}
	chats := map[string]approval.Chat{}
	for name, platform := range platforms {
		chats[name] = platform
	}
	return Clients{HTTP: client, Platforms: platforms, Chats: chats, Gate: gate.New(gate.Config{
		Addresses:     cfg.GateAddresses,
		HTTP:          client,
		InboundHeader: cfg.GateInboundHeader,
		SecretHeader:  cfg.GateSecretHeader,
		Authorization: cfg.GateAuthorization,
	})}
}
