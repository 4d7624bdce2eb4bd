package review

import (
	"fmt"
	"slices"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// standingRow is a grant or block, as it stands.
type standingRow struct {
	Notice
	Kind  approval.StandingKind
	Asker string
	Agent Link
	Call  *summary // of a grant
	Facts []Fact
	// ID and Action are for the button that ends it. Action is empty if there is none.
	ID     int64
	Action string
}

// standingRowsOf puts the latest first, and leaves out the one that the frame shows.
func (v visit) standingRowsOf(answers []relay.StandingView, back place) (rows []standingRow) {
	for _, a := range slices.Backward(answers) {
		if !v.pressed(a) {
			rows = append(rows, standingRowOf(&a, back))
		}
	}
	return rows
}

func standingRowOf(a *relay.StandingView, back place) standingRow {
	row := standingRow{Notice: standingNews(a), Kind: a.Kind, ID: a.ID, Agent: agentLink(&a.Question)}
	if a.MayEnd {
		row.Action = back.URL()
	}
	if a.Question.Guard != nil { // the engine leaves the question out for someone who has only a link
		row.Asker = a.Question.Profile().Asker
	}
	uses := count(a.Uses, "request") + " refused"
	if a.Kind == approval.Grant {
		uses = fmt.Sprintf("%d of %d", a.Uses, approval.MaxGrantUses)
	}
	if a.Kind == approval.Grant && a.Question.Guard != nil {
		row.Call = new(new(summariser).next(&a.Question))
	}
	if a.RunOnly {
		row.Facts = append(row.Facts, Fact{"Only in run", shortName(a.Question.Run)})
	}
	routes := strings.Join(a.Routes, ", ")
	if a.OtherRoutes > 0 && a.End == nil {
		routes += "; you cannot end it on " + count(a.OtherRoutes, "other route")
	}
	row.Facts = filled(append(row.Facts, Fact{"By", a.Author()}, Fact{"Made", past(a.MadeAt)}, Fact{"Uses", uses}, Fact{"Routes", routes}))
	if a.Kind == approval.Block && a.Votes[0].Note != "" {
		row.Facts = append(row.Facts, Fact{"Reason", a.Votes[0].Note})
	}
	return row
}

// standingNews says whether a grant or block is in force, and what it does or how it ended.
func standingNews(a *relay.StandingView) Notice {
	switch end := a.End; {
	case end != nil:
		how := capitalise(end.Cause)
		if end.Cause == approval.EndedByApprover {
			how = "Ended by " + end.By
		}
		how += ", at " + past(end.At) + "."
		if a.Kind == approval.Block && a.GoesOn {
			how += " It goes on for " + count(a.OtherRoutes, "route") + " of other approvers."
		}
		return Notice{Neutral, "The " + string(a.Kind) + " has ended", how}
	case a.Kind == approval.Block:
		return Notice{Refused, "The agent is blocked", "Everything from it is refused until " + future(a.Until) + ", on the routes where " + a.Author() + " is an approver."}
	case a.Overruled:
		return warning("A block overrules this grant", "It allows nothing while the block lasts, and ends at "+future(a.Until)+".")
	}
	return Notice{Allowed, "A grant is in force", "It allows " + covered(&a.Question) + ", until " + future(a.Until) + " at the latest."}
}

// covered says what a grant on a question allows. The relay sees only a part of a network request.
func covered(q *approval.Question) string {
	switch {
	case q.Guard == nil:
		return "repeats of this request"
	case q.Network != nil:
		return "this method and path on this host, with any query, headers or body"
	}
	return "this exact call"
}
