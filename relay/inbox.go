package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// Inbox is all that waits for one named approver, and what they may want to look back on.
type Inbox struct {
	// Rows are the open requests that pass the filter, most urgent first. Those that
	// need nothing more from this person come last.
	Rows []Row
	// Open counts those requests, and MoreRows the rows that the limit left out.
	Open, MoreRows int
	// Agents counts the person's open requests by agent, whatever the filter.
	Agents map[string]int

	Standing []StandingView     // oldest first
	Recent   []approval.Request // closed lately and not by a rule, grant or block; newest first
}

// InboxFilter narrows an inbox. Agent and Run are as shown, and match all when empty.
type InboxFilter struct {
	Agent, Run string
	MaxRows    int // 0 for no limit
}

// Row is the open requests that are the same call and stand alike: they have the same
// votes, note and decision.
type Row struct {
	approval.Request          // the most urgent of them
	Members          []Member // all of them, most urgent first
	// Waits is false once the person has voted, or a decision is on its way.
	Waits bool
}

// Member is one request of a Row.
type Member struct{ ID, Run string }

// StandingView is a grant or block, with the person's own routes on which it is in force.
type StandingView struct {
	approval.StandingAnswer
	Routes []string
	// OtherRoutes is how many more a block covers. It goes on there if this person ends it.
	OtherRoutes int
}

// Inbox lists the open requests of all guards whose routes name the person as an approver.
// Having signed in is not enough: anyone else gets an empty inbox.
func (r *Relay) Inbox(p approval.Person, filter InboxFilter) (inbox Inbox, err error) {
	inbox.Agents = map[string]int{}
	err = r.rt.Journal.Change(func(now time.Time) {
		open := slices.DeleteFunc(r.namedBy(p, now), func(e *entry) bool {
			inbox.Agents[e.Agent]++
			return filter.Agent != "" && e.Agent != filter.Agent || filter.Run != "" && e.Run != filter.Run
		})
		inbox.Open = len(open)
		inbox.Rows, inbox.MoreRows = rowsOf(open, p, filter.MaxRows)
		inbox.Recent = slices.DeleteFunc(r.requests.recentFor(p), func(closed approval.Request) bool { return !r.stillNames(&closed, p) })
		for _, a := range r.standing.list {
			if routes, others := r.standing.routesShared(a, p); a.End == nil && len(routes) > 0 {
				inbox.Standing = append(inbox.Standing, StandingView{*a, routes, others})
			}
		}
	})
	return inbox, err
}

// EndStanding ends a grant or block for an approver of its route, and returns it as it
// then stood. For anyone else, and if it has already ended, the error is ErrNotFound.
func (r *Relay) EndStanding(ctx context.Context, p approval.Person, id int64) (ended approval.StandingAnswer, err error) {
	if failed := r.rt.Journal.Record(ctx, func(now time.Time) { ended, err = r.standing.endBy(p, id, now) }); failed != nil {
		return approval.StandingAnswer{}, failed
	}
	return ended, err
}

// rowKey is equal for the requests of one Row.
type rowKey struct {
	call     approval.Sameness
	alone    int64 // the Seq of a request whose decision is on its way
	quorum   int
	note     string
	approved string // who has
}

func rowsOf(open []*entry, p approval.Person, maxRows int) (rows []Row, more int) {
	slices.SortFunc(open, moreUrgent)
	var groups [][]*entry
	index := map[rowKey]int{}
	for _, e := range open {
		key := rowKey{call: e.Sameness(), quorum: e.Route.Quorum, note: e.Note, approved: approval.VoterNames(e.Votes)}
		if e.Decision != nil {
			key.alone = e.Seq
		}
		i, known := index[key]
		if !known {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], e)
	}

	for _, waits := range []bool{true, false} {
		for _, group := range groups {
			switch {
			case group[0].WaitsFor(p) != waits:
			case maxRows > 0 && len(rows) == maxRows:
				more++
			default:
				row := Row{Request: group[0].Request, Waits: waits, Members: make([]Member, len(group))}
				row.Secrets = approval.Secrets{}
				for i, e := range group {
					row.Members[i] = Member{e.ID, e.Run}
				}
				rows = append(rows, row)
			}
		}
	}
	return rows, more
}

func moreUrgent(a, b *entry) int {
	return cmp.Or(schedule.Compare(a.Deadline(), b.Deadline()), cmp.Compare(a.Seq, b.Seq))
}
