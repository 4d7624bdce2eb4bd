package journal

import (
	"context"
	"time"

	"gaterelay/internal/approval"
)

// Store is the right to write to the database, which one process holds at a time.
// The relay never calls Load or Commit concurrently, and stops for good at their first error.
type Store interface {
	Load(ctx context.Context, now time.Time) (Snapshot, error)
	// Commit makes the whole batch durable, or none of it. It fails in a process
	// that has lost the right to write. It keeps no reference to the batch.
	Commit(ctx context.Context, b *Batch) error
	// Closed returns the closed requests with exactly this id, newest first. It may
	// be called at any time, concurrently too. One that has a PageDigest is found
	// for at least a day after it closed.
	Closed(ctx context.Context, id string) ([]approval.Request, error)
}

// Snapshot is all that a relay needs to carry on where the last one stopped.
type Snapshot struct {
	// Requests are, by Seq, those that are open, those whose KeepUntil has not
	// passed, and the members of Postings.
	Requests        []approval.Request
	Postings        []approval.Posting        // by ID
	StandingAnswers []approval.StandingAnswer // by ID
	LastSeq         int64                     // the highest Seq of any stored request
}

// Batch is one transaction. Its parts apply in the order of the fields, and each
// slice in its own order. A request or posting may appear more than once.
type Batch struct {
	Added           []approval.Request
	Changed         []approval.Request        // only Status differs; a closed request's Secrets are erased
	Postings        []approval.Posting        // inserted, or replaced by ID
	Finished        []int64                   // IDs of postings to delete
	StandingAnswers []approval.StandingAnswer // inserted, or replaced by ID
	EndedAnswers    []int64                   // IDs of standing answers to delete
	Events          []approval.Event

	// Provisional marks a batch that only announces first posts of requests whose
	// guards have heard nothing yet. It must survive the end of the process, but
	// may reach the disk with the next batch, which comes before any answer.
	Provisional bool
}
