package store

import (
	"context"
	"database/sql"
	"fmt"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
	"gaterelay/internal/store/rows"
)

// migrate brings an older database to the current format, and does nothing to one
// that has it.
//
// The caller holds the right to write, so no older relay is writing; stillLeading proves
// that again just before the commit. It is one transaction: after a crash or an error
// the database is still whole in its format. It rewrites the tables in place, so that the
// privileges granted on them stay.
//
// It runs through the pool, which leaves the session's own connection free to send
// heartbeats, however long one statement takes. Should an older relay take over all
// the same, just as this commits, it does no harm. Format 2's rows are valid in format 3.
// Format 1's writes fail: it leaves relay_events.id to the database, which no longer
// supplies one.
func (db *DB) migrate(ctx context.Context, stillLeading func() error) error {
	format, err := db.format(ctx, db.pool)
	if err != nil || format == currentFormat {
		return err
	}
	tx, err := db.pool.BeginTx(ctx, nil)
	if err == nil {
		defer func() { _ = tx.Rollback() }()
		err = migration{db, tx}.run(ctx, format)
	}
	if err == nil {
		err = stillLeading()
	}
	if err != nil {
		return fmt.Errorf("migrate the database to format %d (nothing was changed): %w", currentFormat, asDamage(err))
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("migrate the database to format %d: %w", currentFormat, err)
	}
	_, _ = db.pool.ExecContext(ctx, db.dialect.translate(`{after migration}`)) // it only tidies up
	return nil
}

// migration is the transaction that changes the format. It reads a page at a time.
type migration struct {
	db *DB
	tx *sql.Tx
}

func (m migration) run(ctx context.Context, from int) error {
	if err := m.exec(ctx, `{before migration} {create origin}`); err != nil {
		return err
	}
	// relay_meta is changed last, because standbys read it and this locks them out.
	changeMeta := `ALTER TABLE relay_meta ADD COLUMN policy_hash TEXT NOT NULL DEFAULT ''; UPDATE relay_meta SET version = 3`
	if from == 1 {
		if err := m.toFormat2(ctx); err != nil {
			return err
		}
		changeMeta = `ALTER TABLE relay_meta ADD COLUMN pruned_event BIGINT NOT NULL DEFAULT 0;` + changeMeta
	}
	if err := m.toFormat3(ctx); err != nil {
		return err
	}
	return m.exec(ctx, changeMeta)
}

// toFormat3 adds columns, which rewrites no row.
func (m migration) toFormat3(ctx context.Context) error {
	if err := m.exec(ctx, `ALTER TABLE relay_requests ADD COLUMN automatic BIGINT;
		ALTER TABLE relay_events ADD COLUMN source TEXT NOT NULL DEFAULT '';
		ALTER TABLE relay_events ADD COLUMN agent {blob} NOT NULL DEFAULT '';
		ALTER TABLE relay_events ADD COLUMN calls BIGINT NOT NULL DEFAULT 0`); err != nil {
		return err
	}
	if err := m.fillAutomatic(ctx); err != nil {
		return err
	}
	return m.exec(ctx, createRecentIndexes)
}

// recentAtMigration is how many of the latest requests a migration makes known to Session.Recent.
// No relay serves meanwhile, and pages have no use for a long history.
const recentAtMigration = 20_000

func (m migration) fillAutomatic(ctx context.Context) error {
	var last int64
	if err := m.tx.QueryRowContext(ctx, `SELECT coalesce(max(seq), 0) FROM relay_requests`).Scan(&last); err != nil {
		return err
	}
	for page, err := range rows.Pages[rows.Record](ctx, m.source(), last-recentAtMigration,
		`SELECT seq, status FROM relay_requests WHERE seq > {after} AND NOT (`+rows.IsOpen+`) ORDER BY seq`) {
		if err != nil {
			return err
		}
		byValue := map[int64][]int64{}
		for _, row := range page {
			var status approval.Status
			if record.Decode(row.Bytes, &status) != nil {
				return rows.DamagedRequest(row.Key)
			}
			value := automatic(&status).Int64
			byValue[value] = append(byValue[value], row.Key)
		}
		for value, seqs := range byValue {
			if err := m.exec(ctx, fmt.Sprintf(`UPDATE relay_requests SET automatic = %d WHERE seq IN (%s)`, value, rows.List(seqs))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m migration) source() rows.Source {
	return rows.Source{Querier: m.tx, Translate: m.db.dialect.translate}
}

func (m migration) exec(ctx context.Context, script string) error {
	_, err := m.tx.ExecContext(ctx, m.db.dialect.translate(script))
	return err
}
