package review

import (
	"cmp"
	"maps"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// The inbox has a link for this many agents, and a filtered page has a button for this many runs.
const (
	maxAgents = 4
	maxRuns   = 40
)

// inboxPage is the open requests that one approver may decide. Every id in its form belongs to a
// request that it shows.
type inboxPage struct {
	frame
	Filter []Fact // empty for none
	Agents []agentRow
	Agent  *agentPart // on an agent's own page

	Needed, Answered []row // by whether they need this person
	Shown, NotShown  int   // requests
	CanApprove       bool  // any of the rows
	Note             noteField

	DenyAll  *button
	Stops    []runStop
	MoreRuns int
}

// runStop is the button that stops one run.
type runStop struct {
	Run    Link
	Button button
}

// inboxPageOf ticks nothing, unless a mistake has brought the visitor's own form back.
func inboxPageOf(inbox *relay.Inbox, v visit, at place) inboxPage {
	page := inboxPage{frame: frameOf(inbox, v, at)}
	if !at.isAgent() {
		page.Filter = filled([]Fact{{"agent", shortName(at.Agent.Name)}, {"run", shortName(at.Run)}})
	}
	if at == (place{}) {
		page.Agents = agentRowsOf(inbox.Agents[:min(len(inbox.Agents), maxAgents)])
	}
	ticked := map[string]bool{}
	if v.rejected != "" {
		page.Note.Typed = v.form.Reason
		for _, id := range v.form.Ticked {
			ticked[id] = true
		}
	}

	var (
		guards []*approval.Profile
		all    []string
		calls  summariser
		fit    = membersThatFit(inbox.Rows)
	)
	for i, members := range fit {
		r := &inbox.Rows[i]
		shown := rowOf(r, calls.next(&r.Question), members, v.Person)
		shown.Number, shown.Ticked = i+1, !slices.ContainsFunc(members, func(m relay.Member) bool { return !ticked[m.ID] })
		if r.Waits {
			page.Needed = append(page.Needed, shown)
		} else {
			page.Answered = append(page.Answered, shown)
		}
		page.CanApprove = page.CanApprove || shown.Approvable
		all, guards = append(all, idsOf(members)...), append(guards, r.Profile())
	}
	page.Shown, page.NotShown, page.Note.Hint = len(all), inbox.Open-len(all), whoHears(guards...)
	if len(all) > 1 {
		page.DenyAll = new(manyButton(approval.Deny, all, "Deny all "+number(len(all))+" shown…", "Ticked or not. The runs go on."))
	}
	if at != (place{}) {
		page.Stops, page.MoreRuns = stopsOf(inbox.Rows, fit)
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

// stopsOf puts first the runs that ask most, and counts those left out.
func stopsOf(rows []relay.Row, shown [][]relay.Member) (stops []runStop, more int) {
	type run struct {
		guard      *approval.Profile
		agent, run string
	}
	ids := map[run][]string{}
	for i, r := range rows {
		for _, m := range shown[i] {
			if key := (run{r.Profile(), r.Agent, m.Run}); m.Run != "" && r.Offers(approval.StopRun) {
				ids[key] = append(ids[key], m.ID)
			}
		}
	}
	runs := slices.SortedFunc(maps.Keys(ids), func(a, b run) int {
		return cmp.Or(cmp.Compare(len(ids[b]), len(ids[a])), cmp.Compare(a.run, b.run), cmp.Compare(a.agent, b.agent))
	})
	for _, r := range runs[:min(len(runs), maxRuns)] {
		label := r.guard.Choice(approval.StopRun).Label
		if len(ids[r]) > 1 {
			label += "…"
		}
		stops = append(stops, runStop{runLink(r.agent, r.run), manyButton(approval.StopRun, ids[r], label, "It has "+count(len(ids[r]), "request")+" here.")})
	}
	return stops, len(runs) - len(stops)
}
