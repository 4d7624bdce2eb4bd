package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/history"
	"gaterelay/relay/journal"
)

func TestEventFilters(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a, network := lead(t, dsn, sealKey), request(3)
		network.Subject, network.Run = "pkg.go.dev", "run-8"
		batch := journal.Batch{Added: []approval.Request{request(1), closed(request(2), epoch, epoch), network}}
		for i, seq := range []int64{3, 1, 2, 1} {
			batch.Events = append(batch.Events, event(seq, approval.EventPosted, epoch.Add(time.Duration(i)*time.Minute)))
		}
		batch.Events[0].Actor = "diana@example.com"
		batch.Events[2].Kind, batch.Events[2].Actor, batch.Events[2].Outcome = approval.EventDecided, "ana@example.com, bo@example.com", approval.Deny
		batch.Events[1].Actor, batch.Events[3].Actor = "grant:cy@example.com, di@example.com", "block:cy@example.com"
		a.commit(batch)
		second := all(t, history.Events(t.Context(), a.db, history.Filter{}))[1].EventID

		type about = history.RequestFilter
		for filter, want := range map[*history.Filter][]int64{
			{}:                {3, 1, 2, 1},
			{After: second}:   {2, 1},
			{Through: second}: {3, 1},
			{Period: history.Period{Since: epoch.Add(time.Minute)}}: {1, 2, 1},
			{Period: history.Period{Until: epoch.Add(time.Minute)}}: {3},
			{Request: 3}: {3},
			{Kinds: []approval.EventKind{approval.EventDecided, approval.EventVoted}}: {2},
			{Outcomes: []approval.Outcome{approval.Approve, approval.Deny}}:           {2},
			{Actor: "ana@example.com"}:                      {2},
			{Actor: "bo@example.com"}:                       {2},
			{Actor: "cy@example.com"}:                       {1, 1},
			{Actor: "block:cy@example.com"}:                 {1},
			{Actor: "ana"}:                                  nil,
			{Actor: batch.Events[2].Actor}:                  {2},
			{RequestFilter: about{Agent: "agent-1"}}:        {1, 1},
			{RequestFilter: about{Agent: "agent-%"}}:        nil,
			{RequestFilter: about{Subject: "pkg.go.dev"}}:   {3},
			{RequestFilter: about{Run: "run-8"}}:            {3},
			{RequestFilter: about{State: approval.Expired}}: {2},
			{ID: request(1).ID}:                             {1, 1},
			{ID: request(2).ID}:                             {2},
			{ID: "unknown"}:                                 nil,
			{RequestFilter: about{Subject: "run_sql", State: approval.Open}, Period: history.Period{Since: epoch.Add(2 * time.Minute)}}: {1},
		} {
			var got []int64
			for _, record := range all(t, history.Events(t.Context(), a.db, *filter)) {
				got = append(got, record.Request)
			}
			t.Run("", func(t *testing.T) { t.Logf("%+v", filter); equal(t, got, want) })
		}
	})
}

func TestPagesJoinUpWhateverTheSizeOfRows(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a, batch := lead(t, dsn, sealKey), arrivals(1, 500, 1)
		for i := 60; i < 72; i++ {
			batch.Added[i].Preview = strings.Repeat("x", 1<<20)
		}
		a.commit(*batch)
		var ofEvents []int64
		for _, record := range all(t, history.Events(t.Context(), a.db, history.Filter{})) {
			ofEvents = append(ofEvents, record.Request)
		}
		equal(t, ofEvents, seqs(batch.Added))
		equal(t, seqs(all(t, history.Requests(t.Context(), a.db, history.RequestFilter{}, history.Period{}))), seqs(batch.Added))
	})
}

func TestEventIDsNeverComeBack(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		var cursor, seq int64
		// Each session writes one event, which must be the one event after the cursor.
		session := func(then func(active)) {
			t.Helper()
			a := lead(t, dsn, sealKey)
			defer a.stop()
			seq++
			a.commit(journal.Batch{Added: []approval.Request{closed(request(seq), epoch, epoch)}, Events: []approval.Event{event(seq, approval.EventClosed, epoch)}})
			got := all(t, history.Events(t.Context(), a.db, history.Filter{After: cursor}))
			equal(t, len(got), 1)
			equal(t, got[0].Request, seq)
			cursor = got[0].EventID
			then(a)
		}
		session(func(active) {})
		session(func(active) { execute(t, dsn, `DELETE FROM relay_events`) }) // as a restore forgets
		session(func(a active) {
			// A clock that ran ahead made this id, and then retention took every event.
			cursor += 1e9
			execute(t, dsn, fmt.Sprint(`UPDATE relay_events SET id = `, cursor))
			check(t, a.Prune(t.Context(), epoch.Add(time.Hour), epoch.Add(time.Hour)))
			equal(t, count(t, dsn, `relay_events`), 0)
		})
		session(func(active) {})
	})
}

func TestFindingByID(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		var stored []approval.Request
		for i, id := range []string{"abc", "abc", "abc", "abcd", "ab%", "x1", "y1", "z1", "z2", "z3", "z4", "z5", "z6", "z7"} {
			r := request(int64(i + 1))
			r.ID = id
			if i != 2 && id != "x1" && id != "z2" {
				r = closed(r, epoch, epoch)
			}
			stored = append(stored, r)
		}
		a.commit(journal.Batch{Added: stored})

		for prefix, want := range map[string][]int64{"abc": {3, 2, 1}, "abcd": {4}, "ab%": {5}, "x": {6}, "y": {7}} {
			got, err := history.RequestsWithID(t.Context(), a.db, prefix)
			check(t, err)
			equal(t, seqs(got), want)
		}
		for _, unknown := range []string{"", "abd", "a_", "%", "x12", "\xff"} {
			_, err := history.Request(t.Context(), a.db, unknown)
			wantError(t, err, history.ErrNoSuch)
		}
		for prefix, candidates := range map[string]string{"ab": `: "ab%", "abc", "abcd"`, "z": `: "z1", "z2", "z3", "z4", "z5", and more`} {
			_, err := history.Request(t.Context(), a.db, prefix)
			wantError(t, err, history.ErrAmbiguous)
			wantText(t, err, candidates)
		}

		for id, want := range map[string][]approval.Request{"abc": {stored[1], stored[0]}, "ab": nil, "x1": nil} {
			got, err := a.Closed(t.Context(), id)
			check(t, err)
			equal(t, got, want)
		}
		stillOpen := slices.DeleteFunc(stored, func(r approval.Request) bool { return r.State != approval.Open })
		equal(t, seqs(all(t, history.Requests(t.Context(), a.db, history.RequestFilter{State: approval.Open}, history.Period{}))), seqs(stillOpen))
	})
}

func TestAPeriodSelectsRequestsByTheirArrival(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		var batch journal.Batch
		for i := range 8 { // two an hour, of which one closes much later
			r := request(int64(i + 1))
			r.ReceivedAt = epoch.Add(time.Duration(i/2) * time.Hour)
			if i%2 == 0 {
				r = closed(r, epoch.Add(5*time.Hour), epoch)
			}
			batch.Added = append(batch.Added, r)
		}
		a := lead(t, dsn, sealKey)
		a.commit(batch)
		period := history.Period{Since: epoch.Add(time.Hour), Until: epoch.Add(3 * time.Hour)}
		equal(t, seqs(all(t, history.Requests(t.Context(), a.db, history.RequestFilter{}, period))), []int64{3, 4, 5, 6})
	})
}
