package store_test

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/relay/journal"
)

// neverExpiring is an open request whose secrets are needed by the real clock too.
func neverExpiring(seq int64) approval.Request {
	r := request(seq)
	r.ExpiresAt = epoch.AddDate(1000, 0, 0)
	return r
}

func TestCheckPassesWhatServesAndChangesNothing(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		found, err := store.Check(t.Context(), dsn, sealKey)
		check(t, err)
		equal(t, found, store.Contents{})
		_, err = store.OpenReader(t.Context(), dsn)
		wantError(t, err, store.ErrAbsent)

		install(t, dsn, "v1-awkward.sqlite")
		before := contents(t, dsn)
		found, err = store.Check(t.Context(), dsn, sealKey)
		check(t, err)
		equal(t, found, store.Contents{Format: 1, Requests: 3, Open: 1, Events: 4, LastEvent: epoch})
		equal(t, contents(t, dsn), before)

		a := lead(t, dsn, sealKey)
		found, err = store.Check(t.Context(), dsn, sealKey)
		check(t, err)
		equal(t, found, store.Contents{Format: 3, Requests: 3, Open: 1, Events: 4, LastEvent: epoch})
		a.commit(journal.Batch{Added: []approval.Request{request(4)}})
	})
}

func TestCheckNamesADamagedRecord(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		installFormat1History(t, dsn, 100)
		wantDamage := func(name string) {
			t.Helper()
			_, err := store.Check(t.Context(), dsn, sealKey)
			wantError(t, err, store.ErrDamaged)
			wantText(t, err, name)
		}
		_, err := store.Check(t.Context(), dsn, "other"+sealKey)
		wantError(t, err, store.ErrSealKey)
		execute(t, dsn, `UPDATE relay_questions SET question = substr(question, 1, 9) WHERE seq = 100`)
		wantDamage("seq 100 ")
		execute(t, dsn, `DELETE FROM relay_requests WHERE seq = 100`)

		lead(t, dsn, sealKey).commit(journal.Batch{StandingAnswers: []approval.StandingAnswer{{ID: 2}}})
		_, err = store.Check(t.Context(), dsn, "other"+sealKey)
		wantError(t, err, store.ErrSealKey)
		// Each is found before those that were damaged earlier.
		for _, c := range []struct{ damage, name string }{
			{`UPDATE relay_answers SET answer = substr(answer, 2)`, "id 2 in relay_answers"},
			{`UPDATE relay_postings SET posting = substr(posting, 2)`, "id 1 in relay_postings"},
			{`UPDATE relay_requests SET status = substr(status, 2) WHERE seq = 90`, "seq 90 "},
			{`UPDATE relay_questions SET route = substr(route, 2) WHERE seq = 80`, "seq 80 "},
			{`UPDATE relay_questions SET question = substr(question, 2) WHERE seq = 70`, "seq 70 "},
			{`DELETE FROM relay_questions WHERE seq = 60`, "seq 60 "},
		} {
			execute(t, dsn, c.damage)
			wantDamage(c.name)
		}
	})
}

// corruptFile returns a database whose first page is sound, and one later page is not.
func corruptFile(t *testing.T) string {
	path := sqliteDSN(t)
	a := lead(t, path, sealKey)
	a.commit(*arrivals(1, 200, 2))
	a.stop()
	data, err := os.ReadFile(path)
	check(t, err)
	copy(data[len(data)/2/4096*4096:], bytes.Repeat([]byte{0xAA}, 4096))
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestCheckFindsACorruptFile(t *testing.T) {
	t.Parallel()
	path := corruptFile(t)
	_, err := store.Check(t.Context(), path, sealKey)
	wantError(t, err, store.ErrDamaged)
	check(t, os.Truncate(path, 3*4096))
	_, err = store.Check(t.Context(), path, sealKey)
	wantError(t, err, store.ErrDamaged)
}

func TestARoleWithoutTheRightsIsNamed(t *testing.T) {
	t.Parallel()
	dsn := postgresDSN(t)
	role, guest := sharedServer.Guest(t, dsn)
	execute(t, dsn, `REVOKE CREATE ON SCHEMA public FROM PUBLIC`)
	wantRefusal := func(text string) {
		t.Helper()
		_, err := store.Check(t.Context(), guest, sealKey)
		wantText(t, err, text)
		_, err = store.Open(t.Context(), guest, sealKey)
		wantText(t, err, text)
	}
	wantRefusal("may not create tables")

	install(t, dsn, "v1.sqlite")
	execute(t, dsn, `GRANT SELECT ON ALL TABLES IN SCHEMA public TO `+role)
	wantRefusal("cannot migrate")

	lead(t, dsn, sealKey).stop()
	_, err := store.Check(t.Context(), guest, sealKey)
	wantText(t, err, "cannot write")
	// An auditor's grant on the old tables still reads the log.
	reader, err := store.OpenReader(t.Context(), guest)
	check(t, err)
	defer reader.Close()
	equal(t, len(all(t, history.Events(t.Context(), reader, history.Filter{}))), 1)
}

func TestASharingPoolerIsRefused(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{
		"pool_mode = transaction",
		"pool_mode = transaction, server_round_robin = 1",
		"pool_mode = transaction, default_pool_size = 1",
		"pool_mode = statement",
	} {
		t.Run(settings, func(t *testing.T) {
			direct := postgresDSN(t)
			pooled := sharedServer.Pooled(t, direct, strings.Split(settings, ", ")...)
			// Starting together makes the pooler open several connections to choose from.
			var starts sync.WaitGroup
			results := make([]error, 6)
			for i := range results {
				starts.Go(func() { _, results[i] = store.Open(t.Context(), pooled+"&default_query_exec_mode=exec", sealKey) })
			}
			starts.Wait()
			_, alone := store.Open(t.Context(), pooled, sealKey)
			_, checked := store.Check(t.Context(), pooled, sealKey)
			for _, err := range append(results, alone, checked) {
				wantError(t, err, store.ErrPooler)
			}
			equal(t, count(t, direct, `pg_tables WHERE tablename LIKE 'relay%'`), 0)
		})
	}
}

func TestASessionPoolerServes(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"", "&default_query_exec_mode=exec", "&default_query_exec_mode=simple_protocol"} {
		direct := postgresDSN(t)
		install(t, direct, "v1-awkward.sqlite")
		pooled := sharedServer.Pooled(t, direct, "pool_mode = session") + options
		a := lead(t, pooled, sealKey)
		_, err := open(t, pooled, sealKey).Lead(t.Context(), "")
		wantError(t, err, store.ErrStandby)
		a.commit(journal.Batch{Added: []approval.Request{neverExpiring(4)}})
		equal(t, a.load(epoch).Requests, append(awkwardVersion1().Added[:1], neverExpiring(4)))
	}
}
