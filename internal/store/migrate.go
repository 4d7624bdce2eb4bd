package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/format1"
	"gaterelay/internal/store/record"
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
	for page, err := range pages[recordRow](ctx, m.source(), last-recentAtMigration,
		`SELECT seq, status FROM relay_requests WHERE seq > {after} AND NOT (`+isOpen+`) ORDER BY seq`) {
		if err != nil {
			return err
		}
		byValue := map[int64][]int64{}
		for _, row := range page {
			var status approval.Status
			if record.Decode(row.record, &status) != nil {
				return damagedRequest(row.id)
			}
			value := automatic(&status).Int64
			byValue[value] = append(byValue[value], row.id)
		}
		for value, seqs := range byValue {
			if err := m.exec(ctx, fmt.Sprintf(`UPDATE relay_requests SET automatic = %d WHERE seq IN (%s)`, value, sqlList(seqs))); err != nil {
				return err
			}
		}
	}
	return nil
}

// toFormat2 rewrites every record.
func (m migration) toFormat2(ctx context.Context) error {
	// Building an index afresh is quicker than keeping it up to date.
	if err := m.exec(ctx, `{own event ids} DROP INDEX relay_requests_keep_until; ALTER TABLE relay_requests ADD COLUMN run {blob};`+createAnswers); err != nil {
		return err
	}
	if err := m.rewriteRequests(ctx); err != nil {
		return err
	}
	if err := m.rewritePostings(ctx); err != nil {
		return err
	}
	return m.exec(ctx, createIndexes)
}

func (m migration) source() source { return source{m.tx, m.db.dialect} }

func (m migration) exec(ctx context.Context, script string) error {
	_, err := m.tx.ExecContext(ctx, m.db.dialect.translate(script))
	return err
}

// selectFormat1 pages through the requests of format 1, as requestRows. It has no column for the run.
var selectFormat1 = strings.Replace(selectRequests, "r.run", "''", 1) + afterSeq + ` ORDER BY r.seq`

func (db *DB) decodeFormat1(row *requestRow, now time.Time) (approval.Request, error) {
	r, err := format1.Request(row.question, row.route, row.status)
	if err != nil {
		return r, damagedRequest(row.seq)
	}
	r.Seq, r.Subject = row.seq, row.subject
	plain, err := unseal(db.box, &r, row.secrets, format1.SealContext(&r), now)
	if plain != nil && format1.Secrets(plain, &r.Secrets) != nil {
		return r, damagedRequest(row.seq)
	}
	return r, err
}

func (m migration) rewriteRequests(ctx context.Context) error {
	now := time.Now()
	for page, err := range pages[requestRow](ctx, m.source(), 0, selectFormat1) {
		if err != nil {
			return err
		}
		var requests, questions []rowUpdate
		for i := range page {
			r, err := m.db.decodeFormat1(&page[i], now)
			if err != nil {
				return err
			}
			status, statusErr := record.Encode(&r.Status)
			question, questionErr := encodeQuestion(&r)
			route, routeErr := record.Encode(&r.Route)
			secrets, secretsErr := sealSecrets(m.db.box, &r)
			if err := errors.Join(statusErr, questionErr, routeErr, secretsErr); err != nil {
				return err
			}
			requests = append(requests, rowUpdate{r.Seq, [][]byte{status, []byte(r.Run)}})
			questions = append(questions, rowUpdate{r.Seq, [][]byte{question, route, secrets}})
		}
		if err := m.db.dialect.updateRows(ctx, m.tx, "relay_requests", "seq", []string{"status", "run"}, requests); err != nil {
			return err
		}
		if err := m.db.dialect.updateRows(ctx, m.tx, "relay_questions", "seq", []string{"question", "route", "secrets"}, questions); err != nil {
			return err
		}
	}
	return nil
}

// format1Postings returns them all: there are no more than a relay holds in memory.
func format1Postings(ctx context.Context, from source) ([]approval.Posting, error) {
	return allRecords(ctx, from, "relay_postings", "posting", format1.Posting)
}

func (m migration) rewritePostings(ctx context.Context) error {
	postings, err := format1Postings(ctx, m.source())
	if err != nil || len(postings) == 0 {
		return err
	}
	updates := make([]rowUpdate, len(postings))
	for i := range postings {
		posting, err := record.Encode(&postings[i])
		if err != nil {
			return err
		}
		updates[i] = rowUpdate{postings[i].ID, [][]byte{posting}}
	}
	return m.db.dialect.updateRows(ctx, m.tx, "relay_postings", "id", []string{"posting"}, updates)
}

// rowUpdate is the new values of some {blob} columns in the row with this key.
type rowUpdate struct {
	key    int64
	values [][]byte
}

func (*sqliteDialect) updateRows(ctx context.Context, tx *sql.Tx, table, key string, columns []string, rows []rowUpdate) error {
	update, err := tx.PrepareContext(ctx, `UPDATE `+table+` SET `+strings.Join(columns, ` = ?, `)+` = ? WHERE `+key+` = ?`)
	if err != nil {
		return err
	}
	defer update.Close()
	args := make([]any, 0, len(columns)+1)
	for _, row := range rows {
		args = args[:0]
		for _, value := range row.values {
			args = append(args, value)
		}
		// The driver would start a goroutine for each row to watch a context. The
		// transaction watches it already.
		if _, err := update.ExecContext(context.WithoutCancel(ctx), append(args, row.key)...); err != nil {
			return err
		}
	}
	return nil
}

// updateRows sends each column as an array, so that all the rows take one statement.
func (*postgresDialect) updateRows(ctx context.Context, tx *sql.Tx, table, key string, columns []string, rows []rowUpdate) error {
	keys := make([]int64, len(rows))
	for i, row := range rows {
		keys[i] = row.key
	}
	args := []any{keys[0], keys[len(keys)-1], keys}
	var assignments, arrays []string
	for c, column := range columns {
		values := make([][]byte, len(rows))
		for i, row := range rows {
			values[i] = row.values[c]
		}
		args = append(args, values)
		assignments = append(assignments, column+` = v.`+column)
		arrays = append(arrays, fmt.Sprintf(`$%d::bytea[]`, len(args)))
	}
	// The range keeps the planner from scanning the whole table for each page.
	_, err := tx.ExecContext(ctx, `UPDATE `+table+` t SET `+strings.Join(assignments, ", ")+`
		FROM unnest($3::bigint[], `+strings.Join(arrays, ", ")+`) v (k, `+strings.Join(columns, ", ")+`)
		WHERE t.`+key+` = v.k AND t.`+key+` BETWEEN $1 AND $2`, args...)
	return err
}
