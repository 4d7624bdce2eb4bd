package relay

import (
	"cmp"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// Inbox is all that waits for one named approver, and the grants and blocks on their routes.
type Inbox struct {
	// Rows are the open requests that pass the filter, most urgent first. Those that
	// need nothing more from this person come last.
	Rows     []Row
	Open     int            // those requests, even if the limit left their rows out
	Standing []StandingView // in force, oldest first
	Ended    []StandingView // in the last day

	// These count all that the person has, whatever the filter.
	Agents           []Agent // those with open requests, the busiest first
	AllOpen, Waiting int     // requests, and those of them that need this person
	InForce          int     // grants and blocks
}

// InboxFilter narrows an inbox. Agent and Run are as shown, and match all when empty.
type InboxFilter struct {
	Agent, Run string
	MaxRows    int // 0 for no limit
}

// Row is the open requests that are the same call and stand alike: they have the same
// votes, note, cautions and decision.
type Row struct {
	approval.Request          // the most urgent of them
	Members          []Member // all of them, most urgent first
	// Waits is false once the person has voted or a decision is on its way, and if they may only
	// refuse, because they are the agent's owner. OwnAgent is then set.
	Waits, OwnAgent bool
}

// Member is one request of a Row.
type Member struct{ ID, Run string }

// Inbox lists the open requests of all guards whose routes name the person as an approver.
// Having signed in is not enough: anyone else gets an empty inbox.
func (r *Relay) Inbox(p approval.Person, filter InboxFilter) (inbox Inbox, err error) {
	passes := func(q *approval.Question) bool {
		return (filter.Agent == "" || q.Agent == filter.Agent) && (filter.Run == "" || q.Run == filter.Run)
	}
	err = r.rt.Journal.Change(func(now time.Time) { inbox = r.inboxOf(p, passes, filter.MaxRows, now) })
	return inbox, err
}

func (r *Relay) inboxOf(p approval.Person, passes func(*approval.Question) bool, maxRows int, now time.Time) (inbox Inbox) {
	var open []*entry
	agents := agentSet{}
	for _, e := range r.namedBy(p, now) {
		inbox.AllOpen++
		agents.add(&e.Question).Open++
		if e.needs(p) {
			inbox.Waiting++
		}
		if passes(&e.Question) {
			open = append(open, e)
		}
	}
	inbox.Open, inbox.Agents = len(open), agents.sorted()
	inbox.Rows = rowsOf(open, p, maxRows)
	for _, a := range r.standing.viewsFor(p, func(*approval.StandingAnswer) bool { return true }, now) {
		if a.End == nil {
			inbox.InForce++
		}
		switch {
		case !passes(&a.Question):
		case a.End == nil:
			inbox.Standing = append(inbox.Standing, a)
		default:
			inbox.Ended = append(inbox.Ended, a)
		}
	}
	return inbox
}

// rowKey is equal for the requests of one Row.
type rowKey struct {
	call     approval.Sameness
	alone    int64 // the Seq of a request whose decision is on its way
	quorum   int
	note     string
	approved string // who has

	restored, runStopped bool
}

func rowsOf(open []*entry, p approval.Person, maxRows int) (rows []Row) {
	slices.SortFunc(open, moreUrgent)
	var groups [][]*entry
	index := map[rowKey]int{}
	for _, e := range open {
		key := rowKey{
			call: e.Sameness(), quorum: e.Route.Quorum, note: e.Note, approved: approval.VoterNames(e.Votes),
			restored: e.Restored, runStopped: e.RunStopped,
		}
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
			if group[0].needs(p) == waits && (maxRows == 0 || len(rows) < maxRows) {
				rows = append(rows, rowOf(group, p))
			}
		}
	}
	return rows
}

func rowOf(group []*entry, p approval.Person) Row {
	first := group[0]
	row := Row{Request: first.Request, Waits: first.needs(p), OwnAgent: !first.Authority().MayApprove(p), Members: make([]Member, len(group))}
	row.Secrets = approval.Secrets{}
	for i, e := range group {
		row.Members[i] = Member{e.ID, e.Run}
	}
	return row
}

func moreUrgent(a, b *entry) int {
	return cmp.Or(schedule.Compare(a.Deadline(), b.Deadline()), cmp.Compare(a.Seq, b.Seq))
}
