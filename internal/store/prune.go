package store

import (
	"context"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
	"gaterelay/internal/store/rows"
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
// spares those that a start would read at now, and those whose review page must
// still answer.
func (s *Session) Prune(ctx context.Context, closedBefore, now time.Time) error {
	ctx, release := s.whileAlive(ctx)
	defer release()
	if err := s.pruneRequests(ctx, closedBefore, now); err != nil {
		return err
	}
	return s.pruneEvents(ctx, closedBefore)
}

func (s *Session) pruneRequests(ctx context.Context, closedBefore, now time.Time) error {
	postings, err := s.db.postings(ctx)
	if err != nil {
		return err
	}
	posted := membersOf(postings)

	// "+ 0" keeps the search off the index, whose order would need a sort for each page.
	for page, err := range rows.Pages[rows.Record](ctx, s.db.Source(), 0,
		`SELECT seq, status FROM relay_requests WHERE seq > {after} AND closed_at < ? AND keep_until + 0 < ? ORDER BY seq`,
		closedBefore.UnixMicro(), now.UnixMicro()) {
		if err != nil {
			return err
		}
		page = slices.DeleteFunc(page, func(r rows.Record) bool { return posted[r.Key] || pageStillAnswers(r.Bytes, now) })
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

// deleteRequests spares those whose KeepUntil a commit has moved since the search.
func (s *Session) deleteRequests(requests []rows.Record, now time.Time) error {
	var tx script
	last := requests[len(requests)-1].Key
	tx.run(`UPDATE relay_meta SET pruned_seq = ? WHERE pruned_seq < ?`, last, last)
	for _, r := range requests {
		tx.run(`DELETE FROM relay_requests WHERE seq = ? AND keep_until < ?`, r.Key, now.UnixMicro())
		tx.run(`DELETE FROM relay_questions WHERE seq = ? AND NOT EXISTS (SELECT 1 FROM relay_requests WHERE seq = ?)`, r.Key, r.Key)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(tx.steps)
}

// pruneEvents deletes the events that have no request, or no longer. One of a pruned request
// is never shown, and that Seq never comes back, so it can wait for a later Prune.
func (s *Session) pruneEvents(ctx context.Context, before time.Time) error {
	for page, err := range rows.Pages[rows.Key](ctx, s.db.Source(), 0, `SELECT id FROM relay_events e WHERE id > {after} AND at < ?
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

func (s *Session) deleteEvents(ids []rows.Key) error {
	last := int64(ids[len(ids)-1])
	var tx script
	tx.run(`UPDATE relay_meta SET pruned_event = ? WHERE pruned_event < ?`, last, last)
	for _, id := range ids {
		tx.run(`DELETE FROM relay_events WHERE id = ?`, int64(id))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(tx.steps)
}
