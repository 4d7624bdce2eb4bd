package review

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// listPage is any of the inbox's views but the list of what is open. Each fills its own fields.
type listPage struct {
	frame
	InForce, Ended []standingRow

	Recent  []recentRow
	Since   string // if there may be earlier ones
	Earlier string // their address

	Agents []agentRow
	Guards []*approval.Profile
}

// recentRow is closed requests, or a grant or block.
type recentRow struct {
	Past     *pastRow
	Standing *standingRow
	at       time.Time
}

// pastRow is the requests that are the same call and ended alike. It links to the latest.
type pastRow struct {
	Ending Notice
	By     string
	When   string
	Count  int
	URL    string
	Call   summary
}

func pastRowsOf(closed []relay.Past) (rows []pastRow) {
	var calls summariser
	for _, r := range closed {
		rows = append(rows, pastRow{endingOf(&r.Request), author(r.Decision), past(r.ClosedAt), r.Count, requestURL(r.ID, ""), calls.next(&r.Question)})
	}
	return rows
}

func sinceOf(history *relay.History) string {
	if history.Since.At.IsZero() {
		return ""
	}
	return past(history.Since.At)
}

// addRecent sets each grant and block among the closed requests, at its end or else its making.
func (page *listPage) addRecent(history *relay.History, inbox *relay.Inbox, at place) {
	for i, row := range pastRowsOf(history.Rows) {
		page.Recent = append(page.Recent, recentRow{Past: &row, at: history.Rows[i].ClosedAt})
	}
	for _, a := range slices.Concat(inbox.Standing, inbox.Ended) {
		when := a.MadeAt
		if a.End != nil {
			when = a.End.At
		}
		if !when.Before(history.Since.At) && (at.Before.At.IsZero() || when.Before(at.Before.At)) {
			page.Recent = append(page.Recent, recentRow{Standing: new(standingRowOf(&a, place{View: standingView})), at: when})
		}
	}
	slices.SortStableFunc(page.Recent, func(a, b recentRow) int { return b.at.Compare(a.at) })
	page.Since, page.Earlier = sinceOf(history), place{View: recentView, Before: history.Since}.URL()
}
