package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"gaterelay/internal/store/rows"
)

const (
	// postgresTimeout is how long the server may take to connect or to answer.
	postgresTimeout = 3 * time.Second
	// silenceLimit is how long an active relay may be silent before it is deposed.
	silenceLimit = "8s"

	// Advisory locks have two keys: lockClass, "Gate" in ASCII, and then 0 for
	// migrations or leaderKey, which differs between schemas of one database.
	lockClass = `1197569125`
	leaderKey = `'relay_meta'::regclass::oid`

	selectHolder = `SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2
		AND classid = ` + lockClass + ` AND objid = ` + leaderKey + `
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`
)

// Nobody tells the relay of a pg_restore. To notice one, relay_origin has one row, whose mark names
// the row's own table and the transaction that wrote it. A dump carries the mark, and neither
// of those. Replication, VACUUM FULL and pg_upgrade keep all three.
const (
	newMark = `tableoid || ':' || (txid_current() % 4294967296)`
	// A dump of an older format has no mark. But pg_restore --single-transaction leaves a sign: a
	// row that says that relays have served was written by the transaction that created its table.
	loadedWithItsTable = `(SELECT m.term > 0 AND m.xmin = a.xmin FROM relay_meta m, pg_attribute a WHERE a.attrelid = m.tableoid AND a.attnum = 1)`
)

var postgresWords = strings.NewReplacer(
	"{blob}", "BYTEA", "{key}", "BIGINT PRIMARY KEY",
	"{actor includes}", `position(?::bytea IN ', '::bytea || e.actor || ', '::bytea) > 0`,
	// A stricter level would hide what the lock's last holder did.
	"{lock schema}", `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(`+lockClass+`, 0)`,
	// This takes the tables' locks, and bounds how long that can hold up every relay. It gives way to
	// a long reader such as pg_dump, and has the server end the transaction if this process freezes in it.
	"{before migration}", `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
		SET LOCAL lock_timeout = '2s';
		SET LOCAL statement_timeout = 0;
		SET LOCAL idle_in_transaction_session_timeout = '`+silenceLimit+`';
		LOCK TABLE relay_requests, relay_questions, relay_postings, relay_events;`,
	"{own event ids}", `ALTER TABLE relay_events ALTER COLUMN id DROP IDENTITY;`,
	"{create origin}", `CREATE TABLE relay_origin (mark TEXT NOT NULL);
		INSERT INTO relay_origin VALUES ('');
		UPDATE relay_origin SET mark = `+newMark+` WHERE NOT `+loadedWithItsTable+`;`,
	"{is restored}", `(SELECT mark <> tableoid || ':' || xmin FROM relay_origin)`,
	"{note restore}", `UPDATE relay_origin SET mark = `+newMark,
	// Autovacuum sees to the old rows, and the server checks each page as it reads it.
	"{after migration}", "", "{check integrity}", `SELECT 'ok'`)

// postgresDialect is one schema of a PostgreSQL database, which several relays may
// share. The active one is whoever holds an advisory lock.
type postgresDialect struct {
	config *pgx.ConnConfig
	pool   *sql.DB
}

func connectPostgres(ctx context.Context, dsn string, serving bool) (*DB, error) {
	config, err := parsePostgresURL(dsn)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = postgresTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "gate-relay"
	}
	if serving {
		// Of several hosts, a replica would hand out its own locks and stale rows.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(maxReaders)
	if err := reach(ctx, pool, config, serving); err != nil {
		_ = pool.Close()
		return nil, fmt.Errorf("RELAY_DATABASE: %w", err)
	}
	return &DB{pool: pool, dialect: &postgresDialect{config: config, pool: pool}}, nil
}

// reach makes the first connection. For a server, it also checks that a connection keeps its locks.
func reach(ctx context.Context, pool *sql.DB, config *pgx.ConnConfig, serving bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(config.Fallbacks)+3)*config.ConnectTimeout)
	defer cancel()
	if serving {
		return refuseSharingPooler(ctx, &config.Config)
	}
	return pool.PingContext(ctx)
}

func parsePostgresURL(dsn string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(dsn, "://")
	// An unescaped delimiter would pass pieces of the password off as the host or
	// the database, which errors do show.
	hostEnd := strings.IndexAny(rest+"/", "/?#")
	if strings.Count(rest, "@") <= 1 && !strings.Contains(rest[hostEnd:], "@") {
		// pgx's own error quotes the URL, and masks the password only if it finds it.
		if config, err := pgx.ParseConfig("postgres://" + rest); err == nil {
			return config, nil
		}
	}
	return nil, errors.New("RELAY_DATABASE is not a usable postgres:// URL: check its port, its options " +
		"and the files that they name, and percent-encode any @ / ? # or % in a value")
}

func (*postgresDialect) translate(query string) string {
	parts := strings.Split(postgresWords.Replace(query), "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// hasTables lets the relay share a database: all its tables are named relay_*. It
// queries pg_class, since to_regclass may answer from a cache that predates {lock schema}.
func (*postgresDialect) hasTables(ctx context.Context, q rows.Querier) (exists bool, err error) {
	err = q.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT FROM pg_class WHERE relname = 'relay_meta' AND pg_table_is_visible(oid))`).Scan(&exists)
	return exists, err
}

func (d *postgresDialect) acquire(ctx context.Context, lose func()) (writer, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*postgresTimeout)
	defer cancel()
	// Asking through the pool spares a standby a new connection at every try.
	held, err := d.hasLeader(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the active relay: %w", err)
	}
	if !held {
		return newPostgresWriter(ctx, d, lose)
	}
	// Ending a silent holder's connection frees the lock for the next try.
	if _, err := d.pool.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM (
		SELECT pid FROM pg_stat_activity WHERE pid IN (`+selectHolder+`)
		AND state_change < clock_timestamp() - interval '`+silenceLimit+`') silent`); err != nil {
		return nil, fmt.Errorf("depose a silent relay: %w", err)
	}
	return nil, ErrStandby
}

func (d *postgresDialect) hasLeader(ctx context.Context) (held bool, err error) {
	err = d.pool.QueryRowContext(ctx, `SELECT EXISTS (`+selectHolder+`)`).Scan(&held)
	return held, err
}

func (*postgresDialect) checkFiles() error { return nil }

func (*postgresDialect) close(pool *sql.DB) error { return pool.Close() }
