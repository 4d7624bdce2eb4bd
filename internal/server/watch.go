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
