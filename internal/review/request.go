package review

import (
	"errors"
	"net/http"

	"gaterelay/relay"
)

// showRequest serves GET /review/{id}.
func (d *Handler) showRequest(w http.ResponseWriter, r *http.Request) {
	v, ok := d.admit(w, r, Form{Token: r.URL.Query().Get("t")})
	if !ok {
		return
	}
	if view, err := d.cfg.Relay.Review(r.Context(), v.Visit); err != nil {
		v.fail(view, err)
	} else {
		v.ask(http.StatusOK, view, nil)
	}
}

// decide serves POST /review/{id}.
func (d *Handler) decide(w http.ResponseWriter, r *http.Request) {
	if d.refusedAsCrossOrigin(w, r) {
		return
	}
	form, ok := ReadForm(w, r)
	if !ok {
		return
	}
	v, ok := d.admit(w, r, form)
	if !ok {
		return
	}
	ctx, cancel := deciding(r)
	defer cancel()

	mistake := form.mistake()
	if mistake == nil && len(form.IDs) == 0 {
		view, err := d.cfg.Relay.Decide(ctx, relay.Ballot{Visit: v.Visit, Outcome: form.Outcome, Reason: form.Reason, Grant: form.Grant, Block: form.Block})
		if err != nil {
			v.fail(view, err)
		} else {
			v.report(view)
		}
		return
	}

	view, err := d.cfg.Relay.Review(ctx, v.Visit)
	switch {
	case mistake == nil && view.Approver && (err == nil || errors.Is(err, relay.ErrClosed)):
		// The person has read this call on its own page, and that speaks for its repeats
		// alone. It does not for one whose run was stopped, unless this page said so too.
		d.decideMany(ctx, v, batch{
			ids: append([]string{v.ID}, form.IDs...), back: inboxURL,
			mayApprove: func(row *relay.Row) bool {
				return row.ID == v.ID || row.SameCall(&view.Request) && (!row.RunStopped || view.RunStopped)
			},
		})
	case err != nil:
		v.fail(view, err)
	case mistake != nil:
		v.ask(http.StatusBadRequest, view, mistake)
	default:
		v.ask(http.StatusForbidden, view, nothingDecided("A link reaches one request. Only a named approver can decide several at once."))
	}
}
