package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"gaterelay/internal/seal"
	"gaterelay/internal/store/record"
	"gaterelay/relay"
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

// requestRecords are the four records of a request.
type requestRecords struct{ status, question, route, secrets []byte }

// questionRecord is every field of a relay.Request that has no column or record of its
// own. It is read back as one.
type questionRecord struct {
	relay.Question
	Fingerprint relay.Fingerprint
	Call        relay.CallKey
	PolicyHash  string
	ReceivedAt  time.Time
}

// requestEncoder makes the records of requests. It encodes a route once for all the
// requests in a row that share it. It is not safe for concurrent use.
type requestEncoder struct {
	box         *seal.Box // with none, secrets are left out
	route       *relay.Route
	routeRecord []byte

	// These are reused, since a commit is on the path from webhook to chat. What encode
	// returns is valid until reset.
	records, plain bytes.Buffer
	question       questionRecord
	secrets        secretsRecord
}

func (e *requestEncoder) reset() {
	reuse(&e.records)
	reuse(&e.plain)
}

func (e *requestEncoder) encode(r *relay.Request) (row requestRecords, err error) {
	if e.routeRecord == nil || e.route != r.Route {
		e.route = r.Route
		if e.routeRecord, err = record.Encode(&r.Route); err != nil {
			return row, err
		}
	}
	row.route = e.routeRecord

	e.question = questionRecord{r.Question, r.Fingerprint, r.Call, r.PolicyHash, r.ReceivedAt}
	e.question.ID, e.question.Source, e.question.Agent, e.question.Run = "", "", "", ""
	row.question, err = record.EncodeTo(&e.records, &e.question)
	if e.question = (questionRecord{}); err != nil {
		return row, err
	}
	if row.status, err = record.EncodeTo(&e.records, &r.Status); err != nil || r.State != relay.Open || e.box == nil {
		return row, err
	}
	e.plain.Reset()
	e.secrets = newSecretsRecord(r.Secrets)
	plain, err := record.EncodeTo(&e.plain, &e.secrets)
	e.secrets = secretsRecord{}
	defer clear(plain)
	start := e.records.Len()
	e.records.Write(e.box.AppendSealed(e.records.AvailableBuffer(), plain, sealContext(r)))
	row.secrets = e.records.Bytes()[start:]
	return row, err
}

// sealContext ties sealed secrets to their request, so that they open for no other row.
func sealContext(r *relay.Request) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(r.ID)), uint64(r.Seq)), r.ID...)
}

// maxCachedRoutes bounds a requestDecoder on a history whose routes all differ.
const maxCachedRoutes = 1024

// requestDecoder reads requests. It maps the route records that it has seen to their
// routes, so that equal ones are decoded once and shared. It is not safe for concurrent use.
type requestDecoder map[string]*relay.Route

// decode returns the request without its Secrets.
func (routes requestDecoder) decode(row *requestRow) (r relay.Request, err error) {
	if err = routes.decodeQuestion(&row.questionRow, &r); err == nil && record.Decode(row.status, &r.Status) != nil {
		err = damagedRequest(row.seq)
	}
	return r, err
}

// decodeQuestion fills in all of a request but its Status and Secrets.
func (routes requestDecoder) decodeQuestion(row *questionRow, r *relay.Request) (err error) {
	r.Seq, r.ID, r.Source, r.Agent, r.Run, r.Subject = row.seq, row.id, relay.Source(row.source), row.agent, row.run, row.subject
	if r.Route, err = routes.route(row.route); err != nil || record.Decode(row.question, r) != nil {
		return damagedRequest(row.seq)
	}
	return nil
}

func (routes requestDecoder) route(stored []byte) (*relay.Route, error) {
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

// unseal returns the record of a request's secrets, or nil if it needs none: it has
// closed, or it has expired and the key that sealed them has been replaced. With no
// box, it opens nothing.
func unseal(box *seal.Box, r *relay.Request, sealed, context []byte, now time.Time) ([]byte, error) {
	if r.State != relay.Open || box == nil {
		return nil, nil
	}
	plain, err := box.Open(sealed, context)
	if err != nil && r.ExpiresAt.After(now) {
		return nil, fmt.Errorf("%w (one lasts until %s)", ErrSealKey, r.ExpiresAt.Format(time.RFC3339))
	}
	return plain, nil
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
