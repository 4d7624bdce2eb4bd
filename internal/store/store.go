// Package store keeps requests, postings and the audit log in SQLite or PostgreSQL.
//
// Anyone may read through a DB. Writing takes a Session, which one process holds
// at a time.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"

	"gaterelay/internal/seal"
)

// Errors that callers act on. They may come wrapped with details.
var (
	ErrInUse   = errors.New("another relay is serving from this SQLite file")
	ErrAbsent  = errors.New("no relay has written to this database yet")
	ErrForeign = errors.New("this is not a Gate Relay database")
	ErrNewer   = errors.New("the database was written by a newer relay")
	ErrStandby = errors.New("another relay is active")
	ErrNoSuch  = errors.New("no stored request has this id")
	ErrSealKey = errors.New("open requests were sealed under another key: " +
		"restore the earlier RELAY_SEAL_KEY or key file, or start again once they have expired")
)

// dialect is all that differs between SQLite and PostgreSQL.
type dialect interface {
	// translate turns shared SQL, with ? parameters and {blob}, {key} and
	// {serial} column types, into the dialect's own.
	translate(query string) string
	// inspect reports whether the relay's tables exist, or ErrForeign.
	inspect(ctx context.Context, q querier) (bool, error)
	// lockSchema keeps other migrations out until the transaction ends.
	lockSchema(ctx context.Context, tx *sql.Tx) error
	// acquire takes the right to write, or returns ErrStandby. It calls lose if
	// that right ends by itself.
	acquire(ctx context.Context, lose func()) (writer, error)
	// hasLeader reports whether anyone holds the right to write.
	hasLeader(ctx context.Context) (bool, error)
	close() error
}

// querier is a pool or a transaction.
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// DB is an open database. It is safe for concurrent use.
type DB struct {
	pool    *sql.DB
	dialect dialect
	box     *seal.Box // nil in a reader
}

// IsPostgres reports whether dsn is a PostgreSQL URL rather than a SQLite path.
func IsPostgres(dsn string) bool {
	scheme, _, isURL := strings.Cut(strings.ToLower(dsn), "://")
	return isURL && (scheme == "postgres" || scheme == "postgresql")
}

// Open opens a database for serving, and creates or migrates it as needed.
func Open(ctx context.Context, dsn, sealKey string) (*DB, error) {
	db, err := connect(ctx, dsn, true)
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx); err != nil {
		_ = db.Close()
		return nil, err
	}
	db.box = seal.New(sealKey, "stored secrets")
	return db, nil
}

// OpenReader opens an existing database for reading, beside any server.
func OpenReader(ctx context.Context, dsn string) (*DB, error) {
	db, err := connect(ctx, dsn, false)
	if err != nil {
		return nil, err
	}
	if err := db.checkCurrent(ctx); err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

func connect(ctx context.Context, dsn string, serving bool) (*DB, error) {
	switch {
	case IsPostgres(dsn):
		return connectPostgres(ctx, dsn, serving)
	case dsn == "", strings.Contains(dsn, "://"), strings.Contains(dsn, "password="):
		// The value is not quoted, because it may hold a password.
		return nil, errors.New("RELAY_DATABASE must be a file's path or a postgres:// URL")
	}
	return connectSQLite(ctx, dsn, serving)
}

// Leader returns the URL that the active relay advertises, or "" if none is active.
func (db *DB) Leader(ctx context.Context) (string, error) {
	var url string
	held, err := db.dialect.hasLeader(ctx)
	if held {
		err = db.pool.QueryRowContext(ctx, `SELECT leader_url FROM relay_meta`).Scan(&url)
	}
	if err != nil {
		return "", fmt.Errorf("find the active relay: %w", err)
	}
	return url, nil
}

// Ping checks that the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.pool.PingContext(ctx) }

// Close closes the database. Close any Session first.
func (db *DB) Close() error { return errors.Join(db.pool.Close(), db.dialect.close()) }

// stream runs a query and yields its rows as they come. An error is the last item.
func stream[T any](ctx context.Context, db *DB, scan func(*sql.Rows) (T, error), query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		fail := func(err error) { yield(*new(T), fmt.Errorf("read the database: %w", err)) }
		rows, err := db.pool.QueryContext(ctx, db.dialect.translate(query), args...)
		if err != nil {
			fail(err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			item, err := scan(rows)
			if err != nil {
				fail(err)
				return
			}
			if !yield(item, nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			fail(err)
		}
	}
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}
