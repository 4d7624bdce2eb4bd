package journal

import (
	"context"
	"iter"
	"time"

	"gaterelay/internal/approval"
)

// Store is the right to write to the database, which one process holds at a time.
// The relay never calls Load or Commit concurrently, and stops for good at their first error.
type Store interface {
	Load(ctx context.Context, now time.Time) (Snapshot, error)
	// RecentlyClosed streams, by Seq, the closed requests whose KeepUntil has not passed, those
	// in the Snapshot included. It holds only a few at a time. An error is the last item.
	RecentlyClosed(ctx context.Context, now time.Time) iter.Seq2[approval.Request, error]
	// Commit makes the whole batch durable, or none of it. It fails in a process
	// that has lost the right to write. It keeps no reference to the batch.
	Commit(ctx context.Context, b *Batch) error
	// Closed returns the closed requests with exactly this id, newest first. It may
	// be called at any time, concurrently too. One that has a PageDigest is found
	// for at least a day after it closed.
	Closed(ctx context.Context, id string) ([]approval.Request, error)
	// Recent streams closed requests, the latest to close first, until the caller has enough.
	// It may be called at any time, concurrently too. An error is the last item.
	Recent(ctx context.Context, f RecentFilter) iter.Seq2[approval.Request, error]
}

// RecentFilter selects closed requests. A zero field selects all.
type RecentFilter struct {
	Source       approval.Source // with Agent, selects one agent
	Agent        string
	Run          string    // runs of different agents may have one name
	NotAutomatic bool      // leaves out what a rule, a grant or a block decided
	Since        time.Time // the earliest ClosedAt
	Before       Closing   // where an earlier reading stopped
}

// Closing is a request's place in the order of closing.
type Closing struct {
	At  time.Time
	Seq int64
}

// Snapshot is all that a relay needs to carry on where the last one stopped.
type Snapshot struct {
	// Requests are, by Seq, those that are open and the members of Postings.
	Requests        []approval.Request
	Postings        []approval.Posting        // by ID
	StandingAnswers []approval.StandingAnswer // by ID
	LastSeq         int64                     // the highest Seq of any stored request
	PolicyHash      string                    // the Detail of the latest EventPolicyLoaded, or empty
	// Restored says that the database is a restored backup, so that people may have decided,
	// and grants may have ended, without its knowing. It lasts until a Batch has RestoreNoted.
	Restored bool
}

// Batch is one transaction. Its parts apply in the order of the fields, and each
// slice in its own order. A request or posting may appear more than once.
type Batch struct {
	Added           []approval.Request
	Changed         []approval.Request        // only Status differs; a closed request's Secrets are erased
	Rerouted        []approval.Request        // only Route differs
	Postings        []approval.Posting        // inserted, or replaced by ID
	Finished        []int64                   // IDs of postings to delete
	StandingAnswers []approval.StandingAnswer // inserted, or replaced by ID
	EndedAnswers    []int64                   // IDs of standing answers to delete
	Events          []approval.Event
	RestoreNoted    bool // ends Snapshot.Restored

	// Provisional marks a batch that only announces first posts of requests whose
	// guards have heard nothing yet. It must survive the end of the process, but
	// may reach the disk with the next batch, which comes before any answer.
	Provisional bool
}
