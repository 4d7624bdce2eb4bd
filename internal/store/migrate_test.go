package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/relay/journal"
)

// format1Postgres is the schema that the first release made on PostgreSQL.
const format1Postgres = `
CREATE TABLE relay_meta (version BIGINT NOT NULL, term BIGINT NOT NULL, leader_url TEXT NOT NULL, pruned_seq BIGINT NOT NULL);
CREATE TABLE relay_requests (
	seq BIGINT PRIMARY KEY, id BYTEA NOT NULL, source TEXT NOT NULL, agent BYTEA NOT NULL, subject BYTEA NOT NULL,
	state TEXT NOT NULL, closed_at BIGINT NOT NULL, keep_until BIGINT NOT NULL, status BYTEA NOT NULL);
CREATE INDEX relay_requests_keep_until ON relay_requests (keep_until);
CREATE TABLE relay_questions (seq BIGINT PRIMARY KEY, question BYTEA NOT NULL, route BYTEA NOT NULL, secrets BYTEA);
CREATE TABLE relay_postings (id BIGINT PRIMARY KEY, posting BYTEA NOT NULL);
CREATE TABLE relay_events (
	id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, request BIGINT NOT NULL, at BIGINT NOT NULL,
	kind TEXT NOT NULL, actor BYTEA NOT NULL, outcome BYTEA NOT NULL, detail BYTEA NOT NULL)`

// format2Postgres turns that schema, while it is empty, into the second release's.
const format2Postgres = `
ALTER TABLE relay_meta ADD COLUMN pruned_event BIGINT NOT NULL DEFAULT 0;
ALTER TABLE relay_requests ADD COLUMN run BYTEA;
ALTER TABLE relay_events ALTER COLUMN id DROP IDENTITY;
CREATE TABLE relay_answers (id BIGINT PRIMARY KEY, answer BYTEA NOT NULL);
CREATE INDEX relay_events_request ON relay_events (request);
CREATE INDEX relay_requests_closed_id ON relay_requests (id) WHERE state <> 'open'`

var format1Tables = []string{"relay_meta", "relay_requests", "relay_questions", "relay_postings", "relay_events"}

// table returns the rows of a query.
func table(t testing.TB, dsn, query string) (all [][]any) {
	t.Helper()
	db := inspector(t, dsn)
	defer db.Close()
	rows, err := db.Query(query)
	check(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	check(t, err)
	for rows.Next() {
		values, pointers := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			pointers[i] = &values[i]
		}
		check(t, rows.Scan(pointers...))
		all = append(all, values)
	}
	check(t, rows.Err())
	return all
}

// contents returns every row of the tables that format 1 has.
func contents(t testing.TB, dsn string) (rows [][]any) {
	for _, name := range format1Tables {
		rows = append(rows, table(t, dsn, `SELECT * FROM `+name+` ORDER BY 1`)...)
	}
	return rows
}

// install fills an empty database from a fixture. The records are the same
// bytes in both dialects, so PostgreSQL gets the fixture's rows.
func install(t testing.TB, dsn, fixture string) {
	data, err := os.ReadFile("testdata/" + fixture)
	check(t, err)
	if !store.IsPostgres(dsn) {
		check(t, os.WriteFile(dsn, data, 0o600))
		return
	}
	path := sqliteDSN(t)
	check(t, os.WriteFile(path, data, 0o600))
	execute(t, dsn, format1Postgres)
	tables, isFormat1 := format1Tables, count(t, path, `relay_meta WHERE version = 1`) == 1
	if !isFormat1 {
		execute(t, dsn, format2Postgres)
		tables = append([]string{"relay_answers"}, tables...)
	}
	db := inspector(t, dsn)
	defer db.Close()
	for _, name := range tables {
		for _, row := range table(t, path, `SELECT * FROM `+name+` ORDER BY 1`) {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = fmt.Sprint("$", i+1)
				if blob, ok := value.([]byte); ok {
					row[i] = append([]byte{}, blob...)
				}
			}
			if name == "relay_events" && isFormat1 {
				row, values = row[1:], append([]string{"DEFAULT"}, values[:len(values)-1]...)
			}
			_, err := db.Exec(`INSERT INTO `+name+` VALUES (`+strings.Join(values, ", ")+`)`, row...)
			check(t, err)
		}
	}
}

