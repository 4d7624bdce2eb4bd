package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"os"

	"modernc.org/sqlite"
)

const (
	// walPages is how long the write-ahead log grows before a checkpoint rewinds it.
	walPages = 2000
	// walBytes is its size then, with 4 KiB pages and room for the last commit.
	walBytes = (walPages + 100) * (4096 + 24)
)

// sqliteWriter is a Session's connection to SQLite. It is not safe for concurrent use.
// It uses the driver directly: a commit is on the path from webhook to
// chat, and database/sql would add locks, copies and a goroutine to each.
type sqliteWriter struct {
	dialect  *sqliteDialect
	conn     driver.Conn
	prepared map[string]driver.Stmt
	args     []driver.NamedValue

	mode        string // the pragmas in force, if they are known
	alternating bool   // the latest commit was provisional, as every other one is without load
}

func newSQLiteWriter(d *sqliteDialect) (writer, error) {
	if err := d.salvageIfGone(); err != nil {
		return nil, err
	}
	conn, err := (&sqlite.Driver{}).Open(readWriteURI(d.path,
		fmt.Sprintf("wal_autocheckpoint(%d)", walPages),
		// Commits add to the ends of the tables, and seldom come back to a page.
		"cache_size(-512)",
		// Only a log that a long read, such as a backup, kept from rewinding is cut back.
		fmt.Sprintf("journal_size_limit(%d)", 2*walBytes)))
	if err != nil {
		return nil, fmt.Errorf("open the database for writing: %w", err)
	}
	w := &sqliteWriter{dialect: d, conn: conn, prepared: map[string]driver.Stmt{}}
	err = w.transact(func() error {
		// Without room for it, commits are slower but still right.
		_ = reserveWAL(d.path + walSuffix)
		return nil
	})
	if err != nil {
		w.close()
		return nil, fmt.Errorf("write to the database: %w", err)
	}
	return w, nil
}

// reserveWAL pads the log with zeros, which SQLite ignores, because syncing a file
// that grows costs several times as much. The caller holds SQLite's write lock.
func reserveWAL(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// Page by page: after a large write, Linux may cache and flush in large units.
	zeros := make([]byte, 4096)
	for size := info.Size(); size < walBytes; size += int64(len(zeros)) {
		if _, err := file.Write(zeros); err != nil {
			// A disk this full needs the room for something else.
			return file.Truncate(info.Size())
		}
	}
	return file.Sync()
}

func (w *sqliteWriter) write(steps []statement, provisional bool) error {
	if err := w.commit(steps, provisional); err != nil || provisional && len(steps) > 0 {
		return err // a provisional commit promises nothing until the next, which looks at the files
	}
	// A commit to a deleted file succeeds, and is lost at exit. Looking before it would leave a gap.
	d := w.dialect
	err := cmp.Or(d.files.check(dataFiles), d.headers.checkDatabase())
	if err == nil && len(steps) > 0 {
		err = d.headers.checkLog()
	}
	return err
}

func (w *sqliteWriter) commit(steps []statement, provisional bool) error {
	if len(steps) == 0 {
		return nil
	}
	mode := syncedCommits
	if provisional {
		mode = provisionalCommits
	} else if w.alternating {
		// Going back now keeps this off the way from the next webhook to its card. Should it
		// fail, the next commit tries again.
		defer func() { _ = w.configure(provisionalCommits) }()
	}
	w.alternating = provisional
	if err := w.configure(mode); err != nil {
		return err
	}
	return w.transact(func() error {
		for _, s := range steps {
			if err := w.exec(s); err != nil {
				return err
			}
		}
		return nil
	})
}

// The settings for the two kinds of commit. The log is one file, so a commit that waits
// for the disk covers those before it. Only such a commit may also checkpoint, which takes
// tens of milliseconds and would otherwise hold up a card.
var (
	syncedCommits      = fmt.Sprintf("PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = %d", walPages)
	provisionalCommits = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0"
)

func (w *sqliteWriter) configure(pragmas string) error {
	if w.mode == pragmas {
		return nil
	}
	// A pragma acts when it is compiled, so it cannot be a prepared statement.
	w.mode = "" // a failure may leave half of them in force
	_, err := w.conn.(driver.ExecerContext).ExecContext(context.Background(), pragmas, nil)
	if err == nil {
		w.mode = pragmas
	}
	return err
}

func (w *sqliteWriter) transact(body func() error) error {
	if err := w.exec(newStatement(`BEGIN IMMEDIATE`)); err != nil {
		return err
	}
	err := body()
	if err == nil {
		err = w.exec(newStatement(`COMMIT`))
	}
	if err != nil {
		// It fails where SQLite has already rolled back.
		_ = w.exec(newStatement(`ROLLBACK`))
	}
	return err
}

func (w *sqliteWriter) exec(s statement) (err error) {
	prepared := w.prepared[s.query]
	if prepared == nil {
		if prepared, err = w.conn.Prepare(w.dialect.translate(s.query)); err != nil {
			return err
		}
		w.prepared[s.query] = prepared
	}
	w.args = w.args[:0]
	for i, arg := range s.args {
		w.args = append(w.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	_, err = prepared.(driver.StmtExecContext).ExecContext(context.Background(), w.args)
	clear(w.args)
	return err
}

func (w *sqliteWriter) close() {
	for _, prepared := range w.prepared {
		_ = prepared.Close()
	}
	_ = w.conn.Close()
	w.dialect.leading.Store(false)
}
