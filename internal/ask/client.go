package ask

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"gaterelay/internal/httpx"
	"gaterelay/internal/longpoll"
)

// KeyVariable is the setting that holds an agent's key.
const KeyVariable = "RELAY_ASK_KEY"

// The errors that a caller may want to tell apart.
var (
	ErrKey      = errors.New("the relay does not know this " + KeyVariable + ": its line from `relay key` must be in the policy that the relay has loaded")
	ErrNotFound = errors.New("the relay knows no such question")
	ErrConflict = errors.New("the id has been used before")
)

// Config says which relay to ask, and as which agent.
type Config struct {
	URL  string // https, or http on loopback
	Key  string
	HTTP *http.Client // nil for httpx.NewClient
}

// Client asks a relay through its door. Only a nil error comes with an answer. It is safe for
// concurrent use.
type Client struct{ relay longpoll.Caller }

// NewClient checks the settings, and makes no call.
func NewClient(cfg Config) (*Client, error) {
	base, err := longpoll.ParseURL(cfg.URL)
	if cfg.URL == "" {
		err = errors.New(longpoll.URLVariable + " is not set")
	}
	err = errors.Join(err, checkKey(cfg.Key))
	if err != nil {
		return nil, err
	}
	if cfg.HTTP == nil {
		cfg.HTTP, err = httpx.NewClient()
		if err != nil {
			return nil, err
		}
	}
	return &Client{longpoll.Caller{URL: base, Part: Path, Secret: cfg.Key, Rejected: ErrKey, HTTP: cfg.HTTP}}, nil
}

func checkKey(key string) error {
	switch {
	case key == "":
		return errors.New(KeyVariable + " is not set")
	case strings.HasPrefix(key, "sha256:"):
		return errors.New(KeyVariable + " holds the hash that belongs in the policy file; give it the key itself")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New(KeyVariable + " holds a space, a line break or a character outside ASCII; copy the key alone")
	}
	return nil
}

// Ask hands the relay a question, and returns once that is decided or on its way to chat. It
// tries an absent relay for under five seconds. A question without an ID gets one, so that
// trying again cannot ask twice.
func (c *Client) Ask(ctx context.Context, q Question) (Answer, error) {
	if q.ID == "" {
		q.ID = rand.Text()
	}
	return longpoll.Insist(ctx, func(ctx context.Context) (Answer, error) {
		return c.exchange(ctx, q.ID, longpoll.Call{Method: http.MethodPost, Path: Path, Body: q})
	})
}

// Wait returns a question's final answer. It rides out a restart of the relay.
func (c *Client) Wait(ctx context.Context, id string) (Answer, error) {
	return longpoll.Await(ctx, func(ctx context.Context, probe bool) (Answer, bool, error) {
		call := longpoll.Call{Method: http.MethodGet, Path: Path + "/" + url.PathEscape(id)}
		if probe {
			call.Query = url.Values{"wait": {"0"}}
		}
		answer, err := c.exchange(ctx, id, call)
		return answer, answer.State == Waiting, err
	})
}

// Withdraw ends a question, and returns how it ended: that may have been before.
func (c *Client) Withdraw(ctx context.Context, id string, cause Cause) (Answer, error) {
	call := longpoll.Call{Method: http.MethodDelete, Path: Path + "/" + url.PathEscape(id), Query: url.Values{"cause": {string(cause)}}}
	return longpoll.Insist(ctx, func(ctx context.Context) (Answer, error) { return c.exchange(ctx, id, call) })
}

// Agent returns the name that the relay gives to the key. It asks nobody anything, and tries once.
func (c *Client) Agent(ctx context.Context) (string, error) {
	body, err := c.do(ctx, longpoll.Call{Method: http.MethodGet, Path: Path})
	if err != nil {
		return "", err
	}
	var identity Identity
	if json.Unmarshal(body, &identity) != nil || identity.Agent == "" {
		return "", c.relay.Unreadable()
	}
	return identity.Agent, nil
}

// exchange makes a call about a question, and returns only an answer that is about that one.
func (c *Client) exchange(ctx context.Context, id string, call longpoll.Call) (Answer, error) {
	body, err := c.do(ctx, call)
	if err != nil {
		return Answer{}, err
	}
	var answer Answer
	if json.Unmarshal(body, &answer) != nil || answer.ID != id || !slices.Contains(States, answer.State) {
		return Answer{}, c.relay.Unreadable()
	}
	return answer, nil
}

func (c *Client) do(ctx context.Context, call longpoll.Call) ([]byte, error) {
	body, err := c.relay.Do(ctx, call)
	refusal, refused := errors.AsType[*longpoll.Refusal](err)
	switch {
	case !refused:
	case refusal.Status == http.StatusConflict:
		err = fmt.Errorf("%w: %w", ErrConflict, err)
	case refusal.Status == http.StatusNotFound && call.Path == Path, refusal.Status == http.StatusMethodNotAllowed:
		err = fmt.Errorf("the relay has no %[1]s there: give %[2]s without %[1]s, and check that the relay is new enough to have it", Path, longpoll.URLVariable)
	case refusal.Status == http.StatusNotFound:
		err = ErrNotFound
	}
	return body, err
}
