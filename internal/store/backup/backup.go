// Package backup copies a SQLite database to a file, and puts such a copy back.
package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gaterelay/internal/atomicfile"
	"gaterelay/internal/seal"
	"gaterelay/internal/store"
	"gaterelay/internal/store/sqlitefile"
)

// Write copies a SQLite database, as it stands at one moment, to a new private file.
// It is safe beside a server, and keeps the database's format. The file appears only
// once the copy has been verified, and never replaces another.
func Write(ctx context.Context, dsn, file string) (store.Contents, error) {
	if store.IsPostgres(dsn) {
		return store.Contents{}, errors.New("the database is PostgreSQL, which has its own tool: pg_dump --format custom --table 'relay_*' --file FILE URL")
	}
	path, err := store.FindFile(ctx, dsn)
	if err != nil {
		return store.Contents{}, err
	}
	if _, err := os.Lstat(file); err == nil {
		return store.Contents{}, fmt.Errorf("%s exists, and a backup never replaces a file: give a new name", file)
	}
	if isSidecar(file, path) {
		return store.Contents{}, fmt.Errorf("the relay uses the name %s itself: give another", file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return store.Contents{}, fmt.Errorf("no backup was written to %s: %w: make that folder first", file, err)
	}
	var contents store.Contents
	err = atomicfile.Create(file, func(draft string) (err error) {
		contents, err = store.CopyVerified(ctx, sqlitefile.ReadWriteURI(path), draft)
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
	return err == nil && slices.Contains([]string{path + sqlitefile.WALSuffix, path + sqlitefile.SHMSuffix, path + "-journal", path + sqlitefile.LockSuffix, path + seal.KeySuffix}, file)
}

// resolve is sqlitefile.Locate for a file that need not exist.
func resolve(path string) (string, error) {
	if _, err := os.Lstat(path); err == nil {
		return sqlitefile.Locate(path, false)
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(folder, filepath.Base(path)))
}
