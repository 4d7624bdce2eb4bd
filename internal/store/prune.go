package store

import (
	"context"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
)

const (
	// chunkSize bounds the rows in one statement or prune transaction, so that a
	// commit never waits long behind one.
	chunkSize = 200
	// pageLifetime is how long after its close a request's review page can say how
	// it ended, however short the retention.
	pageLifetime = 24 * time.Hour
)

// Prune deletes the requests that closed before closedBefore, with their events. It
// spares those that Load would return at now, and those whose review page must
// still answer.
func (s *Session) Prune(ctx context.Context, closedBefore, now time.Time) error {
	ctx, release := s.whileAlive(ctx)
	defer release()
	s.pruning.Lock()
	defer s.pruning.Unlock()
	if err := s.pruneRequests(ctx, closedBefore, now); err != nil {
		return err
	}
	return s.pruneEvents(ctx, closedBefore)
}

func (s *Session) pruneRequests(ctx context.Context, closedBefore, now time.Time) error {
	s.trackPostings(map[int64]bool{})
	defer s.trackPostings(nil)
	postings, err := s.db.postings(ctx)
	if err != nil {
		return err
	}
	posted := addMembers(map[int64]bool{}, postings)

	// "+ 0" keeps the search off the index, whose order would need a sort for each page.
	for page, err := range pages[recordRow](ctx, s.db.source(), 0,
		`SELECT seq, status FROM relay_requests WHERE seq > {after} AND closed_at < ? AND keep_until + 0 < ? ORDER BY seq`,
		closedBefore.UnixMicro(), now.UnixMicro()) {
		if err != nil {
			return err
		}
		page = slices.DeleteFunc(page, func(r recordRow) bool { return posted[r.id] || pageStillAnswers(r.record, now) })
		for chunk := range slices.Chunk(page, chunkSize) {
			if err := s.deleteRequests(chunk, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// pageStillAnswers is false for a record that is damaged, which no page could show.
func pageStillAnswers(statusRecord []byte, now time.Time) bool {
	var status approval.Status
	return record.Decode(statusRecord, &status) == nil &&
		status.PageDigest != nil && now.Sub(status.ClosedAt) < pageLifetime
}

// deleteRequests spares those that a commit has made needed again since the search,
// by putting them in a posting or by moving their KeepUntil.
func (s *Session) deleteRequests(requests []recordRow, now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := requests[len(requests)-1].id
	steps := []statement{newStatement(`UPDATE relay_meta SET pruned_seq = ? WHERE pruned_seq < ?`, last, last)}
	for _, r := range requests {
		if !s.postedDuringPrune[r.id] {
			steps = append(steps,
				newStatement(`DELETE FROM relay_requests WHERE seq = ? AND keep_until < ?`, r.id, now.UnixMicro()),
				newStatement(`DELETE FROM relay_questions WHERE seq = ? AND NOT EXISTS (SELECT 1 FROM relay_requests WHERE seq = ?)`, r.id, r.id))
		}
	}
	return s.write(steps)
}

// pruneEvents deletes the events whose requests are gone. Such an event is never
// shown, and its request's Seq never comes back, so it can wait for a later Prune.
func (s *Session) pruneEvents(ctx context.Context, before time.Time) error {
	for page, err := range pages[keyRow](ctx, s.db.source(), 0, `SELECT id FROM relay_events e WHERE id > {after} AND at < ?
		AND NOT EXISTS (SELECT 1 FROM relay_requests WHERE seq = e.request) ORDER BY id`, before.UnixMicro()) {
		if err != nil {
			return err
		}
		for ids := range slices.Chunk(page, chunkSize) {
			if err := s.deleteEvents(ids); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) deleteEvents(ids []keyRow) error {
	last := int64(ids[len(ids)-1])
	steps := []statement{newStatement(`UPDATE relay_meta SET pruned_event = ? WHERE pruned_event < ?`, last, last)}
	for _, id := range ids {
		steps = append(steps, newStatement(`DELETE FROM relay_events WHERE id = ?`, int64(id)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(steps)
}

// trackPostings has commits add the members of their postings to seqs, or with nil stop.
func (s *Session) trackPostings(seqs map[int64]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.postedDuringPrune = seqs
}
