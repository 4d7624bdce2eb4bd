package relay

import (
	"context"
	"time"

	"gaterelay/internal/approval"
)

// withdrawalCauses word what an agent says of its own terminal, as the claim that it is.
var withdrawalCauses = map[approval.Terminal]string{
	"":                          "the agent withdrew it",
	approval.AnsweredAtTerminal: "the agent reports that it was answered at its terminal",
	approval.RanAtTerminal:      "the agent reports that it was allowed at its terminal, and ran",
}

// Withdraw closes a request for which its agent no longer waits. Terminal is empty unless the agent
// says that it was answered there. That also corrects a request which has already closed without
// an approval, since its card and its record would otherwise say that the call was refused.
func (r *Relay) Withdraw(ctx context.Context, id string, terminal approval.Terminal) error {
	var open bool
	err := r.rt.Journal.Record(ctx, func(now time.Time) {
		e := r.requests.open[id]
		open = e != nil
		if open {
			e.Terminal = terminal
			r.close(e, approval.Withdrawn, withdrawalCauses[terminal], now)
		}
	})
	if err != nil || open || terminal == "" {
		return err
	}

	r.correcting.Lock()
	defer r.correcting.Unlock()
	closed, err := r.lastClosed(ctx, id)
	if err != nil || !closed.CorrectedBy(terminal) {
		return err
	}
	// The next correction must read this one from the store, even if the agent hangs up.
	return r.rt.Journal.Record(context.WithoutCancel(ctx), func(now time.Time) { r.correct(closed, terminal, now) })
}

// correct is the one change that a closed request can have. What was decided stays on record, as
// a decision that had no effect.
func (r *Relay) correct(closed *approval.Request, terminal approval.Terminal, now time.Time) {
	closed.Terminal, closed.Cause = terminal, withdrawalCauses[terminal]
	event := approval.Event{Kind: approval.EventCorrected, Detail: closed.Cause}
	if closed.Decision != nil {
		d := *closed.Decision
		d.Result, d.Cause = approval.NotTaken, closed.Cause
		closed.Decision = &d
		event.Detail = "the decision had no effect: " + closed.Cause
	}
	closed.Revision++
	r.rt.Journal.Save(closed)
	r.rt.Journal.Audit(closed.Seq, event)
	r.rt.Log.Warn("a closed request was corrected", "id", closed.ID, "cause", event.Detail)
	r.requests.correctClosed(closed)
	r.cfg.Outbox.Correct(closed, now)
}

// lastClosed reads from the store the request that closed last under an id. It takes no lock.
func (r *Relay) lastClosed(ctx context.Context, id string) (*approval.Request, error) {
	closed, err := r.store.Closed(ctx, id)
	switch {
	case err != nil && ctx.Err() == nil:
		r.rt.Log.Error("could not look up a closed request", "cause", err)
		fallthrough
	case err != nil:
		return nil, ErrUnavailable
	case len(closed) == 0:
		return nil, ErrNotFound
	}
	return &closed[0], r.attachGuard(&closed[0].Question)
}
