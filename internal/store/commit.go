package store

import (
	"context"
	"fmt"
	"slices"

	"gaterelay/internal/store/record"
	"gaterelay/relay"
)

// Commit implements relay.Store. Cancelling the context does not interrupt it.
func (s *Session) Commit(_ context.Context, b *relay.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.encoder.reset()
	defer s.script.reset()
	if err := s.compose(b); err != nil {
		return fmt.Errorf("encode a record: %w", err)
	}
	return s.transact(s.script.steps, b.Provisional)
}

// compose fills the script with the SQL that applies a batch. The caller holds mu.
func (s *Session) compose(b *relay.Batch) error {
	run := s.script.run
	if err := s.addRequests(b.Added); err != nil {
		return err
	}
	for i := range b.Changed {
		r := &b.Changed[i]
		status, err := record.EncodeTo(&s.encoder.records, &r.Status)
		if err != nil {
			return err
		}
		if r.State == relay.Open {
			// Naming no indexed column spares the indexes.
			run(`UPDATE relay_requests SET status = ? WHERE seq = ?`, status, r.Seq)
			continue
		}
		run(`UPDATE relay_requests SET state = ?, closed_at = ?, keep_until = ?, status = ? WHERE seq = ?`,
			string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r), status, r.Seq)
		run(`UPDATE relay_questions SET secrets = NULL WHERE seq = ? AND secrets IS NOT NULL`, r.Seq)
	}
	for i := range b.Postings {
		p := &b.Postings[i]
		posting, err := record.EncodeTo(&s.encoder.records, p)
		if err != nil {
			return err
		}
		run(`INSERT INTO relay_postings (id, posting) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET posting = excluded.posting`, p.ID, posting)
	}
	if s.postedDuringPrune != nil {
		addMembers(s.postedDuringPrune, b.Postings)
	}
	for _, id := range b.Finished {
		run(`DELETE FROM relay_postings WHERE id = ?`, id)
	}
	for i := range b.StandingAnswers {
		a := &b.StandingAnswers[i]
		answer, err := record.EncodeTo(&s.encoder.records, a)
		if err != nil {
			return err
		}
		run(`INSERT INTO relay_answers (id, answer) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET answer = excluded.answer`, a.ID, answer)
	}
	for _, id := range b.EndedAnswers {
		run(`DELETE FROM relay_answers WHERE id = ?`, id)
	}
	s.addEvents(b.Events)
	return nil
}

func (s *Session) addRequests(requests []relay.Request) (err error) {
	added := slices.Grow(s.newRequests, len(requests))[:len(requests)]
	defer func() { s.newRequests = relay.Emptied(added) }()
	for i := range requests {
		added[i].Request = &requests[i]
		if added[i].row, err = s.encoder.encode(&requests[i]); err != nil {
			return err
		}
	}
	requestsTable.insert(&s.script, added)
	questionsTable.insert(&s.script, added)
	return nil
}

func (s *Session) addEvents(events []relay.Event) {
	added := make([]newEvent, len(events))
	for i := range events {
		s.lastEventID++
		added[i] = newEvent{&events[i], s.lastEventID}
	}
	eventsTable.insert(&s.script, added)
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
