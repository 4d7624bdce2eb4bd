package review

import (
	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// recentPage lists the requests that closed lately on one approver's routes.
type recentPage struct {
	tabs
	Rows []recentRow
}

// recentRow is the requests that are the same call and ended alike. It links to the latest.
type recentRow struct {
	Ending Notice
	By     string
	When   string
	Count  int
	URL    string
	Call   summary
}

func recentPageOf(inbox *relay.Inbox, v visit) recentPage {
	page := recentPage{tabs: tabsOf(inbox, v)}
	page.OnRecent = true
	type rowKey struct {
		call   approval.CallKey
		ending Notice
		by     string
	}
	index := map[rowKey]int{}
	for i := range inbox.Recent {
		r := &inbox.Recent[i]
		row := recentRow{Ending: endingOf(r), By: author(r.Decision), When: ago(r.ClosedAt), Count: 1, URL: requestURL(r.ID, "")}
		key := rowKey{r.Call, row.Ending, row.By}
		if at, known := index[key]; known && r.Call != (approval.CallKey{}) {
			page.Rows[at].Count++
			continue
		}
		index[key], row.Call = len(page.Rows), summaryOf(&r.Question)
		page.Rows = append(page.Rows, row)
	}
	return page
}
