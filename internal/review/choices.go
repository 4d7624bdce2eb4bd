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
	NoGrant        string // why an approver is offered no grant
	GrantsNote     string
}

// Any reports whether the visitor has anything to press.
func (c choices) Any() bool { return len(c.Allow)+len(c.Refuse) > 0 }

// choicesFor offers the outcomes of a view's question, in its guard's order, and what only
// a named approver may add to them.
func choicesFor(v *relay.View) (c choices) {
	var allow, refuse []approval.Choice
	for _, choice := range v.Profile().Choices {
		switch {
		case !v.Offers(choice.Outcome):
		case choice.Outcome.Allows():
			allow = append(allow, choice)
		default:
			if choice.Outcome == approval.StopRun && v.Approver && v.Run != "" {
				choice.Effect += " Its other open requests that you may decide are stopped too."
			}
			refuse = append(refuse, choice)
		}
	}
	same := sameThatFit(v)
	c.Allow, c.Refuse = buttonsOf(allow, same), buttonsOf(refuse, same)
	if len(allow) > 0 {
		c.Allow[0].Class = primaryClass
	}
	if len(allow) > 0 && v.Decision == nil {
		c.Grants, c.NoGrant = grantButtons(v, allow[0]), v.NoGrant
		if v.Route != nil && v.Route.Quorum > 1 {
			c.GrantsNote = "A grant is made only if every approver chooses one, and the narrowest applies."
		}
	}
	if len(refuse) > 0 {
		for _, offer := range v.Blocks {
			c.Blocks = append(c.Blocks, blockButton(refuse[0], offer))
		}
	}
	return c
}

// sameThatFit returns as many of the request's repeats as its form can carry.
func sameThatFit(v *relay.View) []string {
	var budget idBudget
	budget.take(v.ID)
	if i := slices.IndexFunc(v.Same, func(id string) bool { return !budget.take(id) }); i >= 0 {
		return v.Same[:i]
	}
	return v.Same
}

// buttonsOf follows the first, and so the narrowest, choice with one that also covers
// the requests that are the same call.
func buttonsOf(offered []approval.Choice, same []string) (buttons []button) {
	for i, choice := range offered {
		buttons = append(buttons, choiceButton(choice))
		if i > 0 || len(same) == 0 {
			continue
		}
		others := fmt.Sprintf("the %s that are", number(len(same)))
		if len(same) == 1 {
			others = "the 1 that is"
		}
		buttons = append(buttons, manyButton(choice.Outcome, same,
			fmt.Sprintf("%s: this and %s the same", choice.Label, others),
			fmt.Sprintf("The %s that wait now, and no later one.", number(len(same)+1))))
	}
	return buttons
}

func grantButtons(v *relay.View, allow approval.Choice) (buttons []button) {
	var longest time.Duration
	for _, offer := range v.Grants {
		label := "for " + span(offer.For)
		effect := "Only this exact call from this agent, in any of its runs, with repeats that already wait. Ends after %d uses or %s."
		switch {
		case offer.Span == approval.SpanRun:
			label = "for the rest of this run"
			effect = "Only this exact call in this run, with repeats that already wait. Ends after %d uses or %s."
		case offer.For <= longest: // a short max_grant has made two offers the same
			continue
		default:
			longest = offer.For
		}
		buttons = append(buttons, pressButton(allow.Outcome, url.Values{"grant": {string(offer.Span)}},
			"Allow this call "+label, fmt.Sprintf(effect, approval.MaxGrantUses, span(offer.For))))
	}
	return buttons
}

// blockButton clears "id", so that it can stand in a form whose rows are ticked.
func blockButton(refuse approval.Choice, offer approval.Offer) button {
	return pressButton(refuse.Outcome, url.Values{"block": {string(offer.Span)}, "id": {""}}, "Block for "+span(offer.For), "")
}
