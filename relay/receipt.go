package relay

import (
	"context"
	"fmt"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
	"gaterelay/relay/schedule"
)

// DeliveryBudget is how long a guard waits to hear of its request. Gate gives up
// after five seconds.
const DeliveryBudget = 4 * time.Second

// storeGrace is how long past its budget a receipt may wait for the disk.
const storeGrace = 400 * time.Millisecond

// Receipt says why Submit succeeded.
type Receipt string

// The receipts.
const (
	ReceiptPosted  Receipt = "posted"
	ReceiptQueued  Receipt = "queued" // it only waits its turn in a working channel
	ReceiptDecided Receipt = "decided"
)

// pendingReceipt is what calls to Submit wait on. It lasts from a request's arrival
// until one of them has returned a receipt: before that, the guard has been promised
// nothing, and the relay may still give the request up.
type pendingReceipt struct {
	// settled is closed when the request's Admission is settled, or it has closed.
	settled  chan struct{}
	recorded *journal.Commit // holds that change; set before settled is closed
	// decision holds any automatic decision, which cannot leave for the guard before it ends.
	decision *journal.Commit
}

func newPendingReceipt() *pendingReceipt { return &pendingReceipt{settled: make(chan struct{})} }

// release lets the waiting calls return once a commit has ended. Only the first counts.
func (p *pendingReceipt) release(recorded *journal.Commit) {
	if p != nil && !schedule.IsClosed(p.settled) {
		p.recorded = recorded
		close(p.settled)
	}
}

// receiptOfRepeat lets a repeat join the first call's wait, if that is not over.
func (r *Relay) receiptOfRepeat(id string) *pendingReceipt {
	if e := r.requests.open[id]; e != nil && e.receipt != nil {
		return e.receipt
	}
	pending := newPendingReceipt()
	pending.release(r.rt.Journal.Latest())
	return pending
}

// receiptOfOldRepeat answers a repeat of a stored request. Nothing tells a repeat from a new call that
// is just the same and reuses the id, so an approval is repeated only for the question's own lifetime.
func receiptOfOldRepeat(old *approval.Request, repeat *entry) (Receipt, error) {
	over := schedule.Later(old.ExpiresAt, old.ClosedAt.Add(repeatWindow))
	switch {
	case old.Fingerprint != repeat.Fingerprint:
		return "", ErrConflict
	case old.State == approval.Decided && old.Decision.Outcome.Allows() && repeat.ReceivedAt.After(over):
		return "", ErrSpent
	}
	return receiptOf(old.Status, true)
}

// awaitReceipt waits without the lock until a receipt can be given, and gives it.
func (r *Relay) awaitReceipt(caller context.Context, id string, pending *pendingReceipt, receivedAt time.Time) (receipt Receipt, err error) {
	ctx, cancel := context.WithTimeout(caller, receivedAt.Add(DeliveryBudget+storeGrace).Sub(schedule.Now()))
	defer cancel()
	select {
	case <-pending.settled:
	case <-ctx.Done():
	case <-r.Done(): // the last commit of a stop may still hold a receipt that is settled
	}
	err = ErrUnavailable
	if schedule.IsClosed(pending.settled) {
		err = pending.recorded.Wait(ctx)
	}
	r.rt.Journal.Conclude(func(now time.Time) {
		if err == nil {
			receipt, err = r.issueReceipt(id)
		} else if caller.Err() == nil && !r.rt.Workers.Halted() {
			r.abandon(r.requests.open[id], now)
		}
	})
	return receipt, err
}

// acknowledge takes responsibility for a request: from here on it is delivered
// whatever happens, until it expires.
func (r *Relay) acknowledge(e *entry, now time.Time) {
	if !e.Pending() {
		return
	}
	e.Admission = approval.Acknowledged
	// At a restart the stored card implies the acknowledgement, which saves a write.
	if !r.cfg.Outbox.HasShown(&e.Request) {
		r.rt.Journal.Save(&e.Request)
	}
	e.receipt.release(r.rt.Journal.Latest())
	e.guard.Acknowledged(&e.Request, now)
	r.awaitDeadline(e)
}

// issueReceipt returns what the guard hears of a request that is acknowledged or closed.
func (r *Relay) issueReceipt(id string) (Receipt, error) {
	status, _, _ := r.requests.find(id)
	e := r.requests.open[id]
	if e != nil {
		e.receipt = nil
	}
	return receiptOf(status, e == nil || r.cfg.Outbox.HasShown(&e.Request))
}

func receiptOf(status approval.Status, shown bool) (Receipt, error) {
	switch {
	case status.Admission == approval.Refused:
		return "", fmt.Errorf("%w: %s", ErrRefused, status.Cause)
	case status.State == approval.Undelivered:
		return "", fmt.Errorf("%w: %s", ErrUndelivered, status.Cause)
	case status.Decision != nil && (status.Decision.Automatic() || status.State != approval.Open): // from the inbox, even with no card
		return ReceiptDecided, nil
	case !shown:
		return ReceiptQueued, nil
	}
	return ReceiptPosted, nil
}

// abandon ends a request whose guard is about to hear that the disk stalled. It stays
// if another call has had a receipt, or if a decision on it may have left.
func (r *Relay) abandon(e *entry, now time.Time) {
	if e == nil || e.receipt == nil {
		return
	}
	if e.Decision != nil {
		if !e.Decision.Automatic() || e.receipt.decision.Ended() {
			return
		}
		r.dropDecision(e, false)
	}
	r.close(e, approval.Undelivered, "the database did not record it in time", now)
}
