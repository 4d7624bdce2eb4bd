// Package discord posts and edits the relay's messages through Discord's REST API.
package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
)

const (
	// Platform names Discord in a approval.Destination.
	Platform = "discord"
	// DefaultAPIURL is the base of Discord's API, without a version.
	DefaultAPIURL = "https://discord.com/api/"
	// UserAgent has the form that Discord requires of every call.
	UserAgent = "DiscordBot (https://github.com/bwmarrin/discordgo, v" + discordgo.VERSION + ")"
)

const (
	apiVersion = "v10"
	// callsPerSecond is the global limit: https://discord.com/developers/docs/topics/rate-limits.
	callsPerSecond = 50
)

// Config says how to reach Discord.
type Config struct {
	Token  string       // with or without "Bot "
	APIURL string       // DefaultAPIURL if empty
	HTTP   *http.Client // its redirects are never followed
}

// Client is a approval.Chat. It is safe for concurrent use.
type Client struct {
	authorization string
	base          string // with the version and a trailing slash, like discordgo.EndpointAPI
	http          *http.Client
}

var _ approval.Chat = (*Client)(nil)

// New returns a client. It makes no call.
func New(cfg Config) *Client {
	base := strings.TrimRight(cmp.Or(cfg.APIURL, DefaultAPIURL), "/")
	return &Client{
		authorization: "Bot " + bareToken(cfg.Token),
		base:          strings.TrimSuffix(base, "/"+apiVersion) + "/" + apiVersion + "/",
		http:          httpx.WithoutRedirects(cfg.HTTP),
	}
}

// Post sends a message, which Discord drops as a repeat if it has just seen m.Key.
// A reminder that may not reply to its card is posted plainly.
func (c *Client) Post(ctx context.Context, channel string, m approval.Message) (approval.Ref, approval.Hold, error) {
	p := render(m)
	p.Nonce, p.EnforceNonce = m.Key, m.Key != ""
	if m.ReplyTo.ID != "" {
		p.Reference = &discordgo.MessageReference{MessageID: m.ReplyTo.ID, FailIfNotExists: new(false)}
	}
	var id string
	hold, err := c.call(ctx, func(s *discordgo.Session) (err error) {
		id, err = send(s, http.MethodPost, discordgo.EndpointChannelMessages(channel), p)
		if hasCode(err, codeReplyNeedsHistory) && p.Reference != nil {
			p.Reference = nil
			id, err = send(s, http.MethodPost, discordgo.EndpointChannelMessages(channel), p)
		}
		return err
	})
	if err != nil {
		return approval.Ref{}, hold, err
	}
	return approval.Ref{Channel: channel, ID: id}, hold, nil
}

// Edit replaces a message.
func (c *Client) Edit(ctx context.Context, ref approval.Ref, m approval.Message) (approval.Hold, error) {
	return c.call(ctx, func(s *discordgo.Session) error {
		_, err := send(s, http.MethodPatch, discordgo.EndpointChannelMessage(ref.Channel, ref.ID), render(m))
		return err
	})
}

// send writes a message and returns its id. discordgo's own methods for this send no nonce,
// and would report a posted message as failed if its echo held a component unknown to them.
func send(s *discordgo.Session, method, endpoint string, p payload) (id string, err error) {
	body, err := s.Request(method, endpoint, p)
	if err != nil {
		return "", err
	}
	var echo struct{ ID string }
	if json.Unmarshal(body, &echo) != nil {
		return "", discordgo.ErrJSONUnmarshal
	}
	return echo.ID, requireID(echo.ID)
}

// requireID refuses a success that names nothing, as a proxy or a wrong address may give.
func requireID(id string) error {
	if !snowflake.MatchString(id) {
		return discordgo.ErrJSONUnmarshal
	}
	return nil
}

// Share is the fraction of a message's text, or of its buttons, that the request needs as an entry.
func (c *Client) Share(r *approval.Request) approval.Share {
	const button = 1 / (maxButtons + 0.5) // the half keeps rounding from costing the last one
	share := markup{}.medium().Share(r)
	if share.Repeat > 0 { // each repeat has a link of its own
		share.Repeat = max(share.Repeat, button)
	}
	share.Entry = max(share.Entry, button)
	share.Saving = min(share.Saving, share.Entry-max(share.Repeat, button))
	return share
}

// Limits is the global limit. Those of each channel arrive in headers, as Holds.
func (c *Client) Limits() approval.Limits {
	return approval.Limits{Calls: approval.Rate{N: callsPerSecond, Per: time.Second}, Beat: time.Second}
}

// bareToken returns a bot's token without the "Bot " that it is often pasted with.
func bareToken(token string) string {
	token = strings.TrimSpace(token)
	if scheme, rest, ok := strings.Cut(token, " "); ok && strings.EqualFold(scheme, "Bot") {
		return strings.TrimSpace(rest)
	}
	return token
}
