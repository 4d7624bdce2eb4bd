package review

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"gaterelay/relay"
)

// maxRows is as many different calls as Gate holds by default.
const maxRows = 256

func (h *Handler) hasInbox() bool { return h.cfg.SignIn != nil && h.cfg.PublicURL != "" }

// showInbox serves GET /review/.
func (h *Handler) showInbox(w http.ResponseWriter, r *http.Request) {
	switch v, ok := h.identifyApprover(w, r, Form{}); {
	case !ok:
	case len(v.form.IDs) > 0 && v.rejected == "":
		h.revisitMany(r.Context(), v, placeOf(r))
	default:
		h.showPlace(r.Context(), v, placeOf(r), http.StatusOK)
	}
}

// pressInInbox serves POST /review/. The URL's query says only which page to come back to.
func (h *Handler) pressInInbox(w http.ResponseWriter, r *http.Request, form Form) {
	v, ok := h.identifyApprover(w, r, form)
	if !ok {
		return
	}
	ctx, cancel := deciding(r)
	defer cancel()

	var err error
	status, at := http.StatusOK, placeOf(r)
	switch {
	case form.End != "":
		v.form.IDs = nil
		v.standing, err = strconv.ParseInt(form.End, 10, 64)
		if err != nil {
			err = relay.NotOffered("The form does not name a grant or a block.")
			break
		}
		if !at.isAgent() {
			at = place{View: standingView}
		}
		_, err = h.cfg.Relay.EndStanding(ctx, v.Person, v.standing)
	case form.mistake() != "":
		err = relay.NotOffered(form.mistake())
	case form.Block != "" && (place{Agent: form.Agent}).isAgent():
		at = place{Agent: form.Agent}
		v.standing, err = h.cfg.Relay.Block(ctx, v.Person, form.Agent, form.Block, form.Reason)
	case len(form.IDs) == 0:
		err = relay.NotOffered("No row was ticked. Tick the ones that you want to answer, and choose again.")
	case form.Outcome == "":
		err = relay.NotOffered("The form has no outcome.")
	default:
		h.decideMany(ctx, v, at, approvableFromList)
		return
	}

	v.rejected = whyRejected(err)
	switch {
	case v.rejected != "":
		status = http.StatusBadRequest
	case errors.Is(err, relay.ErrNotFound): // which the page makes plain, by what it shows
		status = http.StatusNotFound
	case err != nil:
		v.unavailable(err)
		return
	}
	if !h.redirected(v, at.URL()) {
		h.showPlace(ctx, v, at, status)
	}
}

// showPlace shows one of a named approver's pages.
func (h *Handler) showPlace(ctx context.Context, v visit, at place, status int) {
	if at.isAgent() {
		h.showAgent(ctx, v, at, status)
		return
	}
	inbox, err := h.cfg.Relay.Inbox(v.Person, relay.InboxFilter{Agent: at.Agent.Name, Run: at.Run, MaxRows: maxRows})
	if err != nil {
		v.unavailable(err)
		return
	}
	page := listPage{frame: frameOf(&inbox, v, at)}
	switch at.View {
	case standingView:
		page.InForce, page.Ended = v.standingRowsOf(inbox.Standing, at), v.standingRowsOf(inbox.Ended, at)
	case recentView:
		var history relay.History
		history, err = h.cfg.Relay.Recent(ctx, v.Person, at.Before)
		page.addRecent(&history, &inbox, at)
	case agentsView:
		var directory relay.Directory
		directory, err = h.cfg.Relay.Directory(ctx, v.Person)
		page.Agents, page.Guards = agentRowsOf(directory.Agents), directory.Guards
	default:
		if inbox.Open == 0 && v.form.Reason == "" { // there is no tick or text to lose, and nothing to slip onto
			v.w.Header().Set("Refresh", "10")
		}
		write(v.w, status, "inbox", inboxPageOf(&inbox, v, at))
		return
	}
	if err != nil {
		v.unavailable(err)
		return
	}
	write(v.w, status, at.View, page)
}

// identifyApprover is identify for the pages of the inbox. If it reports false it has answered.
func (h *Handler) identifyApprover(w http.ResponseWriter, r *http.Request, form Form) (visit, bool) {
	noInbox := Result{Typed: form.Reason, Notice: Notice{Tone: Neutral, Title: "There is no inbox here",
		Text: "An inbox is for named approvers who sign in, and this relay names none. To answer a request, follow its link in chat."}}
	if !h.hasInbox() {
		WriteResult(w, http.StatusNotFound, noInbox)
		return visit{}, false
	}
	v, ok := h.identify(w, r, "", form)
	if !ok {
		return v, false
	}
	switch named, anyoneNamed := h.cfg.Relay.Names(v.Person); {
	case named, v.key != "": // their press may have closed the last request that named them
		return v, true
	case !anyoneNamed:
		noInbox.Visitor = v.account
		WriteResult(w, http.StatusNotFound, noInbox)
	default:
		WriteResult(w, http.StatusForbidden, Result{
			Notice:  warning("You are not a named approver", "The inbox lists the requests of the routes that name you, and none names this account."),
			Visitor: v.account, WrongAccount: true, Typed: form.Reason, Links: tryAgain(v.account, placeOf(r).URL()),
		})
	}
	return v, false
}
