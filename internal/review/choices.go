package review

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// choices are the buttons of a request's page, in groups.
type choices struct {
	Allow, Refuse  []button
	Grants, Blocks []button
	GrantsNote     string
	NoGrant        string // why there is none
}

// Any reports whether the visitor has anything to press.
func (c choices) Any() bool { return len(c.Allow)+len(c.Refuse) > 0 }

// choicesFor words what the engine offers, in the guard's order. The first, and so the narrowest,
// way to allow and to refuse is followed by one that also covers the requests that are the same call.
func choicesFor(v *relay.View) choices {
	c := choices{NoGrant: v.May.NoGrant, Blocks: blockButtons(v.May.Blocks, url.Values{})}
	same := thatFit(v.ID, v.Same)
	for _, choice := range v.Profile().Choices {
		if !slices.Contains(v.May.Outcomes, choice.Outcome) {
			continue
		}
		group := &c.Refuse
		if choice.Outcome.Allows() {
			group = &c.Allow
		}
		*group = append(*group, buttonFor(v, choice))
		if len(*group) > 1 || choice.Outcome == approval.StopRun {
			continue
		}
		if len(same) > 0 {
			*group = append(*group, sameButton(choice, same))
		}
		if choice.Outcome.Allows() {
			c.Allow[0].Class, c.Grants = primaryClass, grantButtons(v, choice.Outcome)
		}
	}
	if v.Route != nil && v.Route.Quorum > 1 {
		c.GrantsNote = "A grant is made only if every approver chooses one, and the narrowest applies."
	}
	return c
}

func buttonFor(v *relay.View, choice approval.Choice) button {
	inRun := thatFit(v.ID, v.SameRun)
	switch {
	case choice.Outcome == approval.StopRun && len(inRun) > 0:
		return manyButton(choice.Outcome, inRun, choice.Label+"…", choice.Effect+" That also refuses its "+count(len(inRun), "other open request")+".")
	case choice.Outcome.Allows() && v.Decision == nil && v.Route != nil && len(v.Votes)+1 < v.Route.Quorum:
		choice.Effect = fmt.Sprintf("Counts as approval %d of %d. Once all are given: %s", len(v.Votes)+1, v.Route.Quorum, choice.Effect)
	}
	return choiceButton(choice)
}

func sameButton(choice approval.Choice, same []string) button {
	label := fmt.Sprintf("%s: this and the %s that are the same", choice.Label, number(len(same)))
	if len(same) == 1 {
		label = choice.Label + ": this and the 1 that is the same"
	}
	if !choice.Outcome.Allows() {
		label += "…"
	}
	return manyButton(choice.Outcome, same, label, fmt.Sprintf("The %s that wait now, and no later one.", number(len(same)+1)))
}

// thatFit returns as many other requests as a request's form can carry.
func thatFit(own string, others []string) []string {
	var budget idBudget
	budget.take(own)
	if i := slices.IndexFunc(others, func(id string) bool { return !budget.take(id) }); i >= 0 {
		return others[:i]
	}
	return others
}

func grantButtons(v *relay.View, allow approval.Outcome) (buttons []button) {
	var longest time.Duration
	for _, offer := range v.May.Grants {
		length, where := span(offer.For), "from this agent in any of its runs"
		switch {
		case offer.Span == approval.SpanRun:
			length, where = "the rest of this run", "in this run"
		case offer.For <= longest: // a short max_grant has made two offers the same
			continue
		default:
			longest = offer.For
		}
		buttons = append(buttons, pressButton(allow, url.Values{"grant": {string(offer.Span)}}, "Allow it for "+length, fmt.Sprintf(
			"Covers %s, %s, and repeats that already wait. Ends after %d uses or %s.", covered(&v.Question), where, approval.MaxGrantUses, span(offer.For))))
	}
	return buttons
}
