package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gaterelay/internal/atomicfile"
	"gaterelay/internal/store"
	"gaterelay/internal/store/sqlitefile"
)

// Restored is what Restore did.
type Restored struct {
	store.Contents
	// Kept is the new name of the database that was replaced, or "" if there was none.
	// Restoring that file undoes this restore.
	Kept string
}

// Restore replaces a SQLite database with a verified copy of a backup, and keeps the
// one that it replaces. It returns store.ErrInUse while a relay is serving.
//
// The next relay to serve from it finds Snapshot.Restored set.
func Restore(ctx context.Context, dsn, file string) (restored Restored, err error) {
	if store.IsPostgres(dsn) {
		return restored, errors.New("the database is PostgreSQL, which has its own tool: stop every relay, and run pg_restore into an empty database")
	}
	path, err := resolve(dsn)
	if err != nil {
		return restored, fmt.Errorf("RELAY_DATABASE %s: %w", dsn, err)
	}
	from, err := backupURI(ctx, file)
	if err != nil {
		return restored, err
	}
	lock, err := sqlitefile.Lock(path)
	if errors.Is(err, store.ErrInUse) {
		return restored, fmt.Errorf("%s: %w: stop it first", dsn, err)
	} else if err != nil {
		return restored, err
	}
	defer lock.Close()
	if err := sqlitefile.GiveToOwnerOf(path, lock.Path()); err != nil {
		return restored, err
	}
	draft, err := atomicfile.Draft(path, func(draft string) (err error) {
		if restored.Contents, err = store.CopyVerified(ctx, from, draft); err != nil {
			return err
		}
		return sqlitefile.GiveToOwnerOf(path, draft)
	})
	if errors.Is(err, store.ErrForeign) { // whose advice is for RELAY_DATABASE
		err = fmt.Errorf("%w: give a file that `relay backup` wrote, not compressed", store.ErrForeign)
	}
	if err != nil {
		return restored, fmt.Errorf("%s was not restored, and nothing was changed: %w", file, err)
	}
	defer os.Remove(draft)
	restored.Kept, err = replaceDatabase(path, draft)
	return restored, err
}

// backupURI opens a backup without writing beside it, unless it has a log of its own,
// as a database that a restore kept may.
func backupURI(ctx context.Context, file string) (string, error) {
	if _, err := os.Stat(file); err != nil {
		return "", err
	}
	path, err := sqlitefile.Locate(file, false)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if sqlitefile.HasLog(path) && !sqlitefile.IsRollbackMode(ctx, path) {
		return sqlitefile.ReadWriteURI(path), nil
	}
	return sqlitefile.ImmutableURI(path), nil
}

// replaceDatabase gives the old database and its log a second name, and then moves the
// new one in. A crash leaves the old database whole, or the new one whole, or the new
// one beside the old log, which sqlitefile.RefuseStaleLog catches.
func replaceDatabase(path, replacement string) (kept string, err error) {
	name := path + ".replaced-" + time.Now().UTC().Format(sqlitefile.TimeLayout)
	for _, suffix := range []string{sqlitefile.WALSuffix, ""} {
		err := os.Link(path+suffix, name+suffix)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("keep the old database: %w", err)
		}
		if err == nil && suffix == "" {
			kept = name
		}
	}
	folder := filepath.Dir(path)
	if err := atomicfile.SyncDir(folder); err != nil {
		return kept, err
	}
	if err := os.Rename(replacement, path); err != nil {
		return kept, err
	}
	for _, suffix := range []string{sqlitefile.WALSuffix, sqlitefile.SHMSuffix} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return kept, err
		}
	}
	return kept, atomicfile.SyncDir(folder)
}
