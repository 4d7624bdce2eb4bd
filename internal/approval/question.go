package approval

import (
	"slices"
	"time"
)

// Source is the guard that asks.
type Source string

// The guards that the relay serves.
const (
	SourceGate     Source = "gate"
	SourceWardcell Source = "wardcell"
	SourceAsk      Source = "ask" // any agent, through the HTTP door
)

// Outcome is one possible answer to a question.
type Outcome string

// Gate offers Approve, Deny and StopRun; wardcell offers the three scopes and Deny.
const (
	Approve       Outcome = "approve"
	Once          Outcome = "once"
	AlwaysRequest Outcome = "always_request"
	AlwaysHost    Outcome = "always_host"
	Deny          Outcome = "deny"
	StopRun       Outcome = "stop_run"
)

// Outcomes lists every outcome, for help texts and filters.
var Outcomes = []Outcome{Approve, Once, AlwaysRequest, AlwaysHost, Deny, StopRun}

// allowing lists the outcomes that let the agent go on, narrowest first.
var allowing = []Outcome{Once, Approve, AlwaysRequest, AlwaysHost}

// Allows reports whether the outcome lets the agent go on, with or without a Grant for repeats.
func (o Outcome) Allows() bool { return slices.Contains(allowing, o) }

// Saved reports whether the guard keeps the outcome, and gives it to later questions itself.
func (o Outcome) Saved() bool { return o == AlwaysRequest || o == AlwaysHost }

// Question is what a guard asks. It never changes once the relay has taken it.
// Every string but ID and Source may have been written by the agent.
type Question struct {
	ID     string
	Source Source
	// Guard describes the question to people. The Relay sets it from Source.
	Guard Presenter `json:"-"`
	Agent string    // for wardcell, the sandbox's name
	Run   string
	// AgentKey tells apart the agents whose names are masked, and is zero for any other. The Relay sets it.
	AgentKey CallKey

	Tool      string
	Preview   string    // the tool's arguments
	Findings  []Finding // Gate only
	Directory string    // where the tool would run, if the guard says
	Purpose   string    // the agent's own claim, which is no part of the call
	Network   *Network  // wardcell only, in place of a tool

	Outcomes  []Outcome // on offer, in the order to show them
	ExpiresAt time.Time // when the request closes, if nothing has closed it before
	// GivesUpAt is when the guard is expected to stop waiting. It is an estimate from the
	// relay's settings, so it closes nothing, and it is zero if there is none.
	GivesUpAt time.Time
	// Lease is how long the agent says that it may go without polling. With none it need never poll.
	Lease time.Duration
}

// Profile is what holds for every question of this one's guard.
func (q *Question) Profile() *Profile { return q.Guard.Profile() }

// Describe says what the question is about.
func (q *Question) Describe() Description { return q.Guard.Describe(q) }

// findingSize is the memory of a Finding, beside its text.
const findingSize = 48

// TextSize estimates the bytes that the question's text takes in memory.
func (q *Question) TextSize() int {
	size := len(q.Findings) * findingSize
	for text := range q.Texts {
		size += len(*text)
	}
	return size
}

// Offers reports whether the guard accepts the outcome for this question.
func (q *Question) Offers(o Outcome) bool { return slices.Contains(q.Outcomes, o) }

// Finding is one reason why Gate escalated a call.
type Finding struct {
	RuleID string
	Action string
	Detail string
}

// Network is the destination that a sandboxed agent wants to reach.
type Network struct {
	Host     string // lower case, without a trailing dot
	Domain   string // the part of Host that chat may see by default
	Port     int
	Protocol string // "http", or "tcp" for an opaque connection
	Method   string
	Path     string
	Zone     string
}

// Deadline is when an answer is expected to come too late: the sooner of ExpiresAt and
// GivesUpAt. People are shown it, and it orders requests and times reminders. Only
// ExpiresAt closes a request.
func (q *Question) Deadline() time.Time {
	if !q.GivesUpAt.IsZero() && q.GivesUpAt.Before(q.ExpiresAt) {
		return q.GivesUpAt
	}
	return q.ExpiresAt
}

// DeadlineIsEstimate reports whether Deadline comes from the relay's settings. If so, the
// request may still be open, and an answer may still count, after it.
func (q *Question) DeadlineIsEstimate() bool { return !q.Deadline().Equal(q.ExpiresAt) }
