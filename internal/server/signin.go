package server

import (
	"net/http"
	"slices"
	"strings"

	"gaterelay/discord"
	"gaterelay/internal/approval"
	"gaterelay/internal/config"
	"gaterelay/internal/review"
	"gaterelay/internal/review/signin"
)

// Audience tells sign-in what it must find out about a person. A *policy.Policy is one.
type Audience interface {
	// Approvers lists whom the routes name, and so which groups matter.
	Approvers() []string
	// Targets lists the channels, and so which Discord servers' members may sign in.
	Targets() []approval.Target
}

// NewSignIn builds the way of signing in that cfg describes, or returns nil where nobody signs in.
func NewSignIn(cfg *config.Config, client *http.Client, sealKey string, audience Audience) (review.SignIn, error) {
	flow := func(id, secret string) signin.Config {
		return signin.Config{
			ClientID: id, ClientSecret: secret,
			PublicURL: cfg.PublicURL, SealKey: sealKey, HTTP: client, Approvers: audience.Approvers,
		}
	}
	switch {
	case cfg.IdentityHeader != "":
		return signin.NewProxy(cfg.IdentityHeader, strings.Join(cfg.TrustedProxies, ","))
	case cfg.OIDCIssuer != "":
		return signin.NewOIDC(flow(cfg.OIDCClientID, cfg.OIDCClientSecret), signin.OIDC{
			Issuer:      cfg.OIDCIssuer,
			Scopes:      cfg.OIDCScopes,
			GroupsClaim: cfg.OIDCGroupsClaim,
			TrustEmails: cfg.OIDCTrustEmails,
		})
	case cfg.SlackClientID != "":
		return signin.NewSlack(flow(cfg.SlackClientID, cfg.SlackClientSecret),
			signin.Bot{Token: cfg.SlackToken, APIURL: cfg.SlackAPIURL})
	case cfg.DiscordClientID != "":
		return signin.NewDiscord(flow(cfg.DiscordClientID, cfg.DiscordClientSecret),
			signin.Bot{Token: cfg.DiscordToken, APIURL: cfg.DiscordAPIURL},
			func() []string { return discordChannels(audience) })
	}
	return nil, nil
}

func discordChannels(audience Audience) (channels []string) {
	for _, target := range audience.Targets() {
		if target.Platform == discord.Platform {
			channels = append(channels, target.Channel)
		}
	}
	return channels
}

// liveAudience is the Audience of a running relay. An open request keeps the approvers
// that it arrived with, so it adds those to the current policy's.
type liveAudience struct{ *Server }

func (a liveAudience) Approvers() []string {
	approvers := a.policy.Current().Approvers()
	if engine := a.Engine(); engine != nil {
		approvers = slices.Concat(approvers, engine.Approvers())
	}
	return approvers
}

func (a liveAudience) Targets() []approval.Target { return a.policy.Current().Targets() }
