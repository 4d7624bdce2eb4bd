package store_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/store"
	"gaterelay/internal/testing/awkward"
	"gaterelay/relay"
)

func TestEveryFieldSurvivesARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		full, posting, e := awkward.Filled[relay.Request](t), awkward.Filled[relay.Posting](t), awkward.Filled[relay.Event](t)
		answers := []relay.StandingAnswer{awkward.Filled[relay.StandingAnswer](t)}
		full.Source, full.State = relay.SourceWardcell, relay.Open
		full.Preview = strings.Repeat("\x00\xfe", 1<<19)
		bare := relay.Request{Seq: 1, Status: relay.Status{State: relay.Open}}
		posting.Members = []int64{full.Seq, bare.Seq}
		e.Source, e.Request, e.Kind, e.At = full.Source, full.Seq, relay.EventDecided, epoch.Add(time.Microsecond)

		first := lead(t, dsn, sealKey)
		first.commit(relay.Batch{Added: []relay.Request{full, bare}, Postings: []relay.Posting{posting}, StandingAnswers: answers, Events: []relay.Event{e}})
		first.stop()

		second := lead(t, dsn, sealKey)
		equal(t, second.load(epoch), relay.Snapshot{Requests: []relay.Request{bare, full}, Postings: []relay.Posting{posting}, StandingAnswers: answers, LastSeq: full.Seq})
		last, err := second.db.LastEventID(t.Context())
		check(t, err)
		filter := store.Filter{
			ID: full.ID, Actor: e.Actor, Outcomes: []relay.Outcome{e.Outcome},
			RequestFilter: store.RequestFilter{Agent: full.Agent, Subject: full.Subject, Run: full.Run},
		}
		equal(t, all(t, second.db.Events(t.Context(), filter)), []store.LogEntry{
			{EventID: last, Event: e, Question: &full.Question, Subject: full.Subject, Call: full.Call, Route: full.Route.Name, State: relay.Open},
		})
	})
}

func TestLoadReturnsOnlyWhatIsStillNeeded(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		equal(t, a.load(epoch), relay.Snapshot{})
		member, kept := closed(request(1), epoch, epoch), closed(request(3), epoch, epoch.Add(time.Hour))
		a.commit(relay.Batch{
			Added:    []relay.Request{request(1), request(2), request(3), request(4)},
			Changed:  []relay.Request{member, closed(request(3), epoch, epoch), kept, closed(request(4), epoch, epoch)},
			Postings: []relay.Posting{{ID: 7}, {ID: 8, Members: []int64{4}}, {ID: 7, Members: []int64{1, 2}}, {ID: 5}},
			Finished: []int64{8, 99},

			StandingAnswers: []relay.StandingAnswer{{ID: 3}, {ID: 2}, {ID: 1}, {ID: 3, Uses: 1}},
			EndedAnswers:    []int64{2, 99},
		})
		got := a.load(epoch.Add(time.Minute))
		equal(t, got, relay.Snapshot{
			Requests: []relay.Request{member, request(2)},
			Postings: []relay.Posting{{ID: 5}, {ID: 7, Members: []int64{1, 2}}},
			LastSeq:  4,

			StandingAnswers: []relay.StandingAnswer{{ID: 1}, {ID: 3, Uses: 1}},
		})
		equal(t, all(t, a.RecentlyClosed(t.Context(), epoch.Add(time.Minute))), []relay.Request{kept})
		if got.Requests[0].Route != got.Requests[1].Route {
			t.Error("equal routes are not shared")
		}
	})
}

func TestCommitIsAllOrNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		a.commit(relay.Batch{Added: []relay.Request{request(1)}})
		if a.Commit(t.Context(), &relay.Batch{Added: []relay.Request{request(2), request(1)}}) == nil {
			t.Fatal("a Seq was stored twice")
		}
		equal(t, seqs(a.load(epoch).Requests), []int64{1})
	})
}

func TestOneSessionAtATime(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		wantLeader := func(want string) {
			t.Helper()
			got, err := a.db.Leader(t.Context())
			check(t, err)
			equal(t, got, want)
		}
		a.commit(relay.Batch{})
		_, err := a.db.Lead(t.Context(), "http://b.example.com")
		wantError(t, err, store.ErrStandby)
		wantLeader("http://a.example.com")

		a.Close()
		<-a.Lost()
		wantLeader("")
		if a.Commit(t.Context(), &relay.Batch{}) == nil {
			t.Error("a closed session committed")
		}
		next, err := a.db.Lead(t.Context(), "http://b.example.com")
		check(t, err)
		defer next.Close()
		wantLeader("http://b.example.com")
	})
}

