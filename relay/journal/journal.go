// Package journal holds the engine's one lock, and writes to the store what changes under it.
package journal

import (
	"context"
	"errors"
	"sync"
	"time"

	"gaterelay/relay/schedule"
)

// ErrUnavailable means that the engine has halted, or could not record a change in time.
var ErrUnavailable = errors.New("the relay cannot record anything just now")

// Journal runs the functions that read and change the engine's state.
//
// A function that changes something also names what it changed (Save, Audit and so on).
// That joins the next commit, so concurrent changes share a transaction. Whoever is about
// to show a change to the outside first waits for its Commit, without the lock.
//
// The first commit that fails halts the engine for good: its memory may then hold what
// the store does not, and only a new engine that loads the store can be trusted.
type Journal struct {
	store   Store
	workers *schedule.Workers
	wanted  schedule.Wakeup // tells writeBehind that the next commit is wanted

	mu       sync.RWMutex
	now      time.Time // when the lock was taken for a change
	gathered changes
	next     *Commit // will hold what is gathered
	previous *Commit // under way or done; nil before the first

	writing chan struct{} // a lock that a select can wait for; it guards failure
	failure error
}

// New returns a journal that writes until the workers halt.
func New(store Store, workers *schedule.Workers) *Journal {
	j := &Journal{store: store, workers: workers, wanted: schedule.NewWakeup(), writing: make(chan struct{}, 1)}
	j.next = j.newCommit()
	workers.Go(j.writeBehind)
	return j
}

// Read runs look, which must change nothing, under the lock. Several may run at once.
// After a halt it still runs, and may then see what the store does not hold.
func (j *Journal) Read(look func(now time.Time)) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	look(schedule.Now())
}

// Change runs change under the lock, and has what it changed committed soon. It returns
// ErrUnavailable, and runs nothing, once the engine has halted.
func (j *Journal) Change(change func(now time.Time)) (err error) {
	j.Conclude(func(now time.Time) {
		if j.workers.Halted() {
			err = ErrUnavailable
		} else {
			change(now)
		}
	})
	return err
}

// Record is Change, and then waits until all that change did or saw is in the store.
func (j *Journal) Record(ctx context.Context, change func(now time.Time)) error {
	var commit *Commit
	err := j.Change(func(now time.Time) {
		change(now)
		commit = j.Latest()
	})
	if err != nil {
		return err
	}
	return commit.Wait(ctx)
}

// Conclude is Change for the result of a call that began before a halt. It runs even
// after one, so that the last commit of a stop still records the result.
func (j *Journal) Conclude(change func(now time.Time)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.now = schedule.Now()
	change(j.now)
	if j.gathered.binding {
		j.next.want()
	}
}

// Provisionally marks what change records as something that no guard has been told of.
// Such changes ask for no commit of their own, and a commit that holds nothing else
// need not wait for the disk (see Batch.Provisional). The lock is held.
func (j *Journal) Provisionally(change func()) {
	binding := j.gathered.binding
	change()
	j.gathered.binding = binding
}

// Next returns the commit that is being gathered. The lock is held.
func (j *Journal) Next() *Commit { return j.next }

// Latest returns the first commit that covers every change so far. The lock is held.
func (j *Journal) Latest() *Commit {
	if j.gathered.empty() {
		return j.previous
	}
	return j.next
}

// writeBehind commits the changes that nobody else is about to write.
func (j *Journal) writeBehind() {
	for {
		select {
		case <-j.wanted:
			if next := j.upcoming(); next.wanted.Load() {
				_ = next.Write() // whoever waits for it hears of a failure
			}
		case <-j.workers.Running.Done():
			// Somebody may be waiting for what was gathered just before the halt.
			_ = j.Flush()
			return
		}
	}
}

// upcoming is Next without the lock.
func (j *Journal) upcoming() *Commit {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.next
}

// Flush writes what is gathered, and returns the store's own error if a commit has failed.
func (j *Journal) Flush() error {
	next := j.upcoming()
	_ = next.Write()
	return next.failure
}
