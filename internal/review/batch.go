package review

import (
	"context"
	"errors"
	"slices"

	"gaterelay/relay"
)

// batch is one press for several requests.
type batch struct {
	ids []string
	// mayApprove reports whether the page that was pressed showed enough of a call to approve it.
	mayApprove func(*relay.Row) bool
	back       string // the inbox that the result leads to
}

var errUnread = errors.New("the page did not show enough of this call to approve it")

// decideMany puts the visitor's choice to each request of a batch, and shows what came of it.
func (h *Handler) decideMany(ctx context.Context, v visit, b batch) {
	var heldBack []relay.Effect
	if v.form.Outcome.Allows() {
		inbox, err := h.cfg.Relay.Inbox(v.Person, relay.InboxFilter{})
		if err != nil {
			v.unavailable(err)
			return
		}
		b.ids, heldBack = b.split(inbox.Rows)
	}
	effects, err := h.cfg.Relay.DecideAll(ctx, v.Person, b.ids, v.form.Outcome, v.form.Reason)
	if err != nil {
		v.unavailable(err)
		return
	}
	page := batchPageOf(append(effects, heldBack...), v)
	page.Links = []Link{backTo(b.back)}
	// The result stands even if the engine can no longer say what is left.
	if left, err := h.cfg.Relay.Inbox(v.Person, relay.InboxFilter{MaxRows: 1}); err == nil && len(left.Rows) > 0 && left.Rows[0].Waits {
		page.Links = append(page.Links, Link{"Next request", requestURL(left.Rows[0].ID, "")})
	}
	write(v.w, page.status, "batch", page)
}

// split holds back the requests that may not be approved by this press. An id that is in
// no row is closed or unknown, which is for the engine to say.
func (b batch) split(open []relay.Row) (ids []string, heldBack []relay.Effect) {
	allowed := map[string]bool{}
	for _, id := range b.ids {
		allowed[id] = true
	}
	for i := range open {
		row := &open[i]
		if !slices.ContainsFunc(row.Members, func(m relay.Member) bool { return allowed[m.ID] }) || b.mayApprove(row) {
			continue
		}
		for _, m := range row.Members {
			if allowed[m.ID] {
				allowed[m.ID], heldBack = false, append(heldBack, relay.Effect{ID: m.ID, Request: row.Request, Err: errUnread})
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(b.ids), func(id string) bool { return !allowed[id] }), heldBack
}
