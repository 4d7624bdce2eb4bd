package relay

import (
	"context"
	"fmt"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
	"gaterelay/relay/schedule"
)

// Start loads the store and carries on from there until Stop. It runs no rule, so its time
// does not depend on the policy: the open requests are planned afterwards.
func Start(ctx context.Context, cfg Config, store journal.Store) (*Relay, error) {
	r := &Relay{
		cfg: cfg, store: store, guards: map[approval.Source]Guard{},
		caps: approval.Caps{}, lateAudited: map[lateChoice]bool{},
		stopped: stoppedRuns{at: map[run]time.Time{}, untold: map[run]string{}},
	}
	for _, guard := range cfg.Guards {
		r.guards[guard.Profile().Source] = guard
	}
	snapshot, err := r.load(ctx)
	if err != nil {
		return nil, fmt.Errorf("load the open requests: %w", err)
	}

	workers := schedule.NewWorkers()
	r.rt = Runtime{Journal: journal.New(store, workers), Workers: workers, Observer: cfg.Observer, Log: cfg.Log}
	r.rt.Clock = schedule.NewClock(r.rt.Journal.Change)
	r.standing = standingAnswers{rt: r.rt, policy: cfg.Policy, hashKey: cfg.HashKey}
	r.stopped.alarm.Value, r.sweeper.Value = r.tellOfStoppedRuns, r.sweep
	return r, r.rt.Journal.Change(func(now time.Time) {
		r.resume(snapshot, now)
		r.sweep(now)
		workers.Go(func() { _, _ = r.ApplyPolicy(workers.Running) }) // it fails only at a halt
	})
}

// load reads the store. Of each closed request it keeps only what the engine keeps while it
// serves, so that a start needs no more memory than serving did.
func (r *Relay) load(ctx context.Context) (journal.Snapshot, error) {
	now := schedule.Now()
	snapshot, err := r.store.Load(ctx, now)
	if err != nil {
		return snapshot, err
	}
	r.requests, r.auditedPolicy = newRegistry(snapshot.LastSeq), snapshot.PolicyHash
	for i := range snapshot.StandingAnswers {
		if err := r.attachGuard(&snapshot.StandingAnswers[i].Question); err != nil {
			return snapshot, err
		}
	}
	for i := range snapshot.Requests {
		request := &snapshot.Requests[i]
		if err := r.revive(request); err != nil {
			return snapshot, err
		}
		request.Examine()
		if request.Open() {
			r.recharge(request)
		}
	}
	for closed, err := range r.store.RecentlyClosed(ctx, now) {
		if err != nil {
			return snapshot, err
		}
		if err := r.revive(&closed); err != nil {
			return snapshot, err
		}
		r.recharge(&closed)
		r.requests.rememberClosed(&closed)
	}
	return snapshot, nil
}

// revive gives a stored request what the store does not hold.
func (r *Relay) revive(request *approval.Request) error {
	if request.Call == (approval.CallKey{}) { // stored under format 1
		request.Fingerprint = r.cfg.HashKey.Keyed(request.Fingerprint)
	}
	return r.attachGuard(&request.Question)
}

// recharge counts a stored request toward its rule's cap again.
func (r *Relay) recharge(request *approval.Request) {
	if request.Charged != "" {
		r.caps.Charge(request.Charged, request.ReceivedAt)
	}
}

// resume starts each part on what was loaded, and catches up on all that fell due while no
// engine ran.
func (r *Relay) resume(stored journal.Snapshot, now time.Time) {
	for _, guard := range r.cfg.Guards {
		guard.Start(r.rt, guardRequests{r})
	}
	if stored.Restored {
		r.rt.Log.Warn("the database is a restored backup: its grants are ended, and the outcome of its open requests is unknown")
		r.rt.Journal.Audit(0, approval.Event{Kind: approval.EventRestored})
		r.rt.Journal.NoteRestore()
	}
	r.notePolicy()
	r.standing.resume(stored.StandingAnswers, stored.Restored, now)

	var open []*entry
	bySeq := make(map[int64]*approval.Request, len(stored.Requests))
	for _, request := range stored.Requests {
		e := &entry{Request: request}
		bySeq[e.Seq] = &e.Request
		if e.Open() {
			open = append(open, e)
		}
	}
	r.cfg.Outbox.Start(r.rt, outboxEvents{r}, stored.Postings, bySeq, now)
	for _, e := range open {
		if r.cfg.Outbox.HasShown(&e.Request) {
			e.Admission = approval.Acknowledged
		}
		r.open(e, now)
		if !e.Pending() {
			e.guard.Acknowledged(&e.Request, now)
		}
	}
	for _, e := range open {
		if e.Open() && stored.Restored {
			r.doubtRestored(e)
		}
		if e.Open() && e.Decision != nil {
			r.resumeDecision(e, now)
		}
		r.proceed(e, now)
	}
}

// doubtRestored marks a request that was open in a restored backup. An approval that was on its
// way is not sent again, since somebody may have refused since; a refusal is. The card is left as it
// is while the request is open, because it may hold the only word of what was decided.
func (r *Relay) doubtRestored(e *entry) {
	e.Restored, e.Note = true, "The relay was restored from a backup, so this may already have been answered."
	if e.Decision != nil && e.Decision.Outcome.Allows() {
		r.dropDecision(e, true)
	}
	if e.Objection != nil {
		e.Decision, e.Objection = e.Objection, nil
	}
	if e.Decision != nil {
		e.endAttempt(approval.Unknown, causeRestored)
	}
	r.rt.Journal.Save(&e.Request)
}
