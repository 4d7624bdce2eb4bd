package relay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gaterelay/internal/safetext"
)

const (
	// askerGrace is how long a plugin may be away between two calls.
	askerGrace = 5 * time.Second
	// restartGrace outlasts the plugin's own patience with a restart.
	restartGrace = 35 * time.Second
)

// asker is the plugin that waits for the answer to a wardcell question.
type asker struct {
	waiting int       // calls to Await under way
	due     time.Time // with none, when the plugin counts as gone
	closed  chan struct{}
}

func (e *entry) askerDue() time.Time {
	if e.asker == nil || e.asker.waiting > 0 {
		return never
	}
	return e.asker.due
}

// Await returns the status of a wardcell question once its close is recorded, or
// an open one when ctx ends. A question that nobody awaits is soon withdrawn.
func (r *Relay) Await(ctx context.Context, id string) (Status, error) {
	if err := r.lock(); err != nil {
		return Status{}, err
	}
	e := r.find(id)
	if e == nil || e.State == Open && e.asker == nil {
		r.mu.Unlock()
		return Status{}, ErrNotFound
	}
	if a := e.asker; a != nil {
		a.waiting++
		r.mu.Unlock()
		_ = r.await(ctx, a.closed)
		if err := r.lock(); err != nil {
			return Status{}, err
		}
		now := time.Now()
		a.waiting--
		a.due = now.Add(askerGrace)
		r.advance(e, now)
	}
	status, recorded := e.Status, e.recorded
	r.unlock()
	if status.State == Open {
		return status, nil
	}
	// The end of the caller's wait must not lose an answer that is moments away.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DeliveryBudget)
	defer cancel()
	if err := r.durable(ctx, recorded); err != nil {
		return Status{}, err
	}
	return status, nil
}

// EndRun withdraws a wardcell run's open questions.
func (r *Relay) EndRun(ctx context.Context, run string) error {
	if err := r.lock(); err != nil {
		return err
	}
	var recorded *transaction
	for _, e := range slices.Clone(r.runs[run]) {
		r.close(e, Withdrawn, "the run ended", time.Now())
		recorded = e.recorded
	}
	r.unlock()
	return r.durable(ctx, recorded)
}

func (r *Relay) loseAsker(e *entry, now time.Time) {
	select {
	case <-r.cfg.Stopping:
		e.asker.due = never
	default:
		r.close(e, Withdrawn, "the plugin stopped waiting", now)
	}
}

func (r *Relay) roomForQuestion(run string) error {
	if r.questions >= r.cfg.MaxQuestions {
		return fmt.Errorf("%w: the relay holds at most %d questions (RELAY_MAX_PENDING)", ErrFull, r.cfg.MaxQuestions)
	}
	if perRun := max(r.cfg.MaxQuestions/4, 1); len(r.runs[run]) >= perRun {
		return fmt.Errorf("%w: one run may hold %d questions, a quarter of RELAY_MAX_PENDING", ErrFull, perRun)
	}
	return nil
}

// extend lets an "always" answer the run's other questions that it covers. They are
// allowed once, since the first answer already saves the grant.
func (r *Relay) extend(granted *entry, now time.Time) {
	if granted.Source != SourceWardcell {
		return
	}
	for _, e := range slices.Clone(r.runs[granted.Run]) {
		if granted.covers(e) {
			e.Decision = &Decision{Outcome: Once, By: granted.Decision.By, Result: Taken}
			r.close(e, Decided, "covered by the answer to "+granted.ID, now)
		}
	}
}

func (e *entry) covers(other *entry) bool {
	a, b := e.Network, other.Network
	sameRoute := e.Route.Name == other.Route.Name &&
		e.Route.Quorum == other.Route.Quorum && slices.Equal(e.Route.Approvers, other.Route.Approvers)
	// Two masked texts can look alike and differ.
	sameHost := a.Host == b.Host && a.Port == b.Port && a.Protocol == b.Protocol && !safetext.Masked(a.Host)
	sameRequest := a.Method == b.Method && a.Path == b.Path && !safetext.Masked(a.Method+a.Path)
	outcome := e.Decision.Outcome
	return sameRoute && sameHost && (outcome == AlwaysHost || outcome == AlwaysRequest && sameRequest)
}
