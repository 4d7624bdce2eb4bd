package relay

import (
	"context"
	"slices"
	"time"
)

// journal gathers changes, so that concurrent ones share a commit.
type journal struct {
	store Store
	wake  chan struct{}

	// Guarded by the Relay's mutex.
	next     *transaction
	entries  []*entry
	postings []*posting
	finished []int64
	events   []Event

	// Guarded by turn, a lock that can be waited for in a select.
	turn    chan struct{}
	failure error
}

// transaction is the promise of one commit.
type transaction struct {
	done    chan struct{}
	failure error
}

func newJournal(store Store) *journal {
	return &journal{
		store: store,
		wake:  make(chan struct{}, 1),
		turn:  make(chan struct{}, 1),
		next:  &transaction{done: make(chan struct{})},
	}
}

func (t *transaction) err() error {
	if t.failure != nil {
		return ErrUnavailable
	}
	return nil
}

func (j *journal) changed() bool {
	return len(j.entries)+len(j.postings)+len(j.finished)+len(j.events) > 0
}

// save has the request written as it stands at the next commit.
func (r *Relay) save(e *entry) {
	e.recorded = r.journal.next
	if !e.unsaved {
		e.unsaved = true
		r.journal.entries = append(r.journal.entries, e)
	}
}

func (r *Relay) savePosting(p *posting) {
	if !p.unsaved {
		p.unsaved = true
		r.journal.postings = append(r.journal.postings, p)
	}
}

// audit adds an event to the same transaction as the changes around it.
func (r *Relay) audit(e *entry, event Event) {
	e.recorded = r.journal.next
	event.Request, event.At = e.Seq, time.Now()
	r.journal.events = append(r.journal.events, event)
}

// cut turns what has gathered into a batch, and starts the next transaction.
func (j *journal) cut() *Batch {
	batch := &Batch{Finished: j.finished, Events: j.events, Provisional: j.provisional()}
	batch.Added = make([]Request, 0, j.added())
	for _, e := range j.entries {
		if e.stored {
			batch.Changed = append(batch.Changed, e.Request)
		} else {
			batch.Added = append(batch.Added, e.Request)
		}
		e.stored, e.unsaved = true, false
	}
	for _, p := range j.postings {
		if !p.finished {
			batch.Postings = append(batch.Postings, p.Posting)
		}
		p.unsaved = false
	}
	j.entries, j.postings, j.finished, j.events = nil, nil, nil, nil
	j.next = &transaction{done: make(chan struct{})}
	return batch
}

func (j *journal) added() (n int) {
	for _, e := range j.entries {
		if !e.stored {
			n++
		}
	}
	return n
}

// provisional reports whether nobody has been told of, or is about to act on,
// anything in the next batch. A power cut could then lose it and break no promise.
func (j *journal) provisional() bool {
	matters := func(e *entry) bool { return e.stored || e.answered == nil || e.Decision != nil }
	for _, p := range j.postings {
		if p.Kind != Ask || slices.ContainsFunc(p.members, func(e *entry) bool { return e.answered == nil }) {
			return false
		}
	}
	onlyReceipts := !slices.ContainsFunc(j.events, func(e Event) bool { return e.Kind != EventReceived })
	return onlyReceipts && len(j.finished) == 0 && !slices.ContainsFunc(j.entries, matters)
}

func (r *Relay) pending() *transaction {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.journal.next
}

// commit returns once t has ended, and writes it itself if nobody else has. Even
// an empty transaction proves that this process may still act. The mutex is not held.
func (r *Relay) commit(t *transaction) error {
	j := r.journal
	select {
	case <-t.done:
		return t.err()
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
	}

	r.mu.Lock()
	if t != j.next {
		r.mu.Unlock()
		return t.err()
	}
	batch := j.cut()
	r.mu.Unlock()

	if j.failure == nil {
		if j.failure = j.store.Commit(context.Background(), batch); j.failure != nil {
			r.halt()
		}
	}
	t.failure = j.failure
	close(t.done)
	return t.err()
}

// durable waits for somebody else to commit t, so that a stuck disk cannot hold a
// caller past its deadline. Nil stands for a transaction from before the start.
func (r *Relay) durable(ctx context.Context, t *transaction) error {
	if t == nil {
		return nil
	}
	select {
	case <-t.done:
	case <-ctx.Done():
		return ErrUnavailable
	}
	return t.err()
}

// writeBehind commits the changes that no sender is about to commit itself.
func (r *Relay) writeBehind() {
	for {
		select {
		case <-r.journal.wake:
			r.mu.Lock()
			changed, next := r.journal.changed(), r.journal.next
			r.mu.Unlock()
			if changed {
				_ = r.commit(next)
			}
		case <-r.Done():
			return
		}
	}
}
