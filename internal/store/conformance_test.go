package store_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/awkward"
	"gaterelay/relay/journal"
)

func TestEveryFieldSurvivesARestart(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		full, posting, e := awkward.Filled[approval.Request](t), awkward.Filled[approval.Posting](t), awkward.Filled[approval.Event](t)
		answers := []approval.StandingAnswer{awkward.Filled[approval.StandingAnswer](t)}
		full.Source, full.State = approval.SourceWardcell, approval.Open
		full.Preview = strings.Repeat("\x00\xfe", 1<<19)
		bare := approval.Request{Seq: 1, Status: approval.Status{State: approval.Open}}
		posting.Members = []int64{full.Seq, bare.Seq}
		e.Source, e.Request, e.Kind, e.At = full.Source, full.Seq, approval.EventDecided, epoch.Add(time.Microsecond)

		first := lead(t, dsn, sealKey)
		first.commit(journal.Batch{Added: []approval.Request{full, bare}, Postings: []approval.Posting{posting}, StandingAnswers: answers, Events: []approval.Event{e}})
		first.stop()

		second := lead(t, dsn, sealKey)
		equal(t, second.load(epoch), journal.Snapshot{Requests: []approval.Request{bare, full}, Postings: []approval.Posting{posting}, StandingAnswers: answers, LastSeq: full.Seq})
		last, err := second.db.LastEventID(t.Context())
		check(t, err)
		full.Secrets = approval.Secrets{}
		filter := history.Filter{
			ID: full.ID, Actor: e.Actor, Outcomes: []approval.Outcome{e.Outcome},
			RequestFilter: history.RequestFilter{Agent: full.Agent, Subject: full.Subject, Run: full.Run},
		}
		equal(t, all(t, history.Events(t.Context(), second.db, filter)), []history.Entry{
			{EventID: last, Event: e, About: &full},
		})
	})
}

func TestLoadReturnsOnlyWhatIsStillNeeded(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		equal(t, a.load(epoch), journal.Snapshot{})
		member, kept := closed(request(1), epoch, epoch), closed(request(3), epoch, epoch.Add(time.Hour))
		a.commit(journal.Batch{
			Added:    []approval.Request{request(1), request(2), request(3), request(4)},
			Changed:  []approval.Request{member, closed(request(3), epoch, epoch), kept, closed(request(4), epoch, epoch)},
			Postings: []approval.Posting{{ID: 7}, {ID: 8, Members: []int64{4}}, {ID: 7, Members: []int64{1, 2}}, {ID: 5}},
			Finished: []int64{8, 99},

			StandingAnswers: []approval.StandingAnswer{{ID: 3}, {ID: 2}, {ID: 1}, {ID: 3, Uses: 1}},
			EndedAnswers:    []int64{2, 99},
		})
		got := a.load(epoch.Add(time.Minute))
		equal(t, got, journal.Snapshot{
			Requests: []approval.Request{member, request(2)},
			Postings: []approval.Posting{{ID: 5}, {ID: 7, Members: []int64{1, 2}}},
			LastSeq:  4,

			StandingAnswers: []approval.StandingAnswer{{ID: 1}, {ID: 3, Uses: 1}},
		})
		equal(t, all(t, a.RecentlyClosed(t.Context(), epoch.Add(time.Minute))), []approval.Request{kept})
		if got.Requests[0].Route != got.Requests[1].Route {
			t.Error("equal routes are not shared")
		}
	})
}

func TestCommitIsAllOrNothing(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		a.commit(journal.Batch{Added: []approval.Request{request(1)}})
		if a.Commit(t.Context(), &journal.Batch{Added: []approval.Request{request(2), request(1)}}) == nil {
			t.Fatal("a Seq was stored twice")
		}
		equal(t, seqs(a.load(epoch).Requests), []int64{1})
	})
}

func TestOneSessionAtATime(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		wantLeader := func(want string) {
			t.Helper()
			got, err := a.db.Leader(t.Context())
			check(t, err)
			equal(t, got, want)
		}
		a.commit(journal.Batch{})
		_, err := a.db.Lead(t.Context(), "http://b.example.com")
		wantError(t, err, store.ErrStandby)
		wantLeader("http://a.example.com")

		a.Close()
		await.Receive(t, "the end of the session", a.Lost())
		wantLeader("")
		if a.Commit(t.Context(), &journal.Batch{}) == nil {
			t.Error("a closed session committed")
		}
		next, err := a.db.Lead(t.Context(), "http://b.example.com")
		check(t, err)
		defer next.Close()
		wantLeader("http://b.example.com")
	})
}

func TestSecretsAreSealedToTheirRowAndErased(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		stillSecret := func(r approval.Request) approval.Request { r.State = approval.Decided; return r }
		a.commit(journal.Batch{Added: []approval.Request{request(1), request(2), request(3), stillSecret(request(4))}})
		a.commit(journal.Batch{Changed: []approval.Request{stillSecret(request(3))}})
		equal(t, count(t, dsn, `relay_questions WHERE secrets IS NOT NULL`), 2)

		execute(t, dsn, `UPDATE relay_questions SET secrets = (SELECT secrets FROM relay_questions WHERE seq = 1) WHERE seq = 2`)
		_, err := a.Load(t.Context(), epoch)
		wantError(t, err, store.ErrSealKey)
	})
}

