package store

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/rows"
	"gaterelay/relay/journal"
)

// Closed implements journal.Store. It reads through an index, and does not wait for commits.
func (s *Session) Closed(ctx context.Context, id string) ([]approval.Request, error) {
	ctx, release := s.whileAlive(ctx)
	defer release()
	seqs, err := s.db.seqsWhere(ctx, `id = ? AND `+rows.IsClosed, []byte(id))
	if err != nil {
		return nil, err
	}
	return rows.NewestFirst(ctx, s.db.Source(), seqs)
}

const closingsPerPage = 64

// Recent implements journal.Store. It reads through an index, and does not wait for commits.
func (s *Session) Recent(ctx context.Context, f journal.RecentFilter) iter.Seq2[approval.Request, error] {
	return func(yield func(approval.Request, error) bool) {
		ctx, release := s.whileAlive(ctx)
		defer release()
		last := closing{math.MaxInt64, math.MaxInt64}
		if !f.Before.At.IsZero() {
			last = closing{f.Before.Seq, f.Before.At.UnixMicro()}
		}
		for {
			page, err := s.db.closingsBefore(ctx, f, last)
			if err != nil {
				yield(approval.Request{}, err)
				return
			}
			seqs := make([]int64, len(page))
			for i, c := range page {
				seqs[i], last = c.seq, c
			}
			for r, err := range rows.Requests(rows.WithSeqs(ctx, s.db.Source(), seqs)) {
				if !yield(r, err) || err != nil {
					return
				}
			}
			if len(page) < closingsPerPage {
				return
			}
		}
	}
}

// closing is a request's place in the order of closing.
type closing struct{ seq, at int64 }

func (c *closing) Columns() []any { return []any{&c.seq, &c.at} }

// closingsBefore returns a page of the closings that pass a filter, latest first.
func (db *DB) closingsBefore(ctx context.Context, f journal.RecentFilter, last closing) ([]closing, error) {
	var where rows.Conditions
	// Numbers are written out, or PostgreSQL would come to plan for average values.
	where.Add(true, fmt.Sprintf(`(closed_at, seq) < (%d, %d)`, last.at, last.seq))
	where.Add(!f.Since.IsZero(), fmt.Sprint(`closed_at >= `, f.Since.UnixMicro()))
	where.Add(f.Source != "", `source = ? AND agent = ?`, string(f.Source), []byte(f.Agent))
	// Only one index is offered, or a database might search all of an agent's requests for a run.
	where.Add(f.Source != "" && f.Run == "", agentKey+` = ?`, indexed(f.Agent))
	where.Add(f.Run != "", `run = ? AND `+runKey+` = ?`, []byte(f.Run), indexed(f.Run))

	// An index has the automatic closings in one stretch, and the others in another.
	stretches := []string{`automatic = 0`, `automatic = 1`}
	if f.NotAutomatic {
		stretches = stretches[:1]
	}
	latest := fmt.Sprint(` ORDER BY closed_at DESC, seq DESC LIMIT `, closingsPerPage)
	var parts []string
	var args []any
	for _, stretch := range stretches {
		parts = append(parts, `SELECT * FROM (SELECT seq, closed_at FROM relay_requests WHERE `+stretch+where.SQL+latest+`) stretch`)
		args = append(args, where.Args...)
	}
	return rows.All[closing](ctx, db.Source(), strings.Join(parts, ` UNION ALL `)+latest, args...)
}

// agentKey and runKey are as much of these texts as an index holds. PostgreSQL would
// refuse a row whose entry in an index was over a few KiB. SQLite's substr of no bytes is NULL.
const agentKey, runKey = `coalesce(substr(agent, 1, 200), agent)`, `substr(run, 1, 200)`

// indexed is the parameter that goes with agentKey or runKey.
func indexed(text string) []byte { return []byte(text[:min(len(text), 200)]) }
