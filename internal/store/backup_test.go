package store_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/backup"
	"gaterelay/internal/store/sqlitefile"
	"gaterelay/relay/journal"
)

// crashCopy returns the path of what kill -9 would leave of a running relay's files.
func crashCopy(t *testing.T, path string) string {
	copied := sqliteDSN(t)
	for name, data := range folder(t, path) {
		check(t, os.WriteFile(filepath.Join(filepath.Dir(copied), name), []byte(data), 0o600))
	}
	return copied
}

func backUp(t *testing.T, path string) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "backup's ?.db")
	_, err := backup.Write(t.Context(), path, file)
	check(t, err)
	return file
}

// storedSeqs serves from a database for long enough to list its requests.
func storedSeqs(t *testing.T, path string) []int64 {
	t.Helper()
	a := lead(t, path, sealKey)
	defer a.stop()
	return seqs(a.load(epoch).Requests)
}

func TestABackupUnderLoadIsOneMoment(t *testing.T) {
	t.Parallel()
	needUnix(t)
	path := sqliteDSN(t)
	a := lead(t, path, sealKey)
	a.commit(*arrivals(1, 5, 2))
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for seq := int64(6); seq < 1000; seq += 5 {
			if err := a.Commit(t.Context(), arrivals(seq, 5, 2)); err != nil {
				t.Error(err)
			}
		}
	})
	for range 3 {
		file := sqliteDSN(t)
		got, err := backup.Write(t.Context(), path, file)
		check(t, err)
		if got.Requests == 0 || got.Requests%5 != 0 || got.Events != 2*got.Requests {
			t.Errorf("the backup holds %s", got)
		}
		info, err := os.Stat(file)
		check(t, err)
		equal(t, info.Mode(), 0o600)
		equal(t, len(folder(t, file)), 1)
		equal(t, len(storedSeqs(t, file)), got.Requests)
	}
}

func TestABackupThatFailsLeavesNoFile(t *testing.T) {
	t.Parallel()
	sound, damaged, file := sqliteDSN(t), sqliteDSN(t), sqliteDSN(t)
	for _, path := range []string{sound, damaged} {
		a := lead(t, path, sealKey)
		a.commit(*arrivals(1, 3, 1))
		a.stop()
	}
	execute(t, damaged, `UPDATE relay_requests SET status = x'00' WHERE seq = 2`)
	for path, want := range map[string]error{damaged: store.ErrDamaged, corruptFile(t): store.ErrDamaged, sqliteDSN(t): store.ErrAbsent} {
		_, err := backup.Write(t.Context(), path, file)
		wantError(t, err, want)
		equal(t, len(folder(t, file)), 0)
	}

	before := folder(t, sound)
	for _, taken := range []string{sound, damaged, sound + "-wal", sound + ".key"} {
		_, err := backup.Write(t.Context(), sound, taken)
		wantText(t, err, taken)
	}
	equal(t, folder(t, sound), before)
}

func TestRestoreAfterACrash(t *testing.T) {
	t.Parallel()
	needUnix(t)
	live := sqliteDSN(t)
	a := lead(t, live, sealKey)
	a.commit(*arrivals(1, 1, 1))
	saved := backUp(t, live)
	a.commit(*arrivals(2, 2, 1))
	_, err := backup.Restore(t.Context(), live, saved)
	wantError(t, err, store.ErrInUse)

	path, pristine := crashCopy(t, live), folder(t, saved)
	restored, err := backup.Restore(t.Context(), path, saved)
	check(t, err)
	equal(t, storedSeqs(t, path), []int64{1})
	equal(t, folder(t, saved), pristine)

	// What was replaced was kept with its log, so the restore can be undone.
	_, err = backup.Restore(t.Context(), path, restored.Kept)
	check(t, err)
	equal(t, storedSeqs(t, path), []int64{1, 2, 3})

	fresh := sqliteDSN(t)
	restored, err = backup.Restore(t.Context(), fresh, saved)
	check(t, err)
	equal(t, restored.Kept, "")
	equal(t, storedSeqs(t, fresh), []int64{1})
}

func TestABackupCopiedOverACrashedDatabaseIsNotOpened(t *testing.T) {
	t.Parallel()
	needUnix(t)
	live := sqliteDSN(t)
	a := lead(t, live, sealKey)
	a.commit(*arrivals(1, 1, 1))
	saved := backUp(t, live)
	a.commit(*arrivals(2, 50, 1))
	path := crashCopy(t, live)
	check(t, os.WriteFile(path, []byte(folder(t, saved)[filepath.Base(saved)]), 0o600))

	before := folder(t, path)
	_, serving := store.Open(t.Context(), path, sealKey)
	_, reading := store.OpenReader(t.Context(), path)
	_, checking := store.Check(t.Context(), path, sealKey)
	for _, err := range []error{serving, reading, checking} {
		wantError(t, err, store.ErrStaleLog)
	}
	equal(t, folder(t, path), before)

	_, err := backup.Restore(t.Context(), path, path) // the backup may have been moved, not copied
	check(t, err)
	equal(t, storedSeqs(t, path), []int64{1})
}

