package review

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// visit is one HTTP request from a visitor who has been identified. Its ID is empty in the
// inbox. Each of its methods that picks a page also writes the whole response.
type visit struct {
	relay.Visit
	w       http.ResponseWriter
	log     *slog.Logger
	form    Form
	account *Account
}

// showOpen shows an open request, with only the buttons that could do something. The
// notices, if there are any, say what came of the visitor's press.
func (v visit) showOpen(status int, view relay.View, notices ...Notice) {
	page := Page{View: view, Token: v.form.Token, Visitor: v.account, Person: v.Person, Notices: notices, AskReason: true}
	if !isRecorded(&view.Request, v.form.Reason) { // or it would go with their next choice too
		page.Reason = v.form.Reason
	}
	page.Outcomes = slices.DeleteFunc(slices.Clone(view.Outcomes), func(o approval.Outcome) bool { return !canChoose(&view.Request, v.Person, o) })
	switch {
	case view.Decision != nil:
		page.Notices = append(page.Notices, unconfirmed(&view.Request, v.Person)...)
		page.Links = []Link{{"Check again", requestURL(v.ID, v.form.Token)}}
	case waitsForOthers(&view.Request, v.Person):
		if notices == nil {
			page.Notices = append(page.Notices, Notice{Tone: Allowed, Title: "Your approval is counted", Text: progress(&view.Request) + " You can still refuse."})
		}
		page.Links = nextLink(view)
	}
	switch {
	case view.Note == "" || view.Overruled != nil: // unconfirmed has told of that
	case view.RunStopped:
		page.Notices = append(page.Notices, warning("The run was stopped", view.Note))
	default:
		page.Notices = append(page.Notices, Notice{Tone: Neutral, Title: "Note from the relay", Text: view.Note})
	}
	WritePage(v.w, status, page)
}

// canChoose reports whether pressing an outcome that an open request offers would do anything.
func canChoose(r *approval.Request, p approval.Person, o approval.Outcome) bool {
	switch d := r.Decision; {
	case d == nil:
		return !o.Allows() || !waitsForOthers(r, p)
	case r.Objection != nil:
		return false
	case d.Outcome.Allows() && !o.Allows(): // a refusal wins over an approval that is not yet taken
		return true
	default: // its author can hurry the next try
		return o == d.Outcome && d.Result != approval.Sending && d.MadeBy(p)
	}
}

func waitsForOthers(r *approval.Request, p approval.Person) bool {
	return hasVoted(r, p) && len(r.Votes) < r.Route.Quorum
}

// report shows what came of a ballot that the engine accepted.
func (v visit) report(view relay.View) {
	switch d := view.Decision; {
	case view.State == approval.Open:
		v.showOpen(http.StatusAccepted, view)
	case isTaken(&view.Request):
		v.showClosed(http.StatusOK, view, nil)
	case d != nil && d.Result == approval.Unknown:
		v.showClosed(http.StatusAccepted, view, nil)
	default:
		v.tooLate(view)
	}
}

// fail maps the engine's errors to pages and statuses.
func (v visit) fail(view relay.View, err error) {
	open := view.State == approval.Open
	switch {
	case errors.Is(err, relay.ErrNotFound):
		WriteNotFound(v.w)
	case errors.Is(err, relay.ErrNotApprover):
		WriteResult(v.w, http.StatusForbidden, Result{Visitor: v.account, WrongAccount: true, Typed: v.form.Reason, Links: tryAgain(v.account, requestURL(v.ID, v.form.Token)), Notice: warning(
			"You are not an approver of this request", "Your visit is recorded. Nothing was decided, and the link still works for those who are.")})
	case errors.Is(err, relay.ErrClosed):
		v.tooLate(view)
	case errors.Is(err, relay.ErrOverruled) && open:
		v.showOpen(http.StatusConflict, view, overruledNotice)
	case errors.Is(err, relay.ErrOverruled):
		v.showClosed(http.StatusConflict, view, &overruledNotice)
	case errors.Is(err, relay.ErrNotTaken) && open:
		notice := notConfirmed(&view.Request)
		view.Note = "" // the notice has said it
		v.showOpen(http.StatusBadGateway, view, notice)
	case errors.Is(err, relay.ErrNotTaken):
		v.report(view)
	case !errors.Is(err, relay.ErrAlreadyVoted) && !errors.Is(err, relay.ErrNotOffered) && !errors.Is(err, relay.ErrDeciding):
		v.unavailable(err)
	case !open: // it closed just after the ballot was turned down
		v.tooLate(view)
	case errors.Is(err, relay.ErrAlreadyVoted):
		v.showOpen(http.StatusConflict, view, warning("Your approval was already counted", "Each person counts once. "+progress(&view.Request)+" You can still refuse."))
	case errors.Is(err, relay.ErrNotOffered):
		v.showOpen(http.StatusBadRequest, view, notOffered(view, v.form))
	default:
		v.showOpen(http.StatusConflict, view, warning(v.pressed(view)+" did not count", "Another decision was already on its way."))
	}
}

