package review

import (
	"context"
	"net/http"
	"slices"

	"gaterelay/relay"
)

const whyUnread = "It can be approved only on its own page, which shows all of it."

// decideMany puts the visitor's choice to each request of their form. Shown reports whether the
// page that was pressed showed enough of a call to approve it. The result leads back to a place.
func (h *Handler) decideMany(ctx context.Context, v visit, back place, shown func(*relay.Row) bool) {
	v.form.Confirm = v.form.Confirm && len(v.form.IDs) > 1 && !v.form.Outcome.Allows()
	if v.form.Confirm {
		if !h.redirected(v, back.URL()) {
			h.revisitMany(ctx, v, back)
		}
		return
	}

	v.heldBack = map[string]string{}
	var unread []relay.Effect
	if v.form.Outcome.Allows() {
		inbox, err := h.cfg.Relay.Inbox(v.Person, relay.InboxFilter{})
		if err != nil {
			v.unavailable(err)
			return
		}
		unread = unreadAmong(v.form.IDs, inbox.Rows, shown)
	}
	for _, e := range unread {
		v.heldBack[e.ID] = whyUnread
	}
	ids := slices.DeleteFunc(slices.Clone(v.form.IDs), func(id string) bool { return v.heldBack[id] != "" })
	effects, err := h.cfg.Relay.DecideAll(ctx, v.Person, ids, v.form.Outcome, v.form.Reason)
	if err != nil {
		v.unavailable(err)
		return
	}
	for _, e := range effects {
		if why := whyRejected(e.Err); why != "" {
			v.heldBack[e.ID] = why
		}
	}
	if !h.redirected(v, back.URL()) {
		page := batchPageOf(append(effects, unread...), v)
		h.writeBatch(v, page.status, page, back)
	}
}

// unreadAmong returns those of some requests that may not be approved by this press. An id that
// is in no row is closed or unknown, which is for the engine to say.
func unreadAmong(ids []string, open []relay.Row, shown func(*relay.Row) bool) (unread []relay.Effect) {
	named := map[string]bool{}
	for _, id := range ids {
		named[id] = true
	}
	for i := range open {
		row := &open[i]
		members := slices.DeleteFunc(slices.Clone(row.Members), func(m relay.Member) bool { return !named[m.ID] })
		if len(members) == 0 || shown(row) {
			continue
		}
		for _, m := range members {
			unread = append(unread, relay.Effect{ID: m.ID, Request: row.Request, Yours: relay.Yours{Fate: relay.Lapsed}})
		}
	}
	return unread
}

// revisitMany shows how the requests of a press stand now, unless some still wait for its confirmation.
func (h *Handler) revisitMany(ctx context.Context, v visit, back place) {
	effects, err := h.cfg.Relay.RevisitAll(ctx, v.Person, v.form.IDs, v.form.Outcome, v.form.Reason)
	open := slices.DeleteFunc(slices.Clone(effects), func(e relay.Effect) bool { return !e.Request.Open() })
	switch {
	case err != nil:
		v.unavailable(err)
	case v.form.Confirm && len(open) > 0:
		h.writeBatch(v, http.StatusOK, confirmationOf(open, v, back), back)
	default:
		h.writeBatch(v, http.StatusOK, batchPageOf(effects, v), back)
	}
}

func (h *Handler) writeBatch(v visit, status int, page batchPage, back place) {
	page.Visitor, page.Links = v.account, []Link{backTo(back.URL())}
	// The result stands even if the engine can no longer say what is left.
	if left, err := h.cfg.Relay.Inbox(v.Person, relay.InboxFilter{MaxRows: 1}); err == nil && left.Waiting > 0 && page.Confirm == nil {
		page.Links = append(page.Links, nextLink(&relay.View{Next: left.Rows[0].ID, Waiting: left.Waiting})...)
	}
	write(v.w, status, "batch", page)
}
