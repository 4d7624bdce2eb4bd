package store

import (
	"fmt"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
)

// selectRequests is the start of a query for requestRows.
const selectRequests = `SELECT ` + questionColumns + `, r.status, q.secrets
	FROM relay_requests r CROSS JOIN relay_questions q WHERE q.seq = r.seq `

// afterSeq and withSeqs narrow selectRequests. They bound both tables, because
// PostgreSQL does not carry a bound across the join, and would read the other table
// from its start each time.
const afterSeq = `AND r.seq > {after} AND q.seq > {after}`

func withSeqs[T ~int64](seqs []T) string {
	return fmt.Sprintf(`AND r.seq IN (%s) AND q.seq BETWEEN %d AND %d`, sqlList(seqs), slices.Min(seqs), slices.Max(seqs))
}

// questionRow is the part of a stored request that never changes.
type questionRow struct {
	seq                             int64
	id, source, agent, run, subject string
	question, route                 []byte
}

const questionColumns = `r.seq, r.id, r.source, r.agent, r.run, r.subject, q.question, q.route`

func (r *questionRow) columns() []any {
	return []any{&r.seq, &r.id, &r.source, &r.agent, &r.run, &r.subject, &r.question, &r.route}
}

// requestRow is a request as it is stored. Its secrets are sealed, and nil once it has closed.
type requestRow struct {
	questionRow
	status, secrets []byte
}

func (r *requestRow) columns() []any { return append(r.questionRow.columns(), &r.status, &r.secrets) }

// encodeQuestion returns the record of every field that has no column or record of its
// own. It is read back as a relay.Request.
func encodeQuestion(r *approval.Request) ([]byte, error) {
	question := r.Question
	question.ID, question.Source, question.Agent, question.Run = "", "", "", ""
	return record.Encode(&approval.Request{
		Question: question, Fingerprint: r.Fingerprint, Call: r.Call, PolicyHash: r.PolicyHash, ReceivedAt: r.ReceivedAt,
	})
}

// maxCachedRoutes bounds a requestDecoder on a history whose routes all differ.
const maxCachedRoutes = 1024

// requestDecoder reads requests. It maps the route records that it has seen to their
// routes, so that equal ones are decoded once and shared. It is not safe for concurrent use.
type requestDecoder map[string]*approval.Route

// decode returns the request without its Secrets.
func (routes requestDecoder) decode(row *requestRow) (r approval.Request, err error) {
	if err = routes.decodeQuestion(&row.questionRow, &r); err == nil && record.Decode(row.status, &r.Status) != nil {
		err = damagedRequest(row.seq)
	}
	return r, err
}

// decodeQuestion fills in all of a request but its Status and Secrets.
func (routes requestDecoder) decodeQuestion(row *questionRow, r *approval.Request) (err error) {
	r.Seq, r.ID, r.Source, r.Agent, r.Run, r.Subject = row.seq, row.id, approval.Source(row.source), row.agent, row.run, row.subject
	if r.Route, err = routes.route(row.route); err != nil || record.Decode(row.question, r) != nil {
		return damagedRequest(row.seq)
	}
	return nil
}

func (routes requestDecoder) route(stored []byte) (*approval.Route, error) {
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

// damagedRequest and damagedRow name a record that does not decode. They leave out
// the decoder's own error, which may quote the record.
func damagedRequest(seq int64) error {
	return fmt.Errorf("%w: the request with seq %d in relay_requests and relay_questions cannot be read; %s", ErrDamaged, seq, restoreAdvice)
}

func damagedRow(table string, id int64) error {
	return fmt.Errorf("%w: the row with id %d in %s cannot be read; %s", ErrDamaged, id, table, restoreAdvice)
}

const restoreAdvice = "restore it from a backup"
