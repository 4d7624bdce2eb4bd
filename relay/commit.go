package relay

import (
	"context"
	"sync/atomic"
	"time"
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
	due     time.Time       // when the journal's overdue timer fires for it; zero if that is not set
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
	c.waiters, j.company = nil, len(waiters)+len(j.next.waiters)
	j.mu.Unlock()
	for _, waiter := range waiters {
		close(waiter)
	}
	return c.err()
}

// closeAtEnd has the commit written once it has the company that is expected, and closes a
// channel when it has ended. The lock is held.
func (c *Commit) closeAtEnd(waiter chan struct{}) {
	if c.Ended() {
		close(waiter)
		return
	}
	if c.waiters = append(c.waiters, waiter); len(c.waiters) < c.journal.company {
		c.wantWithin(companyWait)
	} else {
		c.want()
	}
}

// wantWithin has the commit written after a while at the latest. The lock is held.
func (c *Commit) wantWithin(while time.Duration) {
	j := c.journal
	if due := j.now.Add(while); c == j.next && (c.due.IsZero() || due.Before(c.due)) {
		c.due = due
		j.overdue.Reset(while)
	}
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
