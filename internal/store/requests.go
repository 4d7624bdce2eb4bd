package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"gaterelay/internal/approval"
)

// RequestFilter selects requests. A zero field selects all, and text must match exactly.
type RequestFilter struct {
	Agent   string
	Subject string
	Run     string
	State   approval.State // now
}

// Requests streams the requests that pass a filter by Seq, without their Secrets. An error is the last item.
func (db *DB) Requests(ctx context.Context, f RequestFilter) iter.Seq2[approval.Request, error] {
	var where conditions
	f.addTo(&where)
	return func(yield func(approval.Request, error) bool) {
		decoder := requestDecoder{}
		for page, err := range pages[requestRow](ctx, db.source(), 0, selectRequests+afterSeq+where.sql+` ORDER BY r.seq`, where.args...) {
			if err != nil {
				yield(approval.Request{}, err)
				return
			}
			for i := range page {
				if r, err := decoder.decode(&page[i]); !yield(r, err) || err != nil {
					return
				}
			}
		}
	}
}

// addTo adds the filter as conditions on relay_requests r.
func (f RequestFilter) addTo(where *conditions) {
	where.add(f.Agent != "", `r.agent = ?`, []byte(f.Agent))
	where.add(f.Subject != "", `r.subject = ?`, []byte(f.Subject))
	where.add(f.Run != "", `r.run = ?`, []byte(f.Run))
	where.add(f.State == approval.Open, `r.`+isOpen)
	where.add(f.State != approval.Open && f.State != "", `r.state = ?`, string(f.State))
}

// Request returns the latest request with the id that ResolveID finds, without its Secrets.
func (db *DB) Request(ctx context.Context, idOrPrefix string) (approval.Request, error) {
	requests, err := db.RequestsWithID(ctx, idOrPrefix)
	if err != nil {
		return approval.Request{}, err
	}
	return requests[0], nil
}

// RequestsWithID returns the requests with the id that ResolveID finds, newest first
// and without their Secrets. There is at least one, and more only if a guard used
// the id again after the relay had forgotten it.
func (db *DB) RequestsWithID(ctx context.Context, idOrPrefix string) ([]approval.Request, error) {
	id, err := db.ResolveID(ctx, idOrPrefix)
	if err != nil {
		return nil, err
	}
	seqs, err := db.seqsWithID(ctx, id)
	if err != nil {
		return nil, err
	}
	var requests []approval.Request
	if len(seqs) > 0 {
		requests, err = db.newestFirst(ctx, withSeqs(seqs))
	}
	if err == nil && len(requests) == 0 { // pruned a moment ago
		err = ErrNoSuch
	}
	return requests, err
}

// Closed implements relay.Store. It reads through an index, and does not wait for commits.
func (s *Session) Closed(ctx context.Context, id string) ([]approval.Request, error) {
	ctx, release := s.whileAlive(ctx)
	defer release()
	return s.db.newestFirst(ctx, `AND r.id = ? AND r.`+isClosed, []byte(id))
}

func (db *DB) newestFirst(ctx context.Context, where string, args ...any) ([]approval.Request, error) {
	// Given an ORDER BY, a database might walk the whole table in that order.
	rows, err := allRows[requestRow](ctx, db.source(), selectRequests+where, args...)
	if len(rows) == 0 {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b requestRow) int { return cmp.Compare(b.seq, a.seq) })
	requests, decoder := make([]approval.Request, len(rows)), requestDecoder{}
	for i := range rows {
		if requests[i], err = decoder.decode(&rows[i]); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// seqsWithID is one statement, so it cannot miss a request that is just closing.
func (db *DB) seqsWithID(ctx context.Context, id string) ([]keyRow, error) {
	return allRows[keyRow](ctx, db.source(), `SELECT seq FROM relay_requests WHERE id = ? AND `+isClosed+`
		UNION ALL SELECT seq FROM relay_requests WHERE id = ? AND `+isOpen, []byte(id), []byte(id))
}

// maxCandidates is how many ids the error for an ambiguous prefix lists.
const maxCandidates = 5

// ResolveID returns the stored id that equals idOrPrefix, or else the only one that
// starts with it. It returns ErrNoSuch if none does, and ErrAmbiguous if several do.
func (db *DB) ResolveID(ctx context.Context, idOrPrefix string) (string, error) {
	if idOrPrefix == "" {
		return "", ErrNoSuch
	}
	// Ids are ASCII, so all that start with the prefix sort before this.
	from, before := []byte(idOrPrefix), []byte(idOrPrefix+"\xff")
	limit := fmt.Sprint(` ORDER BY id LIMIT `, maxCandidates+1)
	rows, err := allRows[recordRow](ctx, db.source(), `
		SELECT 0, id FROM (SELECT DISTINCT id FROM relay_requests WHERE id >= ? AND id < ? AND `+isClosed+limit+`) closed_ids
		UNION SELECT 0, id FROM relay_requests WHERE id >= ? AND id < ? AND `+isOpen+limit, from, before, from, before)
	switch {
	case err != nil:
		return "", err
	case len(rows) == 0:
		return "", ErrNoSuch
	case len(rows) == 1, string(rows[0].record) == idOrPrefix:
		return string(rows[0].record), nil
	}
	var candidates []string
	for _, row := range rows {
		candidates = append(candidates, fmt.Sprintf("%+q", row.record))
	}
	if len(candidates) > maxCandidates {
		candidates[maxCandidates] = "and more"
	}
	return "", fmt.Errorf("%w: %s", ErrAmbiguous, strings.Join(candidates, ", "))
}
