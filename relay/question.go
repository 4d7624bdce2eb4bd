package relay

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

// Question is what a guard asks. It never changes once the relay has taken it.
// Every string but ID and Source may have been written by the agent.
type Question struct {
	ID     string
	Source Source
	// Guard describes the question to people. The Relay sets it from Source.
	Guard Presenter `json:"-"`
	Agent string    // for wardcell, the sandbox's name
	Run   string

	Tool     string    // Gate only
	Findings []Finding // Gate only
	Preview  string    // Gate only
	Network  *Network  // wardcell only

	Outcomes  []Outcome // on offer, in the order to show them
	ExpiresAt time.Time // when the request closes, if nothing has closed it before
	// GivesUpAt is when the guard is expected to stop waiting. It is an estimate from the
	// relay's settings, so it closes nothing, and it is zero if there is none.
	GivesUpAt time.Time
}

// Profile is what holds for every question of this one's guard.
func (q *Question) Profile() *Profile { return q.Guard.Profile() }

// Describe says what the question is about.
func (q *Question) Describe() Description { return q.Guard.Describe(q) }

// findingSize is the memory of a Finding, beside its text.
const findingSize = 48

// TextSize estimates the bytes that the question's text takes in memory.
func (q *Question) TextSize() int {
	size := len(q.Agent) + len(q.Run) + len(q.Tool) + len(q.Preview)
	for _, f := range q.Findings {
		size += findingSize + len(f.RuleID) + len(f.Action) + len(f.Detail)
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

// Secrets is whatever lets its holder decide a request, or was masked in it. The store seals it,
// and it is erased when the request closes.
type Secrets struct {
	Link       string       // the one link on the card: ReviewURL, or the relay's own page
	PageDigest *TokenDigest // of the token in Link, when that is the relay's own page

	// Unmasked is the question as the guard sent it, if masking changed it. A new policy
	// and a block must match what the agent really wrote.
	Unmasked *Question

	ReviewURL   string
	DecisionURL string
	Token       string
	Inbound     *Inbound `json:",inline"` // nil for a guard that wants no secret back
}

// Inbound is the shared secret that verified a webhook, and the way that it came. Requests
// share one, so it is never modified.
type Inbound struct {
	Secret string `json:"InboundSecret"`
	Header string `json:"InboundHeader"` // empty if the webhook was signed with Secret instead
	Scheme string `json:"InboundScheme"` // "Bearer" if that word came before Secret, or else empty
}

// TokenDigest is the SHA-256 hash of a review token.
type TokenDigest = [32]byte
