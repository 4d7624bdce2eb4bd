package review

import (
	"fmt"

	"gaterelay/internal/approval"
)

// endingOf says how a closed request ended, claiming only what the relay knows. It uses
// none of the call's text, which the visitor may not see.
func endingOf(r *approval.Request) Notice {
	guard, d := r.Profile(), r.Decision
	name := capitalise(guard.Name)
	switch r.Ending() {
	case approval.EndTaken:
		if r.Cause != "" {
			return Decided(guard.Choice(d.Outcome), "It was "+r.Cause+". "+guard.Taken)
		}
		return Decided(guard.Choice(d.Outcome), guard.Taken)
	case approval.EndResultUnknown:
		return warning("Sent, result unknown", fmt.Sprintf("%s was sent and the request has closed, but %s never confirmed that it took this decision. %s’s own record has the outcome.",
			labelOf(guard, d.Outcome), guard.Name, name))
	case approval.EndNotTaken:
		return warning("Closed, and the decision was not taken", sentences(fmt.Sprintf("%s never took %s.", name, labelOf(guard, d.Outcome)), capitalise(d.Cause)+"."))
	case approval.EndTooFewVotes:
		return Notice{Neutral, "Not enough people answered here", name + " stopped waiting before all the approvals were given."}
	case approval.EndUnanswered:
		return Notice{Neutral, "Nobody answered here", name + " stopped waiting, and the relay gave it no answer."}
	case approval.EndUnconfirmed:
		return warning("Closed without a confirmed decision", sentences(r.Note, name+"’s own record has the outcome."))
	case approval.EndAtGuard:
		return Notice{Neutral, "No longer waiting at " + guard.Name, "The request was answered elsewhere or timed out; the relay cannot see which."}
	case approval.EndWithdrawn:
		return Notice{Neutral, "Withdrawn", "The agent no longer needs an answer: " + r.Cause + "."}
	case approval.EndUndelivered:
		return warning("Reached nobody", "The request could not be posted in chat, so nothing was approved.")
	case approval.EndAtTerminal:
		if d != nil {
			return warning("Answered at the terminal first", capitalise(r.Cause)+". So "+labelOf(guard, d.Outcome)+" had no effect.")
		}
		return Notice{Neutral, "Answered at the terminal", capitalise(r.Cause) + "."}
	case approval.EndTimedOut:
		if guard.HasTerminal { // where it may yet be allowed
			return Notice{Neutral, "Expired", "There was no decision in time, so the relay approved nothing."}
		}
		return Notice{Neutral, "Expired", "There was no decision in time, so the agent was refused."}
	case approval.EndRestored:
		return warning("Outcome unknown", "The relay was restored from a backup in which this was still open. It may have been approved: check before repeating it.")
	case approval.EndLinkExpired, approval.NotEnded:
	}
	return Notice{Neutral, "Expired", "The link expired without a decision here. " + name + "’s own record has the outcome."}
}

// sending says what is known of an open request whose guard has not been seen to take its
// decision, and what the relay does next.
func sending(r *approval.Request, visitor approval.Person) Notice {
	guard, d := r.Profile(), r.Decision
	if objection := r.Objection; objection != nil {
		return warning(choiceBy(guard, objection, visitor)+" is recorded", fmt.Sprintf(
			"%s was already on its way to %s. The relay will not send that again, and sends the refusal next, unless %[2]s takes the approval first.",
			choiceBy(guard, d, visitor), guard.Name))
	}

	next := "The relay keeps sending it until " + guard.Name + " takes it or the request expires."
	if d.Outcome.Allows() {
		next = "The relay tries only a few times. If none is confirmed, it stops and asks again, here and in chat. A refusal ends the sending."
	}
	var cause string
	if d.Cause != "" {
		cause = capitalise(d.Cause) + "."
	}
	switch choice := choiceBy(guard, d, visitor); d.Result {
	case approval.Sending:
		return warning(choice+" is being sent to "+guard.Name, "It is not confirmed yet.")
	case approval.Recorded:
		return warning(choice+" is recorded, and not yet collected", capitalise(guard.Name)+" gets it when it next asks. If it does not come back, the choice has no effect.")
	case approval.NotTaken:
		return warning(choice+" has not been taken by "+guard.Name, sentences(cause, next))
	default:
		return warning(choice+" was sent, result unknown", sentences(capitalise(guard.Name), "may or may not have taken it.", cause, next))
	}
}

// choiceBy names a decision and its author: "Your “Deny”", or "“Approve” by ana@example.com".
func choiceBy(guard *approval.Profile, d *approval.Decision, visitor approval.Person) string {
	switch label := labelOf(guard, d.Outcome); {
	case author(d) == "":
		return label
	case len(d.Votes) == 1 && d.MadeBy(visitor):
		return "Your " + label
	default:
		return label + " by " + author(d)
	}
}

// author names who made a decision. It is empty for a person who did not sign in, and for no decision.
func author(d *approval.Decision) string {
	switch {
	case d == nil:
		return ""
	case d.Rule != "":
		return "the rule " + d.Rule
	case d.Standing != "":
		return fmt.Sprintf("the %s of %s", d.Standing, approval.VoterNames(d.Votes))
	}
	return approval.VoterNames(d.Votes)
}
