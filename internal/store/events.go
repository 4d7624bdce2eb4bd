package store

import (
	"context"
	"iter"
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// Filter selects events. A zero field selects all, and text must match exactly.
type Filter struct {
	After    int64                // an EventID, exclusive
	Through  int64                // an EventID, inclusive
	Since    time.Time            // inclusive
	Until    time.Time            // exclusive
	Kinds    []approval.EventKind // any of these
	Outcomes []approval.Outcome   // any of these
	Actor    string               // the whole of Event.Actor, or one of its people, their grants and blocks included

	// These select by the event's request.
	Request int64 // its Seq
	ID      string
	RequestFilter
}

// LogEntry is an event together with the request that it is about.
type LogEntry struct {
	// EventID grows from each event to the next, with gaps, and never names two.
	// Events become visible in this order, so it can serve as a cursor.
	EventID int64
	approval.Event
	// Question is shared among the entries of one request, and must not be modified.
	// For an event with no request, it has only the event's Source and Agent.
	*approval.Question
	Subject string
	Call    approval.CallKey
	Route   string         // the route's name
	State   approval.State // now, not at the time of the event
}

// Events streams the audit log in the order that it was written. An error is the last item.
func (db *DB) Events(ctx context.Context, f Filter) iter.Seq2[LogEntry, error] {
	return func(yield func(LogEntry, error) bool) {
		fail := func(err error) { yield(LogEntry{}, err) }
		query, args, err := db.eventsQuery(ctx, &f)
		if err != nil {
			fail(err)
			return
		}
		decoder := requestDecoder{}
		for page, err := range pages[eventRow](ctx, db.source(), f.After, query, args...) {
			if err != nil {
				fail(err)
				return
			}
			for len(page) > 0 {
				requests, n, err := db.requestsOf(ctx, decoder, page)
				if err != nil {
					fail(err)
					return
				}
				for i := range page[:n] {
					// The events of a pruned request are deleted a little after it.
					r := requests[page[i].request]
					if page[i].request == 0 {
						r = &approval.Request{Question: approval.Question{Source: approval.Source(page[i].source), Agent: page[i].agent}}
					}
					if r != nil && !yield(page[i].entry(r), nil) {
						return
					}
				}
				page = page[n:]
			}
		}
	}
}

// eventsQuery returns the query that pages through a filter's events.
func (db *DB) eventsQuery(ctx context.Context, f *Filter) (query string, args []any, err error) {
	var where, ofRequest conditions
	where.add(f.Through != 0, `e.id <= ?`, f.Through)
	where.add(!f.Since.IsZero(), `e.at >= ?`, f.Since.UnixMicro())
	where.add(!f.Until.IsZero(), `e.at < ?`, f.Until.UnixMicro())
	addAnyOf(&where, `e.kind`, f.Kinds, func(kind approval.EventKind) any { return string(kind) })
	addAnyOf(&where, `e.outcome`, f.Outcomes, func(outcome approval.Outcome) any { return []byte(outcome) })
	where.add(f.Actor != "", `({actor includes} OR {actor includes} OR {actor includes})`,
		listed(f.Actor), listed(string(approval.Grant)+":"+f.Actor), listed(string(approval.Block)+":"+f.Actor))
	where.add(f.Request != 0, `e.request = ?`, f.Request)
	if f.ID != "" {
		seqs, err := db.seqsWithID(ctx, f.ID)
		if err != nil {
			return "", nil, err
		}
		where.add(len(seqs) > 0, `e.request IN (`+sqlList(seqs)+`)`)
		where.add(len(seqs) == 0, `false`)
	}
	f.addTo(&ofRequest)
	// "+ 0" keeps the search from starting at the requests, which would need a sort for each page.
	exists := `EXISTS (SELECT 1 FROM relay_requests r WHERE r.seq = e.request + 0` + ofRequest.sql + `)`
	if f.RequestFilter == (RequestFilter{Agent: f.Agent}) { // an event with no request can name an agent, and no more
		exists, ofRequest.args = `(`+exists+` OR e.agent = ?)`, append(ofRequest.args, []byte(f.Agent))
	}
	where.add(ofRequest.sql != "", exists, ofRequest.args...)
	order := `e.id`
	if f.Request != 0 || f.ID != "" {
		// Here it keeps the search from walking every event, only to have them in order.
		order = `e.id + 0`
	}
	return `SELECT e.id, e.request, e.at, e.kind, e.actor, e.outcome, e.detail, e.source, e.agent, e.calls FROM ` + db.eventsTable() + ` e
		WHERE ` + order + ` > {after}` + where.sql + ` ORDER BY ` + order, where.args, nil
}

// eventsTable gives format 2's events the columns that they lack.
func (db *DB) eventsTable() string {
	if db.opened == 2 {
		return `(SELECT *, '' AS source, CAST('' AS {blob}) AS agent, 0 AS calls FROM relay_events)`
	}
	return `relay_events`
}

// listed is the parameter of {actor includes}, which looks for it in the actor's list of
// names, with a separator added at each end.
func listed(name string) []byte { return []byte(", " + name + ", ") }

// requestsOf returns, by Seq, the requests of the first n events. n is all of them,
// unless their requests would not fit in a page. Of a request's Status, only State is set.
func (db *DB) requestsOf(ctx context.Context, decoder requestDecoder, events []eventRow) (_ map[int64]*approval.Request, n int, _ error) {
	for n = len(events); ; {
		seqs := make([]int64, n)
		for i := range seqs {
			seqs[i] = events[i].request
		}
		slices.Sort(seqs)
		rows, size, err := readRows[stateRow](ctx, db.source(), pageBytes,
			`SELECT `+questionColumns+`, r.state FROM relay_requests r CROSS JOIN relay_questions q
			WHERE q.seq = r.seq `+withSeqs(slices.Compact(seqs)))
		if err != nil {
			return nil, 0, err
		}
		if size >= pageBytes && n > 1 {
			n = min(len(rows), n-1)
			continue
		}
		requests := make(map[int64]*approval.Request, len(rows))
		for _, row := range rows {
			r := &approval.Request{Status: approval.Status{State: approval.State(row.state)}}
			if err := decoder.decodeQuestion(&row.questionRow, r); err != nil {
				return nil, 0, err
			}
			requests[row.seq] = r
		}
		return requests, n, nil
	}
}

// LastEventID returns an EventID that no stored event exceeds, and every later one will.
func (db *DB) LastEventID(ctx context.Context) (int64, error) {
	return db.highestKey(ctx, "relay_events", "id", "pruned_event")
}

// eventRow is an event as it is stored.
type eventRow struct {
	id, request, at              int64
	kind, actor, outcome, detail string
	source, agent                string
	calls                        int
}

func (e *eventRow) columns() []any {
	return []any{&e.id, &e.request, &e.at, &e.kind, &e.actor, &e.outcome, &e.detail, &e.source, &e.agent, &e.calls}
}

func (e *eventRow) entry(about *approval.Request) LogEntry {
	r := LogEntry{
		EventID: e.id,
		Event: approval.Event{
			Request: e.request, At: time.UnixMicro(e.at).UTC(), Kind: approval.EventKind(e.kind),
			Actor: e.actor, Outcome: approval.Outcome(e.outcome), Detail: e.detail,
			Source: approval.Source(e.source), Agent: e.agent, Calls: e.calls,
		},
		Question: &about.Question, Subject: about.Subject, Call: about.Call, State: about.State,
	}
	if about.Route != nil {
		r.Route = about.Route.Name
	}
	return r
}

// stateRow is as much of a stored request as a LogEntry needs.
type stateRow struct {
	questionRow
	state string
}

func (r *stateRow) columns() []any { return append(r.questionRow.columns(), &r.state) }
