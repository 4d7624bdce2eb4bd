package sqlitefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Watch remembers which files a database was opened with. On Unix, writes to a file that has been
// deleted or renamed over still succeed, and are lost when the process ends. A Watch is filled
// while the database opens, and only read after that.
type Watch []watchedFile

type watchedFile struct {
	path string
	info fs.FileInfo
}

// Add watches more files.
func (w *Watch) Add(paths ...string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		*w = append(*w, watchedFile{path, info})
	}
	return nil
}

// Check returns ErrGone unless each of the first n files still has its name.
func (w Watch) Check(n int) error {
	for _, file := range w[:n] {
		now, err := os.Stat(file.path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, file.info) {
			return fmt.Errorf("%s %w", file.path, ErrGone)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
