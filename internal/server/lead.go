package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"gaterelay/internal/seal"
	"gaterelay/internal/server/standby"
	"gaterelay/internal/store"
	"gaterelay/relay/schedule"
)

const (
	// leadInterval is the pause between tries at becoming the active relay.
	leadInterval = 150 * time.Millisecond
	// fileCheckInterval is how often an active relay looks that its SQLite files are still there.
	fileCheckInterval = 250 * time.Millisecond
	pruneInterval     = 10 * time.Minute
)

var errSameAddress = errors.New("the active relay advertises this one's address; give each its own RELAY_ADVERTISE_URL")

// lead is the leader loop: it makes this process the active relay whenever it can, until
// ctx ends. A term is one spell of being active, with a database session and an engine
// of its own. Between terms the process stands by if another relay is active, and
// otherwise refuses requests.
//
// It calls settled each time that it knows whether it is active, standing by or neither.
// It returns an error only if trying again cannot help.
func (s *Server) lead(ctx context.Context, calls *standby.Handler, advertised string, settled func()) error {
	var latest *engine
	var filesGone string // the text of the latest ErrFileGone
	complaints := rate.Sometimes{Interval: 5 * time.Second}
	if s.db.Outdated() {
		s.log.Info("the database has an older format, which this relay migrates when it becomes active")
	}
	for {
		session, err := s.db.Lead(ctx, advertised)
		standingBy := errors.Is(err, store.ErrStandby)
		if standingBy {
			if leader, _ := s.db.Leader(ctx); leader == advertised {
				standingBy, err = false, errSameAddress
			}
		}
		if standingBy && !s.standingBy.Load() {
			s.log.Info("standing by: another relay is active")
		}
		if err == nil {
			var next *engine
			if next, err = s.startEngine(ctx, session, latest); err == nil {
				latest = next
				err = s.serveTerm(ctx, latest, session, calls, settled)
			}
			session.Close()
		}
		s.standingBy.Store(standingBy)

		switch {
		case errors.Is(err, store.ErrSealKey), errors.Is(err, store.ErrNewer), errors.Is(err, store.ErrDamaged):
			return err
		case errors.Is(err, store.ErrFileGone) && err.Error() != filesGone:
			// The second such error says where the contents were saved, and must not wait its turn.
			filesGone, complaints = err.Error(), rate.Sometimes{Interval: complaints.Interval}
			s.keepSealKey()
			fallthrough
		case err != nil && !standingBy && ctx.Err() == nil:
			complaints.Do(func() { s.log.Error("neither active nor standing by, so requests are refused", "cause", err) })
		}
		settled()
		if !schedule.Pause(ctx, leadInterval) {
			return nil
		}
	}
}

// keepSealKey writes a generated key back if its file went with the database's. Without
// it, the database that was rescued would not open while a request in it is waiting.
func (s *Server) keepSealKey() {
	if s.cfg.Env.SealKey.IsSet() {
		return
	}
	if err := seal.EnsureKeyFile(s.cfg.Database+seal.KeySuffix, s.sealKey); err != nil {
		s.log.Error("could not write the seal key's file again", "cause", err)
	}
}

// serveTerm serves with an engine until ctx ends or the right to write is lost.
func (s *Server) serveTerm(ctx context.Context, engine *engine, session *store.Session, calls *standby.Handler, settled func()) error {
	s.engine.Store(engine)
	_ = engine.door.WithdrawRevoked(ctx) // the last relay may have had other keys; a failure ends the term below
	calls.Activate(s.routes(engine))
	s.log.Info("active")
	settled()

	term, end := context.WithCancel(ctx)
	var pruner sync.WaitGroup
	if s.cfg.Retention > 0 {
		pruner.Go(func() { s.prune(term, session) })
	}
	s.awaitEndOfTerm(ctx, engine, session)
	calls.Deactivate()
	s.engine.Store(nil)
	s.standingBy.Store(false)
	end()
	err := engine.Stop()
	pruner.Wait()
	if err != nil {
		s.metrics.StoreFailures.Inc()
	}
	return err
}

// awaitEndOfTerm gives no cause: the engine's Stop or the next Lead reports it.
func (s *Server) awaitEndOfTerm(ctx context.Context, engine *engine, session *store.Session) {
	fileChecks := time.NewTicker(fileCheckInterval)
	defer fileChecks.Stop()
	for s.db.CheckFiles() == nil {
		select {
		case <-fileChecks.C:
			continue
		case <-ctx.Done():
		case <-engine.Done():
		case <-session.Lost():
		}
		return
	}
}

// prune applies RELAY_RETENTION now and then, until ctx ends.
func (s *Server) prune(ctx context.Context, session *store.Session) {
	for {
		now := time.Now()
		if err := session.Prune(ctx, now.Add(-s.cfg.Retention), now); err != nil && ctx.Err() == nil {
			s.log.Error("could not delete old requests", "cause", err)
		}
		if !schedule.Pause(ctx, pruneInterval) {
			return
		}
	}
}
