package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gaterelay/relay/journal"
)

// microsecondsPerEventID is the tick of the clock that a session's first event id is
// read from. No relay keeps up an event a tick, and the ids have 15 digits, which
// JavaScript and spreadsheets hold exactly.
const microsecondsPerEventID = 10

var errClosed = errors.New("this relay has given up the right to write")

// writer is the one connection that may write.
type writer interface {
	// write runs the steps as one transaction. With none, it only proves the
	// right to write. It takes no context, because a commit that is cut short
	// has an unknown result. A provisional one may reach the disk with the next.
	write(steps []statement, provisional bool) error
	close()
}

// statement is shared SQL with its arguments.
type statement struct {
	query string
	args  []any
}

// Session is the right to write, from Lead until it is closed or lost. It never comes
// back: the next term takes a new Session. It is safe for concurrent use.
type Session struct {
	db    *DB
	alive context.Context // ends with the session
	lose  func()          // ends alive

	mu          sync.Mutex
	writer      writer // nil once closed
	lastEventID int64
}

var _ journal.Store = (*Session)(nil)

// Lead makes one try at becoming the active relay, which standbys then find at
// advertiseURL. It returns ErrStandby if another is active, and fails while the
// database refuses writes. It first migrates a database in an older format.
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
	if err := s.begin(ctx, advertiseURL); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) begin(ctx context.Context, advertiseURL string) error {
	ctx, release := s.whileAlive(ctx)
	defer release()
	// This also refuses a database that a newer relay migrated while this one stood by.
	if err := s.db.migrate(ctx, func() error { return s.write(nil) }); err != nil {
		return err
	}
	last, err := s.db.LastEventID(ctx)
	if err != nil {
		return err
	}
	// A reader of the log may have seen events that the database no longer has, after
	// a restore, a power cut or a failover to a replica. Starting each session from the
	// clock puts its events after those too.
	s.lastEventID = max(last, time.Now().UnixMicro()/microsecondsPerEventID)
	return s.write([]statement{{`UPDATE relay_meta SET term = term + 1, leader_url = ?`, []any{advertiseURL}}})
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

// write commits and waits for the disk. The caller holds mu, once the session is shared.
func (s *Session) write(steps []statement) error { return s.transact(steps, false) }

func (s *Session) transact(steps []statement, provisional bool) error {
	if s.writer == nil {
		return errClosed
	}
	if err := s.writer.write(steps, provisional); err != nil {
		return fmt.Errorf("write to the database: %w", err)
	}
	return nil
}
