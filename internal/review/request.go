package review

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// showRequest serves GET /review/{id}.
func (h *Handler) showRequest(w http.ResponseWriter, r *http.Request) {
	v, ok := h.identify(w, r, requestID(r), Form{Token: r.URL.Query().Get("t")})
	if !ok {
		return
	}
	view, err := h.cfg.Relay.Revisit(r.Context(), v.ballot())
	status := http.StatusOK
	if errors.Is(err, relay.ErrClosed) && v.key == "" { // after a press, the ending is what was asked for
		status = http.StatusGone
	}
	v.showView(status, &view, err)
}

// ballot is the visitor's choice, which is none if their form was rejected.
func (v visit) ballot() relay.Ballot {
	if v.rejected != "" {
		return relay.Ballot{Visit: v.Visit}
	}
	return relay.Ballot{Visit: v.Visit, Outcome: v.form.Outcome, Reason: v.form.Reason, Grant: v.form.Grant, Block: v.form.Block}
}

// decide serves POST /review/{id}.
func (h *Handler) decide(w http.ResponseWriter, r *http.Request, form Form) {
	v, ok := h.identify(w, r, requestID(r), form)
	if !ok {
		return
	}
	ctx, cancel := deciding(r)
	defer cancel()

	v.rejected = form.mistake()
	if v.rejected == "" && len(form.IDs) == 0 {
		view, err := h.cfg.Relay.Decide(ctx, v.ballot())
		v.rejected = whyRejected(err)
		h.answerOnRequest(v, statusOf(&view.Request, err), &view, err)
		return
	}

	view, err := h.cfg.Relay.Revisit(ctx, relay.Ballot{Visit: v.Visit})
	status := http.StatusBadRequest
	switch {
	case v.rejected == "" && view.Approver:
		v.form.IDs = append([]string{v.ID}, form.IDs...)
		h.decideMany(ctx, v, place{}, func(row *relay.Row) bool { return row.ID == v.ID || view.SpeaksFor(&row.Request) })
		return
	case v.rejected == "":
		status, v.rejected = http.StatusForbidden, "A link reaches one request. Only a named approver can decide several at once."
	}
	if err != nil {
		status = http.StatusGone
	}
	h.answerOnRequest(v, status, &view, err)
}

// answerOnRequest ends a press on a request's page.
func (h *Handler) answerOnRequest(v visit, status int, view *relay.View, err error) {
	token := v.token
	if view.Approver { // who needs none
		token = ""
	}
	v.page = v.ID
	if view.Route == nil || !h.redirected(v, requestURL(v.ID, token)) {
		v.showView(status, view, err)
	}
}

// whyRejected words an error that finds fault with the choice itself, whatever else has happened
// to the request. It returns "" for any other.
func whyRejected(err error) string {
	why, explained := errors.AsType[relay.NotOffered](err)
	switch {
	case explained:
		return string(why)
	case errors.Is(err, relay.ErrNotOffered):
		return "This request does not offer that choice."
	case errors.Is(err, relay.ErrOwnAgent):
		return whyOnlyRefusals
	}
	return ""
}

const (
	ownAgent        = "You own this agent, so your approval does not count here"
	whyOnlyRefusals = ownAgent + ". You can refuse."
)

// statusOf is the HTTP status for what a ballot did to a request.
func statusOf(r *approval.Request, err error) int {
	counted := err == nil || errors.Is(err, relay.ErrNotTaken) && !r.Open()
	switch {
	case errors.Is(err, relay.ErrOverruled):
		return http.StatusConflict
	case errors.Is(err, relay.ErrOwnAgent):
		return http.StatusForbidden
	case counted && needsNoMoreSending(r):
		return http.StatusOK
	case counted && (r.Open() || r.Ending() == approval.EndResultUnknown):
		return http.StatusAccepted
	case !r.Open():
		return http.StatusGone
	case errors.Is(err, relay.ErrNotTaken):
		return http.StatusBadGateway
	case errors.Is(err, relay.ErrNotOffered):
		return http.StatusBadRequest
	}
	return http.StatusConflict // they have approved already, or another decision is on its way
}

// needsNoMoreSending reports whether the guard took the decision, or has only to collect it.
// A program gets 200 for both. The page tells them apart.
func needsNoMoreSending(r *approval.Request) bool {
	return r.Ending() == approval.EndTaken || r.Open() && r.Decision != nil && r.Decision.Result == approval.Recorded
}

// showView shows a request as it stands, or else why the visitor may not see it.
func (v visit) showView(status int, view *relay.View, err error) {
	switch {
	case errors.Is(err, relay.ErrNotFound):
		WriteNotFound(v.w)
	case errors.Is(err, relay.ErrNotApprover):
		WriteResult(v.w, http.StatusForbidden, Result{
			Notice:  warning("You are not an approver of this request", "Your visit is recorded. Nothing was decided, and the link still works for those who are."),
			Visitor: v.account, WrongAccount: true, Typed: v.form.Reason, Links: tryAgain(v.account, requestURL(v.ID, v.token)),
		})
	case view.State == "":
		v.unavailable(err)
	case view.Open():
		v.showOpen(status, view)
	default:
		v.showClosed(status, view)
	}
}

// handedBack is what the visitor typed, unless the request holds it.
func (v visit) handedBack(view *relay.View) string {
	if v.rejected == "" && view.Yours.ReasonKept {
		return ""
	}
	return v.form.Reason
}

func (v visit) showOpen(status int, view *relay.View) {
	page := Page{View: *view, Token: v.token, Visitor: v.account, Person: v.Person, Notices: v.newsOf(view), AskReason: true, Reason: v.handedBack(view)}
	if view.Decision != nil || view.Yours.Fate == relay.Counted { // it needs no more from them
		page.Links = nextLink(view)
	}
	if view.Decision != nil {
		here := requestURL(v.ID, v.token)
		if v.key != "" {
			here = withQuery(here, pressQuery+"="+v.key)
		}
		page.Links = append(page.Links, Link{"Check again", here})
	}
	WritePage(v.w, status, page)
}

func (v visit) showClosed(status int, view *relay.View) {
	news := v.newsOf(view)
	page := closedPage{
		Result:       Result{Notice: news[0], Details: news[1:], Visitor: v.account, Links: nextLink(view), Typed: v.handedBack(view)},
		surroundings: surroundingsOf(view),
	}
	if view.Approver {
		page.Call = callOf(&view.Request, true)
		page.Call.Intro = "The request was to " + view.Profile().Verb
		page.Facts = append(page.Facts, Fact{"Request", page.Call.Subject.Text})
		page.Links = append(page.Links, Link{"Inbox", inboxURL})
	}
	missedStop := view.Yours.Outcome == approval.StopRun && view.Yours.Fate == relay.TooLate && !view.RunEnded
	if run := runLink(view.Agent, view.Run); missedStop && view.Run != "" && run.URL != "" {
		page.Links = slices.Insert(page.Links, 0, Link{"What this run still has open", run.URL})
	}
	if d := view.Decision; d != nil {
		page.Facts, page.Reason = append(page.Facts, Fact{"Choice", view.Profile().Choice(d.Outcome).Label}, Fact{"By", author(d)}), d.Reason
	}
	page.Facts = filled(append(page.Facts, Fact{"When", past(view.ClosedAt)}))
	write(v.w, status, "closed", page)
}

func nextLink(view *relay.View) []Link {
	if view.Next == "" {
		return nil
	}
	return []Link{{fmt.Sprintf("Next request (%s waiting)", number(view.Waiting)), requestURL(view.Next, "")}}
}
