package store

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"strings"
	"time"

	"gaterelay/relay"
)

// Filter selects events. A zero field selects all; text must match exactly.
type Filter struct {
	Since time.Time // inclusive
	Until time.Time // exclusive
	Agent string
	Tool  string      // a Gate tool or a wardcell host
	State relay.State // the request's, now
	ID    string
}

// Record is an event together with the request that it is about.
type Record struct {
	relay.Event
	ID     string
	Source relay.Source
	Agent  string
	Tool   string      // for wardcell, the host
	State  relay.State // now, not at the time of the event
}

// Events streams the audit log in the order that it was written.
func (db *DB) Events(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	var args []any
	where := func(conditions *strings.Builder, applies bool, condition string, arg any) {
		if applies {
			conditions.WriteString(" AND " + condition)
			args = append(args, arg)
		}
	}
	var events, requests strings.Builder
	where(&events, !f.Since.IsZero(), `e.at >= ?`, f.Since.UnixMicro())
	where(&events, !f.Until.IsZero(), `e.at < ?`, f.Until.UnixMicro())
	where(&requests, f.ID != "", `id = ?`, []byte(f.ID))
	where(&requests, f.Agent != "", `agent = ?`, []byte(f.Agent))
	where(&requests, f.Tool != "", `subject = ?`, []byte(f.Tool))
	where(&requests, f.State != "", `state = ?`, string(f.State))
	if requests.Len() > 0 {
		// One scan of each table is far cheaper than looking up every event's request.
		events.WriteString(` AND e.request + 0 IN (SELECT seq FROM relay_requests WHERE true` + requests.String() + `)`)
	}
	// CROSS JOIN keeps SQLite walking the events in order, with nothing to sort.
	return stream(ctx, db, scanRecord, `
		SELECT e.request, e.at, e.kind, e.actor, e.outcome, e.detail, r.id, r.source, r.agent, r.subject, r.state
		FROM relay_events e CROSS JOIN relay_requests r
		WHERE r.seq = e.request`+events.String()+` ORDER BY e.id`, args...)
}

func scanRecord(rows *sql.Rows) (r Record, err error) {
	var at int64
	err = rows.Scan(&r.Request, &at, (*string)(&r.Kind), &r.Actor, (*string)(&r.Outcome), &r.Detail,
		&r.ID, (*string)(&r.Source), &r.Agent, &r.Tool, (*string)(&r.State))
	r.At = time.UnixMicro(at).UTC()
	return r, err
}

// Requests streams every stored request by Seq, without its Secrets.
func (db *DB) Requests(ctx context.Context) iter.Seq2[relay.Request, error] {
	return db.requests(ctx, `ORDER BY r.seq`)
}

// Request returns the latest request with this id, without its Secrets, or ErrNoSuch.
func (db *DB) Request(ctx context.Context, id string) (relay.Request, error) {
	for r, err := range db.requests(ctx, `WHERE r.id = ? ORDER BY r.seq DESC LIMIT 1`, []byte(id)) {
		return r, err
	}
	return relay.Request{}, ErrNoSuch
}

func (db *DB) requests(ctx context.Context, clauses string, args ...any) iter.Seq2[relay.Request, error] {
	reader := requestReader{}
	return stream(ctx, db, func(rows *sql.Rows) (relay.Request, error) {
		row, err := reader.scan(rows)
		return row.Request, err
	}, selectRequests+clauses, args...)
}

const selectRequests = `SELECT r.seq, r.status, q.question, q.route, q.secrets
	FROM relay_requests r JOIN relay_questions q ON q.seq = r.seq `

type requestRow struct {
	relay.Request
	sealed []byte
}

// requestReader holds the routes seen so far, by record, so that equal ones are shared.
type requestReader map[string]*relay.Route

func (routes requestReader) scan(rows *sql.Rows) (row requestRow, err error) {
	var status, question, route sql.RawBytes
	if err := rows.Scan(&row.Seq, &status, &question, &route, &row.sealed); err != nil {
		return row, err
	}
	if row.Route = routes[string(route)]; row.Route == nil {
		err = decode(route, routeLayout, &row.Route)
		routes[string(route)] = row.Route
	}
	return row, errors.Join(err, decode(status, statusLayout, &row.Status), decode(question, questionLayout, &row.Request))
}
