package store

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"gaterelay/relay"
)

var errClosed = errors.New("this relay has given up the right to write")

// writer is the one connection that may write.
type writer interface {
	// write runs the steps as one transaction. With none, it only proves the
	// right to write. It takes no context, because a commit that is cut short
	// has an unknown result. A provisional one may reach the disk with the next.
	write(steps []step, provisional bool) error
	close()
}

// step is one statement. Its arguments are int64, string, []byte or nil.
type step struct {
	query string
	args  []any
}

func do(query string, args ...any) step { return step{query, args} }

// Session is the right to write. It is safe for concurrent use.
type Session struct {
	db    *DB
	alive context.Context
	lose  func()

	pruning sync.Mutex // one Prune at a time; taken before mu

	mu      sync.Mutex
	writer  writer // nil once closed
	scratch []byte
	posted  map[int64]bool // during a Prune, the members of the postings committed since it began
}

var _ relay.Store = (*Session)(nil)

// Lead makes one try at becoming the active relay, which standbys then find at
// advertiseURL. It returns ErrStandby if another is active, and fails while the
// database refuses writes.
func (db *DB) Lead(ctx context.Context, advertiseURL string) (*Session, error) {
	if db.box == nil {
		return nil, errors.New("the database is open for reading only")
	}
	alive, lose := context.WithCancel(context.Background())
	w, err := db.dialect.acquire(ctx, lose)
	if err != nil {
		lose()
		return nil, err
	}
	s := &Session{db: db, writer: w, alive: alive, lose: lose}
	// A newer relay may have migrated the database while this one stood by.
	ctx, release := s.whileAlive(ctx)
	defer release()
	if err = db.checkCurrent(ctx); err == nil {
		err = s.write([]step{do(`UPDATE relay_meta SET term = term + 1, leader_url = ?`, advertiseURL)})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Lost is closed once the session is known to have ended, by Close or otherwise.
func (s *Session) Lost() <-chan struct{} { return s.alive.Done() }

// Close gives up the right to write. It may be called more than once.
func (s *Session) Close() {
	s.lose()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writer != nil {
		s.writer.close()
		s.writer = nil
	}
}

// whileAlive ends ctx with the session, so that no read outlasts a partition.
func (s *Session) whileAlive(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.alive, cancel)
	return ctx, func() { stop(); cancel() }
}

// write needs mu, once the session is shared.
func (s *Session) write(steps []step) error { return s.transact(steps, false) }

func (s *Session) transact(steps []step, provisional bool) error {
	if s.writer == nil {
		return errClosed
	}
	if err := s.writer.write(steps, provisional); err != nil {
		return fmt.Errorf("write to the database: %w", err)
	}
	return nil
}
