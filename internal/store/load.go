package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
	"gaterelay/internal/store/rows"
	"gaterelay/relay/journal"
)

// Load implements journal.Store. It returns ErrSealKey if the secrets of an open
// request do not open, unless that request has expired and needs none.
func (s *Session) Load(ctx context.Context, now time.Time) (journal.Snapshot, error) {
	ctx, release := s.whileAlive(ctx)
	defer release()
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, err := s.db.snapshot(ctx, now)
	if err == nil {
		// The reads went through the pool. They are current only if nobody has taken over since.
		err = s.write(nil)
	}
	if err != nil {
		return journal.Snapshot{}, asDamage(err)
	}
	return snapshot, nil
}

func (db *DB) snapshot(ctx context.Context, now time.Time) (snapshot journal.Snapshot, err error) {
	if snapshot.Postings, err = db.postings(ctx); err != nil {
		return snapshot, err
	}
	if snapshot.StandingAnswers, err = db.standingAnswers(ctx); err != nil {
		return snapshot, err
	}
	seqs, err := db.seqsWhere(ctx, rows.IsOpen)
	if err != nil {
		return snapshot, err
	}
	seqs = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(seqs, maps.Keys(membersOf(snapshot.Postings))))))
	snapshot.Requests = slices.Grow(snapshot.Requests, len(seqs))
	for r, err := range rows.WithSeqs(ctx, db.Source(), seqs) {
		if r != nil {
			err = openSecrets(db.box, &r.Request, r.Sealed, now)
			snapshot.Requests = append(snapshot.Requests, r.Request)
		}
		if err != nil {
			return snapshot, err
		}
	}

	// A member can have been pruned just as it joined its posting.
	isPruned := func(seq int64) bool {
		_, found := slices.BinarySearchFunc(snapshot.Requests, seq, func(r approval.Request, seq int64) int { return cmp.Compare(r.Seq, seq) })
		return !found
	}
	for i := range snapshot.Postings {
		p := &snapshot.Postings[i]
		p.Members = slices.DeleteFunc(p.Members, isPruned)
	}
	err = db.pool.QueryRowContext(ctx, db.dialect.translate(`SELECT policy_hash, {is restored} FROM relay_meta`)).
		Scan(&snapshot.PolicyHash, &snapshot.Restored)
	if err != nil {
		return snapshot, fmt.Errorf("read the database: %w", err)
	}
	snapshot.LastSeq, err = db.highestKey(ctx, "relay_requests", "seq", "pruned_seq")
	return snapshot, err
}

// RecentlyClosed implements journal.Store.
func (s *Session) RecentlyClosed(ctx context.Context, now time.Time) iter.Seq2[approval.Request, error] {
	return func(yield func(approval.Request, error) bool) {
		ctx, release := s.whileAlive(ctx)
		defer release()
		seqs, err := s.db.seqsWhere(ctx, `keep_until >= ? AND keep_until < ?`, now.UnixMicro(), rows.Forever)
		if err != nil {
			yield(approval.Request{}, asDamage(err))
			return
		}
		for r, err := range rows.Requests(rows.WithSeqs(ctx, s.db.Source(), seqs)) {
			if !yield(r, asDamage(err)) {
				return
			}
		}
	}
}

// seqsWhere returns, in order, the requests that meet a condition on relay_requests.
func (db *DB) seqsWhere(ctx context.Context, condition string, args ...any) ([]int64, error) {
	// Given an ORDER BY, a database might walk the whole table in that order.
	seqs, err := rows.Keys(ctx, db.Source(), `SELECT seq FROM relay_requests WHERE `+condition, args...)
	slices.Sort(seqs)
	return seqs, err
}

// membersOf returns the set of the requests that some postings show.
func membersOf(postings []approval.Posting) map[int64]bool {
	members := map[int64]bool{}
	for i := range postings {
		for _, seq := range postings[i].Members {
			members[seq] = true
		}
	}
	return members
}

// highestKey returns the highest key that a table holds or that was pruned from it.
func (db *DB) highestKey(ctx context.Context, table, key, prunedColumn string) (int64, error) {
	var stored, pruned int64
	err := db.pool.QueryRowContext(ctx,
		`SELECT (SELECT coalesce(max(`+key+`), 0) FROM `+table+`), `+prunedColumn+` FROM relay_meta`).Scan(&stored, &pruned)
	if err != nil {
		return 0, fmt.Errorf("read the database: %w", err)
	}
	return max(stored, pruned), nil
}

func (db *DB) postings(ctx context.Context) ([]approval.Posting, error) {
	return allRecords(ctx, db.Source(), "relay_postings", "posting", record.Decode[approval.Posting])
}

func (db *DB) standingAnswers(ctx context.Context) ([]approval.StandingAnswer, error) {
	return allRecords(ctx, db.Source(), "relay_answers", "answer", record.Decode[approval.StandingAnswer])
}

// allRecords reads a table that has only an id and a record, in the order of the ids.
func allRecords[T any](ctx context.Context, from rows.Source, table, column string, decode func([]byte, *T) error) ([]T, error) {
	var items []T
	for page, err := range rows.Pages[rows.Record](ctx, from, math.MinInt64, `SELECT id, `+column+` FROM `+table+` WHERE id > {after} ORDER BY id`) {
		if err != nil {
			return nil, err
		}
		for _, row := range page {
			var item T
			if decode(row.Bytes, &item) != nil {
				return nil, rows.Damaged(fmt.Sprintf("the row with id %d in %s cannot be read", row.Key, table))
			}
			items = append(items, item)
		}
	}
	return items, nil
}
