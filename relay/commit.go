package relay

import (
	"context"
	"sync/atomic"
)

// Commit is one transaction, from the time that it gathers changes until it has ended.
// Its methods are called without the lock, but for Ended and closeAtEnd. A nil Commit stands
// for one from before the engine started.
type Commit struct {
	journal *Journal
	wanted  atomic.Bool
	ended   chan struct{}
	failure error

	// These are guarded by the journal's lock.
	lingers bool            // the journal's overdue timer is set for it
	waiters []chan struct{} // to close when it has ended
}

func (j *Journal) newCommit() *Commit { return &Commit{journal: j, ended: make(chan struct{})} }

// Write returns once the commit has ended, and writes it itself if nobody else has.
// Call it before any outgoing call: even an empty commit proves that this process is
// still the active one.
func (c *Commit) Write() error {
	j := c.journal
	select {
	case <-c.ended:
		return c.err()
	case j.writing <- struct{}{}:
		defer func() { <-j.writing }()
	}
	if c.Ended() {
		return c.err()
	}

	j.mu.Lock()
	batch := &j.batch
	j.gathered.cut(batch)
	j.previous, j.next = c, j.newCommit()
	j.mu.Unlock()

	if j.failure == nil {
		if j.failure = j.store.Commit(context.Background(), batch); j.failure != nil {
			j.workers.Halt()
		}
	}
	batch.reset()
	c.failure = j.failure
	j.mu.Lock()
	close(c.ended)
	waiters := c.waiters
	c.waiters, j.loaded = nil, len(waiters) > 1
	j.mu.Unlock()
	for _, waiter := range waiters {
		close(waiter)
	}
	return c.err()
}

// closeAtEnd has the commit written, and closes a channel when it has ended. The lock is held.
func (c *Commit) closeAtEnd(waiter chan struct{}) {
	if c.Ended() {
		close(waiter)
		return
	}
	c.waiters = append(c.waiters, waiter)
	c.want()
}

func (c *Commit) want() {
	if !c.wanted.Swap(true) {
		c.journal.wanted.Signal()
	}
}

// Wait is Write for a caller with a deadline. It leaves the writing to another
// goroutine, so that a stuck disk cannot hold the caller past the end of ctx.
func (c *Commit) Wait(ctx context.Context) error {
	if !c.Ended() {
		c.want()
		select {
		case <-c.ended:
		case <-ctx.Done():
			return ErrUnavailable
		}
	}
	return c.err()
}

// Ended reports whether the commit has succeeded or failed.
func (c *Commit) Ended() bool { return c == nil || isClosed(c.ended) }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (c *Commit) err() error {
	if c != nil && c.failure != nil {
		return ErrUnavailable
	}
	return nil
}
