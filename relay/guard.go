package relay

import (
	"context"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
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
	// Deliver takes the request's Decision to the agent, and answers through Report. It may do
	// so at once, or later, after asking whether the decision is Cleared. Until then the decision is
	// UnderWay, and Deliver is not called again.
	Deliver(r *approval.Request, now time.Time)
	// StillWaiting reports whether the agent is known to be waiting still.
	StillWaiting(r *approval.Request) bool
	// Closed says that the request has closed, for whatever cause.
	Closed(r *approval.Request)
}

// GuardRequests is all that a guard may do with requests, which it never changes itself. The
// journal's lock is held, but for Cleared and Stored.
type GuardRequests interface {
	// Report says what came of an attempt to deliver an open request's decision.
	Report(r *approval.Request, report DeliveryReport, now time.Time)
	// End closes an open request for which the agent no longer waits.
	End(r *approval.Request, state approval.State, cause string, now time.Time)
	// Cleared reports whether the request's decision may still leave the relay. If not, the attempt
	// is over, and needs no Report.
	Cleared(r *approval.Request) bool
	// Retry has Deliver called again, if the open request still has a decision that waits.
	Retry(r *approval.Request, now time.Time)
	// Remember stores a text as the request's GuardMemo, for after a restart.
	Remember(r *approval.Request, memo string)
	// Status looks up an open or recently closed request.
	Status(id string) (approval.Status, bool)
	// Stored looks up a closed request in the store. Its error is ErrNotFound if there is none.
	Stored(ctx context.Context, id string) (approval.Status, error)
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
	Retrying                 // the guard will ask for another attempt
	AskAgain                 // the guard gives up on an approval, and a person is asked
)

// guardRequests is the Relay as its guards see it.
type guardRequests struct{ relay *Relay }

func (g guardRequests) Report(r *approval.Request, report DeliveryReport, now time.Time) {
	g.relay.delivered(g.relay.entryOf(r), report, now)
}

// End treats it as a failure if the guard closed a request that nobody had been shown.
func (g guardRequests) End(r *approval.Request, state approval.State, cause string, now time.Time) {
	if outbox := g.relay.cfg.Outbox; state == approval.ClosedAtGate && r.Decision == nil && !outbox.HasShown(r) {
		state, cause = approval.Undelivered, wording.Capitalise(r.Profile().Name)+" stopped waiting first: "+outbox.Trouble(r)
	}
	g.relay.close(g.relay.entryOf(r), state, cause, now)
}

func (g guardRequests) Status(id string) (approval.Status, bool) {
	status, _, found := g.relay.requests.find(id)
	return status, found
}

func (g guardRequests) Stored(ctx context.Context, id string) (approval.Status, error) {
	closed, err := g.relay.lastClosed(ctx, id)
	if err != nil {
		return approval.Status{}, err
	}
	return closed.Status, nil
}

func (g guardRequests) Cleared(r *approval.Request) bool { return g.relay.cleared(r) }

func (g guardRequests) Retry(r *approval.Request, now time.Time) {
	if r.Decision != nil && !r.Decision.UnderWay {
		g.relay.send(g.relay.entryOf(r), now)
	}
}

func (g guardRequests) Remember(r *approval.Request, memo string) {
	if r.GuardMemo != memo {
		r.GuardMemo = memo
		g.relay.rt.Journal.Save(r)
	}
}
