package approval

import (
	"slices"
	"strings"
)

// Decision is an answer and its author: a rule, or people.
type Decision struct {
	Outcome Outcome
	Rule    string
	Votes   []Vote // of the people who decided; empty for a rule
	// Standing is set when these people's earlier grant or block answered, and not a fresh choice.
	Standing StandingKind
	Reason   string // typed by the person, so as untrusted as the agent's text
	Result   Result
	Cause    string // why Result is not Taken, in the relay's own words
	Noticed  bool   // the outbox has queued the notice of an automatic decision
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

// The results of sending a decision. A wardcell decision is Taken once recorded.
const (
	Sending  Result = "sending" // recorded; the first attempt has not ended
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
