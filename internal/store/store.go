// Package store keeps requests, chat messages, standing answers and the audit log in
// SQLite or PostgreSQL.
//
// Anyone may read through a DB. Writing takes a Session, which DB.Lead gives to one
// process at a time: that is the leader election. The SQL is shared, and a dialect
// holds what differs. schema.go describes the tables.
//
// Package history has the queries for people, and package backup copies a SQLite database.
// Their tests are here, with the databases and fixtures that they need.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"gaterelay/internal/seal"
	"gaterelay/internal/store/rows"
	"gaterelay/internal/store/sqlitefile"
)

// Errors that callers act on. They may come wrapped with details.
var (
	ErrInUse   = sqlitefile.ErrInUse
	ErrAbsent  = errors.New("no relay has written to this database yet")
	ErrForeign = errors.New("this is not a Gate Relay database")
	ErrNewer   = errors.New("the database was written by a newer relay")
	ErrOlder   = errors.New("the database has the first release's format: read it with that release, " +
		"or let this version's `relay serve` migrate it, or a restored copy of it")
	ErrMigrated    = errors.New("the database has been migrated to a newer format since it was opened")
	ErrStandby     = errors.New("another relay is active")
	ErrDamaged     = rows.ErrDamaged
	ErrFileGone    = sqlitefile.ErrGone
	ErrOverwritten = sqlitefile.ErrOverwritten
	ErrStaleLog    = sqlitefile.ErrStaleLog
	ErrPooler      = errors.New("it is behind a pooler in transaction or statement mode, where several relays would be active at once: " +
		"connect directly, or give the relay's database pool_mode=session")
	ErrSealKey = errors.New("open requests were sealed under another key: " +
		"restore the earlier RELAY_SEAL_KEY or key file, or start again once they have expired")
)

// dialect is all that differs between SQLite and PostgreSQL.
type dialect interface {
	// translate turns shared SQL into the dialect's own. Shared SQL has ? for parameters,
	// and these words, some of which a dialect may leave empty:
	//
	//	{blob}, {key}       the column types for bytes, and for a primary key
	//	{actor includes}    the condition that an event's actor holds the parameter
	//	{lock schema}       keeps other relays from creating the tables, until the transaction ends
	//	{before migration}  comes first in a migration's transaction
	//	{own event ids}     stops the database from numbering events, as it did in format 1
	//	{after migration}   follows its commit
	//	{check integrity}   selects "ok", or what is corrupt in the database's own structures
	//	{create origin}     makes what the next two need, in a new or a migrated database
	//	{is restored}       the condition that the database is a restored backup
	//	{note restore}      makes that condition false
	translate(query string) string
	// hasTables reports whether the relay's tables exist, or ErrForeign.
	hasTables(ctx context.Context, q rows.Querier) (bool, error)
	// acquire takes the right to write, or returns ErrStandby. It calls lose if
	// that right ends by itself.
	acquire(ctx context.Context, lose func()) (writer, error)
	// hasLeader reports whether anyone holds the right to write.
	hasLeader(ctx context.Context) (bool, error)
	// checkFiles returns ErrFileGone if a file of the database has lost its name, and
	// ErrOverwritten if it has lost its contents.
	checkFiles() error
	// close closes the pool, and whatever else the dialect holds.
	close(pool *sql.DB) error

	// checkWritable reports why a server could not create, migrate or write a database
	// that has this format. It changes nothing.
	checkWritable(ctx context.Context, format int) error
	// updateRows sets columns in one or more rows, which are in the order of their keys.
	updateRows(ctx context.Context, tx *sql.Tx, table, key string, columns []string, updates []rowUpdate) error
}

// sealPurpose derives the key for stored secrets. It is part of every format.
const sealPurpose = "stored secrets"

// maxReaders is how many connections a DB opens besides that of its Session.
const maxReaders = 4

// DB is an open database. It is safe for concurrent use.
type DB struct {
	pool    *sql.DB
	dialect dialect
	box     *seal.Box // nil in a reader
	opened  int       // the format that it had when it was opened
}

// IsPostgres reports whether dsn is a PostgreSQL URL rather than a SQLite path.
func IsPostgres(dsn string) bool {
	scheme, _, isURL := strings.Cut(strings.ToLower(dsn), "://")
	return isURL && (scheme == "postgres" || scheme == "postgresql")
}

// Open opens a database for serving, and creates it if it is new. One in an older
// format stays so until Lead.
func Open(ctx context.Context, dsn, sealKey string) (*DB, error) {
	db, err := connect(ctx, dsn, true)
	if err != nil {
		return nil, err
	}
	if err := db.createIfEmpty(ctx); err != nil {
		_ = db.Close()
		return nil, err
	}
	db.box = seal.New(sealKey, sealPurpose)
	return db, nil
}

// OpenReader opens an existing database for reading, beside any server. It returns
// ErrOlder for format 1, whose records only a migration reads.
func OpenReader(ctx context.Context, dsn string) (*DB, error) {
	db, err := connect(ctx, dsn, false)
	if err != nil {
		return nil, err
	}
	db.opened, err = db.format(ctx, db.pool)
	switch {
	case err != nil:
	case db.opened == 0:
		err = fmt.Errorf("%w: check RELAY_DATABASE", ErrAbsent)
	case db.opened == 1:
		err = ErrOlder
	default:
		return db, nil
	}
	_ = db.Close()
	return nil, err
}

// connect takes anything but a PostgreSQL URL for a path, and quotes it in errors. Package
// config has refused the other connection strings, which may hold a password.
func connect(ctx context.Context, dsn string, serving bool) (*DB, error) {
	if IsPostgres(dsn) {
		return connectPostgres(ctx, dsn, serving)
	}
	return connectSQLite(ctx, dsn, serving)
}

// Outdated reports whether Open found an older format, which the next Lead that
// succeeds will have migrated.
func (db *DB) Outdated() bool { return db.opened != 0 && db.opened < currentFormat }

// Format is the format that the database had when it was opened, or 0 if it was new.
func (db *DB) Format() int { return db.opened }

// Source is where queries run.
func (db *DB) Source() rows.Source {
	return rows.Source{Querier: db.pool, Translate: db.dialect.translate}
}

// LastEventID returns an event id that no stored event exceeds, and every later one will.
func (db *DB) LastEventID(ctx context.Context) (int64, error) {
	return db.highestKey(ctx, "relay_events", "id", "pruned_event")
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

// CheckFiles returns ErrFileGone once a file of a SQLite database has been deleted or
// replaced, and ErrOverwritten once one has been written over. Commits find that out by
// themselves; this is for noticing it while idle.
func (db *DB) CheckFiles() error { return db.dialect.checkFiles() }

// CheckReadable is for a reader that waits for new events. It returns ErrFileGone after
// a restore, and ErrMigrated or ErrNewer after a migration.
func (db *DB) CheckReadable(ctx context.Context) error {
	if err := db.CheckFiles(); err != nil {
		return err
	}
	format, err := db.format(ctx, db.pool)
	if err == nil && format != db.opened {
		return ErrMigrated
	}
	return err
}

// Close closes the database. Close any Session first.
func (db *DB) Close() error { return db.dialect.close(db.pool) }
