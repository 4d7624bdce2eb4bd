package discord

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"gaterelay/internal/safetext"
	"gaterelay/relay"
)

const permissions = discordgo.PermissionViewChannel | discordgo.PermissionSendMessages | discordgo.PermissionReadMessageHistory

// containers are the kinds of channel that hold other channels and no messages.
var containers = []discordgo.ChannelType{
	discordgo.ChannelTypeGuildCategory,
	discordgo.ChannelTypeGuildForum,
	16, // a media channel, which discordgo does not name
}

// InstallURL adds the token's bot to a server with the least permissions. A token
// starts with its bot's id in base64, and that is the application's id too.
func InstallURL(token string) (string, error) {
	encoded, _, dotted := strings.Cut(bareToken(token), ".")
	id, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !dotted || err != nil || !snowflake.Match(id) {
		return "", errors.New("not a Discord bot token, which has three parts joined by dots: " + fixToken)
	}
	return fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot&permissions=%d", id, permissions), nil
}

// Identify says who the token is. Its error is a *relay.ChatError.
func (c *Client) Identify(ctx context.Context) (string, error) {
	a, err := c.call(ctx, http.MethodGet, "/users/@me", nil)
	if err != nil {
		return "", err
	}
	return safetext.Flat(a.Username) + " (" + a.ID + ")", nil
}

// CheckChannel finds out, without posting, whether the bot can see a channel and the
// channel takes messages. Only a post proves the permission to send.
func (c *Client) CheckChannel(ctx context.Context, channel string) (checked bool, err error) {
	a, err := c.call(ctx, http.MethodGet, "/channels/"+channel, nil)
	if err != nil {
		return false, err
	}
	if slices.Contains(containers, a.Type) {
		return false, &relay.ChatError{Class: relay.ClassChannel, Cause: "this Discord channel takes no messages", Fix: fixChannelKind}
	}
	return true, nil
}
