package store

import (
	"context"
	"fmt"

	"gaterelay/internal/store/record"
	"gaterelay/relay"
)

// Commit implements relay.Store. Cancelling the context does not interrupt it.
func (s *Session) Commit(_ context.Context, b *relay.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.encoder.reset()
	defer s.rows.reset()
	steps, err := s.statements(b)
	if err != nil {
		return fmt.Errorf("encode a record: %w", err)
	}
	return s.transact(steps, b.Provisional)
}

var (
	requestsTable  = newTable("relay_requests", "seq", "id", "source", "agent", "subject", "run", "state", "closed_at", "keep_until", "status")
	questionsTable = newTable("relay_questions", "seq", "question", "route", "secrets")
	eventsTable    = newTable("relay_events", "id", "request", "at", "kind", "actor", "outcome", "detail")
)

// newRows holds the values of the rows that a commit inserts. Its room is reused.
type newRows struct{ requests, questions, events []any }

func (n *newRows) reset() {
	const worthKeeping = 4096
	for _, values := range []*[]any{&n.requests, &n.questions, &n.events} {
		clear(*values)
		if *values = (*values)[:0]; cap(*values) > worthKeeping {
			*values = nil
		}
	}
}

// statements returns the SQL that applies a batch. The caller holds mu.
func (s *Session) statements(b *relay.Batch) (steps []statement, err error) {
	add := func(query string, args ...any) { steps = append(steps, statement{query, args}) }
	rows, blob := &s.rows, s.encoder.blob

	for i := range b.Added {
		r := &b.Added[i]
		row, err := s.encoder.encode(r)
		if err != nil {
			return nil, err
		}
		var seq any = r.Seq // boxed once for both rows
		rows.requests = append(rows.requests, seq, blob(r.ID), string(r.Source), blob(r.Agent), blob(r.Subject), blob(r.Run),
			string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r), row.status)
		rows.questions = append(rows.questions, seq, row.question, row.route, row.secrets)
	}
	steps = questionsTable.insert(requestsTable.insert(steps, rows.requests), rows.questions)
	for i := range b.Changed {
		r := &b.Changed[i]
		status, err := record.EncodeTo(&s.encoder.records, &r.Status)
		if err != nil {
			return nil, err
		}
		if r.State == relay.Open {
			// Naming no indexed column spares the indexes.
			add(`UPDATE relay_requests SET status = ? WHERE seq = ?`, status, r.Seq)
			continue
		}
		add(`UPDATE relay_requests SET state = ?, closed_at = ?, keep_until = ?, status = ? WHERE seq = ?`,
			string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r), status, r.Seq)
		add(`UPDATE relay_questions SET secrets = NULL WHERE seq = ? AND secrets IS NOT NULL`, r.Seq)
	}
	for i := range b.Postings {
		p := &b.Postings[i]
		posting, err := record.EncodeTo(&s.encoder.records, p)
		if err != nil {
			return nil, err
		}
		add(`INSERT INTO relay_postings (id, posting) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET posting = excluded.posting`, p.ID, posting)
	}
	if s.postedDuringPrune != nil {
		addMembers(s.postedDuringPrune, b.Postings)
	}
	for _, id := range b.Finished {
		add(`DELETE FROM relay_postings WHERE id = ?`, id)
	}
	for i := range b.StandingAnswers {
		a := &b.StandingAnswers[i]
		answer, err := record.EncodeTo(&s.encoder.records, a)
		if err != nil {
			return nil, err
		}
		add(`INSERT INTO relay_answers (id, answer) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET answer = excluded.answer`, a.ID, answer)
	}
	for _, id := range b.EndedAnswers {
		add(`DELETE FROM relay_answers WHERE id = ?`, id)
	}
	for _, e := range b.Events {
		s.lastEventID++
		rows.events = append(rows.events, s.lastEventID, e.Request, e.At.UnixMicro(), string(e.Kind), blob(e.Actor), blob(string(e.Outcome)), blob(e.Detail))
	}
	return eventsTable.insert(steps, rows.events), nil
}

func keepUntil(r *relay.Request) int64 {
	if r.State == relay.Open {
		return forever
	}
	return r.KeepUntil.UnixMicro()
}

// addMembers adds to a set the requests that the postings show, and returns it.
func addMembers(seqs map[int64]bool, postings []relay.Posting) map[int64]bool {
	for i := range postings {
		for _, seq := range postings[i].Members {
			seqs[seq] = true
		}
	}
	return seqs
}
