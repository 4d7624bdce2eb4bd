package review

import (
	"fmt"

	"gaterelay/internal/approval"
)

// unconfirmed says what is known of an open request whose guard has not been seen to take
// its decision, and what the relay does next.
func unconfirmed(r *approval.Request, visitor approval.Person) []Notice {
	guard, d := r.Profile(), r.Decision
	if objection := r.Objection; objection != nil {
		return []Notice{warning(choiceBy(guard, objection, visitor)+" is recorded", fmt.Sprintf(
			"%s was already on its way to %s. The relay will not send that again, and sends the refusal next, unless %[2]s takes the approval first.",
			choiceBy(guard, d, visitor), guard.Name))}
	}

	next := "The relay keeps sending it until " + guard.Name + " takes it or the request expires."
	if d.Outcome.Allows() {
		next = "The relay tries only a few times. If none is confirmed, it stops and asks again, here and in chat. A refusal ends the sending."
	}
	var cause string
	if d.Cause != "" {
		cause = capitalise(d.Cause) + "."
	}
	var notice Notice
	switch choice := choiceBy(guard, d, visitor); d.Result {
	case approval.Sending:
		notice = warning(choice+" is being sent to "+guard.Name, "It is not confirmed yet.")
	case approval.NotTaken:
		notice = warning(choice+" has not been taken by "+guard.Name, sentences(cause, next))
	default:
		notice = warning(choice+" was sent, result unknown", sentences(capitalise(guard.Name), "may or may not have taken it.", cause, next))
	}
	return append([]Notice{notice}, consequences(r, visitor)...)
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
