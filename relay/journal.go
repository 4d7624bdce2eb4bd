package relay

import (
	"context"
	"sync"
	"time"

	"gaterelay/relay/schedule"
)

// linger is how long, under load, a change that nobody waits for may wait to join a commit
// that somebody does. A small commit costs almost as much as a large one.
const linger = 10 * time.Millisecond

// companyWait is how long, under load, a commit waits for the receipts that it expects.
const companyWait = 2 * time.Millisecond

// Journal holds the engine's one lock, and writes to the store what changes under it.
//
// All state is read and changed inside a function passed to Change, Record or Conclude.
// There the code also names what it changed (Save, Audit and so on), which joins the
// next commit, so concurrent changes share a transaction. Whoever is about to show a
// change to the outside first waits for its Commit, without the lock.
//
// The first commit that fails halts the engine for good: its memory may then hold what
// the store does not, and only a new engine that loads the store can be trusted.
type Journal struct {
	store   Store
	workers *schedule.Workers
	wanted  schedule.Wakeup // tells writeBehind that a commit is wanted at once
	overdue *time.Timer     // tells it that a change has lingered for long enough

	mu       sync.Mutex
	now      time.Time // when the lock was taken
	gathered changes
	next     *Commit // will hold what is gathered
	previous *Commit // under way or done; nil before the first
	// company is how many receipts were waiting for the store when the latest commit ended.
	// Several are the sign of load, under which as many are expected for the next.
	company int

	writing chan struct{} // a lock that a select can wait for; it guards the fields below
	batch   Batch
	failure error
}

func newJournal(store Store, workers *schedule.Workers) *Journal {
	j := &Journal{store: store, workers: workers, wanted: schedule.NewWakeup(), overdue: time.NewTimer(linger), writing: make(chan struct{}, 1)}
	j.next = j.newCommit()
	workers.Go(j.writeBehind)
	return j
}

// Change runs change under the lock, and has what it changed committed soon. It returns
// ErrUnavailable, and runs nothing, once the engine has halted.
func (j *Journal) Change(change func(now time.Time)) error {
	j.mu.Lock()
	defer j.unlock()
	if j.workers.Halted() {
		return ErrUnavailable
	}
	j.now = schedule.Now()
	change(j.now)
	return nil
}

// Record is Change, and then waits until all that change did or saw is in the store.
func (j *Journal) Record(ctx context.Context, change func(now time.Time)) error {
	var commit *Commit
	if err := j.Change(func(now time.Time) { change(now); commit = j.Latest() }); err != nil {
		return err
	}
	return commit.Wait(ctx)
}

// Conclude is Change for the result of a call that began before a halt. It runs even
// after one, so that the last commit of a stop still records the result.
func (j *Journal) Conclude(change func(now time.Time)) {
	j.mu.Lock()
	defer j.unlock()
	j.now = schedule.Now()
	change(j.now)
}

// unlock also sees to it that what is gathered gets committed.
func (j *Journal) unlock() {
	switch next := j.next; {
	case !j.gathered.binding:
	case j.company > 1:
		next.wantWithin(linger)
	default:
		next.want()
	}
	j.mu.Unlock()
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
		overdue := false
		select {
		case <-j.wanted:
		case <-j.overdue.C:
			overdue = true
		case <-j.workers.Running.Done():
			// Somebody may be waiting for what was gathered just before the halt.
			_ = j.flush()
			return
		}
		j.mu.Lock()
		next := j.next
		due := next.wanted.Load() || overdue && !next.due.IsZero()
		j.mu.Unlock()
		if due {
			_ = next.Write()
		}
	}
}

// flush writes what is gathered, and returns the store's own error if a commit has failed.
func (j *Journal) flush() error {
	j.mu.Lock()
	next := j.next
	j.mu.Unlock()
	_ = next.Write()
	return next.failure
}
