// Package gatesim stands in for Invarix Gate, which needs a licence. It is built
// from Gate's published description and has never been compared with the real one.
package gatesim

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Path is where the review pages are, below Config.PublicURL.
const Path = "/invarix-gate/approvals/"

// DefaultSecretHeader is this package's own choice; Gate's description names no header.
const DefaultSecretHeader = "X-Gate-Secret"

// Config mirrors Gate's options. Only the two URLs are required.
type Config struct {
	WebhookURL string
	PublicURL  string       // where the Gate is served; a path in it is part of the routes
	HTTP       *http.Client // nil for a plain one

	Secret       string
	SecretHeader string // in Authorization, the secret follows "Bearer "
	HMAC         bool   // prove the secret on a webhook as sha256=HEX of the body

	TokenLifetime   time.Duration // 30 minutes
	ApprovalTimeout time.Duration // 10 minutes
	MaxPending      int           // 256

	RequireInboundSecret bool
	Authorization        string // when set, both routes demand this Authorization value
}

// Gate plays both halves of the real package: the broker, which posts a webhook for each
// escalation and waits for the answer, and the http.Handler for the review pages. It is
// safe for concurrent use, and starts no goroutine, so it works inside a synctest bubble.
type Gate struct {
	cfg   Config
	route string

	mu       sync.Mutex
	answered sync.Map             // review.Result by the digest of a token that a browser used
	pending  map[string]*Approval // by ID
}

// New checks the configuration, as Gate does at construction.
func New(cfg Config) (*Gate, error) {
	cfg.PublicURL = strings.TrimRight(cfg.PublicURL, "/")
	cfg.HTTP = cmp.Or(cfg.HTTP, &http.Client{})
	cfg.SecretHeader = http.CanonicalHeaderKey(cmp.Or(cfg.SecretHeader, DefaultSecretHeader))
	cfg.TokenLifetime = cmp.Or(cfg.TokenLifetime, 30*time.Minute)
	cfg.ApprovalTimeout = cmp.Or(cfg.ApprovalTimeout, 10*time.Minute)
	cfg.MaxPending = cmp.Or(cfg.MaxPending, 256)

	public, publicOK := httpURL(cfg.PublicURL)
	_, webhookOK := httpURL(cfg.WebhookURL)
	switch {
	case !publicOK || !webhookOK:
		return nil, errors.New("gatesim: PublicURL and WebhookURL must be http or https URLs")
	case cfg.TokenLifetime < 0 || cfg.ApprovalTimeout < 0 || cfg.MaxPending < 0:
		return nil, errors.New("gatesim: TokenLifetime, ApprovalTimeout and MaxPending cannot be negative")
	case cfg.Secret == "" && (cfg.RequireInboundSecret || cfg.HMAC):
		return nil, errors.New("gatesim: RequireInboundSecret and HMAC need a Secret")
	case cfg.RequireInboundSecret && cfg.Authorization != "" && cfg.SecretHeader == "Authorization":
		return nil, errors.New("gatesim: the inbound secret and Authorization cannot share a header")
	}
	return &Gate{cfg: cfg, route: public.Path + Path, pending: map[string]*Approval{}}, nil
}

// Pending counts the runs that are waiting.
func (g *Gate) Pending() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.pending)
}

// secretValue is the secret as it appears in its header.
func (g *Gate) secretValue() string {
	if g.cfg.SecretHeader == "Authorization" {
		return "Bearer " + g.cfg.Secret
	}
	return g.cfg.Secret
}

func httpURL(s string) (*url.URL, bool) {
	u, err := url.Parse(s)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
