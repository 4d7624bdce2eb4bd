package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/relay/journal"
)

// folder returns the contents of the files beside path, by name.
func folder(t *testing.T, path string) map[string]string {
	entries, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		check(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix file names, modes and links")
	}
}

func TestSecondServerIsRefused(t *testing.T) {
	t.Parallel()
	needUnix(t)
	path, alias := sqliteDSN(t), sqliteDSN(t)
	first := lead(t, path, sealKey)
	check(t, os.Symlink(path, alias))
	for _, name := range []string{path, alias} {
		_, err := store.Open(t.Context(), name, sealKey)
		wantError(t, err, store.ErrInUse)
	}
	first.commit(journal.Batch{Added: []approval.Request{request(1)}})
	first.stop()
	equal(t, lead(t, alias, sealKey).load(epoch).LastSeq, 1)
}

func TestFilesArePrivateAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	needUnix(t)
	const name = "my relay?mode=ro&é#%41.db"
	path, r := filepath.Join(t.TempDir(), name), request(1)
	check(t, os.WriteFile(path, nil, 0o644))
	lead(t, path, sealKey).commit(journal.Batch{Added: []approval.Request{r}})

	files := folder(t, path)
	equal(t, len(files), 4)
	if !strings.Contains(files[name+"-wal"], r.Preview) {
		t.Error("the commit is not in the write-ahead log")
	}
	for _, suffix := range []string{"", "-wal", "-shm", ".lock"} {
		info, err := os.Stat(path + suffix)
		check(t, err)
		equal(t, info.Mode(), 0o600)
		for _, secret := range []string{r.Secrets.Token, r.Secrets.Inbound.Secret, sealKey} {
			if strings.Contains(files[name+suffix], secret) {
				t.Errorf("%s holds a secret", name+suffix)
			}
		}
	}
}

func TestCommitsSurviveACrash(t *testing.T) {
	t.Parallel()
	needUnix(t)
	path, last := sqliteDSN(t), int64(0)
	for _, commits := range []int{3, 150, 3} { // 150 rewind the log
		a := lead(t, path, sealKey)
		equal(t, len(a.load(epoch).Requests), int(last))
		for range commits {
			a.commit(*arrivals(last+1, 25, 2))
			last += 25
		}
		path = crashCopy(t, path)
	}
	equal(t, len(lead(t, path, sealKey).load(epoch).Requests), int(last))
}

func TestRefusedFilesAreUntouched(t *testing.T) {
	t.Parallel()
	text, other, newer := sqliteDSN(t), sqliteDSN(t), sqliteDSN(t)
	check(t, os.WriteFile(text, []byte(strings.Repeat("notes\n", 100)), 0o644))
	execute(t, other, `CREATE TABLE songs (title TEXT)`)
	lead(t, newer, sealKey).stop()
	execute(t, newer, `UPDATE relay_meta SET version = 999`)

	for path, want := range map[string]error{text: store.ErrForeign, other: store.ErrForeign, newer: store.ErrNewer} {
		before := folder(t, path)
		_, err := store.Open(t.Context(), path, sealKey)
		wantError(t, err, want)
		_, err = store.OpenReader(t.Context(), path)
		wantError(t, err, want)
		equal(t, folder(t, path), before)
	}
	_, err := store.Open(t.Context(), t.TempDir(), sealKey)
	wantError(t, err, store.ErrForeign)
}

func TestLeadFailsWhileWritesAreRefused(t *testing.T) {
	t.Parallel()
	path := sqliteDSN(t)
	db := open(t, path, sealKey)
	execute(t, path, `CREATE TRIGGER refuse BEFORE UPDATE ON relay_meta BEGIN SELECT RAISE(FAIL, 'no room'); END`)
	if _, err := db.Lead(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "no room") {
		t.Fatalf("got %v", err)
	}
	execute(t, path, `DROP TRIGGER refuse`)
	session, err := db.Lead(t.Context(), "")
	check(t, err)
	session.Close()
}

// A read that stayed open, behind a pager or a slow log shipper, would keep the log from rewinding.
func TestAStalledReaderDoesNotGrowTheLog(t *testing.T) {
	t.Parallel()
	path := sqliteDSN(t)
	a := lead(t, path, sealKey)
	a.commit(*arrivals(1, 100, 2))
	reader, err := store.OpenReader(t.Context(), path)
	check(t, err)
	defer reader.Close()
	for _, err := range history.Events(t.Context(), reader, history.Filter{}) {
		check(t, err)
		equal(t, table(t, path, `PRAGMA wal_checkpoint(TRUNCATE)`), [][]any{{int64(0), int64(0), int64(0)}})
		break
	}
}

// A trigger runs on the writer's own connection, and so can note that connection's setting.
func TestOnlyAProvisionalCommitDoesNotWaitForTheDisk(t *testing.T) {
	t.Parallel()
	dsn := sqliteDSN(t)
	a := lead(t, dsn, sealKey)
	execute(t, dsn, `CREATE TABLE synced (seq); CREATE TRIGGER note AFTER INSERT ON relay_requests
		BEGIN INSERT INTO synced SELECT new.seq FROM pragma_synchronous WHERE synchronous = 2; END`)
	for i, kind := range "SSPSPSSPPSSS" {
		a.commit(journal.Batch{Added: []approval.Request{request(int64(i + 1))}, Provisional: kind == 'P'})
		if synced := count(t, dsn, fmt.Sprint("synced WHERE seq = ", i+1)) == 1; synced != (kind == 'S') {
			t.Errorf("commit %d, of kind %c: synced is %t", i+1, kind, synced)
		}
	}
}
