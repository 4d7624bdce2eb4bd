package store

import (
	"context"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
	"gaterelay/internal/store/sqlitefile"
)

// EndGrants makes every grant run out now. The relay then ends it, and records that.
func EndGrants(ctx context.Context, path string) error {
	db, err := newSQLiteDB(path, sqlitefile.ReadWriteURI(path))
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
