package gate

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/relay/gateguard"
)

// Config says where Gate is and how the relay authenticates to it.
type Config struct {
	Addresses Addresses
	HTTP      *http.Client
	// InboundHeader, if set, carries the inbound secret on every decision, whichever
	// header the webhook used.
	InboundHeader string
	// SecretHeader is the header that webhooks must use, if the operator named one. It
	// carries the inbound secret for a request whose webhook showed no other way.
	SecretHeader string
	// Authorization returns the current value of the Authorization header, for a host
	// that requires one. It may be nil, or return "".
	Authorization func() string
}

// Client fetches review links and posts decisions. It calls only its configured
// Addresses, never retries, and keeps links and secrets out of what it reports. It is
// safe for concurrent use.
type Client struct {
	cfg  Config
	http *http.Client
}

var _ gateguard.Client = (*Client)(nil)

// New returns a client that follows no redirect, whatever cfg.HTTP would do.
func New(cfg Config) *Client {
	return &Client{cfg: cfg, http: httpx.WithoutRedirects(cfg.HTTP)}
}

// Address names the server that a link would be fetched from.
func (c *Client) Address(link string) (string, bool) {
	m, ok := c.cfg.Addresses.match(link)
	return m.server(), ok
}

// Look fetches a review link, which changes nothing at Gate.
func (c *Client) Look(ctx context.Context, reviewURL string) gateguard.Sighting {
	page, err := c.get(ctx, reviewURL)
	switch state := page.linkState(); {
	case err != nil:
		return gateguard.Sighting{Cause: err.Error()}
	case state == gateguard.LinkHidden:
		return gateguard.Sighting{Cause: page.String() + ": " + page.advice(), Busy: page.busy(), RetryAfter: page.retryAfter}
	default:
		return gateguard.Sighting{Link: state}
	}
}

// Send posts a decision once, and then fetches the review link. A 2xx alone proves
// little, since a login page or a proxy can give one too; but Gate retires the link
// when it takes a decision.
func (c *Client) Send(ctx context.Context, s approval.Secrets, d approval.Decision) gateguard.Attempt {
	inbound := c.inboundHeader(s)
	form := url.Values{"token": {s.Token}, "outcome": {string(d.Outcome)}}
	postCtx, cancel := reserveTimeToLook(ctx)
	defer cancel()
	post, err := c.call(postCtx, http.MethodPost, s.DecisionURL, decisionHeaders(inbound, d), strings.NewReader(form.Encode()))
	page, _ := c.get(ctx, s.ReviewURL) // a failure leaves the link's state as hidden

	attempt := gateguard.Attempt{Result: approval.NotTaken, Link: page.linkState()}
	switch class := post.status / 100; {
	case errors.As(err, new(notSentError)):
		attempt.Cause, attempt.Advice = "Gate was not reached", err.Error()
	case err != nil:
		attempt.Result, attempt.Cause, attempt.Advice = approval.Unknown, "Gate's answer was lost", err.Error()
	case class == 2 && page.turnedAway():
		// Both routes share one authorisation, so whatever guards the link may have answered the post.
		attempt.Result, attempt.Advice = approval.Unknown, page.advice()
		attempt.Cause = "the post was accepted, perhaps by a login page, since for the link " + page.String()
	case class == 2 && attempt.Link != gateguard.LinkLive:
		attempt.Result = approval.Taken
	case class == 2, class == 3, class == 4:
		attempt.Cause, attempt.Advice = whyNotTaken(post, page, inbound)
	default:
		attempt.Result, attempt.Cause = approval.Unknown, post.String()
	}
	return attempt
}

// reserveTimeToLook shortens a deadline by a fifth, so that the link can still be
// fetched after a post that hung, which is when its state matters most.
func reserveTimeToLook(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-time.Until(deadline)/5))
}
