package review

import (
	"cmp"
	"maps"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// tabs is what both views of the inbox have at their top.
type tabs struct {
	Visitor  *Account
	Open     int // whatever the filter
	Standing int
	OnRecent bool
}

func tabsOf(inbox *relay.Inbox, v visit) tabs {
	t := tabs{Visitor: v.account, Standing: len(inbox.Standing)}
	for _, n := range inbox.Agents {
		t.Open += n
	}
	return t
}

// inboxPage is the open requests that one approver may decide, and the grants and blocks
// that they may end. Every id in its form belongs to a request that it shows.
type inboxPage struct {
	tabs
	Notice *Notice
	Action string // where its forms post: here, with the filter
	Filter []Fact // empty for none
	Agents []agentFilter

	Waiting, Answered []row // by whether they need this person
	Shown, NotShown   int   // requests
	CanApprove        bool  // any of the rows
	Note              noteField

	Halt       []agentPanel
	MoreAgents int
	DenyAll    *button // where there are several agents
	InForce    []standingRow
}

type agentFilter struct {
	Link
	Open int
}

// inboxPageOf ticks nothing, unless a mistake has brought the visitor's own form back.
func inboxPageOf(inbox *relay.Inbox, filter relay.InboxFilter, v visit, mistake *Notice) inboxPage {
	page := inboxPage{
		tabs: tabsOf(inbox, v), Notice: mistake, Action: inboxURL + filterQuery(filter.Agent, filter.Run),
		Filter: filled([]Fact{{"agent", shortName(filter.Agent)}, {"run", shortName(filter.Run)}}),
	}
	if len(page.Filter) == 0 {
		page.Agents = busiestAgents(inbox.Agents)
	}
	ticked := map[string]bool{}
	for _, id := range v.form.Ticked {
		ticked[id] = true
	}

	var (
		agents agentsShown
		guards []*approval.Profile
		all    []string
	)
	for i, members := range membersThatFit(inbox.Rows) {
		r := &inbox.Rows[i]
		shown := rowOf(r, members, v.Person)
		shown.Number, shown.Ticked = i+1, !slices.ContainsFunc(members, func(m relay.Member) bool { return !ticked[m.ID] })
		if r.Waits {
			page.Waiting = append(page.Waiting, shown)
		} else {
			page.Answered = append(page.Answered, shown)
		}
		page.CanApprove = page.CanApprove || shown.Approvable
		agents.add(r, members)
		if all = append(all, idsOf(members)...); !slices.Contains(guards, r.Profile()) {
			guards = append(guards, r.Profile())
		}
	}
	page.Shown, page.NotShown = len(all), inbox.Open-len(all)
	page.Note = noteField{Typed: v.form.Reason, Hint: whoHears(guards...)}
	if page.Halt, page.MoreAgents = agents.panels(); len(page.Halt) > 1 {
		page.DenyAll = new(manyButton(approval.Deny, all, "Deny "+allOf(len(all)), "From every agent on this page."))
	}
	for i := range inbox.Standing {
		page.InForce = append(page.InForce, standingRowOf(&inbox.Standing[i]))
	}
	return page
}

// membersThatFit returns as many of each row's requests as the form can carry. Every row
// gets its first before any gets more, so that a flood of repeats hides no other call.
func membersThatFit(rows []relay.Row) [][]relay.Member {
	var budget idBudget
	for _, r := range rows {
		budget.take(r.Members[0].ID) // maxRows of the longest ids fit
	}
	fit := make([][]relay.Member, len(rows))
	for i, r := range rows {
		n := 1
		for n < len(r.Members) && budget.take(r.Members[n].ID) {
			n++
		}
		fit[i] = r.Members[:n]
	}
	return fit
}

// busiestAgents is empty where there is only one, and so nothing to filter.
func busiestAgents(open map[string]int) (filters []agentFilter) {
	if len(open) < 2 {
		return nil
	}
	const longestLabel = 40
	names := slices.SortedFunc(maps.Keys(open), func(a, b string) int { return cmp.Or(cmp.Compare(open[b], open[a]), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), maxAgents)] {
		if to := filterURL(name, ""); to != "" {
			filters = append(filters, agentFilter{Link{clip(name, longestLabel, 1), to}, open[name]})
		}
	}
	return filters
}
