package store

import (
	"context"
	"database/sql"
	"time"
)

// chunkSize bounds the rows in one statement or prune transaction, so that a
// commit never waits long behind one.
const chunkSize = 200

// Prune deletes the requests that closed before closedBefore, with their events.
// It spares those that Load would return at now.
func (s *Session) Prune(ctx context.Context, closedBefore, now time.Time) error {
	ctx, release := s.whileAlive(ctx)
	defer release()
	s.pruning.Lock()
	defer s.pruning.Unlock()
	if err := s.pruneRequests(ctx, closedBefore.UnixMicro(), now.UnixMicro()); err != nil {
		return err
	}
	// An event without its request is never shown and its Seq never comes back,
	// so events can go afterwards, even in a later Prune, and need no index.
	return s.inChunks(ctx, func(ids []int64) (steps []step) {
		for _, id := range ids {
			steps = append(steps, do(`DELETE FROM relay_events WHERE id = ?`, id))
		}
		return steps
	}, `SELECT id FROM relay_events e WHERE id > ? AND at < ?
		AND NOT EXISTS (SELECT 1 FROM relay_requests WHERE seq = e.request) ORDER BY id LIMIT ?`, closedBefore.UnixMicro())
}

func (s *Session) pruneRequests(ctx context.Context, closedBefore, now int64) error {
	s.trackPosted(map[int64]bool{})
	defer s.trackPosted(nil)
	postings, err := s.db.postings(ctx)
	if err != nil {
		return err
	}
	members := map[int64]bool{}
	for i := range postings {
		addMembers(members, &postings[i])
	}

	// "+ 0" keeps the search off the index, whose order would need a sort per chunk.
	return s.inChunks(ctx, func(seqs []int64) (steps []step) {
		for _, seq := range seqs {
			if members[seq] || s.posted[seq] {
				continue
			}
			// A commit may have moved KeepUntil since the search.
			steps = append(steps,
				do(`DELETE FROM relay_requests WHERE seq = ? AND keep_until < ?`, seq, now),
				do(`DELETE FROM relay_questions WHERE seq = ? AND NOT EXISTS (SELECT 1 FROM relay_requests WHERE seq = ?)`, seq, seq))
		}
		last := seqs[len(seqs)-1]
		return append(steps, do(`UPDATE relay_meta SET pruned_seq = ? WHERE pruned_seq < ?`, last, last))
	}, `SELECT seq FROM relay_requests WHERE seq > ? AND closed_at < ? AND keep_until + 0 < ? ORDER BY seq LIMIT ?`, closedBefore, now)
}

func (s *Session) trackPosted(set map[int64]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.posted = set
}

// inChunks pages through a search for keys, whose first parameter is the last key
// seen and whose last is the limit. Only plan and its steps hold up commits.
func (s *Session) inChunks(ctx context.Context, plan func(keys []int64) []step, search string, args ...any) error {
	scanKey := func(rows *sql.Rows) (key int64, err error) {
		err = rows.Scan(&key)
		return key, err
	}
	args = append(append([]any{int64(0)}, args...), int64(chunkSize))
	for {
		keys, err := collect(stream(ctx, s.db, scanKey, search, args...))
		if err != nil || len(keys) == 0 {
			return err
		}
		s.mu.Lock()
		err = s.write(plan(keys))
		s.mu.Unlock()
		if err != nil {
			return err
		}
		args[0] = keys[len(keys)-1]
	}
}
