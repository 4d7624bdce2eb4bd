package review

import (
	"cmp"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// The inbox has buttons for this many agents, and this many runs of each. The filters reach the rest.
const (
	maxAgents       = 12
	maxRuns         = 4
	maxRunsFiltered = 40
)

// agentPanel holds the buttons that refuse all that the inbox shows from one agent, or
// from one of its runs.
type agentPanel struct {
	Asker    string
	Agent    Link
	Deny     button
	Blocks   []button
	Runs     []runPanel
	MoreRuns int
}

type runPanel struct {
	Run     Link
	Buttons []button
}

// agentsShown gathers the requests on an inbox page by agent and run, in order of urgency.
type agentsShown []*agentShown

type agentShown struct {
	// A block is made with the refusal of one request. That is the agent's least urgent,
	// which is likeliest to be open still when the button is pressed.
	last   *relay.Row
	lastID string

	ids   []string
	runs  []string
	byRun map[string][]string // ids
}

func (s *agentsShown) add(r *relay.Row, members []relay.Member) {
	i := slices.IndexFunc(*s, func(a *agentShown) bool { return a.last.Source == r.Source && a.last.Agent == r.Agent })
	if i < 0 {
		i, *s = len(*s), append(*s, &agentShown{byRun: map[string][]string{}})
	}
	a := (*s)[i]
	if a.last == nil || r.Decision == nil {
		a.last, a.lastID = r, members[len(members)-1].ID
	}
	for _, m := range members {
		if m.Run != "" && a.byRun[m.Run] == nil {
			a.runs = append(a.runs, m.Run)
		}
		a.ids, a.byRun[m.Run] = append(a.ids, m.ID), append(a.byRun[m.Run], m.ID)
	}
}

// panels puts first the agents and runs that ask most, and counts the agents left out.
func (s agentsShown) panels() (panels []agentPanel, more int) {
	slices.SortStableFunc(s, func(a, b *agentShown) int { return cmp.Compare(len(b.ids), len(a.ids)) })
	runLimit := maxRuns
	if len(s) == 1 {
		runLimit = maxRunsFiltered
	}
	for _, a := range s[:min(len(s), maxAgents)] {
		panels = append(panels, a.panel(runLimit))
	}
	return panels, len(s) - len(panels)
}

func (a *agentShown) panel(runLimit int) agentPanel {
	r := a.last
	deny := r.Profile().Choice(approval.Deny)
	denyAll := func(ids []string) button { return manyButton(approval.Deny, ids, deny.Label+" "+allOf(len(ids)), "") }
	panel := agentPanel{Asker: r.Profile().Asker, Agent: filterLink(r.Agent, ""), Deny: denyAll(a.ids)}
	for _, offer := range relay.BlockOffers() {
		block := blockButton(deny, offer)
		block.Action = requestURL(a.lastID, "")
		panel.Blocks = append(panel.Blocks, block)
	}

	slices.SortStableFunc(a.runs, func(x, y string) int { return cmp.Compare(len(a.byRun[y]), len(a.byRun[x])) })
	panel.MoreRuns = max(len(a.runs)-runLimit, 0)
	for _, run := range a.runs[:len(a.runs)-panel.MoreRuns] {
		ids, shown := a.byRun[run], runPanel{Run: filterLink(r.Agent, run)}
		if len(ids) < len(a.ids) {
			shown.Buttons = append(shown.Buttons, denyAll(ids))
		}
		if r.Offers(approval.StopRun) {
			shown.Buttons = append(shown.Buttons, manyButton(approval.StopRun, ids, r.Profile().Choice(approval.StopRun).Label, ""))
		}
		if shown.Buttons != nil {
			panel.Runs = append(panel.Runs, shown)
		}
	}
	return panel
}

// allOf completes the label of a button for n requests.
func allOf(n int) string {
	if n == 1 {
		return "the 1 shown"
	}
	return "all " + number(n) + " shown"
}