func TestSecretsAreSealedToTheirRowAndErased(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		stillSecret := func(r relay.Request) relay.Request { r.State = relay.Decided; return r }
		a.commit(relay.Batch{Added: []relay.Request{request(1), request(2), request(3), stillSecret(request(4))}})
		a.commit(relay.Batch{Changed: []relay.Request{stillSecret(request(3))}})
		equal(t, count(t, dsn, `relay_questions WHERE secrets IS NOT NULL`), 2)

		execute(t, dsn, `UPDATE relay_questions SET secrets = (SELECT secrets FROM relay_questions WHERE seq = 1) WHERE seq = 2`)
		_, err := a.Load(t.Context(), epoch)
		wantError(t, err, store.ErrSealKey)
	})
}

func TestWrongKeyMattersOnlyUntilExpiry(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a, r := lead(t, dsn, sealKey), request(1)
		a.commit(relay.Batch{Added: []relay.Request{r}})
		a.stop()

		b := lead(t, dsn, "other"+sealKey)
		_, err := b.Load(t.Context(), epoch)
		wantError(t, err, store.ErrSealKey)
		r.Secrets = relay.Secrets{}
		equal(t, b.load(r.ExpiresAt).Requests, []relay.Request{r})
	})
}

func TestDamagedRecordIsAnError(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		a.commit(relay.Batch{Added: []relay.Request{request(1)}})
		execute(t, dsn, `UPDATE relay_questions SET question = substr(question, 1, 60)`)
		_, err := a.Load(t.Context(), epoch)
		wantError(t, err, store.ErrDamaged)
		wantText(t, err, "seq 1 ")
	})
}

func TestNewerDatabaseIsRefused(t *testing.T) {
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
		a.commit(relay.Batch{Added: []relay.Request{first, again}})
		first.Secrets, again.Secrets = relay.Secrets{}, relay.Secrets{}
		equal(t, all(t, reader.Requests(t.Context(), store.RequestFilter{})), []relay.Request{first, again})
		latest, err := reader.Request(t.Context(), first.ID)
		check(t, err)
		equal(t, latest, again)
		_, err = reader.Request(t.Context(), "unknown")
		wantError(t, err, store.ErrNoSuch)
	})
}

func TestPrune(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		const last = 700 // several chunks
		a, cutoff, now := lead(t, dsn, sealKey), epoch.Add(time.Hour), epoch.Add(2*time.Hour)
		batch := relay.Batch{
			Added: []relay.Request{
				request(1), closed(request(2), epoch, now.Add(time.Second)), closed(request(3), cutoff, cutoff),
			},
			Postings: []relay.Posting{{ID: 1, Members: []int64{4}}},
		}
		for seq := int64(1); seq <= last; seq++ {
			if seq > 3 {
				batch.Added = append(batch.Added, closed(request(seq), epoch, epoch))
			}
			batch.Events = append(batch.Events, event(seq, relay.EventReceived, epoch))
		}
		a.commit(batch)

		var commits sync.WaitGroup
		commits.Go(func() {
			for range 20 {
				if err := a.Commit(t.Context(), &relay.Batch{Events: []relay.Event{event(1, relay.EventReminded, epoch)}}); err != nil {
					t.Error(err)
				}
			}
		})
		check(t, a.Prune(t.Context(), cutoff, now))
		commits.Wait()

		equal(t, seqs(all(t, a.db.Requests(t.Context(), store.RequestFilter{}))), []int64{1, 2, 3, 4})
		equal(t, count(t, dsn, `relay_questions`), 4)
		equal(t, count(t, dsn, `relay_events`), 4+20)

		a.commit(relay.Batch{Postings: []relay.Posting{{ID: 1, Members: []int64{4, last}}}})
		got := a.load(now)
		equal(t, got.LastSeq, last)
		equal(t, got.Postings[0].Members, []int64{4})
	})
}

func TestAClosedPageOutlivesAShortRetention(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a, withPage := lead(t, dsn, sealKey), closed(request(1), epoch, epoch)
		withPage.PageDigest = &relay.TokenDigest{1}
		a.commit(relay.Batch{Added: []relay.Request{withPage, closed(request(2), epoch, epoch)}})
		leftAfter := func(age time.Duration) []int64 {
			now := epoch.Add(age)
			check(t, a.Prune(t.Context(), now.Add(-time.Minute), now))
			return seqs(all(t, a.db.Requests(t.Context(), store.RequestFilter{})))
		}
		equal(t, leftAfter(24*time.Hour-time.Second), []int64{1})
		equal(t, leftAfter(24*time.Hour), nil)
	})
}