// installFormat1History adds to the awkward fixture copies of its past request, with
// four events each, up to this many requests.
func installFormat1History(t testing.TB, dsn string, requests int) {
	install(t, dsn, "v1-awkward.sqlite")
	with := fmt.Sprintf(`WITH RECURSIVE copies (n) AS (SELECT 4 UNION ALL SELECT n + 1 FROM copies WHERE n < %d) `, requests)
	execute(t, dsn, with+`INSERT INTO relay_requests
		SELECT n, id, source, agent, subject, state, closed_at, keep_until, status FROM copies, relay_requests WHERE seq = 3`)
	execute(t, dsn, with+`INSERT INTO relay_questions SELECT n, question, route, secrets FROM copies, relay_questions WHERE seq = 3`)
	execute(t, dsn, with+`INSERT INTO relay_events (request, at, kind, actor, outcome, detail)
		SELECT n, at, kind, actor, outcome, detail FROM copies CROSS JOIN relay_events WHERE id <= 4 ORDER BY n`)
}

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	t.Parallel()
	for fixture, want := range map[string]journal.Batch{"v1.sqlite": version1(), "v1-awkward.sqlite": awkwardVersion1(), "v2.sqlite": version2()} {
		onBoth(t, func(t *testing.T, dsn string) {
			install(t, dsn, fixture)
			lead(t, dsn, sealKey).stop()

			a := lead(t, dsn, sealKey)
			var open, closed []approval.Request
			for _, r := range want.Added {
				if r.State == approval.Open {
					open = append(open, r)
				} else {
					closed = append(closed, r)
				}
			}
			equal(t, a.load(epoch), journal.Snapshot{
				Requests: open, Postings: want.Postings, StandingAnswers: want.StandingAnswers, LastSeq: want.Added[len(want.Added)-1].Seq,
			})
			equal(t, all(t, a.RecentlyClosed(t.Context(), epoch.Add(-time.Hour))), closed)
			slices.SortFunc(closed, func(a, b approval.Request) int { return b.ClosedAt.Compare(a.ClosedAt) })
			equal(t, all(t, a.Recent(t.Context(), journal.RecentFilter{})), closed)
			closed = slices.DeleteFunc(closed, func(r approval.Request) bool { return r.Charged != "" })
			equal(t, all(t, a.Recent(t.Context(), journal.RecentFilter{NotAutomatic: true})), closed)
			wantLog(t, a.db, want)
			first := want.Added[0]
			equal(t, seqs(all(t, history.Requests(t.Context(), a.db, history.RequestFilter{Run: first.Run}, history.Period{}))), []int64{first.Seq})
		})
	}
}

func wantLog(t *testing.T, db *store.DB, want journal.Batch) {
	t.Helper()
	got := all(t, history.Events(t.Context(), db, history.Filter{}))
	var entries []history.Entry
	for i, e := range want.Events {
		r := want.Added[e.Request-want.Added[0].Seq]
		r.Secrets = approval.Secrets{}
		entries = append(entries, history.Entry{EventID: got[0].EventID + int64(i), Event: e, About: &r})
	}
	equal(t, got, entries)
}

func TestAReaderReadsFormat2UntilItIsMigrated(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		install(t, dsn, "v2.sqlite")
		reader, err := store.OpenReader(t.Context(), dsn)
		check(t, err)
		defer reader.Close()
		wantLog(t, reader, version2())
		equal(t, len(all(t, history.Events(t.Context(), reader, history.Filter{RequestFilter: history.RequestFilter{Agent: "agent-5"}}))), 1)
		check(t, reader.CheckReadable(t.Context()))
		lead(t, dsn, sealKey)
		wantError(t, reader.CheckReadable(t.Context()), store.ErrMigrated)
	})
}

func TestAReaderRefusesFormat1AndLeavesItAlone(t *testing.T) {
	t.Parallel()
	path := sqliteDSN(t)
	install(t, path, "v1.sqlite")
	before := folder(t, path)
	_, err := store.OpenReader(t.Context(), path)
	wantError(t, err, store.ErrOlder)
	equal(t, folder(t, path), before)
}

func TestAMigratedSchemaIsTheNewOne(t *testing.T) {
	t.Parallel()
	for _, fixture := range []string{"v1.sqlite", "v2.sqlite"} {
		onBoth(t, func(t *testing.T, migrated string) {
			fresh, describe := sqliteDSN(t), `SELECT s.name, c.name, c.type, c."notnull", c.dflt_value, c.pk, CASE s.type WHEN 'index' THEN s.sql END
			FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c ORDER BY 1, c.cid`
			if store.IsPostgres(migrated) {
				fresh, describe = postgresDSN(t), `SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable, column_default, is_identity)
				FROM information_schema.columns WHERE table_schema = 'public'
				UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1`
			}
			install(t, migrated, fixture)
			lead(t, migrated, sealKey).stop()
			lead(t, fresh, sealKey).stop()
			equal(t, table(t, migrated, describe), table(t, fresh, describe))
		})
	}
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		key, damage string
		want        error
		text        string
	}{
		"another key":     {key: "other" + sealKey, want: store.ErrSealKey, text: "9999"},
		"damaged request": {sealKey, `UPDATE relay_requests SET status = substr(status, 1, 9) WHERE seq = 150`, store.ErrDamaged, "seq 150 "},
		"damaged posting": {sealKey, `UPDATE relay_postings SET posting = substr(posting, 1, 3)`, store.ErrDamaged, "id 1 in relay_postings"},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, dsn string) {
				installFormat1History(t, dsn, 200)
				if c.damage != "" {
					execute(t, dsn, c.damage)
				}
				before := contents(t, dsn)
				_, err := open(t, dsn, c.key).Lead(t.Context(), "")
				wantError(t, err, c.want)
				wantText(t, err, c.text)
				equal(t, contents(t, dsn), before)
			})
		})
	}
}

