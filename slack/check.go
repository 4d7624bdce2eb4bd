package slack

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"gaterelay/internal/approval"

	slackgo "github.com/slack-go/slack"

	"gaterelay/internal/safetext"
)

// Identify says who the token is, and checks that it may post. Its error is a *approval.ChatError.
func (c *Client) Identify(ctx context.Context) (string, error) {
	who, err := c.api.AuthTestContext(ctx)
	if err != nil {
		_, failure := classify(err)
		return "", failure
	}
	scopes := strings.Fields(strings.ReplaceAll(who.Header.Get("X-OAuth-Scopes"), ",", " "))
	if len(scopes) > 0 && !slices.Contains(scopes, postScope) {
		return "", &approval.ChatError{Class: approval.ClassCredentials, Cause: "the Slack token lacks the scope " + postScope, Fix: fixScope}
	}
	return safetext.Flat(who.User + " in " + who.Team), nil
}

// CheckChannel finds out, without posting, whether the bot is in a channel. It reports
// false if it cannot tell: that takes an id, and a read scope that the Manifest leaves out.
func (c *Client) CheckChannel(ctx context.Context, channel string) (checked bool, err error) {
	if !channelID.MatchString(channel) {
		return false, nil
	}
	info, err := c.api.GetConversationInfoContext(ctx, &slackgo.GetConversationInfoInput{ChannelID: channel})
	switch {
	case codeOf(err) == "missing_scope":
		return false, nil
	case err == nil && info.IsArchived:
		err = &refusal{status: http.StatusOK, code: "is_archived"}
	case err == nil:
		// With chat:write.public the bot can post without being a member.
		return info.IsMember, nil
	}
	_, failure := classify(err)
	return false, failure
}
