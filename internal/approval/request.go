package approval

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
	// SeenWhole is set if no doubt keeps the call from being the same as its repeats. Examine
	// sets it. It is false in a request that an older database format stored.
	SeenWhole  bool
	PolicyHash string // of the policy that was in force when it arrived
	ReceivedAt time.Time
	Route      *Route
	Secrets    Secrets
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
	// GuardMemo is what the guard has asked to be reminded of after a restart. It means
	// nothing to anyone else.
	GuardMemo string `json:"LinkTrust"`
	// Revision grows with every change that a card shows.
	Revision int
	// AlsoAnswered counts the other open requests that this one's decision answered too:
	// as an "always", a grant, a block, or the stop of their run.
	AlsoAnswered int

	// RunStopped is set on an open request whose run was stopped through another.
	RunStopped bool
	// WasAnswered is set when an approval is dropped and people are asked again, if people
	// gave it or the guard may have taken it.
	WasAnswered bool
	// Unanswered is set on a closed request that is known to have had no decision: its guard
	// gave up, and only the relay could have passed one on. It may have had too few Votes.
	Unanswered bool
	// Escalated is set once the request has been open for its route's EscalateAfter.
	Escalated bool
	// Restored is set on a request that was open in a restored backup, and so may have been
	// answered without this database's knowing.
	Restored bool
	// Terminal is set on a closed request that the agent says was answered at its own prompt.
	Terminal Terminal
}

// Admission is what the relay has resolved to tell the guard of a new request.
type Admission string

// A request is Pending for DeliveryBudget at most.
const (
	Pending      Admission = ""
	Acknowledged Admission = "acknowledged" // the relay takes responsibility for it
	Refused      Admission = "refused"      // no card can be posted: every channel refuses it, or nobody could approve it
)

// Open reports whether the request is still open.
func (s *Status) Open() bool { return s.State == Open }

// Pending reports whether the relay has yet to resolve what to tell the request's guard.
func (s *Status) Pending() bool { return s.Admission == Pending }

// Unmasked returns an open request's question as the guard sent it.
func (r *Request) Unmasked() *Question {
	if r.Secrets.Unmasked != nil {
		return r.Secrets.Unmasked
	}
	return &r.Question
}

// TextSize estimates the bytes that the request's text takes in memory.
func (r *Request) TextSize() int {
	if r.Secrets.Unmasked != nil {
		return r.Question.TextSize() + r.Secrets.Unmasked.TextSize()
	}
	return r.Question.TextSize()
}

// InboxLink returns the address of the inbox that lists an open request, or "" if none
// does, because its route names no approvers or its review page is not the relay's.
//
// Chat need not link to each request that has an inbox: its approvers reach the repeats
// of a call from the page of any one of them, and all the others from the inbox.
func (r *Request) InboxLink() string {
	if r.Route == nil || len(r.Route.Approvers) == 0 || r.Secrets.Link == r.Secrets.ReviewURL {
		return ""
	}
	page, _, _ := strings.Cut(r.Secrets.Link, "?") // the inbox, then the request's escaped id
	return page[:strings.LastIndexByte(page, '/')+1]
}

// WaitsFor reports whether an open request still needs this person's answer.
func (s *Status) WaitsFor(p Person) bool { return s.Decision == nil && !s.HasVoteOf(p) }

// HasVoteOf reports whether the person's approval is among the Votes.
func (s *Status) HasVoteOf(p Person) bool {
	return slices.ContainsFunc(s.Votes, func(v Vote) bool { return v.CastBy(p) })
}
