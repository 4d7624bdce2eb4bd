package review

import (
	"fmt"
	"slices"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// newsOf words where a request stands, and what has become of the visitor's choice. What they
// most need to know comes first. For a closed request there is always something.
func (v visit) newsOf(view *relay.View) (news []Notice) {
	r, yours := &view.Request, view.Yours
	if v.rejected != "" {
		news = append(news, nothingDecided(v.rejected))
	} else if v.form.Block != "" {
		news = append(news, blockNews(view, v.Person))
	}
	// A choice that did not count comes before the ending, which could be mistaken for its result.
	switch yours.Fate {
	case relay.Counted:
		news = append(news, Notice{Allowed, "Your approval is counted", progress(r) + " You can still refuse."})
	case relay.Agrees:
		news = append(news, agreement(yours))
	case relay.TooLate:
		news = append(news, v.tooLate(view))
	case relay.Lapsed:
		if r.Open() {
			return slices.Concat(news, []Notice{lapse(r)}, relaysNote(r, ""))
		}
	default:
	}

	switch {
	case !r.Open() && len(news) > 0:
		ending := endingOf(r)
		ending.Title = "How this request ended: " + ending.Title
		news = append(news, ending)
	case !r.Open():
		news = append(news, endingOf(r))
	case r.Decision != nil:
		news = append(news, sending(r, v.Person))
	default:
		news = append(news, advice(view, v.Person)...)
	}
	switch {
	case yours.Fate == relay.Overruled && r.Overruled == nil:
		news = append(news, warning("Your approval was overruled", "It was counted, but one refusal ends a request."))
	case yours.Narrowed:
		news = append(news, narrowing(r, yours))
	}
	note := r.Note
	if r.Overruled != nil { // the clash says the same
		note = ""
	}
	return slices.Concat(news, clashes(r, yours, v.Person), consequences(view), relaysNote(r, note))
}

// blockNews is for a visitor who pressed Block on a request's page.
func blockNews(view *relay.View, p approval.Person) Notice {
	for _, a := range slices.Backward(view.Standing) {
		if a.Kind == approval.Block && a.Votes[0].CastBy(p) {
			return standingNews(&a)
		}
	}
	return warning("No block of yours is in force", "A block takes one of the route’s own named approvers, and an agent that has a name.")
}

func agreement(yours relay.Yours) Notice {
	text := "Your press changed nothing."
	if !yours.ReasonKept {
		text = "Your press changed nothing, and what you typed was not passed on."
	}
	return Notice{Neutral, "This had already been decided as you chose", text}
}

const runNotStopped = "You have not stopped the run."

func (v visit) tooLate(view *relay.View) Notice {
	yours := "Your choice"
	if slices.ContainsFunc(view.Profile().Choices, func(c approval.Choice) bool { return c.Outcome == view.Yours.Outcome }) {
		yours = "Your " + labelOf(view.Profile(), view.Yours.Outcome)
	}
	why := "The request had closed before it could take effect."
	if view.Open() {
		why = "Another decision was already on its way."
	}
	stops := view.Yours.Outcome == approval.StopRun
	switch {
	case v.form.Block != "":
		return warning("The refusal came too late for this one request", why)
	case view.Yours.Grant != "":
		return warning("Your grant did not count", why)
	case stops && view.RunEnded:
		return Notice{Refused, "The run is stopped", yours + " came too late for this request, but the run was stopped through another."}
	case stops && view.Objection != nil && view.Objection.Outcome == approval.StopRun && view.AlsoAnswered > 0:
		return warning("The stop is not confirmed", yours+" came too late for this request. It went to the run’s others too, and "+view.Profile().Name+" has not been seen to take it.")
	case stops:
		why += " " + runNotStopped
	}
	return warning(yours+" did not count", why)
}

// lapse is for an approval that no longer stands on an open request, whose Note says why.
func lapse(r *approval.Request) Notice {
	return warning("Your approval no longer stands", sentences(r.Note,
		"The relay has stopped sending it. If choosing again does not help, tell whoever runs the relay: its log says more."))
}

func narrowing(r *approval.Request, yours relay.Yours) Notice {
	guard := r.Profile()
	switch {
	case r.Decision.Outcome != yours.Outcome:
		return warning("Your choice was narrowed", fmt.Sprintf("You chose %s, and another approver %s. The narrowest applies.", labelOf(guard, yours.Outcome), labelOf(guard, r.Decision.Outcome)))
	case r.Made != nil && r.Made.Kind == approval.Grant:
		return warning("Your grant was narrowed", "You chose "+grantSpans[yours.Grant]+", and another approver less. The narrowest applies.")
	}
	return warning("No grant was made", "A grant takes an approval that is confirmed, a grant from every approver and a policy that still allows it. Repeats will be asked about.")
}

// cautions name the reasons to think twice about an open request. They outlast its Note, which
// holds only the latest news.
func cautions(r *approval.Request) (all []string) {
	if r.Restored {
		all = append(all, "Restored from a backup: check first")
	}
	if r.RunStopped {
		all = append(all, "Its run was stopped")
	}
	return all
}

// relaysNote puts an open request's cautions above a note.
func relaysNote(r *approval.Request, note string) []Notice {
	switch all := cautions(r); {
	case !r.Open():
	case len(all) > 0:
		return []Notice{warning(strings.Join(all, ". "), note)}
	case note != "":
		return []Notice{{Neutral, "Note from the relay", note}}
	}
	return nil
}

// advice is what the visitor should know before they choose.
func advice(view *relay.View, visitor approval.Person) (notices []Notice) {
	if view.May.OwnAgent {
		text := "You can refuse."
		if others := otherApprovers(&view.Request, visitor); len(others) > 0 {
			text += " Who can approve: " + strings.Join(others, ", ") + "."
		}
		notices = append(notices, Notice{Neutral, ownAgent, text})
	}
	// An agent that is refused may simply ask again, and reach somebody else.
	i := slices.IndexFunc(view.Earlier, func(p relay.Past) bool { return p.Decision != nil && p.SameCall(&view.Request) })
	if i >= 0 && !view.Earlier[i].Decision.Outcome.Allows() {
		earlier := &view.Earlier[i]
		notices = append(notices, warning("The same call was refused earlier in this run",
			sentences(choiceBy(view.Profile(), earlier.Decision, visitor)+", at "+past(earlier.ClosedAt)+".", earlier.Decision.Reason)))
	}
	return notices
}

// clashes tells of an approval and a refusal that met on their way to the guard.
func clashes(r *approval.Request, yours relay.Yours, visitor approval.Person) (notices []Notice) {
	guard := r.Profile()
	if earlier := r.Overruled; earlier != nil {
		title, fate := "An approval was being sent", "It was never confirmed, so "+guard.Name+" may or may not have taken it."
		if yours.Fate == relay.Overruled {
			title = "Your approval was overruled"
		}
		if earlier.Result == approval.NotTaken || earlier.Result == approval.Recorded || r.Ending() == approval.EndTaken {
			fate = capitalise(guard.Name) + " did not take that approval."
		}
		notices = append(notices, warning(title, fmt.Sprintf("%s came first, and the refusal ended its sending. %s", choiceBy(guard, earlier, visitor), fate)))
	}
	if refusal := r.Objection; refusal != nil && !r.Open() && yours.Fate != relay.TooLate {
		notices = append(notices, warning("A refusal came too late",
			choiceBy(guard, refusal, visitor)+" came while the approval was on its way. It is recorded, and did not count for this request."))
	}
	return notices
}

// consequences tells of what a request's decision did beyond that request.
func consequences(view *relay.View) (notices []Notice) {
	r := &view.Request
	if r.Made != nil && !slices.ContainsFunc(view.Standing, func(a relay.StandingView) bool { return a.Origin == r.Seq }) {
		notices = append(notices, Notice{Neutral, "A " + string(r.Made.Kind) + " was made", "It has ended, or is not on your routes."})
	}
	if r.AlsoAnswered > 0 {
		notices = append(notices, alsoAnswered(r))
	}
	return notices
}

func alsoAnswered(r *approval.Request) Notice {
	what, why := "This", "They were waiting in the same run, and this choice covers them."
	switch {
	case r.Made != nil && r.Made.Kind == approval.Block:
		what, why = "The block", "It refused what this agent had open."
	case r.Made != nil:
		what, why = "The grant", "It allowed the repeats that were waiting."
	case r.Objection != nil || r.Decision != nil && !r.Decision.Outcome.Allows():
		what, why = "The stop", "Stopping a run also stops what it had open."
	}
	return Notice{Neutral, what + " also answered " + count(r.AlsoAnswered, "other request"), why}
}
