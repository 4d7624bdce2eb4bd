package server

import (
	"context"
	"os"
	"time"

	"gaterelay/internal/policy"
)

// awaitReloads reloads at each signal and, with RELAY_POLICY_WATCH, at each change of the
// policy file, one at a time, until ctx ends.
func (s *Server) awaitReloads(ctx context.Context, signals <-chan os.Signal) {
	var polls <-chan time.Time
	if s.cfg.PolicyWatch {
		polls = time.Tick(policy.WatchInterval)
	}
	watcher := s.policy.Watch()
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			s.reload(s.policy.Reload)
		case <-polls:
			if loadPolicy := watcher.Poll(); loadPolicy != nil {
				s.reload(loadPolicy)
			}
		}
	}
}

// reload reads the policy file and the certificate again. It keeps whatever is in use if
// its replacement is bad.
func (s *Server) reload(loadPolicy func() error) {
	if err := loadPolicy(); err != nil {
		s.metrics.ReloadFailures.Inc()
		s.log.Error("the policy file was not reloaded; the old one stays", "cause", err)
	} else {
		current := s.policy.Current()
		s.log.Info("policy reloaded", "policy", current.Summary(), "hash", current.Hash())
		s.logPolicyWarnings()
	}
	// The policy already holds for every decision. This may take long, and only catches up with
	// the requests that nobody touches. After an error, the next engine does it at its start.
	if engine := s.engine.Load(); engine != nil {
		go func() {
			_ = engine.door.WithdrawRevoked(context.Background())
			_, _ = engine.ApplyPolicy(context.Background())
		}()
	}
	if err := s.certificate.Read(s.cfg); err != nil {
		s.log.Error("the certificate was not reloaded; the old one stays", "cause", err)
	}
}

func (s *Server) logPolicyWarnings() {
	for _, warning := range s.policy.Current().Warnings(time.Now()) {
		s.log.Warn("part of the policy has no effect", "cause", warning)
	}
	if warning := s.cfg.NobodyCanAsk(s.policy.Current()); warning != "" {
		s.log.Warn(warning)
	}
}