func TestABadBackupReplacesNothing(t *testing.T) {
	t.Parallel()
	path, text, empty, newer := sqliteDSN(t), sqliteDSN(t), sqliteDSN(t), sqliteDSN(t)
	lead(t, path, sealKey).stop()
	lead(t, newer, sealKey).stop()
	execute(t, newer, `UPDATE relay_meta SET version = 999`)
	check(t, os.WriteFile(text, []byte(strings.Repeat("notes\n", 100)), 0o600))
	check(t, os.WriteFile(empty, nil, 0o600))

	before := folder(t, path)
	for file, want := range map[string]error{
		text: store.ErrForeign, empty: store.ErrAbsent, newer: store.ErrNewer, corruptFile(t): store.ErrDamaged,
		sqliteDSN(t): os.ErrNotExist, t.TempDir(): sqlitefile.ErrNotAFile,
	} {
		_, err := backup.Restore(t.Context(), path, file)
		wantError(t, err, want)
		equal(t, folder(t, path), before)
	}
}

func TestFormat1IsBackedUpAndRestoredAsItIs(t *testing.T) {
	t.Parallel()
	needUnix(t)
	old, path := sqliteDSN(t), sqliteDSN(t)
	install(t, old, "v1-awkward.sqlite")
	_, err := backup.Restore(t.Context(), path, backUp(t, old))
	check(t, err)
	equal(t, contents(t, path), contents(t, old))
}

func TestAMissingFileStopsCommitsAndLosesNone(t *testing.T) {
	t.Parallel()
	needUnix(t)
	remove := func(suffixes ...string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			for _, suffix := range suffixes {
				check(t, os.Remove(path+suffix))
			}
		}
	}
	for name, c := range map[string]struct {
		mishap  func(t *testing.T, path string)
		rescued bool
	}{
		"the log":   {remove("-wal"), false},
		"the file":  {remove(""), true},
		"all files": {remove("", "-wal", "-shm", ".lock"), true},
		"replaced":  {func(t *testing.T, path string) { check(t, os.Rename(backUp(t, path), path)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			path := sqliteDSN(t)
			a := lead(t, path, sealKey)
			a.commit(*arrivals(1, 3, 1))
			c.mishap(t, path)
			wantError(t, a.db.CheckFiles(), store.ErrFileGone)
			wantError(t, a.Commit(t.Context(), &journal.Batch{}), store.ErrFileGone)
			wantError(t, a.Commit(t.Context(), &journal.Batch{Changed: []approval.Request{request(1)}}), store.ErrFileGone)
			a.Close()
			for range 2 {
				_, err := a.db.Lead(t.Context(), "")
				wantError(t, err, store.ErrFileGone)
			}

			after := crashCopy(t, path)
			rescued := slices.DeleteFunc(slices.Collect(maps.Keys(folder(t, after))), func(name string) bool { return !strings.Contains(name, "rescued") })
			equal(t, len(rescued) == 1, c.rescued)
			if c.rescued {
				_, err := backup.Restore(t.Context(), after, filepath.Join(filepath.Dir(after), rescued[0]))
				check(t, err)
			}
			equal(t, storedSeqs(t, after), []int64{1, 2, 3})
		})
	}
}

func TestAMissingLockOrIndexIsNoticed(t *testing.T) {
	t.Parallel()
	needUnix(t)
	for _, suffix := range []string{".lock", "-shm"} {
		path := sqliteDSN(t)
		a := lead(t, path, sealKey)
		check(t, a.db.CheckFiles())
		check(t, os.Remove(path+suffix))
		wantError(t, a.db.CheckFiles(), store.ErrFileGone)
	}
}

func TestAFileThatIsWrittenOverStopsCommits(t *testing.T) {
	t.Parallel()
	needUnix(t)
	for name, mishap := range map[string]func(t *testing.T, path string){
		"an emptied log": func(t *testing.T, path string) { check(t, os.Truncate(path+"-wal", 0)) },
		"a copied backup": func(t *testing.T, path string) {
			saved, err := os.ReadFile(backUp(t, path))
			check(t, err)
			check(t, os.WriteFile(path, saved, 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := sqliteDSN(t)
			a := lead(t, path, sealKey)
			a.commit(*arrivals(1, 3, 1))
			mishap(t, path)
			before := folder(t, path)["relay.db"]
			wantError(t, a.Commit(t.Context(), arrivals(4, 1, 1)), store.ErrOverwritten)
			wantError(t, a.db.CheckFiles(), store.ErrOverwritten)
			a.Close()
			_, err := a.db.Lead(t.Context(), "")
			wantError(t, err, store.ErrOverwritten)
			wantError(t, a.db.Close(), store.ErrOverwritten)
			equal(t, folder(t, path)["relay.db"], before)
		})
	}
}

func TestAnotherProgramMayCheckpointTheLog(t *testing.T) {
	t.Parallel()
	path := sqliteDSN(t)
	a := lead(t, path, sealKey)
	a.commit(*arrivals(1, 3, 1))
	execute(t, path, `PRAGMA wal_checkpoint(TRUNCATE)`)
	check(t, a.db.CheckFiles())
	a.commit(journal.Batch{Finished: []int64{99}}) // changes no page
	a.commit(*arrivals(4, 1, 1))
	a.stop()
	equal(t, storedSeqs(t, path), []int64{1, 2, 3, 4})
}
