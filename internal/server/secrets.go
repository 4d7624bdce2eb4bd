package server

import (
	"time"

	"golang.org/x/time/rate"

	"gaterelay/internal/approval"
	"gaterelay/internal/config"
	"gaterelay/signature"
	"gaterelay/webhookin"
)

// previousSecretNoticeEvery keeps a busy caller from filling the log during a rotation.
const previousSecretNoticeEvery = 10 * time.Minute

func (s *Server) newWebhookAuth() *webhookin.Authenticator {
	verifier := signature.New(s.cfg.GateSecretHeader, s.cfg.GateSecret, s.cfg.GateSecretPrevious)
	verifier.OnPrevious = s.previousSecretUsed(approval.SourceGate, &s.cfg.Env.GateSecretPrevious)
	return webhookin.NewAuthenticator(verifier, s.log)
}

func (s *Server) newPluginAuth() *signature.Verifier {
	verifier := signature.New("Authorization", s.cfg.WardcellSecret, s.cfg.WardcellSecretPrevious)
	verifier.OnPrevious = s.previousSecretUsed(approval.SourceWardcell, &s.cfg.Env.WardcellSecretPrevious)
	return verifier
}

// previousSecretUsed returns what to do for each call that proves a guard's previous secret:
// count it, and now and then log it, so that the operator knows when that secret can go.
func (s *Server) previousSecretUsed(source approval.Source, previous *config.Variable) func() {
	calls := s.metrics.PreviousSecretCalls(source)
	notices := rate.Sometimes{Interval: previousSecretNoticeEvery}
	return func() {
		calls.Inc()
		notices.Do(func() {
			s.log.Warn("a caller still uses the previous secret", "source", source, "variable", previous.Name)
		})
	}
}
