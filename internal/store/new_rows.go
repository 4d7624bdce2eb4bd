package store

import (
	"bytes"

	"gaterelay/relay"
)

// newRequest is a request that a commit adds, with its records.
type newRequest struct {
	*relay.Request
	row requestRecords
}

var requestsTable = table[newRequest]{
	name:          "relay_requests",
	sharedColumns: []string{"source", "state", "closed_at", "keep_until", "status"},
	ownColumns:    []string{"seq", "id", "agent", "subject", "run"},
	// The other shared columns repeat parts of the status.
	alike: func(a, b *newRequest) bool { return a.Source == b.Source && bytes.Equal(a.row.status, b.row.status) },
	shared: func(s *script, r *newRequest) {
		s.pass(string(r.Source), string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r.Request), r.row.status)
	},
	own: func(s *script, r *newRequest) {
		s.pass(r.Seq, s.blob(r.ID), s.blob(r.Agent), s.blob(r.Subject), s.blob(r.Run))
	},
}.withSQL()

var questionsTable = table[newRequest]{
	name:          "relay_questions",
	sharedColumns: []string{"route"},
	ownColumns:    []string{"seq", "question", "secrets"},
	alike:         func(a, b *newRequest) bool { return a.Route == b.Route },
	shared:        func(s *script, r *newRequest) { s.pass(r.row.route) },
	own:           func(s *script, r *newRequest) { s.pass(r.Seq, r.row.question, r.row.secrets) },
}.withSQL()

// newEvent is an event that a commit adds, with its EventID.
type newEvent struct {
	*relay.Event
	id int64
}

var eventsTable = table[newEvent]{
	name:          "relay_events",
	sharedColumns: []string{"kind", "actor", "outcome", "detail"},
	ownColumns:    []string{"id", "request", "at"},
	alike: func(a, b *newEvent) bool {
		return a.Kind == b.Kind && a.Actor == b.Actor && a.Outcome == b.Outcome && a.Detail == b.Detail
	},
	shared: func(s *script, e *newEvent) {
		s.pass(string(e.Kind), s.blob(e.Actor), s.blob(string(e.Outcome)), s.blob(e.Detail))
	},
	own: func(s *script, e *newEvent) { s.pass(e.id, e.Request, e.At.UnixMicro()) },
}.withSQL()
