package relay

import (
	"context"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
)

// History is the requests that closed lately on one person's routes, the latest first.
type History struct {
	Rows []Past
	// Since is zero if the rows hold every such request. Otherwise they hold all from that
	// closing on, and there may be earlier ones.
	Since journal.Closing
}

// Past is the closed requests that are the same call and ended alike.
type Past struct {
	approval.Request // the latest of them
	Count            int
}

// depth bounds a history by what it shows, and by what it reads to find that.
type depth struct{ rows, requests int }

var (
	ofARun       = depth{rows: 5, requests: 200}
	ofAnAgent    = depth{rows: 20, requests: 2000}
	ofAnApprover = depth{rows: 50, requests: 10_000}
)

// maxHistoryText bounds the reading where the requests are large.
const maxHistoryText = 16 << 20

// Recent returns what closed on a named approver's routes before a closing, or with the zero one
// until now. It leaves out what rules, grants and blocks answered.
func (r *Relay) Recent(ctx context.Context, p approval.Person, before journal.Closing) (History, error) {
	if err := r.rt.Journal.Record(ctx, func(time.Time) {}); err != nil { // the store must hold what has just closed
		return History{}, err
	}
	return r.history(ctx, p, journal.RecentFilter{NotAutomatic: true, Before: before}, func(*approval.Question) bool { return true }, ofAnApprover)
}

// history gathers the closed requests that pass both the store's filter and a test, since the
// store knows only masked names. It is called without the lock.
func (r *Relay) history(ctx context.Context, p approval.Person, f journal.RecentFilter, test func(*approval.Question) bool, d depth) (h History, err error) {
	type rowKey struct {
		call    approval.Sameness
		ending  approval.Ending
		outcome approval.Outcome
		by      string
	}
	index := map[rowKey]int{}
	h.Since, err = r.readClosed(ctx, p, f, d.requests, func(closed *approval.Request) bool {
		if !test(&closed.Question) {
			return true
		}
		key := rowKey{call: closed.Sameness(), ending: closed.Ending()}
		if closed.Decision != nil {
			key.outcome, key.by = closed.Decision.Outcome, closed.Decision.Author()
		}
		if i, known := index[key]; known {
			h.Rows[i].Count++
			return true
		}
		if len(h.Rows) >= d.rows {
			return false
		}
		index[key], h.Rows = len(h.Rows), append(h.Rows, Past{*closed, 1})
		return true
	})
	return h, err
}

// readClosed offers take the closed requests that a person may see, the latest first, until it
// declines one or limit have been read. It returns the Since of a History.
func (r *Relay) readClosed(ctx context.Context, p approval.Person, f journal.RecentFilter, limit int, take func(*approval.Request) bool) (last journal.Closing, _ error) {
	read, text := 0, 0
	for closed, err := range r.store.Recent(ctx, f) {
		if err != nil {
			r.rt.Log.Error("could not read the closed requests", "cause", err)
			return last, ErrUnavailable
		}
		visible := closed.Authority().Names(p) && r.stillNames(&closed, p) && r.attachGuard(&closed.Question) == nil
		if read >= limit || text >= maxHistoryText || visible && !take(&closed) {
			return last, nil
		}
		read, text, last = read+1, text+closed.TextSize(), journal.Closing{At: closed.ClosedAt, Seq: closed.Seq}
	}
	return journal.Closing{}, nil
}
