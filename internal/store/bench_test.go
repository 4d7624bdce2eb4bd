package store_test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/history"
	"gaterelay/relay/journal"
)

// randomID is scattered as a guard's ids are, which is what makes them dear to index.
func randomID(seq int64) string {
	sum := sha256.Sum256(fmt.Append(nil, seq))
	return hex.EncodeToString(sum[:16])
}

// arrivals is the commit that takes in n requests, numbered from first.
func arrivals(first int64, n, eventsEach int) *journal.Batch {
	b := &journal.Batch{Postings: []approval.Posting{{ID: first, Key: "0123456789abcdef", Kind: approval.Ask, To: route.To[0].Destination}}}
	for seq := first; seq < first+int64(n); seq++ {
		r := request(seq)
		r.ID = randomID(seq)
		b.Added = append(b.Added, r)
		b.Postings[0].Members = append(b.Postings[0].Members, seq)
		for range eventsEach {
			b.Events = append(b.Events, event(seq, approval.EventReceived, epoch.Add(time.Duration(seq)*time.Second)))
		}
	}
	return b
}

func benchmarkCommit(b *testing.B, requests, eventsEach int) {
	onBoth(b, func(b *testing.B, dsn string) {
		a := lead(b, dsn, sealKey)
		var took []time.Duration
		for seq := int64(1); b.Loop(); seq += int64(requests) {
			batch := arrivals(seq, requests, eventsEach)
			start := time.Now()
			err := a.Commit(b.Context(), batch)
			took = append(took, time.Since(start))
			check(b, err)
		}
		slices.Sort(took)
		b.ReportMetric(float64(took[len(took)/2].Microseconds()), "p50-µs")
		b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*requests), "µs/request")
	})
}

// BenchmarkCommitClosing is the commit that closes 25 requests, in a growing history.
func BenchmarkCommitClosing(b *testing.B) {
	const requests = 25
	onBoth(b, func(b *testing.B, dsn string) {
		a := lead(b, dsn, sealKey)
		for seq := int64(1); b.Loop(); seq += requests {
			b.StopTimer()
			arrived := arrivals(seq, requests, 1)
			a.commit(*arrived)
			closing := &journal.Batch{Events: arrived.Events, Finished: []int64{seq}}
			for _, r := range arrived.Added {
				closing.Changed = append(closing.Changed, closed(r, epoch, epoch))
			}
			b.StartTimer()
			a.commit(*closing)
		}
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*requests), "µs/request")
	})
}

func BenchmarkCommitOne(b *testing.B)  { benchmarkCommit(b, 1, 1) }
func BenchmarkCommitBusy(b *testing.B) { benchmarkCommit(b, 25, 2) }

func BenchmarkLoad10000Open(b *testing.B) {
	onBoth(b, func(b *testing.B, dsn string) {
		a := lead(b, dsn, sealKey)
		for seq := int64(1); seq <= 10_000; seq += 25 {
			a.commit(*arrivals(seq, 25, 2))
		}
		for b.Loop() {
			equal(b, len(a.load(epoch).Requests), 10_000)
		}
	})
}

// BenchmarkMillionEvents times the reads on a long history, of which the newest 200
// requests are open.
func BenchmarkMillionEvents(b *testing.B) {
	const requests, stillOpen, eventsEach, perCommit = 250_000, 200, 4, 1000
	onBoth(b, func(b *testing.B, dsn string) {
		a, ctx := lead(b, dsn, sealKey), b.Context()
		for seq := int64(1); seq <= requests; seq += perCommit {
			batch := arrivals(seq, perCommit, eventsEach)
			for i, r := range batch.Added {
				if r.Seq <= requests-stillOpen {
					batch.Added[i] = closed(r, epoch, epoch)
				}
			}
			batch.Postings = nil
			a.commit(*batch)
		}
		last, err := a.db.LastEventID(ctx)
		check(b, err)
		id, lastHour := randomID(requests/2), epoch.Add(requests*time.Second-time.Hour)
		events := func(f history.Filter) func() int {
			return func() int { return length(b, history.Events(ctx, a.db, f)) }
		}
		found := func(requests []approval.Request, err error) int { check(b, err); return len(requests) }
		for _, read := range []struct {
			name string
			run  func() int
			want int
		}{
			{"closed", func() int { return found(a.Closed(ctx, id)) }, 1},
			{"prefix", func() int { return found(history.RequestsWithID(ctx, a.db, id[:16])) }, 1},
			{"open", func() int {
				return length(b, history.Requests(ctx, a.db, history.RequestFilter{State: approval.Open}, history.Period{}))
			}, stillOpen},
			{"timeline", events(history.Filter{ID: id}), eventsEach},
			{"after", events(history.Filter{After: last - 100}), 100},
			{"agent", events(history.Filter{RequestFilter: history.RequestFilter{Agent: "agent-7"}}), 1000},
			{"no-match", events(history.Filter{RequestFilter: history.RequestFilter{State: approval.Withdrawn}}), 0},
			{"last-hour", events(history.Filter{Period: history.Period{Since: lastHour}}), 3601 * eventsEach},
			{"common-tool-last-hour", events(history.Filter{RequestFilter: history.RequestFilter{Subject: "run_sql"}, Period: history.Period{Since: lastHour}}), 3601 * eventsEach},
			{"all-events", events(history.Filter{}), requests * eventsEach},
			{"all-requests", func() int { return length(b, history.Requests(ctx, a.db, history.RequestFilter{}, history.Period{})) }, requests},
		} {
			b.Run(read.name, func(b *testing.B) {
				for b.Loop() {
					equal(b, read.run(), read.want)
				}
			})
		}
	})
}

func length[T any](b *testing.B, items iter.Seq2[T, error]) (n int) {
	for _, err := range items {
		n++
		if err != nil {
			b.Fatal(err)
		}
	}
	return n
}
