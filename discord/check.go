package discord

import (
	"context"
	"slices"
	"sync"

	"github.com/bwmarrin/discordgo"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
)

// containers are the kinds of channel that hold other channels and no messages.
var containers = []discordgo.ChannelType{
	discordgo.ChannelTypeGuildCategory,
	discordgo.ChannelTypeGuildForum,
	16, // a media channel, which discordgo does not name
}

// Identify says who the token is. Its error is a *approval.ChatError.
func (c *Client) Identify(ctx context.Context) (string, error) {
	bot, err := c.currentUser(ctx)
	if err != nil {
		return "", err
	}
	return safetext.Flat(bot.Username) + " (" + bot.ID + ")", nil
}

// CheckChannel finds out, without posting, whether the bot can see a channel and the
// channel takes messages. Only a post proves the permission to send.
func (c *Client) CheckChannel(ctx context.Context, channelID string) (checked bool, err error) {
	channel, _, err := c.Channel(ctx, channelID)
	if err == nil && slices.Contains(containers, channel.Type) {
		err = &approval.ChatError{Class: approval.ClassChannel, Cause: "this Discord channel takes no messages", Fix: fixChannelKind}
	}
	return err == nil, err
}

// CheckMentions returns a problem for each mention that would ping nobody in a channel because
// of a role. A post does not show this: Discord takes it, and drops the ping in silence.
// The error is a *approval.ChatError, and means that Discord could not be asked.
func (c *Client) CheckMentions(ctx context.Context, channelID string, mentions []string) (problems []*approval.ChatError, err error) {
	_, err = c.call(ctx, func(s *discordgo.Session) error {
		channel, err := s.Channel(channelID)
		if err != nil {
			return err
		}
		var roles []*discordgo.Role // a direct message has none
		if channel.GuildID != "" {
			if roles, err = s.GuildRoles(channel.GuildID); err != nil {
				return err
			}
		}
		mayPingAny := sync.OnceValues(func() (bool, error) { return mayPingAnyRole(s, channel) })
		report := func(cause, fix string) {
			problems = append(problems, &approval.ChatError{Class: approval.ClassChannel, Cause: cause, Fix: fix})
		}
		for _, mention := range mentions {
			id, asRole := splitMention(mention)
			i := slices.IndexFunc(roles, func(role *discordgo.Role) bool { return role != nil && role.ID == id })
			switch {
			case i < 0 && asRole:
				report(mention+" is not a role in this channel's server", "copy the role's id again; for a person, write "+userPrefix+id)
			case i < 0:
			case id == channel.GuildID:
				report(mention+" is @everyone, which the relay never pings", "mention a role of the people who approve")
			case !asRole:
				report(id+" is a role, but is given as a user", "write "+rolePrefix+id)
			case !roles[i].Mentionable:
				if may, err := mayPingAny(); err != nil {
					return err
				} else if !may {
					report("the role "+safetext.Flat(roles[i].Name)+" ("+id+") cannot be mentioned, so cards ping nobody in it", fixMentionable)
				}
			}
		}
		return nil
	})
	return problems, err
}

// mayPingAnyRole reports whether the bot has the permission that reaches even a role
// that is not mentionable. The relay does not ask for it, but an administrator has it.
func mayPingAnyRole(s *discordgo.Session, channel *discordgo.Channel) (bool, error) {
	bot, err := s.User("@me")
	if err != nil {
		return false, err
	}
	id := channel.ID
	if channel.IsThread() {
		id = channel.ParentID // a thread has its parent's permissions
	}
	granted, err := s.UserChannelPermissions(bot.ID, id)
	return granted&discordgo.PermissionMentionEveryone != 0, err
}
