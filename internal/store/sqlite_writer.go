package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"gaterelay/internal/store/sqlitefile"
)

const (
	// walPages is how long the write-ahead log grows before a checkpoint rewinds it.
	walPages = 2000
	// walBytes is its size then, with 4 KiB pages and room for the last commit.
	walBytes = (walPages + 100) * (4096 + 24)
)

// The settings for the two kinds of commit. The log is one file, so a commit that waits
// for the disk covers those before it. Only such a commit may also checkpoint, which takes
// tens of milliseconds and would otherwise hold up a card.
var (
	syncedCommits      = fmt.Sprintf("PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = %d", walPages)
	provisionalCommits = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0"
)

// sqliteWriter is a Session's connection to SQLite. It is not safe for concurrent use.
type sqliteWriter struct {
	dialect  *sqliteDialect
	pool     *sql.DB // only conn comes from it
	conn     *sql.Conn
	prepared map[string]*sql.Stmt // by shared SQL
	settings string               // those in force, if they are known
}

func newSQLiteWriter(ctx context.Context, d *sqliteDialect) (writer, error) {
	if err := d.salvageIfGone(); err != nil {
		return nil, err
	}
	// Only a log that a long read, such as a backup, kept from rewinding is cut back.
	pool, err := sql.Open("sqlite", sqlitefile.ReadWriteURI(d.path, fmt.Sprintf("journal_size_limit(%d)", 2*walBytes)))
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		_ = pool.Close()
		return nil, fmt.Errorf("open the database for writing: %w", err)
	}
	return &sqliteWriter{dialect: d, pool: pool, conn: conn, prepared: map[string]*sql.Stmt{}}, nil
}

func (w *sqliteWriter) write(steps []statement, provisional bool) error {
	d := w.dialect
	if len(steps) == 0 {
		return d.checkDataFiles()
	}
	if provisional { // it promises nothing until the next commit, which looks at the files
		return w.commit(provisionalCommits, steps)
	}
	if err := w.commit(syncedCommits, steps); err != nil {
		return err
	}
	// Done now, this does not hold up the next card. If it fails, that card's commit tries again.
	_ = w.use(provisionalCommits)
	// A commit to a deleted file succeeds, and is lost at exit. Looking before it would leave a gap.
	return cmp.Or(d.checkDataFiles(), d.headers.CheckLog())
}

// commit does not use a sql.Tx, which would prepare each statement anew.
func (w *sqliteWriter) commit(settings string, steps []statement) (err error) {
	if err := w.use(settings); err != nil {
		return err
	}
	if err := w.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = w.exec(`ROLLBACK`) // it fails where SQLite has already rolled back
		}
	}()
	for _, s := range steps {
		if err := w.exec(s.query, s.args...); err != nil {
			return err
		}
	}
	return w.exec(`COMMIT`)
}

// use puts settings in force. Their pragmas act when they are compiled, so they cannot stay prepared.
func (w *sqliteWriter) use(settings string) error {
	if w.settings == settings {
		return nil
	}
	w.settings = ""
	if _, err := w.conn.ExecContext(context.Background(), settings); err != nil {
		return err
	}
	w.settings = settings
	return nil
}

func (w *sqliteWriter) exec(query string, args ...any) error {
	if w.prepared[query] == nil {
		prepared, err := w.conn.PrepareContext(context.Background(), w.dialect.translate(query))
		if err != nil {
			return err
		}
		w.prepared[query] = prepared
	}
	_, err := w.prepared[query].Exec(args...)
	return err
}

func (w *sqliteWriter) close() {
	for _, prepared := range w.prepared {
		_ = prepared.Close()
	}
	_ = w.conn.Close()
	_ = w.pool.Close()
	w.dialect.leading.Store(false)
}