var overruledNotice = warning("Your approval was overruled", "Somebody refused while it was being sent, and a refusal wins.")

// notConfirmed is for an approval that the relay has given up on. The request's Note says why.
func notConfirmed(r *approval.Request) Notice {
	return warning(capitalise(r.Profile().Name)+" did not confirm the approval", sentences(r.Note,
		"The relay has stopped sending it. You can choose again. If this lasts, tell whoever runs the relay: its log says more."))
}

func notOffered(view relay.View, form Form) Notice {
	switch {
	case (form.Grant != "" || form.Block != "") && !view.Approver:
		return nothingDecided("Only a named approver can make a grant or a block.")
	case form.Grant != "" && view.NoGrant != "":
		return nothingDecided(view.NoGrant)
	}
	return nothingDecided("This request does not offer that choice.")
}

// pressed names the visitor's choice at the start of a sentence.
func (v visit) pressed(view relay.View) string {
	switch {
	case v.form.Block != "":
		return "Your block"
	case v.form.Grant != "":
		return "Your grant"
	case slices.ContainsFunc(view.Profile().Choices, func(c approval.Choice) bool { return c.Outcome == v.form.Outcome }):
		return "Your " + labelOf(view.Profile(), v.form.Outcome)
	}
	return "Your choice"
}

const runNotStopped = "You have not stopped the run."

// tooLate says how a request ended and, after a press, that the press did not count.
func (v visit) tooLate(view relay.View) {
	if v.form.Outcome == "" {
		v.showClosed(http.StatusGone, view, nil)
		return
	}
	text := "The request had closed before it could take effect."
	switch {
	case view.Made != nil && (v.form.Block != "" || v.form.Grant != ""):
		text += " The " + string(view.Made.Kind) + " below is an earlier one."
	case v.form.Block != "":
		text += " No block was made."
	case v.form.Grant != "":
		text += " No grant was made."
	case v.form.Outcome == approval.StopRun && (view.Decision == nil || view.Decision.Outcome != approval.StopRun):
		text += " " + runNotStopped
	}
	v.showClosed(http.StatusGone, view, new(warning(v.pressed(view)+" did not count", text)))
}

// unavailable is for a failure of the engine, which may have come before or after a choice was recorded.
func (v visit) unavailable(err error) {
	v.log.Error("the review page could not be served", "id", fmt.Sprintf("%.80s", v.ID), "error", err)
	back := backTo(inboxURL)
	if v.ID != "" {
		back = Link{"Back to the request", requestURL(v.ID, v.form.Token)}
	}
	v.w.Header().Set("Retry-After", "2")
	WriteResult(v.w, http.StatusServiceUnavailable, Result{
		Notice: warning("The relay cannot record anything just now",
			"If you made a choice, do not assume that it counted. Go back in a moment: if the request is still open, choose again."),
		Typed: v.form.Reason, Visitor: v.account, Links: []Link{back},
	})
}

func backTo(inbox string) Link { return Link{"Back to the inbox", inbox} }

func nextLink(view relay.View) []Link {
	if view.Next == "" {
		return nil
	}
	return []Link{{fmt.Sprintf("Next request (%s waiting)", number(view.Waiting)), requestURL(view.Next, "")}}
}
