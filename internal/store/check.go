package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gaterelay/internal/approval"

	sqlitelib "modernc.org/sqlite/lib"

	"gaterelay/internal/seal"
	"gaterelay/internal/store/rows"
	"gaterelay/internal/store/sqlitefile"
	"gaterelay/internal/wording"
)

// Contents is what a verified database holds.
type Contents struct {
	Format   int // 0 for a database that no relay has written to
	Requests int
	Open     int
	Events   int
	// LastEvent is when the newest event happened, or zero if there is none.
	LastEvent time.Time
}

// Outdated reports whether the next relay to become active will migrate the database.
func (c Contents) Outdated() bool { return c.Format != 0 && c.Format < currentFormat }

func (c Contents) String() string {
	return fmt.Sprintf("%s (%d open) and %s", wording.Count(c.Requests, "request"), c.Open, wording.Count(c.Events, "event"))
}

// Check tries all that serving from a database would, and changes nothing: the
// connection, the right to create or write the tables, every record, and the seal key.
// It is safe beside a server. It takes some seconds for a million events.
func Check(ctx context.Context, dsn, sealKey string) (Contents, error) {
	// A serving connection to SQLite would take the file, and PostgreSQL's takes nothing.
	db, err := connect(ctx, dsn, IsPostgres(dsn))
	if errors.Is(err, ErrAbsent) {
		return Contents{}, checkFolder(dsn)
	}
	if err != nil {
		return Contents{}, err
	}
	defer db.Close()
	db.box = seal.New(sealKey, sealPurpose)
	// A server that has stopped answering must not hold up the check for good.
	quick, cancel := context.WithTimeout(ctx, 2*postgresTimeout)
	defer cancel()
	format, err := db.format(quick, db.pool)
	if err == nil {
		err = db.dialect.checkWritable(quick, format)
	}
	if err != nil || format == 0 {
		return Contents{}, err
	}
	return db.verify(ctx)
}

// CopyVerified copies the SQLite database at a URI into an empty file, and verifies the copy.
func CopyVerified(ctx context.Context, fromURI, to string) (Contents, error) {
	from, err := newSQLiteDB("", fromURI)
	if err != nil {
		return Contents{}, err
	}
	defer from.Close()
	if format, err := from.format(ctx, from.pool); err != nil {
		return Contents{}, err
	} else if format == 0 {
		return Contents{}, ErrAbsent
	}
	if _, err := from.pool.ExecContext(ctx, `VACUUM INTO ?`, to); err != nil {
		return Contents{}, asDamage(err)
	}
	copied, err := newSQLiteDB(to, sqlitefile.ImmutableURI(to))
	if err != nil {
		return Contents{}, err
	}
	defer copied.Close()
	return copied.verify(ctx)
}

// verify reads a whole database of any format. It opens the sealed secrets too, if
// the DB has a key.
func (db *DB) verify(ctx context.Context) (c Contents, err error) {
	defer func() { err = asDamage(err) }()
	var finding string
	if err = db.pool.QueryRowContext(ctx, db.dialect.translate(`{check integrity}`)).Scan(&finding); err != nil {
		return c, err
	} else if finding != "ok" {
		return c, damagedFile(strings.Join(strings.Fields(finding), " "))
	}
	if c.Format, err = db.format(ctx, db.pool); err != nil {
		return c, err
	}
	if err = db.verifyRecords(ctx, &c); err != nil {
		return c, err
	}
	var last sql.Null[int64]
	err = db.pool.QueryRowContext(ctx, `SELECT count(*), max(at) FROM relay_events`).Scan(&c.Events, &last)
	if last.Valid {
		c.LastEvent = time.UnixMicro(last.V).UTC()
	}
	return c, err
}

