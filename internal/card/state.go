package card

import (
	"strconv"
	"strings"

	"gaterelay/internal/wording"
	"gaterelay/relay"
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
var verbs = map[relay.Outcome]string{
	relay.Approve:       "Approved",
	relay.Once:          "Allowed once",
	relay.AlwaysRequest: "Request always allowed",
	relay.AlwaysHost:    "Host always allowed",
	relay.Deny:          "Denied",
	relay.StopRun:       "Run stopped",
}

// phrase words a decision. Its author goes between what and rest.
type phrase struct{ icon, what, rest string }

func decisionPhrase(o relay.Outcome, result relay.Result) phrase {
	switch {
	case result == relay.Taken && o.Allows():
		return phrase{iconGranted, verbs[o], ""}
	case result == relay.Taken:
		return phrase{iconRefused, verbs[o], ""}
	case result == relay.Sending:
		return phrase{iconWaiting, noun(o), ", being sent"}
	case result == relay.NotTaken:
		return phrase{iconTrouble, noun(o), ", not taken"}
	}
	return phrase{iconTrouble, noun(o) + " sent", ", result unknown"}
}

func noun(o relay.Outcome) string {
	switch {
	case o.Allows():
		return "Approval"
	case o == relay.StopRun:
		return "Stop"
	}
	return "Denial"
}

// phraseOf words a request's decision. Nothing is being sent once it has closed.
func phraseOf(r *relay.Request) phrase {
	result := r.Decision.Result
	if result == relay.Sending && r.State != relay.Open {
		result = relay.Unknown
	}
	return decisionPhrase(r.Decision.Outcome, result)
}

// author says whose decision it is. The use of a grant or block never reads as if its
// makers had just decided.
func (l Line) author(d *relay.Decision, b budget) Line {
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
func automaticAuthor(d *relay.Decision) string {
	if d.Rule != "" {
		return "rule"
	}
	return string(d.Standing)
}

// byKind is author without the names.
func byKind(d *relay.Decision) string {
	switch {
	case d.Rule != "":
		return " by rule"
	case d.Standing != "":
		return " under a " + string(d.Standing)
	}
	return ""
}

// showsDecision reports whether the decision is the best account of the request.
func showsDecision(r *relay.Request) bool {
	return r.Decision != nil && (r.State == relay.Open || r.State == relay.Decided)
}

// awaitsPerson reports whether the request's link is of any use. An automatic decision
// that is still being retried never turns into a link.
func awaitsPerson(r *relay.Request) bool {
	return r.State == relay.Open && r.Secrets.Link != "" && (r.Decision == nil || !r.Decision.Automatic())
}

// stateText words a request's state apart from any decision.
type stateText struct{ icon, title, explanation string }

func stateTextOf(r *relay.Request) stateText {
	guard := r.Profile()
	if r.Unanswered {
		return unansweredText(r)
	}
	switch r.State {
	case relay.Open:
		return stateText{iconWaiting, guard.Title, ""}
	case relay.ClosedAtGate:
		return stateText{iconClosed, "No longer waiting at " + guard.Name, wording.Capitalise(guard.Name) + " does not tell the relay how it ended."}
	case relay.Expired:
		if guard.WaitsForRelay {
			return stateText{iconRefused, "Refused for lack of a decision", "The time to decide ran out."}
		}
		return stateText{iconClosed, "The link expired", "The relay does not know how it ended at " + guard.Name + "."}
	case relay.Withdrawn:
		return stateText{iconClosed, "Withdrawn", wording.Capitalise(guard.Name) + " stopped waiting, so there is nothing to decide."}
	case relay.Undelivered:
		return stateText{iconClosed, "Too late to review", wording.Capitalise(guard.Name) + " had given up before this card arrived."}
	}
	return stateText{iconClosed, "Decided", ""}
}

func unansweredText(r *relay.Request) stateText {
	s := stateText{iconClosed, "Nobody answered here", wording.Capitalise(r.Profile().Name) + " stopped waiting before there was a decision."}
	if len(r.Votes) > 0 {
		s.title = "Too few answered here"
	}
	if r.State == relay.Expired {
		s.explanation = "The link expired before there was a decision."
	}
	return s
}

// entryState is a request's state in a list. It is empty for a request that simply waits,
// and otherwise starts with plain text.
func entryState(r *relay.Request, b budget) (l Line) {
	switch d := r.Decision; {
	case showsDecision(r):
		p := phraseOf(r)
		if l = say(p.icon + " " + p.what); b.terse {
			l = l.plain(byKind(d) + p.rest)
		} else {
			l = l.author(d, b).plain(p.rest)
		}
	case r.State == relay.Open:
		l = l.plain(progress(r))
	default:
		s := stateTextOf(r)
		if l = say(s.icon + " " + s.title); d != nil {
			p := phraseOf(r)
			l = l.plain("; " + strings.ToLower(p.what) + p.rest)
		}
	}
	switch {
	case r.Objection == nil:
	case r.State == relay.Open:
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
func shortState(r *relay.Request) string {
	switch d := r.Decision; {
	case r.State == relay.Open && d == nil:
		return strings.TrimSuffix(progress(r), " approvals")
	case !showsDecision(r):
		return iconClosed + " Closed"
	case d.Result == relay.Sending && r.State == relay.Open:
		return iconWaiting + " Sending"
	case d.Result != relay.Taken:
		return widestShortState
	case d.Automatic():
		return phraseOf(r).icon + " By " + automaticAuthor(d)
	case d.Outcome.Allows():
		return iconGranted + " Approved"
	}
	return iconRefused + " Denied"
}

// progress counts the votes toward a quorum. It is empty where one approval is enough.
func progress(r *relay.Request) string {
	if r.Route == nil || r.Route.Quorum < 2 {
		return ""
	}
	return strconv.Itoa(len(r.Votes)) + " of " + wording.Count(r.Route.Quorum, "approval")
}

// unconfirmedCause is why the guard has not been seen to take the request's decision.
func unconfirmedCause(r *relay.Request) string {
	if r.Decision == nil || r.Decision.Result == relay.Taken {
		return ""
	}
	return r.Decision.Cause
}
