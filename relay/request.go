package relay

import (
	"slices"
	"strings"
	"time"
)

// Request is a question together with all that has happened to it. A copy is a
// consistent snapshot: what its pointers and slices refer to is never modified.
type Request struct {
	Seq int64 // the order of arrival; the store's key
	Question
	// Subject is what the guard calls the question's target, such as a tool or a host.
	// It is stored for searches.
	Subject     string
	Fingerprint Fingerprint
	Call        CallKey
	PolicyHash  string // of the policy that was in force when it arrived
	ReceivedAt  time.Time
	Route       *Route
	Secrets     Secrets
	Status
}

// State is where a request stands. Every state but Open is final.
type State string

// The states of a request.
const (
	Open         State = "open"
	Decided      State = "decided"
	ClosedAtGate State = "closed_at_gate" // the link stopped working; the outcome is not known
	Expired      State = "expired"
	Withdrawn    State = "withdrawn"   // the asker went away
	Undelivered  State = "undelivered" // no card reached anybody in time
)

// States lists every state, for help texts and filters.
var States = []State{Open, Decided, ClosedAtGate, Expired, Withdrawn, Undelivered}

// Status is the part of a request that changes.
type Status struct {
	State    State
	ClosedAt time.Time
	// KeepUntil is how long a closed request must still be loaded at a start,
	// to recognise repeats and to count toward its rule's cap.
	KeepUntil time.Time
	// Cause says why the request closed undecided, in the relay's own words.
	Cause string
	// Note says why a rule that matched did not decide, in the relay's own words.
	Note string

	// PageDigest outlives the request's Secrets, so that the holder of its link can
	// still be told how it ended. It is nil until then.
	PageDigest *TokenDigest

	// Votes are the approvals so far, toward the route's quorum.
	Votes []Vote
	// Decision is set on a Decided request, and on an open or expired one whose
	// decision Gate has not been seen to take.
	Decision *Decision
	// Objection is a refusal that was recorded while an attempt at an approval was under
	// way. It takes the approval's place when that attempt ends. If it is still here on
	// a closed request, it came too late.
	Objection *Decision
	// Overruled is an approval whose sending a refusal ended.
	Overruled *Decision
	// Made is the grant or block that was made on this request.
	Made *StandingTerms
	// Charged is the rule whose cap this request counts toward.
	Charged string

	Admission Admission
	// LinkTrust belongs to the guard.
	LinkTrust LinkTrust
	// Revision grows with every change that a card shows.
	Revision int32
	// AlsoAnswered counts the other open requests that this one's decision answered too:
	// as an "always", a grant, a block, or the stop of their run.
	AlsoAnswered int32

	// RunStopped is set on an open request whose run was stopped through another.
	RunStopped bool
	// WasAnswered is set when an approval is dropped and people are asked again, if people
	// gave it or the guard may have taken it.
	WasAnswered bool
	// Unanswered is set on a closed request that is known to have had no decision: its guard
	// gave up, and only the relay could have passed one on. It may have had too few Votes.
	Unanswered bool
	// FellBack and Escalated belong to the outbox. They add the route's Fallback and
	// EscalateTo to the channels that show the request.
	FellBack, Escalated bool
	// Announced belongs to the outbox too: it has queued the news of the block in Made.
	Announced bool
}

// Admission is what the relay has resolved to tell the guard of a new request.
type Admission string

// A request is Pending for DeliveryBudget at most.
const (
	Pending      Admission = ""
	Acknowledged Admission = "acknowledged" // the relay takes responsibility for it
	Refused      Admission = "refused"      // every channel refused its card for good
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
		return ruleActor(d.Rule)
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

func ruleActor(rule string) string { return "rule:" + rule }

// Result says whether the guard took a decision.
type Result string

// The results of sending a decision. A wardcell decision is Taken once recorded.
const (
	Sending  Result = "sending" // recorded; the first attempt has not ended
	Taken    Result = "taken"
	NotTaken Result = "not_taken"
	Unknown  Result = "unknown"
)
