package approval

import "time"

// Event is one line of the audit log.
type Event struct {
	Request int64 // Request.Seq, or 0 if it is about no request
	At      time.Time
	Kind    EventKind
	Actor   string // as Decision.Author spells it; empty for the relay, or a person not signed in
	Outcome Outcome
	Detail  string // may quote a person's reason; never a secret
	// Calls is how many requests the press that caused it decided, or 0 if no press did.
	Calls int

	// Source and Agent are needed only in an event about an agent that has no Request.
	Source Source
	Agent  string
}

// EventKind is what an Event records.
type EventKind string

// The kinds of event.
const (
	EventReceived  EventKind = "received"
	EventShadowed  EventKind = "shadowed" // what a shadow rule would have decided
	EventPosted    EventKind = "posted"
	EventReminded  EventKind = "reminded"
	EventEscalated EventKind = "escalated"
	EventVoted     EventKind = "voted"
	EventRerouted  EventKind = "rerouted"  // a new policy changed who may decide
	EventForbidden EventKind = "forbidden" // someone who is not an approver tried
	EventDeciding  EventKind = "deciding"  // the intent, before anything is sent to Gate
	EventDecided   EventKind = "decided"
	EventClosed    EventKind = "closed"
	EventFailed    EventKind = "failed"
	EventObjected  EventKind = "objected"  // a refusal that waits for an attempt at an approval to end
	EventCorrected EventKind = "corrected" // after its close, the agent said that it was answered at its terminal
	EventTooLate   EventKind = "too_late"  // a choice that did not count, since another answer stood

	// The making and the end of a grant or block belong to the request on which it was made.
	EventGranted    EventKind = "granted"
	EventGrantUsed  EventKind = "grant_used"
	EventGrantEnded EventKind = "grant_ended"
	EventBlocked    EventKind = "blocked"
	EventBlockUsed  EventKind = "block_used"
	EventBlockEnded EventKind = "block_ended"

	// These are about the relay itself.
	EventPolicyLoaded EventKind = "policy_loaded" // Detail is the hash of a policy that differs from the last
	EventRestored     EventKind = "restored"      // it serves from a restored backup
)

// EventKinds lists every kind of event, for help texts and filters.
var EventKinds = []EventKind{
	EventReceived, EventShadowed, EventPosted, EventReminded, EventEscalated, EventVoted, EventRerouted, EventForbidden,
	EventDeciding, EventDecided, EventObjected, EventTooLate, EventClosed, EventFailed, EventCorrected,
	EventGranted, EventGrantUsed, EventGrantEnded, EventBlocked, EventBlockUsed, EventBlockEnded,
	EventPolicyLoaded, EventRestored,
}
