package server

import (
	"context"
	"time"
)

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
	s.applyPolicy()
	if err := s.certificate.Read(s.cfg); err != nil {
		s.log.Error("the certificate was not reloaded; the old one stays", "cause", err)
	}
}

// applyPolicy has the active engine, if any, act on the policy now in force.
func (s *Server) applyPolicy() {
	if engine := s.engine.Load(); engine != nil {
		// After an error the next engine does this at its start.
		if refused, err := engine.ApplyPolicy(context.Background()); err == nil && refused > 0 {
			s.log.Info("the policy's rules refused open requests", "count", refused)
		}
	}
}

func (s *Server) logPolicyWarnings() {
	for _, warning := range s.policy.Current().Warnings(time.Now()) {
		s.log.Warn("part of the policy has no effect", "cause", warning)
	}
}
