package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/backup"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/relay/journal"
)

// isRestored serves from a database for long enough to ask, and to commit a batch.
func isRestored(t *testing.T, dsn string, then journal.Batch) bool {
	t.Helper()
	a := leadSoon(t, open(t, dsn, sealKey))
	defer a.stop()
	restored := a.load(epoch).Restored
	a.commit(then)
	return restored
}

func wantRestoredUntilNoted(t *testing.T, dsn string) {
	t.Helper()
	equal(t, isRestored(t, dsn, journal.Batch{Added: []approval.Request{neverExpiring(100)}}), true)
	a := leadSoon(t, open(t, dsn, sealKey))
	if a.Commit(t.Context(), &journal.Batch{Added: []approval.Request{request(100)}, RestoreNoted: true}) == nil {
		t.Fatal("a Seq was stored twice")
	}
	a.stop()
	equal(t, isRestored(t, dsn, journal.Batch{RestoreNoted: true}), true)
	equal(t, isRestored(t, dsn, journal.Batch{Finished: []int64{1}}), false)
}

// inEveryFormat runs a test on a database that a relay of each format has served from.
func inEveryFormat(t *testing.T, newDSN func(testing.TB) string, test func(t *testing.T, dsn string)) {
	for _, fixture := range []string{"v1-awkward.sqlite", "v2.sqlite", "current"} {
		t.Run(fixture, func(t *testing.T) {
			dsn := newDSN(t)
			if fixture == "current" {
				equal(t, isRestored(t, dsn, *arrivals(1, 1, 1)), false)
			} else {
				install(t, dsn, fixture)
			}
			test(t, dsn)
		})
	}
}

func TestABackupIsKnownAsOneHoweverItIsPutInPlace(t *testing.T) {
	t.Parallel()
	needUnix(t)
	inEveryFormat(t, sqliteDSN, func(t *testing.T, live string) {
		saved, restored, copied := backUp(t, live), sqliteDSN(t), sqliteDSN(t)
		_, err := backup.Restore(t.Context(), restored, saved)
		check(t, err)
		wantRestoredUntilNoted(t, restored)

		check(t, os.WriteFile(copied, []byte(folder(t, saved)[filepath.Base(saved)]), 0o600))
		check(t, open(t, copied, sealKey).Close()) // a start that got no further
		wantRestoredUntilNoted(t, copied)

		execute(t, live, `VACUUM`)
		equal(t, isRestored(t, live, journal.Batch{}), false)
	})
}

func TestAPostgresDumpIsKnownAsOne(t *testing.T) {
	t.Parallel()
	dumpAndRestore := func(t *testing.T, from string, options ...string) (to string) {
		to, dump := postgresDSN(t), filepath.Join(t.TempDir(), "relay.dump")
		pgtest.Run(t, "pg_dump", "--format", "custom", "--table", "relay_*", "--file", dump, from)
		pgtest.Run(t, "pg_restore", append(options, "--no-owner", "--dbname", to, dump)...)
		return to
	}
	inEveryFormat(t, postgresDSN, func(t *testing.T, live string) {
		restored := dumpAndRestore(t, live, "--single-transaction")
		wantRestoredUntilNoted(t, restored)
		equal(t, isRestored(t, dumpAndRestore(t, restored), journal.Batch{}), true)

		for _, table := range []string{"relay_meta", "relay_origin"} { // before any migration, and after it
			execute(t, live, `VACUUM (FULL, FREEZE) `+table)
			equal(t, isRestored(t, live, journal.Batch{}), false)
		}
	})
}
