// Package relay is the engine: the life of an approval request, from a guard's question
// to its close. It knows no HTTP, SQL or chat SDK. Its plain types are in package approval.
//
// To follow a request, read these files in order:
//
//	submit.go    a guard asks, and the request is masked, planned and opened
//	receipt.go   the guard hears within seconds whether anybody will see it
//	review.go    a person opens it (access.go, view.go, offer.go) and chooses (vote.go, fate.go)
//	decision.go  the decision of a rule or of people goes to the guard
//	close.go     deadlines, and the one function that closes a request
//	withdraw.go  the agent takes its question back, or corrects how it ended
//
// start.go carries on from the store, and policy.go follows a reload. inbox.go, agent.go and
// history.go list requests for an approver. grant.go, block.go and stop.go answer many at once.
//
// The other parts each own their state, and meet the Relay at a small interface:
//
//	package journal   the lock, and the commits to the store
//	outbox.go         cards, digests, reminders and edits in chat (package outbox)
//	guard.go          what is particular to a source (the packages that end in "guard")
package relay

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
	"gaterelay/relay/schedule"
)

// Config is what a Relay works with. Outbox and Guards hold state, so each Relay needs
// new ones.
type Config struct {
	// Policy returns the policy in force. It is called under the lock, so it must be quick.
	Policy   func() Policy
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

	// correcting lets one closed request at a time be read from the store, changed and written back.
	correcting sync.Mutex

	auditedPolicy string // the hash in the latest EventPolicyLoaded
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
	r.stopped.forgetOld(now)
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
