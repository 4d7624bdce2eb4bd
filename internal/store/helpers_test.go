package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/relay/journal"
)

var (
	sealKey = strings.Repeat("k", 32)
	epoch   = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	route   = &approval.Route{Name: "default", To: []approval.Target{{Destination: approval.Destination{Platform: "slack", Channel: "C0OPS"}}}}

	sharedServer *pgtest.Server
	launchServer = sync.OnceValue(func() (err error) {
		sharedServer, err = pgtest.Launch("fsync=off")
		return err
	})
)

func TestMain(m *testing.M) {
	if dsn := os.Getenv(migrateVariable); dsn != "" {
		migrateAndExit(dsn)
	}
	code := m.Run()
	if sharedServer != nil {
		sharedServer.Close()
	}
	os.Exit(code)
}

func sqliteDSN(t testing.TB) string { return filepath.Join(t.TempDir(), "relay.db") }

func postgresDSN(t testing.TB) string {
	err := launchServer()
	if errors.Is(err, pgtest.ErrNotInstalled) {
		t.Skip(err)
	}
	check(t, err)
	return sharedServer.Database(t)
}

// onBoth runs a test or benchmark on an empty database of each dialect.
func onBoth[T interface {
	testing.TB
	Run(string, func(T)) bool
}](t T, test func(t T, dsn string)) {
	t.Run("sqlite", func(t T) { test(t, sqliteDSN(t)) })
	t.Run("postgres", func(t T) { test(t, postgresDSN(t)) })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func wantText(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func open(t testing.TB, dsn, key string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), dsn, key)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// active is a relay that holds the right to write.
type active struct {
	*store.Session
	t  testing.TB
	db *store.DB
}

func lead(t testing.TB, dsn, key string) active {
	t.Helper()
	db := open(t, dsn, key)
	session, err := db.Lead(t.Context(), "http://a.example.com")
	check(t, err)
	t.Cleanup(session.Close)
	return active{session, t, db}
}

func (a active) stop() {
	a.Close()
	check(a.t, a.db.Close())
}

func (a active) commit(b journal.Batch) {
	a.t.Helper()
	check(a.t, a.Commit(a.t.Context(), &b))
}

func (a active) load(now time.Time) journal.Snapshot {
	a.t.Helper()
	snapshot, err := a.Load(a.t.Context(), now)
	check(a.t, err)
	return snapshot
}

// inspector reaches the database as its administrator would.
func inspector(t testing.TB, dsn string) *sql.DB {
	driver := "sqlite"
	if store.IsPostgres(dsn) {
		driver = "pgx"
	}
	db, err := sql.Open(driver, dsn)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(t testing.TB, dsn, statement string) {
	t.Helper()
	db := inspector(t, dsn)
	_, err := db.Exec(statement)
	check(t, errors.Join(err, db.Close()))
}

func count(t testing.TB, dsn, from string) (n int) {
	t.Helper()
	db := inspector(t, dsn)
	check(t, errors.Join(db.QueryRow(`SELECT count(*) FROM `+from).Scan(&n), db.Close()))
	return n
}

func all[T any](t testing.TB, items iter.Seq2[T, error]) (list []T) {
	t.Helper()
	for item, err := range items {
		check(t, err)
		list = append(list, item)
	}
	return list
}

func seqs(requests []approval.Request) (list []int64) {
	for _, r := range requests {
		list = append(list, r.Seq)
	}
	return list
}

// request is an open Gate request of the usual size.
func request(seq int64) approval.Request {
	id, token := fmt.Sprintf("%032x", seq), fmt.Sprintf("review-%036d", seq)
	link := "https://gate.example.com/approvals/" + id + "?t=" + token
	return approval.Request{
		Seq: seq,
		Question: approval.Question{
			ID: id, Source: approval.SourceGate, Agent: fmt.Sprint("agent-", seq%1000), Run: "run-7", Tool: "run_sql",
			Findings:  []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "The statement deletes rows."}},
			Preview:   "DELETE FROM invoices WHERE issued_at < '2020-01-01' AND customer_id IN (SELECT id FROM customers)",
			Outcomes:  []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun},
			ExpiresAt: epoch.Add(30 * time.Minute),
		},
		Subject:    "run_sql",
		ReceivedAt: epoch,
		Route:      route,
		Secrets: approval.Secrets{
			Link: link, ReviewURL: link, DecisionURL: "https://gate.example.com/approvals/" + id,
			Token: token, Inbound: &approval.Inbound{Secret: strings.Repeat("s", 24)},
		},
		Status: approval.Status{State: approval.Open},
	}
}

func closed(r approval.Request, at, keepUntil time.Time) approval.Request {
	r.State, r.ClosedAt, r.KeepUntil, r.Secrets = approval.Expired, at, keepUntil, approval.Secrets{}
	return r
}

func event(seq int64, kind approval.EventKind, at time.Time) approval.Event {
	return approval.Event{Request: seq, Kind: kind, At: at}
}
