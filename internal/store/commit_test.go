package store_test

import (
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/history"
	"gaterelay/relay/journal"
)

func TestARequestKeepsItsNewRoute(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a, r := lead(t, dsn, sealKey), request(1)
		a.commit(journal.Batch{Added: []approval.Request{r, request(2)}})
		r.Route = &approval.Route{Name: "default", Approvers: []string{"ben@example.com"}}
		a.commit(journal.Batch{Rerouted: []approval.Request{r}})
		equal(t, a.load(epoch).Requests, []approval.Request{r, request(2)})
	})
}

func TestEventsWithNoRequest(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		events := []approval.Event{
			{At: epoch, Kind: approval.EventPolicyLoaded, Detail: "first"},
			{At: epoch, Kind: approval.EventBlocked, Actor: "ana@example.com", Source: "ask", Agent: "agent-1"},
			{At: epoch, Kind: approval.EventDecided, Request: 1, Calls: 7},
			{At: epoch, Kind: approval.EventPolicyLoaded, Detail: "second"},
		}
		a.commit(journal.Batch{Added: []approval.Request{request(1)}, Events: events})
		found := func(about history.RequestFilter) (found []approval.Event) {
			for _, entry := range all(t, history.Events(t.Context(), a.db, history.Filter{RequestFilter: about})) {
				found = append(found, entry.Event)
			}
			return found
		}
		equal(t, found(history.RequestFilter{}), events)
		equal(t, found(history.RequestFilter{Agent: "agent-1"}), events[1:3])
		equal(t, found(history.RequestFilter{Agent: "agent-1", Run: "run-7"}), events[2:3])

		check(t, a.Prune(t.Context(), epoch.Add(time.Hour), epoch.Add(time.Hour)))
		equal(t, found(history.RequestFilter{}), events[2:3])
		equal(t, a.load(epoch).PolicyHash, "second")
	})
}

func TestACommitThatFailsAmongItsNewRowsStoresNoneOfThem(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dsn string) {
		a := lead(t, dsn, sealKey)
		a.commit(journal.Batch{Added: []approval.Request{request(20)}})
		var batch journal.Batch
		for seq := range int64(40) { // one of them is already there
			batch.Added = append(batch.Added, request(seq+1))
			batch.Events = append(batch.Events, event(seq+1, approval.EventReceived, epoch))
		}
		if a.Commit(t.Context(), &batch) == nil {
			t.Fatal("a request was stored twice")
		}
		a.stop()
		equal(t, seqs(lead(t, dsn, sealKey).load(epoch).Requests), []int64{20})
		equal(t, count(t, dsn, "relay_events"), 0)
	})
}
