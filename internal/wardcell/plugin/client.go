package plugin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"gaterelay/internal/httpx"
	"gaterelay/internal/longpoll"
	"gaterelay/internal/wardcell"
)

const endTimeout = 2 * time.Second

var errRejected = errors.New("the relay rejected the secret: RELAY_WARDCELL_SECRET must be set on the relay, and be the same here")

// client asks the relay on behalf of one run. It is safe for concurrent use.
type client struct {
	relay   longpoll.Caller
	sandbox string
	run     wardcell.Run
	asked   atomic.Uint64 // how many questions there have been; it numbers them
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
	return &client{
		relay:   longpoll.Caller{URL: base, Part: "/wardcell/", Secret: cfg.Secret, Rejected: errRejected, HTTP: cfg.HTTP},
		sandbox: cfg.Sandbox,
		run:     wardcell.Run{Key: rand.Text()},
	}, nil
}

func (c *client) answer(ctx context.Context, to wardcell.Destination) (wardcell.Answer, error) {
	if c.misconfigured != nil {
		return wardcell.Answer{}, fmt.Errorf("wardcell-plugin is misconfigured: %w", c.misconfigured)
	}
	ticket := wardcell.Ticket{Run: c.run, Number: c.asked.Add(1)}
	reply, err := longpoll.Insist(ctx, func(ctx context.Context) (wardcell.Reply, error) {
		return c.exchange(ctx, wardcell.PathAsk, wardcell.Ask{Ticket: ticket, Sandbox: c.sandbox, Destination: to})
	})
	if err == nil && reply.Waiting {
		reply, err = longpoll.Await(ctx, func(ctx context.Context, probe bool) (wardcell.Reply, bool, error) {
			reply, err := c.exchange(ctx, wardcell.PathWait, wardcell.Wait{Ticket: ticket, Probe: probe})
			return reply, reply.Waiting, err
		})
	}
	switch {
	case ctx.Err() != nil:
		return wardcell.Answer{}, errRunEnded
	case err != nil:
		return wardcell.Answer{}, err
	}
	return *reply.Answer, nil
}

func (c *client) endRun(ctx context.Context) error {
	if c.asked.Load() == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	_, err := c.relay.Do(ctx, longpoll.Call{Method: http.MethodPost, Path: wardcell.PathEnd, Body: c.run})
	return err
}

// exchange makes a call that is answered with a Reply, and returns only a valid one.
func (c *client) exchange(ctx context.Context, path string, payload any) (wardcell.Reply, error) {
	body, err := c.relay.Do(ctx, longpoll.Call{Method: http.MethodPost, Path: path, Body: payload})
	if err != nil {
		return wardcell.Reply{}, err
	}
	var reply wardcell.Reply
	if json.Unmarshal(body, &reply) != nil || !reply.Valid() {
		return wardcell.Reply{}, c.relay.Unreadable()
	}
	return reply, nil
}
