package rows

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
)

// Forever is the keep_until of an open request.
const Forever int64 = math.MaxInt64

// IsClosed and IsOpen are conditions on relay_requests, spelled so that the database
// uses an index for them.
var (
	IsClosed = `state <> 'open'`
	IsOpen   = `keep_until = ` + strconv.FormatInt(Forever, 10)
)

// A query for Request rows is SelectRequests, any conditions on relay_requests r, and for
// Pages then BySeq. A bound on seq is given for both tables, because PostgreSQL does not
// carry it across the join, and would read the other table from its start each time.
const (
	SelectRequests = `SELECT r.seq, r.id, r.source, r.agent, r.run, r.subject, q.question, q.route, r.status, q.secrets
		FROM relay_requests r CROSS JOIN relay_questions q WHERE q.seq = r.seq`
	BySeq = ` AND r.seq > {after} AND q.seq > {after} ORDER BY r.seq`
)

// Request is a request as it is stored. Its Secrets are sealed, and nil once it has closed.
type Request struct {
	Seq                              int64
	ID, Source, Agent, Run, Subject  string
	Question, Route, Status, Secrets []byte
}

// Columns implements Row.
func (r *Request) Columns() []any {
	return []any{&r.Seq, &r.ID, &r.Source, &r.Agent, &r.Run, &r.Subject, &r.Question, &r.Route, &r.Status, &r.Secrets}
}

// Decoded is a request without its Secrets, and those as they are stored.
type Decoded struct {
	approval.Request
	Sealed []byte
}

// Where streams, by Seq, the requests that meet some conditions on relay_requests r.
// An error is the last item.
func Where(ctx context.Context, from Source, where Conditions) iter.Seq2[*Decoded, error] {
	return func(yield func(*Decoded, error) bool) {
		decoder := decoder{}
		for page, err := range Pages[Request](ctx, from, 0, SelectRequests+where.SQL+BySeq, where.Args...) {
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page {
				r, err := decoder.decode(&page[i])
				if !yield(r, err) || err != nil {
					return
				}
			}
		}
	}
}

// WithSeqs streams a request for each of seqs, or nil where none is stored. However large
// they are, it holds only a page of them. An error is the last item.
func WithSeqs(ctx context.Context, from Source, seqs []int64) iter.Seq2[*Decoded, error] {
	return func(yield func(*Decoded, error) bool) {
		decoder := decoder{}
		for rest, limit := seqs, firstPageRows; len(rest) > 0; {
			wanted := rest[:min(limit, len(rest))]
			distinct := slices.Compact(slices.Sorted(slices.Values(wanted)))
			page, size, err := read[Request](ctx, from, pageBytes, SelectRequests+
				fmt.Sprintf(` AND r.seq IN (%s) AND q.seq BETWEEN %d AND %d`, List(distinct), distinct[0], distinct[len(distinct)-1]))
			if size >= pageBytes && len(page) < len(distinct) { // not all of them fit
				limit = len(page)
				continue
			}
			found := make(map[int64]*Decoded, len(page))
			for i := 0; i < len(page) && err == nil; i++ {
				found[page[i].Seq], err = decoder.decode(&page[i])
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, seq := range wanted {
				if !yield(found[seq], nil) {
					return
				}
			}
			rest, limit = rest[len(wanted):], nextLimit(len(wanted), size)
		}
	}
}

// Requests leaves out of a stream the sealed secrets, and the requests that are not stored.
func Requests(stream iter.Seq2[*Decoded, error]) iter.Seq2[approval.Request, error] {
	return func(yield func(approval.Request, error) bool) {
		for r, err := range stream {
			if err != nil {
				yield(approval.Request{}, err)
				return
			}
			if r != nil && !yield(r.Request, nil) {
				return
			}
		}
	}
}

// NewestFirst returns the requests with these Seqs, which are few.
func NewestFirst(ctx context.Context, from Source, seqs []int64) (requests []approval.Request, _ error) {
	for r, err := range Requests(WithSeqs(ctx, from, slices.Sorted(slices.Values(seqs)))) {
		if err != nil {
			return nil, err
		}
		requests = append(requests, r)
	}
	slices.Reverse(requests)
	return requests, nil
}

// maxCachedRoutes bounds a decoder on a history whose routes all differ.
const maxCachedRoutes = 1024

// decoder reads requests. It maps the route records that it has seen to their routes, so
// that equal ones are decoded once and shared.
type decoder map[string]*approval.Route

func (routes decoder) decode(row *Request) (_ *Decoded, err error) {
	r := &Decoded{Sealed: row.Secrets}
	r.Seq, r.ID, r.Source, r.Agent, r.Run, r.Subject = row.Seq, row.ID, approval.Source(row.Source), row.Agent, row.Run, row.Subject
	r.Route, err = routes.route(row.Route)
	if errors.Join(err, record.Decode(row.Question, &r.Request), record.Decode(row.Status, &r.Status)) != nil {
		return nil, DamagedRequest(row.Seq)
	}
	return r, nil
}

func (routes decoder) route(stored []byte) (*approval.Route, error) {
	route := routes[string(stored)]
	if route == nil {
		if err := record.Decode(stored, &route); err != nil {
			return nil, err
		}
		if len(routes) == maxCachedRoutes {
			clear(routes)
		}
		routes[string(stored)] = route
	}
	return route, nil
}

// ErrDamaged means that the database holds something that no relay would have written.
var ErrDamaged = errors.New("the database is damaged")

// Damaged returns ErrDamaged with a finding, and what to do. The finding must not be a
// decoder's own error, which may quote the record.
func Damaged(finding string) error {
	return fmt.Errorf("%w: %s; restore it from a backup", ErrDamaged, finding)
}

// DamagedRequest names a request whose records do not decode.
func DamagedRequest(seq int64) error {
	return Damaged(fmt.Sprintf("the request with seq %d in relay_requests and relay_questions cannot be read", seq))
}
