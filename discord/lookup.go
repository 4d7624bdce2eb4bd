package discord

import (
	"cmp"
	"context"
	"errors"

	"github.com/bwmarrin/discordgo"

	"gaterelay/internal/approval"
)

// This file holds what sign-in and the checks look up at Discord. As in Post, a failed call gives a
// *approval.ChatError, and the Hold is the pause that Discord asks for.

// ErrNotMember means that Discord knows of no such user in the server.
var ErrNotMember = errors.New("not a member of the server")

// UserOf returns the user to whom an OAuth access token belongs.
func (c *Client) UserOf(ctx context.Context, accessToken string) (*discordgo.User, error) {
	asUser := &Client{authorization: "Bearer " + accessToken, base: c.base, http: c.http}
	return asUser.currentUser(ctx)
}

// currentUser returns the bot or the person whose token the client has.
func (c *Client) currentUser(ctx context.Context) (user *discordgo.User, err error) {
	_, err = c.call(ctx, func(s *discordgo.Session) (err error) {
		if user, err = s.User("@me"); err != nil {
			return err
		}
		return requireID(user.ID)
	})
	return user, err
}

// Channel returns a channel. Its GuildID names its server, and is empty for a direct message.
func (c *Client) Channel(ctx context.Context, id string) (channel *discordgo.Channel, hold approval.Hold, err error) {
	hold, err = c.call(ctx, func(s *discordgo.Session) (err error) {
		if channel, err = s.Channel(id); err != nil {
			return err
		}
		return requireID(cmp.Or(channel.GuildID, channel.ID))
	})
	return channel, hold, err
}

// Member returns a user's membership of a server, or ErrNotMember.
func (c *Client) Member(ctx context.Context, server, user string) (member *discordgo.Member, hold approval.Hold, err error) {
	var unknown bool
	hold, err = c.call(ctx, func(s *discordgo.Session) (err error) {
		member, err = s.GuildMember(server, user)
		unknown = hasCode(err, discordgo.ErrCodeUnknownMember) || hasCode(err, discordgo.ErrCodeUnknownUser)
		if err == nil && member.Roles == nil { // a member has a list, even if it is empty
			return discordgo.ErrJSONUnmarshal
		}
		return err
	})
	if unknown {
		return nil, hold, ErrNotMember
	}
	return member, hold, err
}
