package review

import (
	"fmt"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/relay"
)

// showClosed shows how a request ended. If the visitor's press did not count, headline says so.
func (v visit) showClosed(status int, view relay.View, headline *Notice) {
	r := &view.Request
	page := Result{Notice: endingOf(r), Visitor: v.account, Links: nextLink(view)}
	if headline != nil {
		page.Notice, page.Details = *headline, []Notice{page.Notice}
		page.Details[0].Title = "How it ended: " + page.Details[0].Title
	} else if d := r.Decision; v.form.Outcome != "" && !d.MadeBy(v.Person) {
		page.Text += " This had already been decided as you chose."
	}
	page.Details = append(page.Details, consequences(r, v.Person)...)
	if headline == nil && v.form.Grant != "" && r.Made == nil {
		page.Details = append(page.Details, warning("No grant was made",
			"A grant takes an approval that is confirmed, a grant from every approver and a policy that still allows it. Repeats will be asked about."))
	}

	if r.Subject != "" { // the engine leaves it out for someone who may not see the call again
		page.Facts = append(page.Facts, Fact{"Request", clip(subjectOf(r.Describe()).Text, longSubject, 1)})
	}
	if d := r.Decision; d != nil {
		page.Facts, page.Reason = append(page.Facts, Fact{"Choice", r.Profile().Choice(d.Outcome).Label}, Fact{"By", author(d)}), d.Reason
	}
	page.Facts = filled(append(page.Facts, Fact{"When", past(r.ClosedAt)}))
	if headline != nil || !isRecorded(r, v.form.Reason) {
		page.Typed = v.form.Reason
	}
	if view.Approver {
		page.Call = callOf(&r.Question)
		page.Call.Intro = "The request was to " + r.Profile().Verb
		if agent := filterURL(r.Agent, ""); headline != nil && !v.form.Outcome.Allows() && agent != "" {
			page.Links = []Link{{"See what else this agent asks", agent}}
		}
		page.Links = append(page.Links, Link{"Inbox", inboxURL})
	}
	WriteResult(v.w, status, page)
}

// isTaken reports whether a request closed because its guard took a decision.
func isTaken(r *approval.Request) bool {
	return r.State == approval.Decided && r.Decision.Result == approval.Taken
}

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

// consequences tells of all that a request's decision did, or met with, beyond that request.
func consequences(r *approval.Request, visitor approval.Person) (notices []Notice) {
	guard := r.Profile()
	if earlier := r.Overruled; earlier != nil {
		fate := "It was never confirmed, so " + guard.Name + " may or may not have taken it."
		if earlier.Result == approval.NotTaken || r.Decision != nil && r.Decision.Result == approval.Taken {
			fate = capitalise(guard.Name) + " did not take that approval."
		}
		notices = append(notices, warning("An approval was being sent", fmt.Sprintf("%s came first, and the refusal ended its sending. %s", choiceBy(guard, earlier, visitor), fate)))
	}
	if refusal := r.Objection; refusal != nil && r.State != approval.Open {
		notices = append(notices, warning("A refusal came too late",
			choiceBy(guard, refusal, visitor)+" came while the approval was on its way. It is recorded, and was not sent."))
	}
	if r.Made != nil {
		notices = append(notices, madeNotice(r.Made))
	}
	if r.AlsoAnswered > 0 {
		notices = append(notices, alsoAnswered(r))
	}
	return notices
}

func alsoAnswered(r *approval.Request) Notice {
	why := "They were waiting in the same run, and this choice covers them."
	switch {
	case r.Made != nil && r.Made.Kind == approval.Block:
		why = "The block refuses what this agent had open."
	case r.Made != nil:
		why = "The grant allows the repeats that were waiting."
	case r.Decision != nil && !r.Decision.Outcome.Allows():
		why = "Stopping a run also stops what it had open."
	}
	return Notice{Neutral, "This also answered " + count(int(r.AlsoAnswered), "other request"), why}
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

// isRecorded reports whether what a visitor typed is on the request, and so need not be handed back.
func isRecorded(r *approval.Request, typed string) bool {
	typed = safetext.Mask(typed)
	holds := func(votes []approval.Vote) bool {
		return slices.ContainsFunc(votes, func(v approval.Vote) bool { return v.Note == typed })
	}
	return holds(r.Votes) || slices.ContainsFunc([]*approval.Decision{r.Decision, r.Objection}, func(d *approval.Decision) bool {
		return d != nil && (d.Reason == typed || holds(d.Votes))
	})
}
