package review

import (
	"errors"
	"net/http"

	"gaterelay/relay"
)

// showRequest serves GET /review/{id}.
func (h *Handler) showRequest(w http.ResponseWriter, r *http.Request) {
	v, ok := h.identify(w, r, requestID(r), Form{Token: r.URL.Query().Get("t")})
	if !ok {
		return
	}
	if view, err := h.cfg.Relay.Review(r.Context(), v.Visit); err != nil {
		v.fail(view, err)
	} else {
		v.showOpen(http.StatusOK, view)
	}
}

// decide serves POST /review/{id}.
func (h *Handler) decide(w http.ResponseWriter, r *http.Request, form Form) {
	v, ok := h.identify(w, r, requestID(r), form)
	if !ok {
		return
	}
	ctx, cancel := deciding(r)
	defer cancel()

	mistake := form.mistake()
	if mistake == "" && len(form.IDs) == 0 {
		view, err := h.cfg.Relay.Decide(ctx, relay.Ballot{Visit: v.Visit, Outcome: form.Outcome, Reason: form.Reason, Grant: form.Grant, Block: form.Block})
		if err != nil {
			v.fail(view, err)
		} else {
			v.report(view)
		}
		return
	}

	view, err := h.cfg.Relay.Review(ctx, v.Visit)
	switch {
	case mistake == "" && view.Approver && (err == nil || errors.Is(err, relay.ErrClosed)):
		// The person has read this call on its own page, and that speaks for its repeats
		// alone. It does not for one whose run was stopped, unless this page said so too.
		h.decideMany(ctx, v, batch{
			ids: append([]string{v.ID}, form.IDs...), back: inboxURL,
			mayApprove: func(row *relay.Row) bool {
				return row.ID == v.ID || row.SameCall(&view.Request) && (!row.RunStopped || view.RunStopped)
			},
		})
	case err != nil:
		v.fail(view, err)
	case mistake != "":
		v.showOpen(http.StatusBadRequest, view, nothingDecided(mistake))
	default:
		v.showOpen(http.StatusForbidden, view, nothingDecided("A link reaches one request. Only a named approver can decide several at once."))
	}
}
