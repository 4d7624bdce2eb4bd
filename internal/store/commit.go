package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"gaterelay/internal/approval"
	"gaterelay/internal/seal"
	"gaterelay/internal/store/record"
	"gaterelay/internal/store/rows"
	"gaterelay/relay/journal"
)

// Commit implements journal.Store. Cancelling the context does not interrupt it.
func (s *Session) Commit(_ context.Context, b *journal.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var tx script
	for i := range b.Added {
		tx.addRequest(&b.Added[i], s.db.box)
	}
	for i := range b.Changed {
		tx.changeRequest(&b.Changed[i])
	}
	for _, r := range b.Rerouted {
		tx.run(`UPDATE relay_questions SET route = ? WHERE seq = ?`, tx.record(record.Encode(&r.Route)), r.Seq)
	}
	for _, p := range b.Postings {
		tx.run(`INSERT INTO relay_postings (id, posting) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET posting = excluded.posting`,
			p.ID, tx.record(record.Encode(&p)))
	}
	for _, id := range b.Finished {
		tx.run(`DELETE FROM relay_postings WHERE id = ?`, id)
	}
	for _, a := range b.StandingAnswers {
		tx.run(`INSERT INTO relay_answers (id, answer) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET answer = excluded.answer`,
			a.ID, tx.record(record.Encode(&a)))
	}
	for _, id := range b.EndedAnswers {
		tx.run(`DELETE FROM relay_answers WHERE id = ?`, id)
	}
	for _, e := range b.Events {
		s.lastEventID++
		tx.addEvent(s.lastEventID, e)
	}
	if b.RestoreNoted {
		tx.run(`{note restore}`)
	}
	if tx.err != nil {
		return fmt.Errorf("encode a record: %w", tx.err)
	}
	return s.transact(tx.steps, b.Provisional)
}

// script collects the statements of one transaction.
type script struct {
	steps []statement
	err   error // of the first record that could not be encoded
}

func (s *script) run(query string, args ...any) { s.steps = append(s.steps, statement{query, args}) }

// record passes on an encoded record, and keeps the error for the end.
func (s *script) record(encoded []byte, err error) []byte {
	s.err = cmp.Or(s.err, err)
	return encoded
}

func (s *script) addRequest(r *approval.Request, box *seal.Box) {
	s.run(`INSERT INTO relay_requests (seq, id, source, agent, subject, run, state, closed_at, keep_until, automatic, status)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Seq, []byte(r.ID), string(r.Source), []byte(r.Agent), []byte(r.Subject), []byte(r.Run),
		string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r), automatic(&r.Status), s.record(record.Encode(&r.Status)))
	s.run(`INSERT INTO relay_questions (seq, question, route, secrets) VALUES (?, ?, ?, ?)`,
		r.Seq, s.record(encodeQuestion(r)), s.record(record.Encode(&r.Route)), s.record(sealSecrets(box, r)))
}

func (s *script) changeRequest(r *approval.Request) {
	status := s.record(record.Encode(&r.Status))
	if r.State == approval.Open {
		// Naming no indexed column spares the indexes.
		s.run(`UPDATE relay_requests SET status = ? WHERE seq = ?`, status, r.Seq)
		return
	}
	s.run(`UPDATE relay_requests SET state = ?, closed_at = ?, keep_until = ?, automatic = ?, status = ? WHERE seq = ?`,
		string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r), automatic(&r.Status), status, r.Seq)
	s.run(`UPDATE relay_questions SET secrets = NULL WHERE seq = ? AND secrets IS NOT NULL`, r.Seq)
}

func (s *script) addEvent(id int64, e approval.Event) {
	s.run(`INSERT INTO relay_events (id, request, at, kind, actor, outcome, detail, source, agent, calls) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		id, e.Request, e.At.UnixMicro(), string(e.Kind), []byte(e.Actor), []byte(e.Outcome), []byte(e.Detail),
		string(e.Source), []byte(e.Agent), int64(e.Calls))
	if e.Kind == approval.EventPolicyLoaded {
		s.run(`UPDATE relay_meta SET policy_hash = ?`, e.Detail)
	}
}

// encodeQuestion returns the record of every field that has no column or record of its
// own. It is read back as a approval.Request.
func encodeQuestion(r *approval.Request) ([]byte, error) {
	question := r.Question
	question.ID, question.Source, question.Agent, question.Run = "", "", "", ""
	return record.Encode(&approval.Request{
		Question: question, Fingerprint: r.Fingerprint, Call: r.Call, SeenWhole: r.SeenWhole, PolicyHash: r.PolicyHash, ReceivedAt: r.ReceivedAt,
	})
}

func keepUntil(r *approval.Request) int64 {
	if r.State == approval.Open {
		return rows.Forever
	}
	return r.KeepUntil.UnixMicro()
}

// automatic is the value of the column with that name, which schema describes.
func automatic(s *approval.Status) sql.NullInt64 {
	if s.State == approval.Decided && s.Decision != nil && s.Decision.Automatic() {
		return sql.NullInt64{Int64: 1, Valid: true}
	}
	return sql.NullInt64{Valid: s.State != approval.Open}
}
