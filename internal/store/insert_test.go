package store_test

import (
	"fmt"
	"testing"

	"gaterelay/internal/store"
	"gaterelay/relay"
)

// New rows go several to a statement, in statements of a few sizes.
func TestACommitOfAnySizeStoresEachRowWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		var requests []relay.Request
		var events []relay.Event
		for _, size := range []int{1, 3, 4, 5, 15, 16, 17, 21, 39, 600, 2} {
			from := len(requests)
			for range size {
				r := request(int64(len(requests) + 1))
				e := event(r.Seq, relay.EventReceived, epoch)
				if r.Seq%3 == 0 {
					e.Detail = fmt.Sprint("the note of ", r.Seq)
				}
				requests, events = append(requests, r), append(events, e)
			}
			a.commit(relay.Batch{Added: requests[from:], Events: events[from:]})
		}
		equal(t, a.load(epoch).Requests, requests)
		var stored []relay.Event
		for _, record := range all(t, a.db.Events(t.Context(), store.Filter{})) {
			stored = append(stored, record.Event)
		}
		equal(t, stored, events)
	})
}

func TestACommitThatFailsAmongItsNewRowsStoresNoneOfThem(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		a.commit(relay.Batch{Added: []relay.Request{request(20)}})
		var batch relay.Batch
		for seq := range int64(40) { // one of them is already there
			batch.Added = append(batch.Added, request(seq+1))
			batch.Events = append(batch.Events, event(seq+1, relay.EventReceived, epoch))
		}
		if a.Commit(t.Context(), &batch) == nil {
			t.Fatal("a request was stored twice")
		}
		a.stop()
		equal(t, seqs(lead(t, dsn, sealKey).load(epoch).Requests), []int64{20})
		equal(t, count(t, dsn, "relay_events"), 0)
	})
}
