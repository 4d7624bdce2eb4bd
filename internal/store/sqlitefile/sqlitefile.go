// Package sqlitefile deals with the files of a SQLite database, and with what people and scripts
// do to them. It knows nothing of the tables.
package sqlitefile

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// Errors that callers act on. They may come wrapped with details.
var (
	ErrInUse       = errors.New("another relay is serving from this SQLite file")
	ErrNotAFile    = errors.New("it is not a file")
	ErrGone        = errors.New("was deleted or replaced while the database was open")
	ErrOverwritten = errors.New("was emptied or written over while the database was open")
	ErrStaleLog    = errors.New("a backup was copied over the database, whose old write-ahead log would corrupt it")
)

// PrivateMode is the mode of every file of a database.
const PrivateMode = 0o600

// These follow a database's path to name the files beside it: SQLite's write-ahead
// log, that log's index, and the lock that keeps a second server out.
const (
	WALSuffix  = "-wal"
	SHMSuffix  = "-shm"
	LockSuffix = ".lock"
)

// Locate returns the file's one true name, which the lock and SQLite's sidecar
// files go by. It never opens an existing file: closing that would drop the POSIX
// locks that SQLite holds on it in this process.
func Locate(path string, create bool) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && create:
		file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, PrivateMode)
		if err != nil {
			return "", fmt.Errorf("%w: its folder must exist and be writable", err)
		}
		if err := file.Close(); err != nil {
			return "", err
		}
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", ErrNotAFile
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// ReadWriteURI opens an existing file in the ordinary way, with any further pragmas.
func ReadWriteURI(path string, pragmas ...string) string {
	return fileURI(path, url.Values{
		"mode":    {"rw"},
		"_pragma": append(pragmas, "busy_timeout(2000)", "synchronous(FULL)", "secure_delete(ON)"),
	})
}

// ImmutableURI reads the main file alone: it takes no lock, ignores any log and makes no file.
func ImmutableURI(path string) string {
	return fileURI(path, url.Values{"mode": {"ro"}, "immutable": {"1"}})
}

func fileURI(path string, options url.Values) string {
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String()
}

// Lock returns the held lock of the database at path, or ErrInUse.
func Lock(path string) (*flock.Flock, error) {
	lock := flock.New(path+LockSuffix, flock.SetPermissions(PrivateMode))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrInUse
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}

// TimeLayout is a time that may stand in a file's name on every system.
const TimeLayout = "20060102T150405.000Z"

// RefuseStaleLog returns ErrStaleLog if a backup was copied over a database whose log
// is still there. SQLite would replay that log onto the backup, which corrupts it or
// undoes the restore. The header tells: a backup is not in WAL mode, and a file that
// is not in WAL mode has no log of its own.
func RefuseStaleLog(ctx context.Context, path string) error {
	if HasLog(path) && IsRollbackMode(ctx, path) {
		return fmt.Errorf("%w: run `relay restore` with that backup, which sets %s aside", ErrStaleLog, filepath.Base(path+WALSuffix))
	}
	return nil
}

// HasLog reports whether the database has a write-ahead log that is not empty.
func HasLog(path string) bool {
	log, err := os.Stat(path + WALSuffix)
	return err == nil && log.Size() > 0
}

// IsRollbackMode reports whether the file is not in WAL mode, as a backup is. It is false for a file
// that cannot be read, which opening it then reports. It reads through SQLite, for the reason given at Locate.
func IsRollbackMode(ctx context.Context, path string) bool {
	file, err := sql.Open("sqlite", ImmutableURI(path))
	if err != nil {
		return false
	}
	defer file.Close()
	// Byte 18 of the header is 1 or, in WAL mode, 2: https://sqlite.org/fileformat.html
	var is bool
	err = file.QueryRowContext(ctx, `SELECT substr(data, 19, 1) = x'01' FROM sqlite_dbpage WHERE pgno = 1`).Scan(&is)
	return err == nil && is
}
