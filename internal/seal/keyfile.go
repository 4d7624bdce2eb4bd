package seal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gaterelay/internal/atomicfile"
)

// MinKeyLength is the fewest characters that a key may have.
const MinKeyLength = 32

// KeySuffix follows a SQLite database's path to name the file of its generated key.
const KeySuffix = ".key"

// KeyFile returns the key in a file, which it first creates, private to its
// owner, if there is none. Concurrent callers all get the same key.
func KeyFile(path string) (string, error) {
	key, err := ReadKeyFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := EnsureKeyFile(path, rand.Text()+rand.Text()); err != nil {
		return "", fmt.Errorf("create the seal key file %s: %w; make its folder writable or set RELAY_SEAL_KEY", path, err)
	}
	return ReadKeyFile(path)
}

// ReadKeyFile is KeyFile for a file that exists. Otherwise it returns fs.ErrNotExist.
func ReadKeyFile(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the seal key file: %w", err)
	}
	key := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if len(key) < MinKeyLength {
		return "", fmt.Errorf("the seal key in %s has fewer than %d characters: restore the file, or delete it to get a new key", path, MinKeyLength)
	}
	return key, nil
}

// EnsureKeyFile writes a key to a private file, unless there is a file of that name.
func EnsureKeyFile(path, key string) error {
	draft, err := atomicfile.Draft(path, func(draft string) error { return os.WriteFile(draft, []byte(key+"\n"), 0o600) })
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	// A link never replaces a key that another process just made, nor shows it an empty file.
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(path))
}
