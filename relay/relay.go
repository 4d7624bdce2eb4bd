// Package relay is the engine: the life of an approval request, from a guard's question
// to its close. It knows no HTTP, SQL or chat SDK.
//
// Relay owns the requests, each as a Held (held.go). To follow one, read these files in order:
//
//	submit.go    a guard asks, and the request is masked, routed and opened
//	receipt.go   the guard hears within seconds whether anybody will see it
//	review.go    a person opens it (access.go) and chooses (vote.go)
//	decision.go  the decision of a rule or of people goes to the guard
//	close.go     deadlines, and the one function that closes a request
//	restore.go   a new engine carries on from the store
//
// inbox.go lists requests for an approver. grant.go and halt.go answer many at once.
//
// The other parts each own their state, and meet the Relay at a small interface:
//
//	journal.go   the lock, and the commits to the Store (commit.go)
//	outbox.go    cards, digests, reminders and edits in chat (package outbox)
//	guard.go     what is particular to a source (packages gateguard and wardcellguard)
package relay

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
	"gaterelay/relay/schedule"
)

// Config is what a Relay works with. Outbox and Guards hold state, so each Relay needs
// new ones.
type Config struct {
	Policy   Policy
	Outbox   Outbox
	Guards   []Guard
	Observer Observer
	Log      *slog.Logger

	// IssueLink mints a link to the relay's own review page.
	IssueLink func(id string) (link string, digest approval.TokenDigest)
	// AlwaysOwnPage uses that page even for a guard that has a review page of its own.
	AlwaysOwnPage bool
	// HashKey keys each CallKey. It must be secret, and the same after a restart.
	HashKey approval.HashKey
}

// Runtime is what a Relay shares with its outbox and its guards. Clock and Workers are
// used under the Journal's lock.
type Runtime struct {
	Journal  *journal.Journal
	Clock    *schedule.Clock
	Workers  *schedule.Workers
	Observer Observer
	Log      *slog.Logger
}

// stopGrace is how long Stop lets calls finish, so that their results are recorded.
const stopGrace = 2 * time.Second

// Relay keeps the open requests and acts on them. It is safe for concurrent use: its
// exported methods take the journal's lock, and the others run under it.
//
// A Relay lasts while its process may write to the store. After a failed commit it
// refuses every call, and its successor starts from what the store holds, exactly as
// after a crash.
type Relay struct {
	cfg    Config
	rt     Runtime
	store  journal.Store
	guards map[approval.Source]Guard

	requests    registry
	caps        approval.Caps
	standing    standingAnswers
	stopped     stoppedRuns
	lateAudited map[lateChoice]bool
	sweeper     schedule.Alarm

	// reloads counts the calls of ApplyPolicy, so that Submit can tell that its plan is out of date.
	reloads atomic.Int64
}

// Start loads the store and carries on from there until Stop.
func Start(ctx context.Context, cfg Config, store journal.Store) (*Relay, error) {
	snapshot, err := store.Load(ctx, schedule.Now())
	if err != nil {
		return nil, fmt.Errorf("load the open requests: %w", err)
	}
	for request, err := range store.RecentlyClosed(ctx, schedule.Now()) {
		if err != nil {
			return nil, fmt.Errorf("load the recently closed requests: %w", err)
		}
		i, loaded := slices.BinarySearchFunc(snapshot.Requests, request.Seq, func(r approval.Request, seq int64) int { return cmp.Compare(r.Seq, seq) })
		if !loaded {
			snapshot.Requests = slices.Insert(snapshot.Requests, i, request)
		}
	}
	r := &Relay{
		cfg: cfg, store: store, guards: map[approval.Source]Guard{},
		requests: newRegistry(snapshot.LastSeq), caps: approval.Caps{}, lateAudited: map[lateChoice]bool{},
	}
	for _, guard := range cfg.Guards {
		r.guards[guard.Profile().Source] = guard
	}
	for _, q := range questionsIn(&snapshot) {
		if err := r.attachGuard(q); err != nil {
			return nil, fmt.Errorf("load the open requests: %w", err)
		}
	}

	workers := schedule.NewWorkers()
	r.rt = Runtime{Journal: journal.New(store, workers), Workers: workers, Observer: cfg.Observer, Log: cfg.Log}
	r.rt.Clock = schedule.NewClock(r.rt.Journal.Change)
	r.standing = standingAnswers{rt: r.rt, policy: cfg.Policy, hashKey: cfg.HashKey}
	r.stopped.by, r.stopped.alarm.Value = map[run]string{}, r.tellOfStoppedRuns
	r.sweeper.Value = r.sweep
	return r, r.rt.Journal.Change(func(now time.Time) {
		r.restore(snapshot, now)
		r.sweep(now)
	})
}

// attachGuard finds the guard that asks a question, and lets the question describe itself.
func (r *Relay) attachGuard(q *approval.Question) error {
	guard := r.guards[q.Source]
	if guard == nil {
		return fmt.Errorf("this relay has no guard for the source %q", q.Source)
	}
	q.Guard = guard
	return nil
}

// sweep forgets what is no longer needed, once a minute.
func (r *Relay) sweep(now time.Time) {
	r.requests.forgetClosed(now)
	r.caps.ForgetOld(now)
	clear(r.lateAudited)
	r.rt.Clock.Set(&r.sweeper, now.Add(time.Minute))
}

// Done is closed when the Relay has stopped taking calls, by Stop or because the
// store failed. Stop must still be called.
func (r *Relay) Done() <-chan struct{} { return r.rt.Workers.Running.Done() }

// Drain waits until no working channel has a card to post or edit, or ctx ends.
// It is a courtesy: whatever is left is stored, and done after the next start.
func (r *Relay) Drain(ctx context.Context) {
	_ = r.rt.Journal.Change(func(time.Time) { r.cfg.Outbox.Flush() }) // the loop meets the same error
	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for {
		var idle bool
		err := r.rt.Journal.Change(func(now time.Time) { idle = r.cfg.Outbox.Idle(now) })
		if idle || err != nil {
			return
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			return
		}
	}
}

// Stop ends the Relay's work and records what it can. It returns the store's
// error, if that is what stopped it.
func (r *Relay) Stop() error {
	r.rt.Journal.Conclude(func(time.Time) {
		r.rt.Workers.Halt()
		r.rt.Clock.Stop()
	})
	r.rt.Workers.Wait(stopGrace)
	return r.rt.Journal.Flush()
}
