package store_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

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

// A statement passes once the values in which its rows agree.
func TestNeighboursThatDifferInOneValueKeepTheirOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		var batch relay.Batch
		for _, change := range []func(*relay.Request, *relay.Event){
			func(r *relay.Request, e *relay.Event) { r.Source, e.Kind = relay.SourceWardcell, relay.EventPosted },
			func(r *relay.Request, e *relay.Event) { r.Route, e.Actor = &relay.Route{Name: "other"}, "rule:a" },
			func(r *relay.Request, e *relay.Event) { r.Note, e.Outcome = "a note", relay.Deny },
			func(r *relay.Request, e *relay.Event) {
				*r, e.Detail = closed(*r, epoch, epoch.Add(time.Hour)), "a detail"
			},
		} {
			for i := range 8 {
				r := request(int64(len(batch.Added) + 1))
				e := event(r.Seq, relay.EventReceived, epoch)
				if i == 2 {
					change(&r, &e)
				}
				batch.Added, batch.Events = append(batch.Added, r), append(batch.Events, e)
			}
		}
		a := lead(t, dsn, sealKey)
		a.commit(batch)
		equal(t, a.load(epoch).Requests, batch.Added)
		for i, entry := range all(t, a.db.Events(t.Context(), store.Filter{})) {
			equal(t, entry.Event, batch.Events[i])
			equal(t, entry.State, batch.Added[i].State)
		}
	})
}

// What repeats a part of the review URL is stored only once.
func TestSecretsComeBackWhateverTheyHaveInCommon(t *testing.T) {
	a := lead(t, sqliteDSN(t), sealKey)
	parts := []string{"", "https://gate/a", "https://gate/a?t=k", "k", "t=", "other"}
	var requests []relay.Request
	for _, review := range parts {
		for _, decision := range parts {
			for _, token := range parts {
				r := request(int64(len(requests) + 1))
				r.Secrets = relay.Secrets{Link: cmp.Or(review, "https://relay/review/a"), ReviewURL: review, DecisionURL: decision, Token: token}
				requests = append(requests, r)
			}
		}
	}
	a.commit(relay.Batch{Added: requests})
	equal(t, a.load(epoch).Requests, requests)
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
