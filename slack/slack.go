// Package slack posts and edits the relay's messages through Slack's Web API.
package slack

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"

	slackgo "github.com/slack-go/slack"

	"gaterelay/internal/card"
	"gaterelay/internal/httpx"
)

const (
	// Platform names Slack in a approval.Destination.
	Platform = "slack"
	// DefaultAPIURL is the base of Slack's Web API.
	DefaultAPIURL = "https://slack.com/api/"
)

// editsPerMinute is the tier of chat.update: https://docs.slack.dev/apis/web-api/rate-limits.
const editsPerMinute = 50

// Config says how to reach Slack.
type Config struct {
	Token  string
	APIURL string       // DefaultAPIURL if empty
	HTTP   *http.Client // its redirects are never followed
	Rate   float64      // posts a second in each channel; 1 if zero
}

// Client is a approval.Chat. It is safe for concurrent use.
type Client struct {
	api          *slackgo.Client
	postInterval time.Duration
}

var _ approval.Chat = (*Client)(nil)

// New returns a client. It makes no call.
func New(cfg Config) *Client {
	token := strings.TrimSpace(cfg.Token)
	apiURL := strings.TrimRight(cmp.Or(cfg.APIURL, DefaultAPIURL), "/") + "/"
	// The token travels in the body, which a redirect would repeat.
	sender := httpClient{client: httpx.WithoutRedirects(cfg.HTTP), token: token}
	c := &Client{api: slackgo.New(token, slackgo.OptionAPIURL(apiURL), slackgo.OptionHTTPClient(sender)), postInterval: time.Second}
	if cfg.Rate > 0 {
		c.postInterval = max(1, time.Duration(float64(time.Second)/cfg.Rate))
	}
	return c
}

// messageOptions are the options that send a card.
func messageOptions(shown card.Card) []slackgo.MsgOption {
	return []slackgo.MsgOption{
		slackgo.MsgOptionBlocks(richText(shown)),
		slackgo.MsgOptionText(notification(shown), false),
		slackgo.MsgOptionParse(false),
		// Only the two together stop Slack from fetching the link.
		slackgo.MsgOptionDisableLinkUnfurl(),
		slackgo.MsgOptionDisableMediaUnfurl(),
	}
}

// Post sends a message. A reminder goes in its card's thread if it notifies there and the
// channel takes replies, and otherwise in the channel.
func (c *Client) Post(ctx context.Context, channel string, m approval.Message) (ref approval.Ref, _ approval.Hold, err error) {
	options := messageOptions(medium.Render(m))
	inThread := m.ReplyTo.ID != "" && notifiesInThread(m.Mentions)
	if inThread {
		ref.Channel, ref.ID, err = c.api.PostMessageContext(ctx, channel, append(options, slackgo.MsgOptionTS(m.ReplyTo.ID))...)
	}
	if !inThread || slices.Contains(replyRefusals, codeOf(err)) {
		ref.Channel, ref.ID, err = c.api.PostMessageContext(ctx, channel, options...)
	}
	if err == nil && ref.Channel != "" && ref.ID != "" {
		return ref, approval.Hold{}, nil
	}
	hold, failure := classify(cmp.Or[error](err, &refusal{status: http.StatusOK}))
	if failure.Class == approval.ClassFrozen { // there is no message yet, so it is the channel
		failure.Class = approval.ClassChannel
	}
	return approval.Ref{}, hold, failure
}

// notifiesInThread is false for "here" and "channel", which notify nobody in a thread, and
// for no mention at all, since nobody follows the thread of a bot's message.
func notifiesInThread(mentions []string) bool {
	return len(mentions) > 0 && !slices.ContainsFunc(mentions, isBroadcast)
}

// Edit replaces a message.
func (c *Client) Edit(ctx context.Context, ref approval.Ref, m approval.Message) (approval.Hold, error) {
	options := messageOptions(editMedium.Render(m))
	if _, _, _, err := c.api.UpdateMessageContext(ctx, ref.Channel, ref.ID, options...); err != nil {
		return classify(err)
	}
	return approval.Hold{}, nil
}

// Share is the fraction of a message that the request needs as an entry.
func (c *Client) Share(r *approval.Request) approval.Share { return medium.Share(r) }

// Limits are the rates of chat.postMessage and chat.update. A Rate above Slack's own
// speeds up both, and the pace of gathering with them.
func (c *Client) Limits() approval.Limits {
	beat := min(c.postInterval, time.Second)
	return approval.Limits{
		PostsPerChannel: approval.Rate{N: 1, Per: c.postInterval},
		Edits:           approval.Rate{N: editsPerMinute, Per: time.Minute / time.Second * beat},
		Beat:            beat,
	}
}
