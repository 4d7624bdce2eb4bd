// Package trial tries a policy without acting on it: on one call (Explain), on the stored
// history (Replay), and to find rules that it lacks (Suggester).
package trial

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/wording"
)

// Explain writes for a terminal what a policy made of a question. The agent's text in it is masked and inert.
func Explain(w io.Writer, q *approval.Question, e policy.Explanation) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(label, value string) {
		if value != "" {
			fmt.Fprintf(table, "%s:\t%s\n", label, value)
		}
	}
	row("call", describeCall(q))
	if wasMasked(q) {
		row("masked", "the rules saw masked text; on the call as it was sent, they may answer otherwise")
	}
	row("route", e.Route.Name)
	row("because", e.WhyRoute)
	row("to", wording.Commas(e.Route.To))
	row("fallback", wording.Commas(e.Route.Fallback))
	row("approvers", strings.Join(e.Route.Approvers, ", "))
	row("owner", e.Route.Owner)
	if e.Route.Quorum > 1 {
		row("quorum", fmt.Sprint(e.Route.Quorum))
	}
	row("escalation", describeEscalation(e.Route))
	row("verdict", describeVerdict(e))
	row("note", e.Note)
	if len(e.Route.Approvers) > 0 && e.Route.Approvable() && e.Verdict == policy.Ask { // only a named approver can make a grant
		row("grants", cmp.Or(e.NoGrant, "for at most "+e.Route.MaxGrant.String()))
	}

	if len(e.Rules) > 0 {
		fmt.Fprint(table, "\nRULE\tDECIDE\tMATCH\tWHY\n")
	}
	for _, r := range e.Rules {
		decide, match := r.Decide, "no"
		if r.Shadow {
			decide += " (shadow)"
		}
		if r.Matched {
			match = "yes"
		} else if r.Unsure {
			match = "unsure"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Rule, decide, match, r.Why)
	}
	return table.Flush()
}

// describeEscalation is empty for a route that has none.
func describeEscalation(route *approval.Route) (text string) {
	if route.EscalateAfter > 0 {
		text = "after " + wording.Roughly(route.EscalateAfter) + ", to " + wording.Commas(route.EscalateTo)
	}
	if len(route.EscalateApprovers) > 0 {
		text += "; then " + strings.Join(route.EscalateApprovers, ", ") + " may decide too"
	}
	return text
}

func describeVerdict(e policy.Explanation) string {
	switch {
	case len(e.Verdicts) == 0 && !e.Route.Approvable():
		return e.Verdict + ", but too few people may approve this agent's calls, so it is refused without a card"
	case len(e.Verdicts) == 0:
		return e.Verdict
	}
	first := e.Verdicts[0]
	text := e.Verdict + ", by rule " + first.Rule
	if first.MaxPerHour > 0 {
		text += fmt.Sprintf(" (at most %d an hour)", first.MaxPerHour)
	}
	return text
}
