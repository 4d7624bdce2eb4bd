package plugin

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"gaterelay/internal/httpx"
	"gaterelay/internal/wardcell"
)

const (
	// askTimeout is above the relay's 4 s for a post and below the 5 s promised to wardcell.
	askTimeout = 4600 * time.Millisecond
	// outageLimit covers a restart of 30 s.
	outageLimit = 32 * time.Second
	pollTimeout = wardcell.LongPoll + 5*time.Second
	endTimeout  = 2 * time.Second
	// callSpacing is the least time between one question's calls, so that failures do not spin.
	callSpacing = 200 * time.Millisecond
)

var errUnreadable = errors.New("the relay's answer is unreadable; check that RELAY_URL leads to the relay, with no sign-in on /wardcell/")

// outage is a failure that a restart of the relay would explain, so the call is worth repeating.
type outage struct{ error }

func isOutage(err error) bool { return errors.As(err, new(outage)) }

// client asks the relay on behalf of one run. It submits a question, then long-polls for
// the answer, and rides out a restart of the relay. It is safe for concurrent use.
type client struct {
	Config
	base  *url.URL
	run   wardcell.Run
	asked atomic.Uint64 // how many questions there have been; it numbers them
	// misconfigured is why the relay cannot be asked at all. Every question then fails with it.
	misconfigured error
}

func newClient(cfg Config) (*client, error) {
	base, err := parseRelayURL(cfg.RelayURL)
	err = errors.Join(err, checkSecret(cfg.Secret))
	if err != nil {
		return nil, err
	}
	if cfg.HTTP == nil {
		cfg.HTTP, err = httpx.NewClient()
		if err != nil {
			return nil, err
		}
	}
	return &client{Config: cfg, base: base, run: wardcell.Run{Key: rand.Text()}}, nil
}

func (c *client) answer(ctx context.Context, to wardcell.Destination) (wardcell.Answer, error) {
	if c.misconfigured != nil {
		return wardcell.Answer{}, fmt.Errorf("wardcell-plugin is misconfigured: %w", c.misconfigured)
	}
	ticket := wardcell.Ticket{Run: c.run, Number: c.asked.Add(1)}
	reply, err := c.ask(ctx, wardcell.Ask{Ticket: ticket, Sandbox: c.Sandbox, Destination: to})
	if err == nil && reply.Waiting {
		reply, err = c.wait(ctx, ticket)
	}
	switch {
	case ctx.Err() != nil:
		return wardcell.Answer{}, errRunEnded
	case err != nil:
		return wardcell.Answer{}, err
	}
	return *reply.Answer, nil
}

// ask hands the relay a question, trying until askTimeout.
func (c *client) ask(ctx context.Context, question wardcell.Ask) (wardcell.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var earlier error
	for {
		reply, err := c.exchange(ctx, wardcell.PathAsk, question)
		if !isOutage(err) {
			return reply, err
		}
		if ctx.Err() != nil && earlier != nil {
			return reply, earlier // it says more than an attempt that was cut short
		}
		earlier = err
		if !sleep(ctx, callSpacing) {
			return reply, err
		}
	}
}

// wait polls until the question is answered, or the relay stays away for outageLimit.
func (c *client) wait(ctx context.Context, ticket wardcell.Ticket) (wardcell.Reply, error) {
	var downSince time.Time
	for {
		started := time.Now()
		poll, cancel := context.WithTimeout(ctx, pollTimeout)
		reply, err := c.exchange(poll, wardcell.PathWait, wardcell.Wait{Ticket: ticket, Probe: !downSince.IsZero()})
		cancel()
		switch {
		case reply.Waiting:
			downSince = time.Time{}
		case !isOutage(err):
			return reply, err
		case downSince.IsZero():
			downSince = time.Now()
		case time.Since(downSince) >= outageLimit:
			return reply, fmt.Errorf("gave up after %s: %w", outageLimit, err)
		}
		if !sleep(ctx, callSpacing-time.Since(started)) {
			return reply, ctx.Err()
		}
	}
}

func (c *client) endRun(ctx context.Context) error {
	if c.asked.Load() == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	_, err := c.post(ctx, wardcell.PathEnd, c.run)
	return err
}

// exchange makes a call that is answered with a Reply, and returns only a valid one.
func (c *client) exchange(ctx context.Context, path string, payload any) (wardcell.Reply, error) {
	body, err := c.post(ctx, path, payload)
	if err != nil {
		return wardcell.Reply{}, err
	}
	var reply wardcell.Reply
	if json.Unmarshal(body, &reply) != nil || !reply.Valid() {
		return wardcell.Reply{}, errUnreadable
	}
	return reply, nil
}

func (c *client) post(ctx context.Context, path string, payload any) ([]byte, error) {
	encoded, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base.JoinPath(path).String(), bytes.NewReader(encoded))
	if err != nil {
		return nil, unreachable(err)
	}
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, unreachable(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, wardcell.MaxMessage))
	if err != nil {
		return nil, unreachable(err)
	}
	return body, statusError(response.StatusCode, body)
}

func unreachable(err error) error {
	return outage{errors.New("the relay is unreachable: " + httpx.Describe(err))}
}

// statusError returns nil for a success, and an outage for a status that may pass.
func statusError(status int, body []byte) error {
	switch status {
	case http.StatusOK, http.StatusNoContent:
		return nil
	case http.StatusUnauthorized:
		return errors.New("the relay rejected the secret: RELAY_WARDCELL_SECRET must be set on the relay, and be the same here")
	case http.StatusNotFound: // the relay never answers so, but some proxies drop a route while its server is down
		return outage{errors.New("the relay's address answered 404: check RELAY_URL, and that any proxy passes /wardcell/ on")}
	}
	err := fmt.Errorf("the relay answered %d", status)
	var details httpx.Problem
	if json.Unmarshal(body, &details) == nil && details.Detail != "" {
		err = fmt.Errorf("%w: %.300q", err, details.Detail)
	}
	if status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
		return outage{err} // a proxy says any of these while the relay is away
	}
	return err
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
