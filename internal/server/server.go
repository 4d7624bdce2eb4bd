// Package server is a running relay: it wires the engine to the database, the chat
// platforms and HTTP, takes the lead when it can, and stops in good order.
package server

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	"gaterelay/internal/config"
	"gaterelay/internal/policy"
	"gaterelay/internal/review"
	"gaterelay/internal/seal"
	"gaterelay/internal/server/metrics"
	"gaterelay/internal/store"
	"gaterelay/relay"
	"gaterelay/signature"
	"gaterelay/webhookin"
)

// Server is the parts of a relay process, wired together. They last as long as the
// process; the engine lasts only while this process may write to the database.
type Server struct {
	cfg         *config.Config
	clients     Clients
	log         *slog.Logger
	policy      *policy.Live
	sealKey     string
	db          *store.DB
	webhookAuth *webhookin.Authenticator
	pluginAuth  *signature.Verifier
	signIn      review.SignIn
	metrics     *metrics.Metrics

	certificate Certificate
	engine      atomic.Pointer[engine] // nil unless active
	standingBy  atomic.Bool            // another relay is known to be active
	stopping    chan struct{}          // closed when a stop begins
}

// Open prepares a server and opens its database. Nothing is served before Run.
func Open(ctx context.Context, cfg *config.Config, clients Clients, rules *policy.Live, log *slog.Logger) (_ *Server, err error) {
	s := &Server{cfg: cfg, clients: clients, log: log, policy: rules, sealKey: cfg.SealKey, stopping: make(chan struct{})}
	if err := s.certificate.Read(cfg); err != nil {
		return nil, err
	}
	if s.sealKey == "" {
		s.sealKey, err = seal.KeyFile(cfg.Database + seal.KeySuffix)
		if err != nil {
			return nil, fmt.Errorf("%s: keep a seal key beside it: %w", cfg.Env.Database.Name, err)
		}
	}
	s.signIn, err = NewSignIn(cfg, clients.HTTP, s.sealKey, liveAudience{s})
	if err != nil {
		return nil, err
	}
	s.db, err = store.Open(ctx, cfg.Database, s.sealKey)
	if err != nil {
		return nil, err
	}
	s.metrics = metrics.New(sources, slices.Sorted(maps.Keys(clients.Chats)), s.Engine)
	s.metrics.ReportPolicy(rules.Loaded)
	s.webhookAuth, s.pluginAuth = s.newWebhookAuth(), s.newPluginAuth()
	s.logPolicyWarnings()
	return s, nil
}

// Engine returns the engine, or nil unless this is the active relay.
func (s *Server) Engine() *relay.Relay {
	if engine := s.engine.Load(); engine != nil {
		return engine.Relay
	}
	return nil
}

// Close releases the database, after Run has returned.
func (s *Server) Close() {
	if err := s.db.Close(); err != nil {
		s.log.Error("could not close the database", "cause", err)
	}
}
