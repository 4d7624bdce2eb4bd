package review

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// standingRow is a grant or block, as the inbox lists it.
type standingRow struct {
	ID    int64
	Kind  approval.StandingKind
	Tone  Tone
	Title string
	Call  *summary // of a grant
	Facts []Fact
}

func standingRowOf(a *relay.StandingView) standingRow {
	row := standingRow{ID: a.ID, Kind: a.Kind, Tone: Refused, Title: "Block: everything from this agent is refused"}
	uses, routes := count(a.Uses, "request")+" refused", strings.Join(a.Routes, ", ")
	if a.OtherRoutes > 0 {
		routes += "; you cannot end it on " + count(a.OtherRoutes, "other route")
	}
	row.Facts = []Fact{{a.Question.Profile().Asker, shortName(a.Question.Agent)}}
	if a.Kind == approval.Grant {
		row.Tone, row.Title, row.Call = Allowed, "Grant: this exact call is allowed", new(summaryOf(&a.Question))
		uses = fmt.Sprintf("%d of %d", a.Uses, approval.MaxGrantUses)
		if a.RunOnly {
			row.Facts = append(row.Facts, Fact{"Only in run", shortName(a.Question.Run)})
		}
	}
	row.Facts = filled(append(row.Facts, Fact{"By", a.Author()}, Fact{"Uses", uses}, Fact{"Ends", future(a.Until)}, Fact{"Routes", routes}))
	return row
}

// madeNotice tells of the grant or block that was made on a request. It speaks of the
// making alone, since an approver may have ended it since.
func madeNotice(t *approval.StandingTerms) Notice {
	title, tone, what := "A block was made", Refused, "It refuses everything from this agent, on the routes where "+t.Author()+" is an approver"
	if t.Kind == approval.Grant {
		title, tone, what = "A grant was made", Allowed, fmt.Sprintf("It allows this exact call up to %d times", approval.MaxGrantUses)
		if t.RunOnly {
			what += ", in this run only"
		}
	}
	if time.Until(t.Until) <= 0 {
		return Notice{Tone: Neutral, Title: title, Text: "It has ended."}
	}
	return Notice{Tone: tone, Title: title, Text: what + ". It ends " + future(t.Until) + " at the latest. The inbox shows whether it is still in force, and can end it."}
}

// endStanding serves the button that ends a grant or block.
func (h *Handler) endStanding(ctx context.Context, v visit, back string) {
	page := Result{Visitor: v.account, Links: []Link{backTo(back)}}
	id, err := strconv.ParseInt(v.form.End, 10, 64)
	if err != nil {
		page.Notice = warning("Nothing was ended", "The form does not name a grant or a block.")
		WriteResult(v.w, http.StatusBadRequest, page)
		return
	}
	ended, err := h.cfg.Relay.EndStanding(ctx, v.Person, id)
	switch {
	case errors.Is(err, relay.ErrNotFound):
		page.Notice = Notice{Tone: Neutral, Title: "It is not in force", Text: "This grant or block has already ended, or is not on any of your routes."}
		WriteResult(v.w, http.StatusNotFound, page)
	case err != nil:
		v.unavailable(err)
	default:
		page.Notice = Notice{Tone: Neutral, Title: "The grant has ended", Text: "It answers no more repeats of the call."}
		if ended.Kind == approval.Block {
			page.Title, page.Text = "The block has ended", "It refuses no more of this agent’s requests on the routes where you are an approver."
		}
		page.Facts = filled([]Fact{{ended.Question.Profile().Asker, shortName(ended.Question.Agent)}, {"Made by", ended.Author()}, {"Uses", number(ended.Uses)}})
		WriteResult(v.w, http.StatusOK, page)
	}
}
