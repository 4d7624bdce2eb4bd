package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// heartbeatEvery keeps an idle session well within silenceLimit.
	heartbeatEvery = time.Second
	// stepAllowance lengthens the timeout of a large transaction.
	stepAllowance = time.Millisecond
)

// postgresWriter writes on the connection that holds the leader's lock, so a
// process that has lost the lock has nothing left to commit with.
type postgresWriter struct {
	dialect *postgresDialect
	lose    func()

	mu         sync.Mutex
	conn       *pgx.Conn
	translated map[string]string // by shared SQL
	heartbeat  *time.Timer       // put off by every write
}

// newPostgresWriter connects and takes the lock, or returns ErrStandby. It calls lose
// if the connection fails later.
func newPostgresWriter(ctx context.Context, d *postgresDialect, lose func()) (writer, error) {
	conn, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, err
	}
	var locked bool
	// A commit must be on disk when it returns, whatever the server's default.
	err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(`+lockClass+`, `+leaderKey+`::int),
		CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END`).Scan(&locked, nil)
	if !locked {
		_ = conn.Close(ctx)
		if err != nil {
			return nil, fmt.Errorf("take the leader's lock: %w", err)
		}
		return nil, ErrStandby
	}
	w := &postgresWriter{dialect: d, lose: lose, conn: conn, translated: map[string]string{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heartbeat = time.AfterFunc(heartbeatEvery, func() {
		if w.write(nil, false) != nil {
			lose()
		}
	})
	return w, nil
}

// write syncs even a provisional batch, which a standby may need after the server fails.
func (w *postgresWriter) write(steps []statement, _ bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), postgresTimeout+time.Duration(len(steps))*stepAllowance)
	defer cancel()
	err := w.send(ctx, steps)
	if w.conn.IsClosed() {
		w.lose()
	} else {
		w.heartbeat.Reset(heartbeatEvery)
	}
	return err
}

// send takes one round trip: the server runs a batch as one transaction.
func (w *postgresWriter) send(ctx context.Context, steps []statement) error {
	if len(steps) == 0 {
		return w.conn.Ping(ctx)
	}
	var batch pgx.Batch
	for _, s := range steps {
		if w.translated[s.query] == "" {
			w.translated[s.query] = w.dialect.translate(s.query)
		}
		batch.Queue(w.translated[s.query], s.args...)
	}
	return w.conn.SendBatch(ctx, &batch).Close()
}

func (w *postgresWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heartbeat.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// Closing alone would free the lock a moment after this returns.
	_, _ = w.conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	_ = w.conn.Close(ctx)
}
