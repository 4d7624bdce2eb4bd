package journal

import (
	"context"
	"sync/atomic"

	"gaterelay/relay/schedule"
)

// Commit is one transaction, from the time that it gathers changes until it has ended.
// Its methods are called without the lock, but for Ended. A nil Commit stands for one
// from before the engine started.
type Commit struct {
	journal *Journal
	wanted  atomic.Bool
	ended   chan struct{}
	failure error // set before ended is closed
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
	batch := j.gathered.cut()
	j.previous, j.next = c, j.newCommit()
	j.mu.Unlock()

	if j.failure == nil {
		j.failure = j.store.Commit(context.Background(), batch)
	}
	if j.failure != nil {
		j.workers.Halt()
	}
	c.failure = j.failure
	close(c.ended)
	return c.err()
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
func (c *Commit) Ended() bool { return c == nil || schedule.IsClosed(c.ended) }

func (c *Commit) err() error {
	if c != nil && c.failure != nil {
		return ErrUnavailable
	}
	return nil
}
