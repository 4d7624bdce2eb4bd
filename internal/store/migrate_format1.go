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
	"gaterelay/internal/store/rows"
)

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

// selectFormat1 pages through the requests of format 1. It has no column for the run.
var selectFormat1 = strings.Replace(rows.SelectRequests, "r.run", "''", 1) + rows.BySeq

func (db *DB) decodeFormat1(row *rows.Request, now time.Time) (approval.Request, error) {
	r, err := format1.Request(row.Question, row.Route, row.Status)
	if err != nil {
		return r, rows.DamagedRequest(row.Seq)
	}
	r.Seq, r.Subject = row.Seq, row.Subject
	plain, err := unseal(db.box, &r, row.Secrets, format1.SealContext(&r), now)
	if plain != nil && format1.Secrets(plain, &r.Secrets) != nil {
		return r, rows.DamagedRequest(row.Seq)
	}
	return r, err
}

// verifyFormat1 reads every record, as a migration would.
func (db *DB) verifyFormat1(ctx context.Context, c *Contents, now time.Time) error {
	for page, err := range rows.Pages[rows.Request](ctx, db.Source(), 0, selectFormat1) {
		if err != nil {
			return err
		}
		for i := range page {
			r, err := db.decodeFormat1(&page[i], now)
			if err != nil {
				return err
			}
			c.count(&r)
		}
	}
	_, err := format1Postings(ctx, db.Source())
	return err
}

func (m migration) rewriteRequests(ctx context.Context) error {
	now := time.Now()
	for page, err := range rows.Pages[rows.Request](ctx, m.source(), 0, selectFormat1) {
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
func format1Postings(ctx context.Context, from rows.Source) ([]approval.Posting, error) {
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

func (*sqliteDialect) updateRows(ctx context.Context, tx *sql.Tx, table, key string, columns []string, updates []rowUpdate) error {
	update, err := tx.PrepareContext(ctx, `UPDATE `+table+` SET `+strings.Join(columns, ` = ?, `)+` = ? WHERE `+key+` = ?`)
	if err != nil {
		return err
	}
	defer update.Close()
	args := make([]any, 0, len(columns)+1)
	for _, row := range updates {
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
func (*postgresDialect) updateRows(ctx context.Context, tx *sql.Tx, table, key string, columns []string, updates []rowUpdate) error {
	keys := make([]int64, len(updates))
	for i, row := range updates {
		keys[i] = row.key
	}
	args := []any{keys[0], keys[len(keys)-1], keys}
	var assignments, arrays []string
	for c, column := range columns {
		values := make([][]byte, len(updates))
		for i, row := range updates {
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
