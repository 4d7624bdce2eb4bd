package review

import (
	"net/http"

	"gaterelay/relay"
)

// maxRows is as many different calls as Gate holds by default.
const maxRows = 256

func (h *Handler) hasInbox() bool { return h.cfg.SignIn != nil && h.cfg.PublicURL != "" }

// showInbox serves GET /review/.
func (h *Handler) showInbox(w http.ResponseWriter, r *http.Request) {
	switch v, inbox, ok := h.openInbox(w, r, Form{}); {
	case !ok:
	case inboxQuery(r) == recentQuery:
		write(w, http.StatusOK, "recent", recentPageOf(&inbox, v))
	default:
		write(w, http.StatusOK, "inbox", inboxPageOf(&inbox, filterOf(r), v, nil))
	}
}

// pressInInbox serves POST /review/. The URL's filter says only which page to come back to.
func (h *Handler) pressInInbox(w http.ResponseWriter, r *http.Request, form Form) {
	v, inbox, ok := h.openInbox(w, r, form)
	if !ok {
		return
	}
	ctx, cancel := deciding(r)
	defer cancel()

	showAgain := func(mistake string) {
		write(w, http.StatusBadRequest, "inbox", inboxPageOf(&inbox, filterOf(r), v, new(nothingDecided(mistake))))
	}
	switch back := inboxURL + inboxQuery(r); {
	case form.End != "":
		h.endStanding(ctx, v, back)
	case form.mistake() != "":
		showAgain(form.mistake())
	case len(form.IDs) == 0:
		showAgain("No row was ticked. Tick the ones that you want to answer, and choose again.")
	case form.Outcome == "":
		showAgain("The form has no outcome.")
	default:
		h.decideMany(ctx, v, batch{ids: form.IDs, mayApprove: approvableFromList, back: back})
	}
}

func filterOf(r *http.Request) relay.InboxFilter {
	query := r.URL.Query()
	return relay.InboxFilter{Agent: query.Get("agent"), Run: query.Get("run"), MaxRows: maxRows}
}

// openInbox returns the inbox of a visitor who is a named approver. If it reports false it has answered.
func (h *Handler) openInbox(w http.ResponseWriter, r *http.Request, form Form) (visit, relay.Inbox, bool) {
	noInbox := Result{Typed: form.Reason, Notice: Notice{Tone: Neutral, Title: "There is no inbox here",
		Text: "An inbox is for named approvers who sign in, and this relay names none. To answer a request, follow its link in chat."}}
	if !h.hasInbox() {
		WriteResult(w, http.StatusNotFound, noInbox)
		return visit{}, relay.Inbox{}, false
	}
	v, ok := h.identify(w, r, "", form)
	if !ok {
		return v, relay.Inbox{}, false
	}
	switch named, anyoneNamed := h.cfg.Relay.Names(v.Person); {
	case !anyoneNamed:
		noInbox.Visitor = v.account
		WriteResult(w, http.StatusNotFound, noInbox)
	case !named:
		WriteResult(w, http.StatusForbidden, Result{Visitor: v.account, WrongAccount: true, Typed: form.Reason, Links: tryAgain(v.account, inboxURL+inboxQuery(r)), Notice: warning(
			"You are not a named approver", "The inbox lists the requests of the routes that name you, and none names this account.")})
	default:
		inbox, err := h.cfg.Relay.Inbox(v.Person, filterOf(r))
		if err == nil {
			return v, inbox, true
		}
		v.unavailable(err)
	}
	return v, relay.Inbox{}, false
}
