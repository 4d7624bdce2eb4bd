package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gaterelay/internal/atomicfile"
	"gaterelay/internal/store/sqlitefile"
)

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
	if err == nil && busy == 0 && d.files.Check(1) == nil {
		return "everything is safe in " + d.path + "; restart the relay"
	}
	rescued := d.path + ".rescued-" + time.Now().UTC().Format(sqlitefile.TimeLayout)
	err = atomicfile.Create(rescued, func(draft string) error {
		_, err := d.anchor.ExecContext(ctx, `VACUUM INTO ?`, draft)
		return err
	})
	if err != nil {
		return fmt.Sprintf("its contents could not be saved (%v); stop the relay and restore it from a backup", err)
	}
	return fmt.Sprintf("its contents were saved; to keep them, stop the relay, run `relay restore %s` and start it", rescued)
}
