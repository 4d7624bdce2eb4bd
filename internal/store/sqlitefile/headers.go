package sqlitefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
)

// How the files of a database in WAL mode begin: https://sqlite.org/fileformat.html
const (
	databaseMagic = "SQLite format 3\x00"
	modeOffset    = 18 // of a byte that is walMode, or 1 as in a backup
	walMode       = 2
	logMagic      = "\x37\x7f\x06"
)

// HeaderWatch notices that a server's database or log has been emptied or written over in
// place, as by `truncate` or `cp`. The file keeps its name then, and SQLite goes on
// committing to it. Once the watch has found that, it reports it ever after. It is safe
// for concurrent use, and a reader's, which is nil, finds nothing.
//
// It keeps the files open until SQLite has closed them, for the reason given at Locate.
type HeaderWatch struct {
	database, log *os.File
	found         atomic.Pointer[error]
}

// WatchHeaders starts to watch a database that is in WAL mode.
func WatchHeaders(path string) (*HeaderWatch, error) {
	database, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	log, err := os.Open(path + WALSuffix)
	if err != nil {
		return nil, errors.Join(err, database.Close())
	}
	return &HeaderWatch{database: database, log: log}, nil
}

// CheckDatabase returns ErrOverwritten if the main file is no longer a database in WAL mode.
func (w *HeaderWatch) CheckDatabase() error {
	if w == nil {
		return nil
	}
	return w.check(w.database, "stop the relay and restore it from a backup", func(header string) bool {
		return strings.HasPrefix(header, databaseMagic) && len(header) > modeOffset && header[modeOffset] == walMode
	})
}

// CheckLog is for just after a commit, when the log must have a header. One that was
// emptied has a hole there. One that SQLite itself cut back is empty, or has a new header.
func (w *HeaderWatch) CheckLog() error {
	const advice = "the latest records were in it, and are lost; stop the relay, and run `relay doctor` before you start it"
	return w.check(w.log, advice, func(header string) bool { return header == "" || strings.HasPrefix(header, logMagic) })
}

// check judges the start of a file, and returns the first fault that any check has found.
func (w *HeaderWatch) check(file *os.File, advice string, intact func(header string) bool) error {
	var header [modeOffset + 1]byte
	n, err := file.ReadAt(header[:], 0)
	if errors.Is(err, io.EOF) { // a short file is judged as it is
		err = nil
	}
	if err == nil && !intact(string(header[:n])) {
		w.found.CompareAndSwap(nil, new(fmt.Errorf("%s %w: %s", file.Name(), ErrOverwritten, advice)))
	}
	if found := w.found.Load(); found != nil {
		return *found
	}
	return err
}

// Close may be called once SQLite has closed the files.
func (w *HeaderWatch) Close() error {
	if w == nil {
		return nil
	}
	return errors.Join(w.database.Close(), w.log.Close())
}
