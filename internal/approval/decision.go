package approval

import (
	"slices"
	"strings"

	"gaterelay/internal/safetext"
)

// Decision is an answer and its author: a rule, or people.
type Decision struct {
	Outcome Outcome
	Rule    string
	Votes   []Vote // of the people who decided; empty for a rule
	// Standing is set when these people's earlier grant or block answered, and not a fresh choice.
	Standing   StandingKind
	StandingID int64  // of that grant or block
	Reason     string // typed by the person, so as untrusted as the agent's text
	Result     Result
	Cause      string // why Result is not Taken, in the relay's own words
	// CoveredBy is the ID of the request whose "always" answered this one too, if any.
	CoveredBy string
	// UnderWay is recorded before each attempt, so that a restart knows when Result may be out of date.
	UnderWay bool
}

// Author names who decided, as the audit log, Gate and wardcell are told: "rule:NAME",
// people's names, or those after "grant:" or "block:". It is empty for a person who did
// not sign in.
func (d *Decision) Author() string {
	if d.Rule != "" {
		return RuleActor(d.Rule)
	}
	people := VoterNames(d.Votes)
	if d.Standing != "" {
		return string(d.Standing) + ":" + people
	}
	return people
}

// By names the people who decided. It is empty for a rule, and where nobody signs in.
func (d *Decision) By() []string { return voterNames(d.Votes) }

// VoterNames is the voters as one text, in the form that the audit log and the guards get.
func VoterNames(votes []Vote) string { return strings.Join(voterNames(votes), ", ") }

func voterNames(votes []Vote) (names []string) {
	for _, v := range votes {
		if v.By != "" {
			names = append(names, v.By)
		}
	}
	return names
}

// MadeBy reports whether the decision is the person's, as far as the relay can tell:
// without sign-in, everyone who has the link is the same person.
func (d *Decision) MadeBy(p Person) bool {
	return !d.Automatic() && (len(d.By()) == 0 || slices.ContainsFunc(d.Votes, func(v Vote) bool { return v.CastBy(p) }))
}

// Automatic reports whether nobody was asked: a rule, a grant or a block answered.
func (d *Decision) Automatic() bool { return d.Rule != "" || d.Standing != "" }

// RuleActor is how the audit log names a rule.
func RuleActor(rule string) string { return "rule:" + rule }

// Result says whether the guard took a decision.
type Result string

// The results of sending a decision.
const (
	Sending  Result = "sending"  // recorded; the first attempt has not ended
	Recorded Result = "recorded" // the guard comes for its answers, and has not yet collected this one
	Taken    Result = "taken"
	NotTaken Result = "not_taken"
	Unknown  Result = "unknown"
)

// DecisionOf allows the narrowest scope that any of the votes chose.
func DecisionOf(votes []Vote, reason string) Decision {
	d := Decision{Outcome: votes[0].Outcome, Votes: votes, Reason: reason}
	for _, v := range votes {
		if slices.Index(allowing, v.Outcome) < slices.Index(allowing, d.Outcome) {
			d.Outcome = v.Outcome
		}
	}
	return d
}

// Alike reports whether two decisions have one author, outcome and result.
func (d *Decision) Alike(other *Decision) bool {
	return d.Rule == other.Rule && d.Standing == other.Standing && d.Outcome == other.Outcome && d.Result == other.Result &&
		slices.EqualFunc(d.Votes, other.Votes, func(a, b Vote) bool { return a.By == b.By })
}

// AlwaysCovers reports whether the "always" that decided this request answers another open
// one too, as the sandbox would have done had that one come later. Masked texts never match,
// since two of them can look alike and differ.
func (r *Request) AlwaysCovers(other *Request) bool {
	a, b := r.Network, other.Network
	if a == nil || b == nil || !r.Decision.Outcome.Saved() {
		return false
	}
	sameRun := r.Source == other.Source && r.Agent == other.Agent && r.Run == other.Run && !safetext.Masked(r.Agent+r.Run)
	sameHost := a.Host == b.Host && a.Port == b.Port && a.Protocol == b.Protocol && !safetext.Masked(a.Host)
	sameRequest := a.Method == b.Method && a.Path == b.Path && !safetext.Masked(a.Method+a.Path)
	return sameRun && sameHost && (r.Decision.Outcome == AlwaysHost || sameRequest)
}