// holdLeaderLock stands for an active relay of the first release, until the returned
// connection's pool is closed.
func holdLeaderLock(t *testing.T, dsn string) *sql.DB {
	older := inspector(t, dsn)
	older.SetMaxOpenConns(1)
	_, err := older.Exec(`SELECT pg_advisory_lock(1197569125, 'relay_meta'::regclass::oid::int)`)
	check(t, err)
	return older
}

func TestAStandbyLeavesAnOlderRelaysDatabaseAlone(t *testing.T) {
	t.Parallel()
	dsn := postgresDSN(t)
	install(t, dsn, "v1.sqlite")
	before, older := contents(t, dsn), holdLeaderLock(t, dsn)
	db := open(t, dsn, sealKey)
	_, err := db.Lead(t.Context(), "")
	wantError(t, err, store.ErrStandby)
	_, err = store.OpenReader(t.Context(), dsn)
	wantError(t, err, store.ErrOlder)
	equal(t, contents(t, dsn), before)

	check(t, older.Close())
	equal(t, leadSoon(t, db).load(epoch).Requests, version1().Added)
	// This is how the first release writes an event, which each of its changes has.
	_, err = inspector(t, dsn).Exec(`INSERT INTO relay_events (request, at, kind, actor, outcome, detail) VALUES (3, 0, '', '', '', '')`)
	wantText(t, err, "null value")
}

// migrateVariable makes the test binary a process that only migrates this database.
const migrateVariable = "STORE_TEST_MIGRATE"

func migrateAndExit(dsn string) {
	db, err := store.Open(context.Background(), dsn, sealKey)
	if err == nil {
		_, err = db.Lead(context.Background(), "")
	}
	fmt.Println("the migration ended:", err)
	os.Exit(1)
}

func TestAKilledMigrationLosesNothing(t *testing.T) {
	t.Parallel()
	const requests = 8000
	onBoth(t, func(t *testing.T, dsn string) {
		t.Parallel()
		installFormat1History(t, dsn, requests)
		hasWritten := func() bool {
			if store.IsPostgres(dsn) {
				return count(t, dsn, `pg_locks WHERE relation = 'relay_questions'::regclass AND mode = 'RowExclusiveLock'
					AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`) > 0
			}
			info, err := os.Stat(dsn + "-wal")
			return err == nil && info.Size() > 0 && logHolds(t, dsn, `"Preview"`)
		}
		child := exec.Command(os.Args[0])
		child.Env, child.Stdout = append(os.Environ(), migrateVariable+"="+dsn), t.Output()
		check(t, child.Start())
		exited := make(chan struct{})
		go func() { _ = child.Wait(); close(exited) }()
		for !hasWritten() {
			select {
			case <-exited:
				t.Fatal("it ended before it could be killed")
			case <-time.After(2 * time.Millisecond):
			}
		}
		_ = child.Process.Kill()
		<-exited
		t.Log("killed in format", table(t, dsn, `SELECT version FROM relay_meta`))

		a, want := leadSoon(t, open(t, dsn, sealKey)), awkwardVersion1()
		equal(t, a.load(epoch).Requests, want.Added[:1])
		stored := all(t, history.Requests(t.Context(), a.db, history.RequestFilter{}, history.Period{}))
		equal(t, len(stored), requests)
		for _, r := range stored[2:] {
			if r.Preview != want.Added[2].Preview || r.State != approval.Undelivered {
				t.Fatalf("got %+v", r)
			}
		}
		equal(t, count(t, dsn, `relay_events`), 4+4*(requests-3))
	})
}

// logHolds reports whether the start of SQLite's write-ahead log has this text in it.
func logHolds(t *testing.T, path, text string) bool {
	log, err := os.Open(path + "-wal")
	if errors.Is(err, os.ErrNotExist) {
		return false
	}
	check(t, err)
	defer log.Close()
	start := make([]byte, 256<<10)
	n, _ := log.Read(start)
	return strings.Contains(string(start[:n]), text)
}

func BenchmarkMigrateMillionEvents(b *testing.B) {
	onBoth(b, func(b *testing.B, dsn string) {
		if b.N > 1 {
			b.Skip("a database migrates once: use -benchtime 1x")
		}
		installFormat1History(b, dsn, 250_000)
		b.ResetTimer()
		a := lead(b, dsn, sealKey)
		b.StopTimer()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapSys>>20), "peak-heap-MiB")
		equal(b, a.load(epoch).LastSeq, 250_000)
	})
}
