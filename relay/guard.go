package relay

import (
	"time"

	"gaterelay/internal/approval"
)

// Guard is all that is particular to one source of questions, such as Gate: which
// questions it has room for, how a decision gets back to it, and how to notice that
// the agent no longer waits.
//
// A Guard serves one Relay, which calls these methods under the journal's lock, so
// they must not block.
type Guard interface {
	approval.Presenter

	// Start comes before any other call.
	Start(rt Runtime, requests GuardRequests)
	// Admit may refuse a new request that would wait for a person.
	Admit(r *approval.Request) error
	// Opened announces a request that is new, or was loaded at the start. It must not
	// close the request, which is not yet fully admitted.
	Opened(r *approval.Request, now time.Time)
	// Acknowledged says that the relay has taken responsibility for the request.
	Acknowledged(r *approval.Request, now time.Time)
	// Deliver takes the request's Decision to the agent, and answers through Report. A guard that
	// has to call out reports later, and sets Decision.UnderWay until then. Deliver is
	// called again, though never while UnderWay, to hurry a retry or for a new decision.
	Deliver(r *approval.Request, now time.Time)
	// StillWaiting reports whether the agent is known to be waiting still.
	StillWaiting(r *approval.Request) bool
	// Closed says that the request has closed, for whatever cause.
	Closed(r *approval.Request)
}

// GuardRequests is all that a guard may do with requests. The journal's lock is held.
type GuardRequests interface {
	// Report says what came of an attempt to deliver an open request's decision.
	Report(r *approval.Request, report DeliveryReport, now time.Time)
	// End closes an open request for which the agent no longer waits.
	End(r *approval.Request, state approval.State, cause string, now time.Time)
	// Cover closes an open request because the decision on another covers it too.
	Cover(r *approval.Request, d approval.Decision, by *approval.Request, now time.Time)
	// Status looks up an open or recently closed request.
	Status(id string) (approval.Status, bool)
}

// DeliveryReport is the result of one attempt to deliver a decision.
type DeliveryReport struct {
	Result approval.Result
	Cause  string // why Result is not Taken, in the relay's own words
	Next   NextStep
	// InDoubt is set if this or any earlier attempt may have been taken.
	InDoubt bool
}

// NextStep is what follows an attempt to deliver a decision.
type NextStep int

// The steps that may follow.
const (
	Finished NextStep = iota // nothing: the request closes as Decided
	Retrying                 // the guard will make another attempt
	AskAgain                 // the guard gives up on an approval, and a person is asked
	Withheld                 // the approval was not sent, because the request has an Objection
)
