package relay

import (
	"context"
	"fmt"
	"time"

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
	// ready is closed when the request's Admission is settled, or it has closed, and the
	// commit that holds that change has ended.
	ready    chan struct{}
	released bool
	recorded *Commit // that commit; set with released
	// decision holds any automatic decision, which cannot leave for the guard before it ends.
	decision *Commit
}

func newPendingReceipt() *pendingReceipt { return &pendingReceipt{ready: make(chan struct{})} }

// release lets the waiting calls return once a commit has ended. Only the first counts.
func (p *pendingReceipt) release(recorded *Commit) {
	if p != nil && !p.released {
		p.released, p.recorded = true, recorded
		recorded.closeAtEnd(p.ready)
	}
}

// awaitReceipt waits without the lock until a receipt can be given. It has stalled if the
// deadline came first. Most waits are short, so only one that lasts until slow gets a timer.
func (r *Relay) awaitReceipt(ctx context.Context, pending *pendingReceipt, slow <-chan struct{}, deadline time.Time) (stalled bool, _ error) {
	select {
	case <-pending.ready:
		return false, pending.recorded.err()
	case <-slow:
	}
	timeout := time.NewTimer(deadline.Sub(schedule.Now()))
	defer timeout.Stop()
	for halt := r.Done(); !isClosed(pending.ready); halt = nil {
		select {
		case <-pending.ready:
		case <-timeout.C:
			return true, ErrUnavailable
		case <-ctx.Done():
			return false, ErrUnavailable
		case <-halt: // the last commit of a stop may still hold a receipt that is released
			var released bool
			if r.rt.Journal.Conclude(func(time.Time) { released = pending.released }); !released {
				return false, ErrUnavailable
			}
		}
	}
	return false, pending.recorded.err()
}

// acknowledge takes responsibility for a request: from here on it is delivered
// whatever happens, until it expires.
func (r *Relay) acknowledge(h *Held, now time.Time) {
	if !h.Pending() {
		return
	}
	status := h.Status()
	status.Admission = Acknowledged
	h.status = share(status) // unlike Amend, this allocates nothing
	// At a restart the stored card implies the acknowledgement, which saves a write.
	if !r.cfg.Outbox.HasShown(h) {
		r.rt.Journal.Save(h)
	}
	h.receipt.release(r.rt.Journal.Latest())
	h.guard.Acknowledged(h, now)
	r.awaitDeadline(h)
}

// issueReceipt returns what the guard hears of a request that is acknowledged or closed.
// For one that had closed before the guard asked again, h is nil.
func (r *Relay) issueReceipt(id string, h *Held) (Receipt, error) {
	var status Status
	if h != nil {
		status, h.receipt = h.Status(), nil
	} else {
		status, _ = r.requests.status(id)
	}
	switch {
	case status.Admission == Refused:
		return "", fmt.Errorf("%w: %s", ErrRefused, status.Cause)
	case status.State == Undelivered:
		return "", fmt.Errorf("%w: %s", ErrUndelivered, status.Cause)
	case status.Decision != nil && (status.Decision.Automatic() || status.State != Open): // from the inbox, even with no card
		return ReceiptDecided, nil
	case h != nil && h.Open() && !r.cfg.Outbox.HasShown(h):
		return ReceiptQueued, nil
	}
	return ReceiptPosted, nil
}

// abandon ends a request whose guard is about to hear that the disk stalled. It stays
// if another call has had a receipt, or if a decision on it may have left.
func (r *Relay) abandon(h *Held, now time.Time) {
	pending := h.receipt
	if pending == nil {
		return
	}
	if h.Decision() != nil {
		if !h.Decision().Automatic() || pending.decision.Ended() {
			return
		}
		r.dropDecision(h, false)
	}
	r.close(h, Undelivered, "the database did not record it in time", now)
}
