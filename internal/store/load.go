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
	"gaterelay/relay/journal"
)

// Load implements relay.Store. It returns ErrSealKey if the secrets of an open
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
	open, err := db.seqsWhere(ctx, isOpen)
	if err != nil {
		return snapshot, err
	}
	needed := addMembers(map[int64]bool{}, snapshot.Postings)
	for _, seq := range open {
		needed[seq] = true
	}
	withSecrets := func(r *approval.Request, sealed []byte) error { return openSecrets(db.box, r, sealed, now) }
	snapshot.Requests = slices.Grow(snapshot.Requests, len(needed))
	for r, err := range db.requests(ctx, slices.Sorted(maps.Keys(needed)), withSecrets) {
		if err != nil {
			return snapshot, err
		}
		snapshot.Requests = append(snapshot.Requests, r)
	}

	// A member can have been pruned before its posting was first stored.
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

// RecentlyClosed implements relay.Store.
func (s *Session) RecentlyClosed(ctx context.Context, now time.Time) iter.Seq2[approval.Request, error] {
	return func(yield func(approval.Request, error) bool) {
		ctx, release := s.whileAlive(ctx)
		defer release()
		seqs, err := s.db.seqsWhere(ctx, `keep_until >= ? AND keep_until < ?`, now.UnixMicro(), int64(forever))
		if err != nil {
			yield(approval.Request{}, asDamage(err))
			return
		}
		for r, err := range s.db.requests(ctx, seqs, nil) {
			if !yield(r, asDamage(err)) {
				return
			}
		}
	}
}

// seqsWhere returns, in order, the requests that meet a condition on relay_requests.
func (db *DB) seqsWhere(ctx context.Context, condition string, args ...any) ([]int64, error) {
	// Given an ORDER BY, a database might walk the whole table in that order.
	rows, err := allRows[keyRow](ctx, db.source(), `SELECT seq FROM relay_requests WHERE `+condition, args...)
	seqs := make([]int64, len(rows))
	for i, seq := range rows {
		seqs[i] = int64(seq)
	}
	slices.Sort(seqs)
	return seqs, err
}

// requests streams the requests with these Seqs in that order, but for any that have been
// pruned. However large they are, it holds only a page of them. They have no Secrets, unless
// addSecrets fills those in. An error is the last item.
func (db *DB) requests(ctx context.Context, seqs []int64, addSecrets func(r *approval.Request, sealed []byte) error) iter.Seq2[approval.Request, error] {
	return func(yield func(approval.Request, error) bool) {
		decoder := requestDecoder{}
		for seqs, limit := seqs, firstPageRows; len(seqs) > 0; {
			wanted := seqs[:min(limit, len(seqs))]
			rows, size, err := readRows[requestRow](ctx, db.source(), pageBytes, selectRequests+withSeqs(wanted))
			if err != nil {
				yield(approval.Request{}, err)
				return
			}
			if size >= pageBytes && len(rows) < len(wanted) { // not all of them fit
				limit = len(rows)
				continue
			}
			slices.SortFunc(rows, func(a, b requestRow) int { return cmp.Compare(a.seq, b.seq) })
			for _, seq := range wanted {
				i, found := slices.BinarySearchFunc(rows, seq, func(r requestRow, seq int64) int { return cmp.Compare(r.seq, seq) })
				if !found {
					continue
				}
				r, err := decoder.decode(&rows[i])
				if err == nil && addSecrets != nil {
					err = addSecrets(&r, rows[i].secrets)
				}
				if !yield(r, err) || err != nil {
					return
				}
			}
			seqs, limit = seqs[len(wanted):], nextLimit(len(wanted), size)
		}
	}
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
	return allRecords(ctx, db.source(), "relay_postings", "posting", record.Decode[approval.Posting])
}

func (db *DB) standingAnswers(ctx context.Context) ([]approval.StandingAnswer, error) {
	return allRecords(ctx, db.source(), "relay_answers", "answer", record.Decode[approval.StandingAnswer])
}

// allRecords reads a table that has only an id and a record, in the order of the ids.
func allRecords[T any](ctx context.Context, from source, table, column string, decode func([]byte, *T) error) ([]T, error) {
	var items []T
	for page, err := range pages[recordRow](ctx, from, math.MinInt64, `SELECT id, `+column+` FROM `+table+` WHERE id > {after} ORDER BY id`) {
		if err != nil {
			return nil, err
		}
		for _, row := range page {
			var item T
			if decode(row.record, &item) != nil {
				return nil, damagedRow(table, row.id)
			}
			items = append(items, item)
		}
	}
	return items, nil
}
