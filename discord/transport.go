package discord

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
)

const (
	// defaultPause is for a rate limit that does not say how long it lasts.
	defaultPause = 5 * time.Second
	// banPause is for a 429 from Discord's edge, which more calls would prolong.
	banPause = time.Minute
)

// call runs do with a discordgo session of its own, and returns the pause that Discord's last
// response asks for. Its error is a *approval.ChatError.
//
// The relay does all pacing and retrying. A shared session would make calls to one channel
// wait for each other in discordgo's limiter, whose waits ignore the context.
func (c *Client) call(ctx context.Context, do func(*discordgo.Session) error) (approval.Hold, error) {
	t := &transport{ctx: ctx, client: c.http, base: c.base}
	session, _ := discordgo.New(c.authorization) // it has no way to fail
	session.Client = &http.Client{Transport: t}

	err := do(session)
	switch refusal, refused := errors.AsType[*response](err); {
	case refused:
		return refusal.hold(), refusal.classify()
	case errors.Is(err, discordgo.ErrJSONUnmarshal):
		return t.last.hold(), &approval.ChatError{Class: approval.ClassRetry, Cause: t.last.Error() + " with an unreadable body", Fix: fixAddress}
	case err != nil:
		return approval.Hold{}, &approval.ChatError{Class: approval.ClassRetry, Cause: "calling Discord failed: " + httpx.Describe(err)}
	}
	return t.last.hold(), nil
}

// transport carries one session's requests to the configured address, one at a time.
//
// It turns a refusal into an error before discordgo sees it, and keeps the rate headers to
// itself. Otherwise discordgo would post again after a 502, sleep past the deadline after a
// 429, and return errors that hold the token.
type transport struct {
	ctx    context.Context
	client *http.Client
	base   string
	last   response
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	address, err := url.Parse(t.base + strings.TrimPrefix(req.URL.String(), discordgo.EndpointAPI))
	if err != nil {
		return nil, err
	}
	req = req.WithContext(t.ctx)
	req.URL, req.Host = address, address.Host
	fetched, err := httpx.Fetch(t.client, req)
	if err != nil {
		return nil, err
	}

	t.last = response{method: req.Method, status: fetched.Status, header: fetched.Header}
	if fetched.Status/100 != 2 {
		_ = json.Unmarshal(fetched.Body, &t.last) // a proxy's refusal is not JSON, and has only its status
		return nil, new(t.last)
	}
	// discordgo would dereference the nil that either leaves.
	if !json.Valid(fetched.Body) || string(bytes.TrimSpace(fetched.Body)) == "null" {
		return nil, discordgo.ErrJSONUnmarshal
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(fetched.Body))}, nil
}

// response is the status and headers of an answer, and what the body of a refusal adds.
// As an error, it is that refusal.
type response struct {
	method string // of the request
	status int
	header http.Header

	Code       int     `json:"code"`
	RetryAfter float64 `json:"retry_after"`
	Global     bool    `json:"global"`
}

func (r *response) rateLimited() bool {
	return r.status == http.StatusTooManyRequests || knownCodes[r.Code].class == approval.ClassWait
}

// hold is the pause that the response asks for, whether or not it is a success.
func (r *response) hold() approval.Hold {
	var reset time.Duration
	if r.header.Get("X-RateLimit-Remaining") == "0" {
		reset = r.seconds("X-RateLimit-Reset-After")
	}
	if !r.rateLimited() {
		return approval.Hold{For: reset, Limit: r.limit()}
	}
	inBody := time.Duration(min(max(r.RetryAfter, 0), time.Hour.Seconds()) * float64(time.Second))
	pause := cmp.Or(inBody, r.seconds("Retry-After"), reset)
	switch {
	case r.Global, r.header.Get("X-RateLimit-Global") != "":
		return approval.Hold{For: cmp.Or(pause, defaultPause), Scope: approval.HoldPlatform}
	case r.Code == 0 && inBody == 0 && r.header.Get("X-RateLimit-Remaining") == "":
		return approval.Hold{For: cmp.Or(pause, banPause), Scope: approval.HoldPlatform}
	}
	return approval.Hold{For: cmp.Or(pause, defaultPause)}
}

// limit is the rate of the call's bucket. Only the first call of a period shows its length.
func (r *response) limit() approval.Rate {
	calls, _ := strconv.Atoi(r.header.Get("X-RateLimit-Limit")) // zero if it is missing
	period := r.seconds("X-RateLimit-Reset-After")
	if calls < 1 || period == 0 || r.header.Get("X-RateLimit-Remaining") != strconv.Itoa(calls-1) {
		return approval.Rate{}
	}
	return approval.Rate{N: calls, Per: period}
}

// seconds reads a header, as zero if it is missing or unreadable.
func (r *response) seconds(header string) time.Duration {
	d, _ := time.ParseDuration(r.header.Get(header) + "s")
	return min(max(d, 0), time.Hour)
}
