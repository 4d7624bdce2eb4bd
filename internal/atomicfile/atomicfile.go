// Package atomicfile makes private files that a crash or a power cut never leaves half written.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Draft has fill write an empty private file beside path, and syncs it. The caller
// renames or removes it.
func Draft(path string, fill func(draft string) error) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".draft-*")
	if err != nil {
		return "", err
	}
	draft, err := filepath.Abs(file.Name())
	if err == nil {
		err = fill(draft)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return draft, err
}

// Create makes a new private file, which gets its name only once fill has written
// all of it. It never replaces a file.
func Create(path string, fill func(draft string) error) error {
	draft, err := Draft(path, fill)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	// Unlike a hard link, this takes the name on every kind of file system.
	placeholder, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(placeholder.Close(), os.Rename(draft, path)); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names in a folder survive a power cut.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" { // cannot sync a folder
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