func TestWrongKeyMattersOnlyUntilExpiry(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a, r := lead(t, dsn, sealKey), request(1)
		a.commit(journal.Batch{Added: []approval.Request{r}})
		a.stop()

		b := lead(t, dsn, "other"+sealKey)
		_, err := b.Load(t.Context(), epoch)
		wantError(t, err, store.ErrSealKey)
		r.Secrets = approval.Secrets{}
		equal(t, b.load(r.ExpiresAt).Requests, []approval.Request{r})
	})
}

func TestDamagedRecordIsAnError(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		a.commit(journal.Batch{Added: []approval.Request{request(1)}})
		execute(t, dsn, `UPDATE relay_questions SET question = substr(question, 1, 60)`)
		_, err := a.Load(t.Context(), epoch)
		wantError(t, err, store.ErrDamaged)
		wantText(t, err, "seq 1 ")
	})
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		db := open(t, dsn, sealKey)
		execute(t, dsn, `UPDATE relay_meta SET version = 999`)
		_, err := db.Lead(t.Context(), "")
		wantError(t, err, store.ErrNewer)
		check(t, db.Close())

		_, err = store.Open(t.Context(), dsn, sealKey)
		wantError(t, err, store.ErrNewer)
		_, err = store.OpenReader(t.Context(), dsn)
		wantError(t, err, store.ErrNewer)
		equal(t, count(t, dsn, `relay_meta WHERE version = 999 AND term = 0`), 1)
	})
}

func TestReaderBesideAServer(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		for range 2 { // the first try must create nothing
			_, err := store.OpenReader(t.Context(), dsn)
			wantError(t, err, store.ErrAbsent)
		}
		a := lead(t, dsn, sealKey)
		reader, err := store.OpenReader(t.Context(), dsn)
		check(t, err)
		defer reader.Close()
		if _, err := reader.Lead(t.Context(), ""); err == nil {
			t.Error("a reader took the lead")
		}

		first, again := request(1), request(2)
		again.ID = first.ID
		a.commit(journal.Batch{Added: []approval.Request{first, again}})
		first.Secrets, again.Secrets = approval.Secrets{}, approval.Secrets{}
		equal(t, all(t, history.Requests(t.Context(), reader, history.RequestFilter{}, history.Period{})), []approval.Request{first, again})
		latest, err := history.Request(t.Context(), reader, first.ID)
		check(t, err)
		equal(t, latest, again)
		_, err = history.Request(t.Context(), reader, "unknown")
		wantError(t, err, history.ErrNoSuch)
	})
}

func TestPrune(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		const last = 700 // several chunks
		a, cutoff, now := lead(t, dsn, sealKey), epoch.Add(time.Hour), epoch.Add(2*time.Hour)
		batch := journal.Batch{
			Added: []approval.Request{
				request(1), closed(request(2), epoch, now.Add(time.Second)), closed(request(3), cutoff, cutoff),
			},
			Postings: []approval.Posting{{ID: 1, Members: []int64{4}}},
		}
		for seq := int64(1); seq <= last; seq++ {
			if seq > 3 {
				batch.Added = append(batch.Added, closed(request(seq), epoch, epoch))
			}
			batch.Events = append(batch.Events, event(seq, approval.EventReceived, epoch))
		}
		a.commit(batch)

		var commits sync.WaitGroup
		commits.Go(func() {
			for range 20 {
				if err := a.Commit(t.Context(), &journal.Batch{Events: []approval.Event{event(1, approval.EventReminded, epoch)}}); err != nil {
					t.Error(err)
				}
			}
		})
		check(t, a.Prune(t.Context(), cutoff, now))
		commits.Wait()

		equal(t, seqs(all(t, history.Requests(t.Context(), a.db, history.RequestFilter{}, history.Period{}))), []int64{1, 2, 3, 4})
		equal(t, count(t, dsn, `relay_questions`), 4)
		equal(t, count(t, dsn, `relay_events`), 4+20)

		a.commit(journal.Batch{Postings: []approval.Posting{{ID: 1, Members: []int64{4, last}}}})
		got := a.load(now)
		equal(t, got.LastSeq, last)
		equal(t, got.Postings[0].Members, []int64{4})
	})
}

func TestAClosedPageOutlivesAShortRetention(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a, withPage := lead(t, dsn, sealKey), closed(request(1), epoch, epoch)
		withPage.PageDigest = &approval.TokenDigest{1}
		a.commit(journal.Batch{Added: []approval.Request{withPage, closed(request(2), epoch, epoch)}})
		leftAfter := func(age time.Duration) []int64 {
			now := epoch.Add(age)
			check(t, a.Prune(t.Context(), now.Add(-time.Minute), now))
			return seqs(all(t, history.Requests(t.Context(), a.db, history.RequestFilter{}, history.Period{})))
		}
		equal(t, leftAfter(24*time.Hour-time.Second), []int64{1})
		equal(t, leftAfter(24*time.Hour), nil)
	})
}
