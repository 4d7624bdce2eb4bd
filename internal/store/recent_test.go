package store_test

import (
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
)

func TestRecentIsTheLatestClosingsThatPassTheFilter(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		// These agree for longer than an index looks, and are longer than PostgreSQL could index.
		var long string
		for seq := range int64(400) {
			long += randomID(seq)
		}
		names := []string{"", "billing", long + "a", long + "b"}
		var batch journal.Batch
		for i := range 900 { // several pages, with ties across their ends
			r := request(int64(i + 1))
			r.Source, r.Agent, r.Run = []approval.Source{"gate", "gate", "ask"}[i%3], names[i%4], names[i/5%4]
			batch.Added = append(batch.Added, r)
			if i%50 == 0 {
				continue
			}
			r = closed(r, epoch.Add(time.Duration(i*7%11)*time.Minute), epoch)
			r.Decision = []*approval.Decision{nil, {Rule: "small"}, {Standing: approval.Grant}, {Standing: approval.Block}, {Reason: "a person"}}[i%7%5]
			if r.Decision != nil {
				r.State = approval.Decided
			}
			batch.Changed = append(batch.Changed, r)
		}
		a := lead(t, dsn, sealKey)
		a.commit(batch)
		latestFirst := slices.Clone(batch.Changed)
		slices.SortStableFunc(latestFirst, func(a, b approval.Request) int { return a.ClosedAt.Compare(b.ClosedAt) })
		slices.Reverse(latestFirst)

		for i, f := range []journal.RecentFilter{
			{}, {NotAutomatic: true}, {Since: epoch.Add(9 * time.Minute)},
			{Source: "ask", Agent: "billing"}, {Source: "gate"}, {Source: "gate", Agent: names[2], NotAutomatic: true},
			{Source: "gate", Agent: names[3], Run: names[2]},
		} {
			want := slices.DeleteFunc(slices.Clone(latestFirst), func(r approval.Request) bool {
				return r.ClosedAt.Before(f.Since) || f.NotAutomatic && r.Decision != nil && r.Decision.Automatic() ||
					f.Source != "" && (r.Source != f.Source || r.Agent != f.Agent) || f.Run != "" && r.Run != f.Run
			})
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				equal(t, len(want) > 0, true)
				equal(t, seqs(all(t, a.Recent(t.Context(), f))), seqs(want))
			})
		}
	})
}

func liveHeap() int {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int(memory.HeapAlloc)
}

func TestLargeClosedRequestsAreHeldAFewAtATime(t *testing.T) {
	const requests, limit = 40, 16 << 20
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		for seq := range int64(requests) {
			r := closed(request(seq+1), epoch, epoch.Add(time.Hour))
			r.Preview = strings.Repeat("x", 1<<20)
			a.commit(journal.Batch{Added: []approval.Request{r}})
		}
		equal(t, a.load(epoch).Requests, nil)
		for _, stream := range []iter.Seq2[approval.Request, error]{a.RecentlyClosed(t.Context(), epoch), a.Recent(t.Context(), journal.RecentFilter{})} {
			before, seen := liveHeap(), 0
			for _, err := range stream {
				check(t, err)
				seen++
				if seen%8 == 1 && liveHeap()-before > limit {
					t.Fatalf("it holds %d MiB", (liveHeap()-before)>>20)
				}
			}
			equal(t, seen, requests)
		}
	})
}
