package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"gaterelay/internal/store/rows"
)

// currentFormat is the database format that this relay writes.
const currentFormat = 3

// schema creates an empty database in the current format.
//
// A column exists only for what is searched. Everything else is in the records
// (status, question, route, secrets, posting, answer), which package record encodes.
// relay_questions holds the bulky and unchanging part of a request, so that
// relay_requests stays quick to scan and to update. Text from outside is a {blob},
// since PostgreSQL's text cannot hold every byte. Times are Unix microseconds.
//
// relay_meta has one row. Its term counts the sessions so far. Its pruned_seq and
// pruned_event are at least the highest keys that were ever deleted, so that no key
// is used twice. Its policy_hash repeats the latest policy_loaded event, which may be pruned.
//
// A closed request's automatic is 1 if a rule, a grant or a block decided it, and 0 if not.
// It is NULL while the request is open, and in all but the latest that an older format stored.
// An event's request is 0 if it has none; only then does it need a source and an agent.
var schema = `
CREATE TABLE relay_meta (
	version      BIGINT NOT NULL,
	term         BIGINT NOT NULL,
	leader_url   TEXT   NOT NULL,
	pruned_seq   BIGINT NOT NULL,
	pruned_event BIGINT NOT NULL DEFAULT 0,
	policy_hash  TEXT   NOT NULL DEFAULT ''
);
INSERT INTO relay_meta VALUES (3, 0, '', 0, 0, '');
{create origin}
CREATE TABLE relay_requests (
	seq        {key},
	id         {blob} NOT NULL,
	source     TEXT   NOT NULL,
	agent      {blob} NOT NULL,
	subject    {blob} NOT NULL,
	state      TEXT   NOT NULL,
	closed_at  BIGINT NOT NULL,
	keep_until BIGINT NOT NULL,
	status     {blob} NOT NULL,
	run        {blob},
	automatic  BIGINT
);
CREATE TABLE relay_questions (
	seq      {key},
	question {blob} NOT NULL,
	route    {blob} NOT NULL,
	secrets  {blob}
);
CREATE TABLE relay_postings (
	id      {key},
	posting {blob} NOT NULL
);
CREATE TABLE relay_events (
	id      {key},
	request BIGINT NOT NULL,
	at      BIGINT NOT NULL,
	kind    TEXT   NOT NULL,
	actor   {blob} NOT NULL,
	outcome {blob} NOT NULL,
	detail  {blob} NOT NULL,
	source  TEXT   NOT NULL DEFAULT '',
	agent   {blob} NOT NULL DEFAULT '',
	calls   BIGINT NOT NULL DEFAULT 0
);` + createAnswers + createIndexes + createRecentIndexes

const createAnswers = `
CREATE TABLE relay_answers (
	id     {key},
	answer {blob} NOT NULL
);`

// createIndexes makes the few indexes that are worth what they cost every commit.
//
// The first two grow at their ends, so a commit touches one page of each however
// many requests it holds. Ids are random, and cost a page each. They are therefore
// indexed when a request closes, not on the way from webhook to card: the open
// requests are few enough to scan through keep_until.
var createIndexes = `
CREATE INDEX relay_requests_keep_until ON relay_requests (keep_until);
CREATE INDEX relay_events_request ON relay_events (request);
CREATE INDEX relay_requests_closed_id ON relay_requests (id) WHERE ` + rows.IsClosed + `;`

// createRecentIndexes serves Session.Recent: for everyone, for an agent and for a run.
const createRecentIndexes = `
CREATE INDEX relay_requests_recent ON relay_requests (automatic, closed_at, seq) WHERE automatic IS NOT NULL;
CREATE INDEX relay_requests_recent_agent ON relay_requests (` + agentKey + `, automatic, closed_at, seq) WHERE automatic IS NOT NULL;
CREATE INDEX relay_requests_recent_run ON relay_requests (` + runKey + `, automatic, closed_at, seq) WHERE automatic IS NOT NULL;`

// format returns the database's format, which is 0 while it has no tables. A
// database that this relay must not touch is an error.
func (db *DB) format(ctx context.Context, q rows.Querier) (int, error) {
	exists, err := db.dialect.hasTables(ctx, q)
	if err != nil || !exists {
		return 0, err
	}
	var format int
	if err := q.QueryRowContext(ctx, `SELECT version FROM relay_meta`).Scan(&format); err != nil {
		return 0, fmt.Errorf("read the database's format: %w", err)
	}
	if format > currentFormat {
		return 0, fmt.Errorf("%w (its format is %d and this relay knows %d): upgrade this relay", ErrNewer, format, currentFormat)
	}
	return format, nil
}

// createIfEmpty creates the tables of a new database. It leaves an older format
// alone, because an older relay may still be writing it: Lead migrates that.
func (db *DB) createIfEmpty(ctx context.Context) error {
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("prepare the database: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, db.dialect.translate(`{lock schema}`)); err != nil {
		return fmt.Errorf("prepare the database: %w", err)
	}
	db.opened, err = db.format(ctx, tx)
	if err != nil || db.opened == currentFormat {
		return err
	}
	if db.Outdated() {
		// A standby must find out now, and not when the older relay has been stopped.
		return db.dialect.checkWritable(ctx, db.opened)
	}
	if _, err := tx.ExecContext(ctx, db.dialect.translate(schema)); err != nil {
		return cannotCreate(err)
	}
	return tx.Commit()
}

// cannotCreate explains the error, if any, of creating tables.
func cannotCreate(err error) error {
	// https://www.postgresql.org/docs/current/errcodes-appendix.html
	const insufficientPrivilege, invalidSchemaName = "42501", "3F000"
	refusal, _ := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case refusal != nil && (refusal.Code == insufficientPrivilege || refusal.Code == invalidSchemaName):
		return fmt.Errorf("this role may not create tables: %w; make it the database's owner, or GRANT USAGE, CREATE ON SCHEMA public TO it", err)
	}
	return fmt.Errorf("create the relay's tables: %w", err)
}
