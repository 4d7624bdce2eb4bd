package card

import (
	"strconv"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

const (
	iconWaiting   = "⏳"
	iconGranted   = "✅"
	iconRefused   = "⛔"
	iconTrouble   = "❗"
	iconClosed    = "⚪"
	iconEscalated = "🚨"
	iconReminder  = "🔔"
	iconBlocked   = "🛑"
)

// widestShortState is as long as any text that shortState returns.
const widestShortState = iconTrouble + " Unconfirmed"

// verbs word an outcome that the guard took.
var verbs = map[approval.Outcome]string{
	approval.Approve:       "Approved",
	approval.Once:          "Allowed once",
	approval.AlwaysRequest: "Request always allowed",
	approval.AlwaysHost:    "Host always allowed",
	approval.Deny:          "Denied",
	approval.StopRun:       "Run stopped",
}

// phrase words a decision. Its author goes between what and rest.
type phrase struct{ icon, what, rest string }

func decisionPhrase(o approval.Outcome, result approval.Result) phrase {
	switch {
	case result == approval.Taken && o.Allows():
		return phrase{iconGranted, verbs[o], ""}
	case result == approval.Taken:
		return phrase{iconRefused, verbs[o], ""}
	case result == approval.Sending:
		return phrase{iconWaiting, noun(o), ", being sent"}
	case result == approval.Recorded:
		return phrase{iconWaiting, noun(o), ", recorded but not yet collected"}
	case result == approval.NotTaken:
		return phrase{iconTrouble, noun(o), ", not taken"}
	}
	return phrase{iconTrouble, noun(o) + " sent", ", result unknown"}
}

func noun(o approval.Outcome) string {
	switch {
	case o.Allows():
		return "Approval"
	case o == approval.StopRun:
		return "Stop"
	}
	return "Denial"
}

// phraseOf words a request's decision. Nothing is being sent once it has closed.
func phraseOf(r *approval.Request) phrase {
	result := r.Decision.Result
	if result == approval.Sending && r.State != approval.Open {
		result = approval.Unknown
	}
	return decisionPhrase(r.Decision.Outcome, result)
}

// author says whose decision it is. The use of a grant or block never reads as if its
// makers had just decided.
func (l Line) author(d *approval.Decision, b budget) Line {
	switch {
	case d.Rule != "":
		return l.plain(" by rule ").quote(d.Rule, b.field)
	case d.Standing != "":
		return l.plain(" under the "+string(d.Standing)+" of ").people(d.Votes, b)
	case len(d.By()) > 0:
		return l.plain(" by ").people(d.Votes, b)
	}
	return l.plain(" by someone with the link")
}

// automaticAuthor is "rule", "grant" or "block", or empty for a fresh decision by people.
func automaticAuthor(d *approval.Decision) string {
	if d.Rule != "" {
		return "rule"
	}
	return string(d.Standing)
}

// byKind is author without the names.
func byKind(d *approval.Decision) string {
	switch {
	case d.Rule != "":
		return " by rule"
	case d.Standing != "":
		return " under a " + string(d.Standing)
	}
	return ""
}

// showsDecision reports whether the decision is the best account of the request.
func showsDecision(r *approval.Request) bool {
	return r.Decision != nil && (r.State == approval.Open || r.State == approval.Decided) &&
		r.Ending() != approval.EndRestored && r.Ending() != approval.EndAtTerminal
}

// awaitsPerson reports whether the request's link is of any use. An automatic decision
// that is still being retried never turns into a link.
func awaitsPerson(r *approval.Request) bool {
	return r.State == approval.Open && r.Secrets.Link != "" && (r.Decision == nil || !r.Decision.Automatic())
}

// stateText words a request's state apart from any decision.
type stateText struct{ icon, title, explanation string }

func stateTextOf(r *approval.Request) stateText {
	guard := r.Profile()
	name := wording.Capitalise(guard.Name)
	gaveUp := name + " stopped waiting before there was a decision."
	if r.State == approval.Expired {
		gaveUp = "The link expired before there was a decision."
	}
	switch r.Ending() {
	case approval.NotEnded:
		return stateText{iconWaiting, guard.Title, ""}
	case approval.EndTaken:
		return stateText{iconClosed, "Decided", ""}
	case approval.EndNotTaken, approval.EndResultUnknown, approval.EndUnconfirmed:
		return stateText{iconClosed, "Closed without a confirmed decision", name + " is no longer waiting."}
	case approval.EndUnanswered:
		return stateText{iconClosed, "Nobody answered here", gaveUp}
	case approval.EndTooFewVotes:
		return stateText{iconClosed, "Too few answered here", gaveUp}
	case approval.EndAtTerminal:
		if r.Terminal == approval.RanAtTerminal {
			return stateText{iconClosed, "Allowed at the terminal", name + " reports that this was allowed at its own prompt, and ran."}
		}
		return stateText{iconClosed, "Answered at the terminal", name + " reports that this was answered at its own prompt, and not how."}
	case approval.EndTimedOut:
		if guard.HasTerminal { // where it may yet be allowed
			return stateText{iconClosed, "Not decided in time", "The relay approved nothing."}
		}
		return stateText{iconRefused, "Refused for lack of a decision", "The time to decide ran out."}
	case approval.EndWithdrawn:
		return stateText{iconClosed, "Withdrawn", name + " stopped waiting, so there is nothing to decide."}
	case approval.EndUndelivered:
		return stateText{iconClosed, "Too late to review", name + " had given up before this card arrived."}
	case approval.EndLinkExpired:
		return stateText{iconClosed, "The link expired", "The relay does not know how it ended at " + guard.Name + "."}
	case approval.EndRestored:
		return stateText{iconTrouble, "Outcome unknown", "The relay was restored from a backup. This may have been approved: check before repeating it."}
	case approval.EndAtGuard:
	}
	return stateText{iconClosed, "No longer waiting at " + guard.Name, name + " does not tell the relay how it ended."}
}

// entryState is a request's state in a list. It is empty for a request that simply waits,
// and otherwise starts with plain text.
func entryState(r *approval.Request, b budget) (l Line) {
	switch d := r.Decision; {
	case showsDecision(r):
		p := phraseOf(r)
		l = say(p.icon + " " + p.what)
		if b.terse {
			l = l.plain(byKind(d) + p.rest)
		} else {
			l = l.author(d, b).plain(p.rest)
		}
	case r.State == approval.Open:
		l = l.plain(progress(r))
	default:
		s := stateTextOf(r)
		l = say(s.icon + " " + s.title)
		if d != nil {
			p := phraseOf(r)
			l = l.plain("; " + strings.ToLower(p.what) + p.rest)
		}
	}
	switch {
	case r.Objection == nil:
	case r.State == approval.Open:
		l = l.plain("; a refusal waits behind it")
	default:
		l = l.plain("; a refusal came too late")
	}
	if r.Made != nil {
		l = l.plain(" with a " + string(r.Made.Kind))
	}
	return l
}

// shortState is entryState in a word or two.
func shortState(r *approval.Request) string {
	switch d := r.Decision; {
	case r.State == approval.Open && d == nil:
		return strings.TrimSuffix(progress(r), " approvals")
	case !showsDecision(r):
		return iconClosed + " Closed"
	case d.Result == approval.Sending && r.State == approval.Open:
		return iconWaiting + " Sending"
	case d.Result != approval.Taken:
		return widestShortState
	case d.Automatic():
		return phraseOf(r).icon + " By " + automaticAuthor(d)
	case d.Outcome.Allows():
		return iconGranted + " Approved"
	}
	return iconRefused + " Denied"
}

// progress counts the votes toward a quorum. It is empty where one approval is enough.
func progress(r *approval.Request) string {
	if r.Route == nil || r.Route.Quorum < 2 {
		return ""
	}
	return strconv.Itoa(len(r.Votes)) + " of " + wording.Count(r.Route.Quorum, "approval")
}

// unconfirmedCause is why the guard has not been seen to take the request's decision.
func unconfirmedCause(r *approval.Request) string {
	if r.Decision == nil || r.Decision.Result == approval.Taken || r.Decision.Result == approval.Recorded { // which says it all
		return ""
	}
	return r.Decision.Cause
}
