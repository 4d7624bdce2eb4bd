package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"gaterelay/internal/store/rows"
	"gaterelay/internal/store/sqlitefile"
)

// dataFiles is how many of a server's watched files hold data. They come first: the
// database, and then its log.
const dataFiles = 2

var sqliteWords = strings.NewReplacer("{blob}", "BLOB", "{key}", "INTEGER PRIMARY KEY",
	"{actor includes}", `instr(CAST(', ' || e.actor || ', ' AS BLOB), ?) > 0`,
	// The lock file already keeps other servers out.
	"{lock schema}", "", "{before migration}", "", "{own event ids}", "",
	// This gives back the disk space of the log, which has grown to hold the whole database.
	"{after migration}", `PRAGMA wal_checkpoint(TRUNCATE)`,
	// claim marks a backup in the file's header, which every format has.
	"{create origin}", "", "{is restored}", `(SELECT user_version = 1 FROM pragma_user_version)`, "{note restore}", `PRAGMA user_version = 0`,
	"{check integrity}", `PRAGMA integrity_check(1)`)

// sqliteDialect is one SQLite file. One process at a time may serve from it, which a
// lock file decides when it opens, so there are no standbys.
type sqliteDialect struct {
	path    string // absolute, with no symbolic link in it
	files   sqlitefile.Watch
	headers *sqlitefile.HeaderWatch // nil in a reader
	lock    *flock.Flock            // nil in a reader
	leading atomic.Bool
	// anchor is a connection that a server keeps for as long as it has the file open.
	// SQLite removes its log when the last connection closes, so with this one the
	// log can go missing only because somebody deleted it.
	anchor *sql.Conn
	// salvaged is the error for files that went missing, once salvage has run.
	salvaged atomic.Pointer[error]
}

func connectSQLite(ctx context.Context, dsn string, serving bool) (_ *DB, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("RELAY_DATABASE %s: %w", dsn, err)
		}
	}()
	path, err := sqlitefile.Locate(dsn, serving)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !serving:
		return nil, fmt.Errorf("%w: there is no such file; give the path that `relay serve` uses", ErrAbsent)
	case errors.Is(err, sqlitefile.ErrNotAFile):
		return nil, fmt.Errorf("%w: name a file, such as relay.db", ErrForeign)
	case err != nil:
		return nil, err
	}
	if err := sqlitefile.RefuseStaleLog(ctx, path); err != nil {
		return nil, err
	}
	// Even a reader opens the file for writing if it may: a read-only connection
	// would leave the -wal and -shm files behind.
	db, err := newSQLiteDB(path, sqlitefile.ReadWriteURI(path, fmt.Sprintf("query_only(%t)", !serving)))
	if err != nil {
		return nil, err
	}
	d := db.dialect.(*sqliteDialect)
	// Nothing is changed until the file is known to be ours.
	format, err := db.format(ctx, db.pool)
	if err == nil {
		err = d.files.Add(path)
	}
	if err == nil && serving {
		err = d.claim(ctx, db.pool, format != 0)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

// FindFile returns the one true name of a SQLite database's file, once it has seen that a
// relay can open it.
func FindFile(ctx context.Context, dsn string) (string, error) {
	db, err := connectSQLite(ctx, dsn, false)
	if err != nil {
		return "", err
	}
	return db.dialect.(*sqliteDialect).path, db.Close()
}

func newSQLiteDB(path, uri string) (*DB, error) {
	pool, err := sql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(maxReaders)
	pool.SetMaxIdleConns(maxReaders)
	return &DB{pool: pool, dialect: &sqliteDialect{path: path}}, nil
}

// claim makes this process the file's only server, and the file private.
func (d *sqliteDialect) claim(ctx context.Context, pool *sql.DB, hasTables bool) (err error) {
	d.lock, err = sqlitefile.Lock(d.path)
	if errors.Is(err, ErrInUse) {
		return fmt.Errorf("%w: stop it, give this one its own file, or use PostgreSQL to run several", err)
	} else if err != nil {
		return err
	}
	// Sidecar files made later take the main file's mode.
	for _, suffix := range []string{"", sqlitefile.WALSuffix, sqlitefile.SHMSuffix} {
		if err := os.Chmod(d.path+suffix, sqlitefile.PrivateMode); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: the relay's user must own the file", err)
		}
	}
	// Skipping the file's timestamps makes a commit cheaper and no less durable.
	// Systems without fdatasync keep to fsync.
	_, _ = sqlite.Fdatasync(true)
	if d.anchor, err = pool.Conn(ctx); err != nil {
		return err
	}
	// A backup is not in WAL mode, however it came here, and a file that has served is.
	// The mark outlasts the change of mode.
	var mode string
	if err := d.anchor.QueryRowContext(ctx, `PRAGMA journal_mode`).Scan(&mode); err != nil {
		return err
	}
	if hasTables && mode != "wal" {
		if _, err := d.anchor.ExecContext(ctx, `PRAGMA user_version = 1`); err != nil {
			return err
		}
	}
	// The first read is what opens the log.
	if _, err = d.anchor.ExecContext(ctx, `PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_schema`); err != nil {
		return err
	}
	if d.headers, err = sqlitefile.WatchHeaders(d.path); err != nil {
		return err
	}
	return d.files.Add(d.path+sqlitefile.WALSuffix, d.path+sqlitefile.SHMSuffix, d.path+sqlitefile.LockSuffix)
}

