package server

import (
	"net/http"

	"gaterelay/discord"
	"gaterelay/internal/config"
	"gaterelay/internal/gate"
	"gaterelay/internal/server/heartbeat"
	"gaterelay/relay"
	"gaterelay/slack"
)

// Clients are what a relay calls other services with. Building them makes no call.
type Clients struct {
	HTTP  *http.Client          // under every outgoing call
	Chats map[string]relay.Chat // by platform, for those that have a token
	Gate  *gate.Client
}

// NewClients builds the clients that cfg describes, all on one HTTP client.
func NewClients(cfg *config.Config, client *http.Client) Clients {
	chats := map[string]relay.Chat{}
	if token := cfg.SlackToken; token != "" {
		chats[slack.Platform] = slack.New(slack.Config{Token: token, APIURL: cfg.SlackAPIURL, Rate: cfg.SlackRate, HTTP: client})
	}
	if token := cfg.DiscordToken; token != "" {
		chats[discord.Platform] = discord.New(discord.Config{Token: token, APIURL: cfg.DiscordAPIURL, HTTP: client})
	}
	return Clients{HTTP: client, Chats: chats, Gate: gate.New(gate.Config{
		Addresses:     cfg.GateAddresses,
		HTTP:          client,
		InboundHeader: cfg.GateInboundHeader,
		SecretHeader:  cfg.GateSecretHeader,
		Authorization: cfg.GateAuthorization,
	})}
}

// tokenCheckers are the chats as the heartbeat sees them.
func (c Clients) tokenCheckers() map[string]heartbeat.TokenChecker {
	checkers := map[string]heartbeat.TokenChecker{}
	for platform, chat := range c.Chats {
		checkers[platform] = chat.(heartbeat.TokenChecker)
	}
	return checkers
}
