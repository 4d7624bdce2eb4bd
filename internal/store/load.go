package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gaterelay/relay"
)

// Load implements relay.Store. It returns ErrSealKey if the secrets of an open
// request do not open, unless that request has expired and needs none.
func (s *Session) Load(ctx context.Context, now time.Time) (relay.Snapshot, error) {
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
		return relay.Snapshot{}, err
	}
	return snapshot, nil
}

func (db *DB) snapshot(ctx context.Context, now time.Time) (snapshot relay.Snapshot, err error) {
	if snapshot.Postings, err = db.postings(ctx); err != nil {
		return snapshot, err
	}
	missing := map[int64]bool{}
	for i := range snapshot.Postings {
		addMembers(missing, &snapshot.Postings[i])
	}

	reader := requestReader{}
	load := func(where string, args ...any) error {
		for row, err := range stream(ctx, db, reader.scan, selectRequests+where, args...) {
			if err != nil {
				return err
			}
			if err := db.unseal(&row, now); err != nil {
				return err
			}
			delete(missing, row.Seq)
			snapshot.Requests = append(snapshot.Requests, row.Request)
		}
		return nil
	}
	if err := load(`WHERE r.keep_until >= ?`, now.UnixMicro()); err != nil {
		return snapshot, err
	}
	for seqs := range slices.Chunk(slices.Sorted(maps.Keys(missing)), chunkSize) {
		if err := load(`WHERE r.seq IN (` + sqlList(seqs) + `)`); err != nil {
			return snapshot, err
		}
	}
	slices.SortFunc(snapshot.Requests, func(a, b relay.Request) int { return cmp.Compare(a.Seq, b.Seq) })
	// What is still missing was pruned before its posting was first stored.
	for i := range snapshot.Postings {
		p := &snapshot.Postings[i]
		p.Members = slices.DeleteFunc(p.Members, func(seq int64) bool { return missing[seq] })
	}

	// Pruned requests count too, so that no Seq ever names two requests.
	var stored, pruned int64
	err = db.pool.QueryRowContext(ctx,
		`SELECT (SELECT coalesce(max(seq), 0) FROM relay_requests), pruned_seq FROM relay_meta`).Scan(&stored, &pruned)
	snapshot.LastSeq = max(stored, pruned)
	return snapshot, err
}

func (db *DB) postings(ctx context.Context) ([]relay.Posting, error) {
	return collect(stream(ctx, db, func(rows *sql.Rows) (p relay.Posting, err error) {
		var record sql.RawBytes
		if err = rows.Scan(&record); err == nil {
			err = decode(record, postingLayout, &p)
		}
		return p, err
	}, `SELECT posting FROM relay_postings ORDER BY id`))
}

func (db *DB) unseal(row *requestRow, now time.Time) error {
	if row.State != relay.Open {
		return nil
	}
	plain, err := db.box.Open(row.sealed, encode(&codec{}, bindingLayout, &row.Request))
	switch {
	case err == nil:
		return decode(plain, secretsLayout, &row.Secrets)
	case row.ExpiresAt.After(now):
		return fmt.Errorf("%w (one lasts until %s)", ErrSealKey, row.ExpiresAt.Format(time.RFC3339))
	}
	return nil
}

// sqlList writes numbers for an IN clause: the dialects share no list parameter.
func sqlList(numbers []int64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}
