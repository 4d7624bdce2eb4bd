package review

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// Page is an open question as one visitor sees it. Its text is shown whole, with
// hidden characters made visible; masking credentials is the caller's job.
type Page struct {
	// View needs only its Question, and what the visitor May press.
	relay.View
	Token   string
	Visitor *Account // who is signed in, if anyone
	Person  approval.Person
	Notices []Notice // shown above the question
	Links   []Link   // shown with them

	AskReason bool   // offer a field for a reason or a note
	Reason    string // what the visitor had typed there
}

// requestPage is a Page with all that its template would otherwise have to work out.
type requestPage struct {
	Page
	surroundings
	Call    *call
	Choices choices
	Quorum  *quorum
	Note    noteField
	// Action is the page's own address, so that whatever answers its form can be opened again.
	Action string
	// OwnClock is set if the guard keeps a clock of its own, of which the relay has no estimate.
	OwnClock bool
}

// closedPage says how a request ended.
type closedPage struct {
	Result
	surroundings
	Call *call // for one of its approvers
}

// surroundings is what a request's page shows beside the request.
type surroundings struct {
	InForce []standingRow // and any that have ended
	InRun   []pastRow
}

func surroundingsOf(view *relay.View) (s surroundings) {
	for _, a := range view.Standing {
		row := standingRowOf(&a, place{View: standingView})
		row.Call = nil // it is this page's
		s.InForce = append(s.InForce, row)
	}
	s.InRun = pastRowsOf(view.Earlier)
	return s
}

// WritePage shows a question and its choices.
func WritePage(w http.ResponseWriter, status int, p Page) {
	page := requestPage{
		Page: p, surroundings: surroundingsOf(&p.View), Call: callOf(&p.Request, p.Approver), Choices: choicesFor(&p.View),
		Quorum:   quorumOf(&p.Request, p.Person),
		Note:     noteField{Typed: p.Reason, Hint: whoHears(p.Profile())},
		Action:   "?t=" + url.QueryEscape(p.Token),
		OwnClock: !p.Profile().WaitsForRelay && p.GivesUpAt.IsZero(),
	}
	page.Call.Deadline = new(deadlineOf(&p.Question))
	write(w, status, "request", page)
}

// noteField is the field for the reason of a refusal, or a note on an approval.
type noteField struct{ Typed, Hint string }

// whoHears says who will read what is typed for requests from these guards, which may repeat.
func whoHears(guards ...*approval.Profile) string {
	slices.SortFunc(guards, func(a, b *approval.Profile) int { return cmp.Compare(a.Source, b.Source) })
	guards = slices.Compact(guards)
	hint := "It goes to the audit log and the card in chat."
	for _, guard := range guards {
		agent := "The agent"
		if len(guards) > 1 {
			agent = "An agent that asks through " + string(guard.Source)
		}
		if guard.HearsReason {
			hint = sentences(hint, agent+" is told the reason for a refusal.")
		} else {
			hint = sentences(hint, agent+" never hears it.")
		}
	}
	return hint
}