func (*sqliteDialect) translate(query string) string { return sqliteWords.Replace(query) }

func (*sqliteDialect) hasTables(ctx context.Context, q rows.Querier) (bool, error) {
	var all, ours int
	err := q.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE name = 'relay_meta') FROM sqlite_schema`).Scan(&all, &ours)
	switch {
	case hasSQLiteCode(err, sqlitelib.SQLITE_NOTADB), all > 0 && ours == 0:
		return false, fmt.Errorf("%w: name the relay's own file, or a new one", ErrForeign)
	case hasSQLiteCode(err, sqlitelib.SQLITE_CORRUPT):
		return false, damagedFile(err.Error())
	}
	return ours > 0, err
}

func hasSQLiteCode(err error, code int) bool {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	return ok && refusal.Code()&0xff == code
}

func damagedFile(finding string) error {
	return rows.Damaged(fmt.Sprintf("SQLite says %q", finding))
}

func (d *sqliteDialect) acquire(ctx context.Context, _ func()) (writer, error) {
	if !d.leading.CompareAndSwap(false, true) {
		return nil, ErrStandby
	}
	w, err := newSQLiteWriter(ctx, d)
	if err != nil {
		d.leading.Store(false)
	}
	return w, err
}

func (d *sqliteDialect) hasLeader(context.Context) (bool, error) { return d.leading.Load(), nil }

func (d *sqliteDialect) checkFiles() error {
	return cmp.Or(d.headers.CheckDatabase(), d.files.Check(len(d.files)))
}

// checkDataFiles is checkFiles for only the database and its log.
func (d *sqliteDialect) checkDataFiles() error {
	return cmp.Or(d.files.Check(dataFiles), d.headers.CheckDatabase())
}

// close releases the lock last, so that the next server finds the file closed.
func (d *sqliteDialect) close(pool *sql.DB) (err error) {
	if d.anchor != nil {
		err = d.salvageIfGone()
		if errors.Is(err, ErrOverwritten) {
			// The anchor stays open until the process ends. Closing the last connection
			// would copy the log into the main file, and the two no longer belong together.
			return errors.Join(err, pool.Close(), d.lock.Close())
		}
		_ = d.anchor.Close()
	}
	err = errors.Join(err, pool.Close(), d.headers.Close())
	if d.lock != nil {
		err = errors.Join(err, d.lock.Close())
	}
	return err
}
