package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/store/record"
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
		return relay.Snapshot{}, asDamage(err)
	}
	return snapshot, nil
}

func (db *DB) snapshot(ctx context.Context, now time.Time) (snapshot relay.Snapshot, err error) {
	if snapshot.Postings, err = db.postings(ctx); err != nil {
		return snapshot, err
	}
	if snapshot.StandingAnswers, err = db.standingAnswers(ctx); err != nil {
		return snapshot, err
	}
	seqs, err := db.neededSeqs(ctx, snapshot.Postings, now)
	if err != nil {
		return snapshot, err
	}
	snapshot.Requests = slices.Grow(snapshot.Requests, len(seqs))
	decoder := requestDecoder{}
	for chunk := range slices.Chunk(seqs, chunkSize) {
		rows, err := allRows[requestRow](ctx, db.source(), selectRequests+withSeqs(chunk)+` ORDER BY r.seq`)
		if err != nil {
			return snapshot, err
		}
		for i := range rows {
			r, err := db.decodeWithSecrets(decoder, &rows[i], now)
			if err != nil {
				return snapshot, err
			}
			snapshot.Requests = append(snapshot.Requests, r)
		}
	}

	// A member can have been pruned before its posting was first stored.
	isPruned := func(seq int64) bool {
		_, found := slices.BinarySearchFunc(snapshot.Requests, seq, func(r relay.Request, seq int64) int { return cmp.Compare(r.Seq, seq) })
		return !found
	}
	for i := range snapshot.Postings {
		p := &snapshot.Postings[i]
		p.Members = slices.DeleteFunc(p.Members, isPruned)
	}
	snapshot.LastSeq, err = db.highestKey(ctx, "relay_requests", "seq", "pruned_seq")
	return snapshot, err
}

// neededSeqs returns, in order, the requests that belong in a Snapshot.
func (db *DB) neededSeqs(ctx context.Context, postings []relay.Posting, now time.Time) ([]int64, error) {
	kept, err := allRows[keyRow](ctx, db.source(), `SELECT seq FROM relay_requests WHERE keep_until >= ?`, now.UnixMicro())
	needed := addMembers(make(map[int64]bool, len(kept)), postings)
	for _, seq := range kept {
		needed[int64(seq)] = true
	}
	return slices.Sorted(maps.Keys(needed)), err
}

func (db *DB) decodeWithSecrets(decoder requestDecoder, row *requestRow, now time.Time) (relay.Request, error) {
	r, err := decoder.decode(row)
	if err != nil {
		return r, err
	}
	plain, err := unseal(db.box, &r, row.secrets, sealContext(&r), now)
	if plain == nil {
		return r, err
	}
	defer clear(plain)
	var ok bool
	if r.Secrets, ok = decodeSecrets(plain); !ok {
		return r, damagedRequest(r.Seq)
	}
	return r, nil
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

func (db *DB) postings(ctx context.Context) ([]relay.Posting, error) {
	return allRecords(ctx, db.source(), "relay_postings", "posting", record.Decode[relay.Posting])
}

func (db *DB) standingAnswers(ctx context.Context) ([]relay.StandingAnswer, error) {
	return allRecords(ctx, db.source(), "relay_answers", "answer", record.Decode[relay.StandingAnswer])
}

// allRecords reads a table that has only an id and a record, in the order of the ids.
func allRecords[T any](ctx context.Context, from source, table, column string, decode func([]byte, *T) error) ([]T, error) {
	rows, err := allRows[recordRow](ctx, from, `SELECT id, `+column+` FROM `+table+` ORDER BY id`)
	if len(rows) == 0 {
		return nil, err
	}
	items := make([]T, len(rows))
	for i, row := range rows {
		if decode(row.record, &items[i]) != nil {
			return nil, damagedRow(table, row.id)
		}
	}
	return items, nil
}
