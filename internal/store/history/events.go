package history

import (
	"context"
	"iter"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/rows"
)

// Filter selects events. A zero field selects all, and text must match exactly.
type Filter struct {
	After   int64 // an EventID, exclusive
	Through int64 // an EventID, inclusive
	Period
	Kinds    []approval.EventKind // any of these
	Outcomes []approval.Outcome   // any of these
	Actor    string               // the whole of Event.Actor, or one of its people, their grants and blocks included

	// These select by the event's request. Agent alone also selects an event that has none.
	Request int64 // its Seq
	ID      string
	RequestFilter
}

// Entry is an event together with the request that it is about.
type Entry struct {
	// EventID grows from each event to the next, with gaps, and never names two.
	// Events become visible in this order, so it can serve as a cursor.
	EventID int64
	approval.Event
	// About is the request as it stands now. Entries share it, so it must not be modified.
	// For an event with no request, it has only the event's Source and Agent.
	About *approval.Request
}

// Events streams the audit log in the order that it was written.
func Events(ctx context.Context, db *store.DB, f Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		query, args, err := eventsQuery(ctx, db, &f)
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for page, err := range rows.Pages[eventRow](ctx, db.Source(), f.After, query, args...) {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			if !yieldEntries(ctx, db, page, yield) {
				return
			}
		}
	}
}

// yieldEntries joins events to their requests, and reports whether the stream goes on.
func yieldEntries(ctx context.Context, db *store.DB, events []eventRow, yield func(Entry, error) bool) bool {
	seqs := make([]int64, len(events))
	for i := range events {
		seqs[i] = events[i].Request
	}
	for r, err := range rows.WithSeqs(ctx, db.Source(), seqs) {
		if err != nil {
			yield(Entry{}, err)
			return false
		}
		entry := events[0].Entry
		entry.At, events = time.UnixMicro(events[0].at).UTC(), events[1:]
		switch {
		case r != nil:
			entry.About = &r.Request
		case entry.Request == 0:
			entry.About = &approval.Request{Question: approval.Question{Source: entry.Source, Agent: entry.Agent}}
		default: // the events of a pruned request are deleted a little after it
			continue
		}
		if !yield(entry, nil) {
			return false
		}
	}
	return true
}

// eventsQuery returns the query that pages through a filter's events.
func eventsQuery(ctx context.Context, db *store.DB, f *Filter) (query string, args []any, err error) {
	var where rows.Conditions
	where.Add(f.Through != 0, `e.id <= ?`, f.Through)
	where.Add(!f.Since.IsZero(), `e.at >= ?`, f.Since.UnixMicro())
	where.Add(!f.Until.IsZero(), `e.at < ?`, f.Until.UnixMicro())
	rows.AddAnyOf(&where, `e.kind`, f.Kinds, func(kind approval.EventKind) any { return string(kind) })
	rows.AddAnyOf(&where, `e.outcome`, f.Outcomes, func(outcome approval.Outcome) any { return []byte(outcome) })
	where.Add(f.Actor != "", `({actor includes} OR {actor includes} OR {actor includes})`,
		listed(f.Actor), listed(string(approval.Grant)+":"+f.Actor), listed(string(approval.Block)+":"+f.Actor))
	where.Add(f.Request != 0, `e.request = ?`, f.Request)
	if f.ID != "" {
		seqs, err := seqsWithID(ctx, db, f.ID)
		if err != nil {
			return "", nil, err
		}
		where.Add(len(seqs) > 0, `e.request IN (`+rows.List(seqs)+`)`)
		where.Add(len(seqs) == 0, `false`)
	}
	f.addTo(&where, `COALESCE(r.agent, e.agent)`) // an event with no request can name an agent
	order := `e.id`
	if f.Request != 0 || f.ID != "" {
		// "+ 0" keeps the search from walking every event, only to have them in order.
		order = `e.id + 0`
	}
	// "+ 0" keeps the search from starting at the requests, which would need a sort for each page.
	const join = `LEFT JOIN relay_requests r ON r.seq = e.request + 0`
	return `SELECT e.id, e.request, e.at, e.kind, e.actor, e.outcome, e.detail, e.source, e.agent, e.calls FROM ` + eventsTable(db) + ` e
		` + join + ` WHERE ` + order + ` > {after}` + where.SQL + ` ORDER BY ` + order, where.Args, nil
}

// eventsTable gives format 2's events the columns that they lack.
func eventsTable(db *store.DB) string {
	if db.Format() == 2 {
		return `(SELECT *, '' AS source, CAST('' AS {blob}) AS agent, 0 AS calls FROM relay_events)`
	}
	return `relay_events`
}

// listed is the parameter of {actor includes}, which looks for it in the actor's list of
// names, with a separator added at each end.
func listed(name string) []byte { return []byte(", " + name + ", ") }

// eventRow is an event as it is stored.
type eventRow struct {
	Entry
	at int64
}

func (e *eventRow) Columns() []any {
	return []any{&e.EventID, &e.Request, &e.at, (*string)(&e.Kind), &e.Actor, (*string)(&e.Outcome), &e.Detail, (*string)(&e.Source), &e.Agent, &e.Calls}
}
