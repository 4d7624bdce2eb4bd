package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/atomicfile"
	"gaterelay/internal/seal"
	"gaterelay/internal/store/record"
)

// Backup copies a SQLite database, as it stands at one moment, to a new private file.
// It is safe beside a server, and keeps the database's format. The file appears only
// once the copy has been verified, and never replaces another.
func Backup(ctx context.Context, dsn, file string) (Contents, error) {
	if IsPostgres(dsn) {
		return Contents{}, errors.New("the database is PostgreSQL, which has its own tool: pg_dump --format custom --table 'relay_*' --file FILE URL")
	}
	db, err := connect(ctx, dsn, false)
	if err != nil {
		return Contents{}, err
	}
	defer db.Close()
	path := db.dialect.(*sqliteDialect).path
	if _, err := os.Lstat(file); err == nil {
		return Contents{}, fmt.Errorf("%s exists, and a backup never replaces a file: give a new name", file)
	}
	if isSidecar(file, path) {
		return Contents{}, fmt.Errorf("the relay uses the name %s itself: give another", file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return Contents{}, fmt.Errorf("no backup was written to %s: %w: make that folder first", file, err)
	}
	var contents Contents
	err = atomicfile.Create(file, func(draft string) (err error) {
		contents, err = copyVerified(ctx, readWriteURI(path), draft)
		return err
	})
	if err != nil {
		return contents, fmt.Errorf("no backup was written to %s: %w", file, err)
	}
	return contents, nil
}

// isSidecar reports whether file has one of the names that go with the database at path.
func isSidecar(file, path string) bool {
	file, err := resolve(file)
	return err == nil && slices.Contains([]string{path + walSuffix, path + shmSuffix, path + "-journal", path + lockSuffix, path + seal.KeySuffix}, file)
}

// resolve is locate for a file that need not exist.
func resolve(path string) (string, error) {
	if _, err := os.Lstat(path); err == nil {
		return locate(path, false)
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(folder, filepath.Base(path)))
}

// copyVerified copies the database at a URI into an empty file, and verifies the copy.
func copyVerified(ctx context.Context, fromURI, to string) (Contents, error) {
	from, err := newSQLiteDB("", fromURI)
	if err != nil {
		return Contents{}, err
	}
	defer from.Close()
	if format, err := from.format(ctx, from.pool); err != nil {
		return Contents{}, err
	} else if format == 0 {
		return Contents{}, ErrAbsent
	}
	if _, err := from.pool.ExecContext(ctx, `VACUUM INTO ?`, to); err != nil {
		return Contents{}, asDamage(err)
	}
	copied, err := newSQLiteDB(to, immutableURI(to))
	if err != nil {
		return Contents{}, err
	}
	defer copied.Close()
	return copied.verify(ctx)
}

// Restored is what Restore did.
type Restored struct {
	Contents
	// Kept is the new name of the database that was replaced, or "" if there was none.
	// Restoring that file undoes this restore.
	Kept string
}

// Restore replaces a SQLite database with a verified copy of a backup, and keeps the
// one that it replaces. It returns ErrInUse while a relay is serving.
//
// The backup's grants are ended, since it cannot know which of them people have ended
// or used up since. Its blocks stay.
func Restore(ctx context.Context, dsn, file string) (restored Restored, err error) {
	if IsPostgres(dsn) {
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
	lock, err := lockFile(path)
	if errors.Is(err, ErrInUse) {
		return restored, fmt.Errorf("%s: %w: stop it first", dsn, err)
	} else if err != nil {
		return restored, err
	}
	defer lock.Close()
	if err := giveToOwnerOf(path, lock.Path()); err != nil {
		return restored, err
	}
	draft, err := atomicfile.Draft(path, func(draft string) (err error) {
		if restored.Contents, err = copyVerified(ctx, from, draft); err != nil {
			return err
		}
		if restored.Format > 1 {
			err = endGrants(ctx, draft)
		}
		return errors.Join(err, giveToOwnerOf(path, draft))
	})
	if errors.Is(err, ErrForeign) { // whose advice is for RELAY_DATABASE
		err = fmt.Errorf("%w: give a file that `relay backup` wrote, not compressed", ErrForeign)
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
	path, err := locate(file, false)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if hasLog(path) && !isRollbackMode(ctx, path) {
		return readWriteURI(path), nil
	}
	return immutableURI(path), nil
}

// endGrants makes every grant run out now. The relay then ends it, and records that.
func endGrants(ctx context.Context, path string) error {
	db, err := newSQLiteDB(path, readWriteURI(path))
	if err != nil {
		return err
	}
	defer db.Close()
	answers, err := db.standingAnswers(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	for _, answer := range answers {
		if answer.Kind != approval.Grant || answer.Until.Before(now) {
			continue
		}
		answer.Until = now
		ended, err := record.Encode(&answer)
		if err != nil {
			return err
		}
		if _, err := db.pool.ExecContext(ctx, `UPDATE relay_answers SET answer = ? WHERE id = ?`, ended, answer.ID); err != nil {
			return err
		}
	}
	return nil
}

// replaceDatabase gives the old database and its log a second name, and then moves the
// new one in. A crash leaves the old database whole, or the new one whole, or the new
// one beside the old log, which refuseStaleLog catches.
func replaceDatabase(path, replacement string) (kept string, err error) {
	name := path + ".replaced-" + time.Now().UTC().Format(fileTimeLayout)
	for _, suffix := range []string{walSuffix, ""} {
		if err := os.Link(path+suffix, name+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("keep the old database: %w", err)
		} else if err == nil && suffix == "" {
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
	for _, suffix := range []string{walSuffix, shmSuffix} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return kept, err
		}
	}
	return kept, atomicfile.SyncDir(folder)
}
