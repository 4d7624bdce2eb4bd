// Package history answers people's questions of the database: which requests there have
// been, and what happened to them. It gives no request's Secrets. Its streams hold a page at
// a time, however long the history, and an error is their last item.
package history

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/rows"
)

// Errors of a search by id. They may come wrapped with details.
var (
	ErrNoSuch    = errors.New("no stored request has this id")
	ErrAmbiguous = errors.New("several stored requests have ids that start this way")
)

// RequestFilter selects requests. A zero field selects all, and text must match exactly.
type RequestFilter struct {
	Agent   string
	Subject string
	Run     string
	State   approval.State // now
}

// addTo adds the filter as conditions on relay_requests r. agent is the query's SQL for the
// agent's name.
func (f RequestFilter) addTo(where *rows.Conditions, agent string) {
	where.Add(f.Agent != "", agent+` = ?`, []byte(f.Agent))
	where.Add(f.Subject != "", `r.subject = ?`, []byte(f.Subject))
	where.Add(f.Run != "", `r.run = ?`, []byte(f.Run))
	where.Add(f.State == approval.Open, `r.`+rows.IsOpen)
	where.Add(f.State != approval.Open && f.State != "", `r.state = ?`, string(f.State))
}

// Period is a stretch of time. An end that is zero is open.
type Period struct {
	Since time.Time // inclusive
	Until time.Time // exclusive
}

func (p Period) contains(t time.Time) bool {
	return !t.Before(p.Since) && (p.Until.IsZero() || t.Before(p.Until))
}

// Requests streams, by Seq, the requests that pass a filter and were received in a period.
func Requests(ctx context.Context, db *store.DB, f RequestFilter, received Period) iter.Seq2[approval.Request, error] {
	var where rows.Conditions
	f.addTo(&where, `r.agent`)
	// The time of arrival has no column. This spares the decoding of what closed earlier.
	where.Add(!received.Since.IsZero(), `(r.closed_at >= ? OR r.state = 'open')`, received.Since.UnixMicro())
	return func(yield func(approval.Request, error) bool) {
		for r, err := range rows.Requests(rows.Where(ctx, db.Source(), where)) {
			if (err != nil || received.contains(r.ReceivedAt)) && !yield(r, err) {
				return
			}
		}
	}
}

// Request returns the latest request with the id that ResolveID finds.
func Request(ctx context.Context, db *store.DB, idOrPrefix string) (approval.Request, error) {
	requests, err := RequestsWithID(ctx, db, idOrPrefix)
	if err != nil {
		return approval.Request{}, err
	}
	return requests[0], nil
}

// RequestsWithID returns the requests with the id that ResolveID finds, newest first.
// There is at least one, and more only if a guard used the id again after the relay had
// forgotten it.
func RequestsWithID(ctx context.Context, db *store.DB, idOrPrefix string) ([]approval.Request, error) {
	id, err := ResolveID(ctx, db, idOrPrefix)
	if err != nil {
		return nil, err
	}
	seqs, err := seqsWithID(ctx, db, id)
	if err != nil {
		return nil, err
	}
	requests, err := rows.NewestFirst(ctx, db.Source(), seqs)
	if err == nil && len(requests) == 0 { // pruned a moment ago
		err = ErrNoSuch
	}
	return requests, err
}

// seqsWithID is one statement, so it cannot miss a request that is just closing.
func seqsWithID(ctx context.Context, db *store.DB, id string) ([]int64, error) {
	return rows.Keys(ctx, db.Source(), `SELECT seq FROM relay_requests WHERE id = ? AND `+rows.IsClosed+`
		UNION ALL SELECT seq FROM relay_requests WHERE id = ? AND `+rows.IsOpen, []byte(id), []byte(id))
}

// maxCandidates is how many ids the error for an ambiguous prefix lists.
const maxCandidates = 5

// ResolveID returns the stored id that equals idOrPrefix, or else the only one that
// starts with it. It returns ErrNoSuch if none does, and ErrAmbiguous if several do.
func ResolveID(ctx context.Context, db *store.DB, idOrPrefix string) (string, error) {
	if idOrPrefix == "" {
		return "", ErrNoSuch
	}
	// Ids are ASCII, so all that start with the prefix sort before this.
	from, before := []byte(idOrPrefix), []byte(idOrPrefix+"\xff")
	limit := fmt.Sprint(` ORDER BY id LIMIT `, maxCandidates+1)
	ids, err := rows.All[rows.Record](ctx, db.Source(), `
		SELECT 0, id FROM (SELECT DISTINCT id FROM relay_requests WHERE id >= ? AND id < ? AND `+rows.IsClosed+limit+`) closed_ids
		UNION SELECT 0, id FROM relay_requests WHERE id >= ? AND id < ? AND `+rows.IsOpen+limit, from, before, from, before)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", ErrNoSuch
	case len(ids) == 1, string(ids[0].Bytes) == idOrPrefix:
		return string(ids[0].Bytes), nil
	}
	var candidates []string
	for _, row := range ids {
		candidates = append(candidates, fmt.Sprintf("%+q", row.Bytes))
	}
	if len(candidates) > maxCandidates {
		candidates[maxCandidates] = "and more"
	}
	return "", fmt.Errorf("%w: %s", ErrAmbiguous, strings.Join(candidates, ", "))
}