func (db *DB) verifyRecords(ctx context.Context, c *Contents) error {
	// Every other read joins the two tables, and so would pass over half a request.
	halves, err := db.seqsWhere(ctx, `NOT EXISTS (SELECT 1 FROM relay_questions q WHERE q.seq = relay_requests.seq) LIMIT 1`)
	if err != nil {
		return err
	}
	if len(halves) > 0 {
		return rows.DamagedRequest(halves[0])
	}
	now := time.Now()
	if c.Format == 1 {
		return db.verifyFormat1(ctx, c, now)
	}
	for r, err := range rows.Where(ctx, db.Source(), rows.Conditions{}) {
		if err == nil {
			err = openSecrets(db.box, &r.Request, r.Sealed, now)
		}
		if err != nil {
			return err
		}
		c.count(&r.Request)
	}
	_, postingsErr := db.postings(ctx)
	_, answersErr := db.standingAnswers(ctx)
	return errors.Join(postingsErr, answersErr)
}

func (c *Contents) count(r *approval.Request) {
	c.Requests++
	if r.State == approval.Open {
		c.Open++
	}
}

// asDamage turns SQLite's report of a corrupt file into ErrDamaged, and returns any
// other error as it is.
func asDamage(err error) error {
	if hasSQLiteCode(err, sqlitelib.SQLITE_CORRUPT) {
		return damagedFile(err.Error())
	}
	return err
}

func (d *sqliteDialect) checkWritable(context.Context, int) error {
	for _, suffix := range []string{"", sqlitefile.WALSuffix, sqlitefile.SHMSuffix, sqlitefile.LockSuffix} {
		if info, err := os.Stat(d.path + suffix); err == nil && !sqlitefile.MayOwn(info) {
			return fmt.Errorf("%s belongs to another user: run this as the relay's user, or give that user the file", d.path+suffix)
		}
	}
	return checkFolder(d.path)
}

func checkFolder(path string) error {
	folder := filepath.Dir(path)
	probe, err := os.CreateTemp(folder, ".doctor")
	if err != nil {
		return fmt.Errorf("this user cannot write in %s: create that folder for the relay's user, or change RELAY_DATABASE", folder)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// checkWritable runs what a server would, on no rows, and rolls it back.
func (d *postgresDialect) checkWritable(ctx context.Context, format int) error {
	if format != 0 && format != currentFormat {
		return d.checkMayMigrate(ctx)
	}
	tx, err := d.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if format == 0 {
		_, err := tx.ExecContext(ctx, d.translate(schema))
		return cannotCreate(err)
	}
	tables := map[string]string{
		"relay_requests": "seq", "relay_questions": "seq", "relay_postings": "id", "relay_answers": "id", "relay_events": "id",
	}
	writes := `UPDATE relay_meta SET term = term WHERE false; UPDATE relay_origin SET mark = mark WHERE false;`
	for table, column := range tables {
		writes += fmt.Sprintf(`INSERT INTO %[1]s (%[2]s) SELECT 0 WHERE false; DELETE FROM %[1]s WHERE %[2]s = 0 AND false;`, table, column)
		if table != "relay_events" { // events never change
			writes += fmt.Sprintf(`UPDATE %[1]s SET %[2]s = %[2]s WHERE false;`, table, column)
		}
	}
	if _, err := tx.ExecContext(ctx, writes); err != nil {
		return fmt.Errorf("this role cannot write the relay's tables: %w; connect as the role that owns them", err)
	}
	return nil
}

// checkMayMigrate asks the catalog, since trying would lock out the relay that is serving.
func (d *postgresDialect) checkMayMigrate(ctx context.Context) error {
	var may bool
	err := d.pool.QueryRowContext(ctx, `SELECT bool_and(pg_has_role(relowner, 'USAGE')) AND has_schema_privilege(current_schema(), 'CREATE')
		FROM pg_class WHERE pg_table_is_visible(oid)
		AND relname IN ('relay_meta', 'relay_requests', 'relay_questions', 'relay_postings', 'relay_answers', 'relay_events')`).Scan(&may)
	if err == nil && !may {
		return fmt.Errorf("this role cannot migrate the database to format %d: it must own the relay's tables, and be allowed to create one", currentFormat)
	}
	return err
}
