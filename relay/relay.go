// Package relay is the life of an approval request, and its delivery to chat.
//
// Read it in this order:
//
//	submit.go    a guard asks, and hears within the budget whether anybody will see it
//	life.go      what is due for an open request, and the one function that closes it
//	delivery.go  which channels show it: the route, its fallback and its escalation
//	channel.go   one sender per channel, which folds a backlog into digests
//	posting.go   a posted message, edited until it is true
//	review.go    a person decides
//	decision.go  a decision goes to Gate
//	watch.go     Gate's review link shows that a request has closed
//
// One mutex guards all state. A change is made in memory and joins the next
// transaction (journal.go); no answer or outgoing call shows it before that
// commits. If a commit fails the Relay stops for good, and its successor starts
// from what the store holds, exactly as after a crash.
package relay

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// Config is what a Relay works with. Fields are required unless they say otherwise.
type Config struct {
	Policy   Policy
	Chats    map[string]Chat // by platform
	Observer Observer
	Log      *slog.Logger

	Gate      Gate // may be nil if no Gate asks
	WatchGate bool
	// IssueLink mints a link to the relay's own page. It is needed for wardcell,
	// and for Gate when OwnPageForGate is set.
	IssueLink      func(id string) (link string, digest TokenDigest)
	OwnPageForGate bool
	// MaxQuestions caps wardcell's open questions. One run may hold a quarter of them.
	MaxQuestions int
	// Stopping is closed when the process begins to shut down. Plugins are then
	// sent away, so their absence no longer withdraws their questions. Optional.
	Stopping <-chan struct{}
}

// stopGrace is how long Stop lets calls finish, so that their results are recorded.
const stopGrace = 2 * time.Second

// Relay keeps the open requests and acts on them. It is safe for concurrent use.
type Relay struct {
	cfg     Config
	journal *journal

	running    context.Context // ends when nothing new may begin
	halt       context.CancelFunc
	calls      context.Context // ends when outgoing calls are given up
	abortCalls context.CancelFunc
	workers    sync.WaitGroup

	mu          sync.Mutex
	clock       clock
	open        map[string]*entry
	closed      map[string]*tombstone
	runs        map[string][]*entry // wardcell's open questions
	questions   int                 // how many those are
	openText    int                 // bytes of text in open requests
	caps        Caps
	postings    map[int64]*posting
	channels    map[Destination]*channel
	platforms   map[string]*platform
	watchers    map[string]*watcher
	lastSeq     int64
	lastPosting int64
	sweeper     alarm
}

// Start loads the store and carries on from there until Stop. Previous, if not
// nil, is the stopped Relay that this one replaces: what it posted but could not
// record is recorded now, and not posted again.
func Start(ctx context.Context, cfg Config, store Store, previous *Relay) (*Relay, error) {
	snapshot, err := store.Load(ctx, time.Now())
	if err != nil {
		return nil, fmt.Errorf("load the open requests: %w", err)
	}
	r := &Relay{
		cfg:       cfg,
		journal:   newJournal(store),
		open:      map[string]*entry{},
		closed:    map[string]*tombstone{},
		runs:      map[string][]*entry{},
		caps:      Caps{},
		postings:  map[int64]*posting{},
		channels:  map[Destination]*channel{},
		platforms: map[string]*platform{},
		watchers:  map[string]*watcher{},
	}
	r.running, r.halt = context.WithCancel(context.Background())
	r.calls, r.abortCalls = context.WithCancel(context.Background())
	r.clock.tick = r.tick
	r.sweeper.value = r.sweep

	r.mu.Lock()
	defer r.unlock()
	r.restore(snapshot, previous)
	r.sweep(time.Now())
	r.spawn(r.writeBehind)
	return r, nil
}

// Done is closed when the Relay has stopped taking calls, by Stop or because the
// store failed. Stop must still be called.
func (r *Relay) Done() <-chan struct{} { return r.running.Done() }

// Drain waits until no working channel has a card to post or edit, or ctx ends.
// It is a courtesy: whatever is left is stored, and done after the next start.
func (r *Relay) Drain(ctx context.Context) {
	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for !r.idle() {
		select {
		case <-poll.C:
		case <-ctx.Done():
			return
		case <-r.Done():
			return
		}
	}
}

func (r *Relay) idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, c := range r.channels {
		if c.posts.progressing(now) || c.edits.progressing(now) {
			return false
		}
	}
	return true
}

// Stop ends the Relay's work and records what it can. It returns the store's
// error, if that is what stopped it.
func (r *Relay) Stop() error {
	r.mu.Lock()
	r.halt()
	r.clock.stop()
	r.mu.Unlock()

	patience := time.AfterFunc(stopGrace, r.abortCalls)
	r.workers.Wait()
	patience.Stop()
	r.abortCalls()
	last := r.pending()
	_ = r.commit(last)
	return last.failure
}

// lock takes the mutex for a public call, unless the Relay has stopped.
func (r *Relay) lock() error {
	r.mu.Lock()
	if r.stopped() {
		r.mu.Unlock()
		return ErrUnavailable
	}
	return nil
}

// unlock releases the mutex and has what changed under it committed soon.
func (r *Relay) unlock() {
	changed := r.journal.changed()
	r.mu.Unlock()
	if changed {
		signal(r.journal.wake)
	}
}

// await waits for a channel to close, without the mutex.
func (r *Relay) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	case <-r.Done():
	}
	return ErrUnavailable
}

func (r *Relay) stopped() bool { return r.running.Err() != nil }

// spawn runs work that Stop waits for, unless it is too late. The mutex is held.
func (r *Relay) spawn(work func()) bool {
	if r.stopped() {
		return false
	}
	r.workers.Go(work)
	return true
}

// signal wakes the reader of a channel that has room for one signal.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
