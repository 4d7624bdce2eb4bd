package store

import (
	"context"
	"fmt"
)

// migrations[n] takes the schema from version n to n+1. A released one never changes.
//
// Text from outside is a {blob}, since PostgreSQL's text holds no NUL. Times are
// Unix microseconds. Every index costs each commit a page, so there is only one:
// searches scan relay_requests, which relay_questions exists to keep narrow.
var migrations = []string{`
CREATE TABLE relay_meta (
	version    BIGINT NOT NULL,
	term       BIGINT NOT NULL,
	leader_url TEXT   NOT NULL,
	pruned_seq BIGINT NOT NULL
);
INSERT INTO relay_meta VALUES (0, 0, '', 0);
CREATE TABLE relay_requests (
	seq        {key},
	id         {blob} NOT NULL,
	source     TEXT   NOT NULL,
	agent      {blob} NOT NULL,
	subject    {blob} NOT NULL,
	state      TEXT   NOT NULL,
	closed_at  BIGINT NOT NULL,
	keep_until BIGINT NOT NULL,
	status     {blob} NOT NULL
);
CREATE INDEX relay_requests_keep_until ON relay_requests (keep_until);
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
	id      {serial},
	request BIGINT NOT NULL,
	at      BIGINT NOT NULL,
	kind    TEXT   NOT NULL,
	actor   {blob} NOT NULL,
	outcome {blob} NOT NULL,
	detail  {blob} NOT NULL
)`,
}

// version is 0 for an empty database. One that this relay must not touch is an error.
func (db *DB) version(ctx context.Context, q querier) (int, error) {
	exists, err := db.dialect.inspect(ctx, q)
	if err != nil || !exists {
		return 0, err
	}
	var version int
	if err := q.QueryRowContext(ctx, `SELECT version FROM relay_meta`).Scan(&version); err != nil {
		return 0, fmt.Errorf("read the database's version: %w", err)
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("%w (its format is %d and this relay knows %d): upgrade this relay", ErrNewer, version, len(migrations))
	}
	return version, nil
}

func (db *DB) checkCurrent(ctx context.Context) error {
	version, err := db.version(ctx, db.pool)
	switch {
	case err != nil:
		return err
	case version == 0:
		return fmt.Errorf("%w: check RELAY_DATABASE", ErrAbsent)
	case version < len(migrations):
		return fmt.Errorf("the database has the older format %d: start this version's `relay serve` once to upgrade it", version)
	}
	return nil
}

func (db *DB) migrate(ctx context.Context) error {
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("prepare the database: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := db.dialect.lockSchema(ctx, tx); err != nil {
		return fmt.Errorf("prepare the database: %w", err)
	}
	version, err := db.version(ctx, tx)
	if err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		script := fmt.Sprintf("%s; UPDATE relay_meta SET version = %d", migrations[version], version+1)
		if _, err := tx.ExecContext(ctx, db.dialect.translate(script)); err != nil {
			return fmt.Errorf("migrate the database to format %d: %w", version+1, err)
		}
	}
	return tx.Commit()
}
