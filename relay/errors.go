package relay

import (
	"errors"

	"gaterelay/relay/journal"
)

// Errors of Submit. They come wrapped with a cause that is fit to show the guard.
var (
	ErrConflict    = errors.New("this id is already known with other content")
	ErrSpent       = errors.New("this id belongs to a call that was approved earlier, and whose time is over")
	ErrExpired     = errors.New("the request has already expired")
	ErrRefused     = errors.New("no card can be posted")
	ErrUndelivered = errors.New("no card was posted in time")
	ErrFull        = errors.New("too many requests are open")
)

// Errors of Review and Decide.
var (
	// ErrNotFound is the same for an unknown id and a wrong token.
	ErrNotFound = errors.New("no such request")
	// ErrClosed is for the right token, or a named approver, of a request that has ended.
	ErrClosed       = errors.New("the request has closed")
	ErrNotApprover  = errors.New("not an approver of this request")
	ErrOwnAgent     = errors.New("the approval of the agent's own owner does not count")
	ErrAlreadyVoted = errors.New("this person's approval is already counted")
	ErrNotOffered   = errors.New("this request does not offer that choice")
	ErrDeciding     = errors.New("another decision is already being sent")
	// ErrOverruled means that a refusal took the place of an approval that was being sent.
	ErrOverruled = errors.New("somebody refused before the approval was seen to be taken")
	// ErrNotTaken means that Gate was not seen to take an approval, which may be tried again.
	ErrNotTaken = errors.New("the approval was not seen to be taken")
)

// NotOffered is ErrNotOffered with its cause, as a sentence that is fit to show the person.
type NotOffered string

func (why NotOffered) Error() string { return ErrNotOffered.Error() + ". " + string(why) }

func (NotOffered) Unwrap() error { return ErrNotOffered }

// ErrUnavailable means that the relay has stopped, or could not record the call.
// Any method may return it, and the call may be repeated.
var ErrUnavailable = journal.ErrUnavailable
