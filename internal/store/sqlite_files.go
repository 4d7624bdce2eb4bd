package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gaterelay/internal/atomicfile"
)

// This file guards against what people and scripts do to a SQLite database's files.
// On Unix, writes to a file that has been deleted or renamed over still succeed, and
// are lost when the process ends.

// fileWatch remembers which files a database was opened with. It is filled while the
// database opens, and only read after that.
type fileWatch []watchedFile

type watchedFile struct {
	path string
	info fs.FileInfo
}

// dataFiles is how many of a server's watched files hold data. They come first: the
// database, and then its log.
const dataFiles = 2

func (w *fileWatch) add(paths ...string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		*w = append(*w, watchedFile{path, info})
	}
	return nil
}

// check returns ErrFileGone unless each of the first n files still has its name.
func (w fileWatch) check(n int) error {
	for _, file := range w[:n] {
		now, err := os.Stat(file.path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, file.info) {
			return fmt.Errorf("%s %w", file.path, ErrFileGone)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// salvageIfGone returns nil while all the files are in place. Otherwise it saves what
// has been committed, which this process can still reach, and returns an error that
// says what to do, then and ever after. Serving does not resume by itself: a relay
// that carried on with an empty database would have forgotten every cap and block.
func (d *sqliteDialect) salvageIfGone() error {
	if err := d.salvaged.Load(); err != nil {
		return *err
	}
	gone := d.checkFiles()
	if !errors.Is(gone, ErrFileGone) {
		return gone
	}
	gone = fmt.Errorf("%w: %s", gone, d.salvage())
	d.salvaged.Store(&gone)
	return gone
}

// salvage returns the advice for the operator.
func (d *sqliteDialect) salvage() string {
	ctx := context.Background()
	// This moves the log's commits into the main file. It also empties the log, which
	// can then never be replayed onto a file that has taken the main file's name.
	var busy, frames, moved int
	err := d.anchor.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &moved)
	if err == nil && busy == 0 && d.files.check(1) == nil {
		return "everything is safe in " + d.path + "; restart the relay"
	}
	rescued := d.path + ".rescued-" + time.Now().UTC().Format(fileTimeLayout)
	err = atomicfile.Create(rescued, func(draft string) error {
		_, err := d.anchor.ExecContext(ctx, `VACUUM INTO ?`, draft)
		return err
	})
	if err != nil {
		return fmt.Sprintf("its contents could not be saved (%v); stop the relay and %s", err, restoreAdvice)
	}
	return fmt.Sprintf("its contents were saved; to keep them, stop the relay, run `relay restore %s` and start it", rescued)
}

// fileTimeLayout is a time that may stand in a file's name on every system.
const fileTimeLayout = "20060102T150405.000Z"

// refuseStaleLog returns ErrStaleLog if a backup was copied over a database whose log
// is still there. SQLite would replay that log onto the backup, which corrupts it or
// undoes the restore. The header tells: a backup is not in WAL mode, and a file that
// is not in WAL mode has no log of its own.
func refuseStaleLog(ctx context.Context, path string) error {
	if hasLog(path) && isRollbackMode(ctx, path) {
		return fmt.Errorf("%w: run `relay restore` with that backup, which sets %s aside", ErrStaleLog, filepath.Base(path+walSuffix))
	}
	return nil
}

func hasLog(path string) bool {
	log, err := os.Stat(path + walSuffix)
	return err == nil && log.Size() > 0
}

// isRollbackMode is false for a file that cannot be read, which opening it then reports.
// It reads through SQLite, for the reason given at locate.
func isRollbackMode(ctx context.Context, path string) bool {
	file, err := sql.Open("sqlite", immutableURI(path))
	if err != nil {
		return false
	}
	defer file.Close()
	// Byte 18 of the header is 1 or, in WAL mode, 2: https://sqlite.org/fileformat.html
	var is bool
	err = file.QueryRowContext(ctx, `SELECT substr(data, 19, 1) = x'01' FROM sqlite_dbpage WHERE pgno = 1`).Scan(&is)
	return err == nil && is
}
