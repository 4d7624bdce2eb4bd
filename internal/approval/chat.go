package approval

import (
	"context"
	"time"
)

// Chat is one chat platform. Its methods make one call each: the relay does all
// the pacing and retrying. Their errors are *ChatError, and they keep no
// reference to a Message.
type Chat interface {
	// Post sends a new message.
	Post(ctx context.Context, channel string, m Message) (Ref, Hold, error)
	// Edit replaces a message that Post sent.
	Edit(ctx context.Context, ref Ref, m Message) (Hold, error)
	// Share is the room that the request needs in a digest or a notice. It must be cheap.
	Share(r *Request) Share
	// Limits are the rates that the platform publishes.
	Limits() Limits
}

// Limits are a platform's rates. A zero Rate is no limit.
type Limits struct {
	PostsPerChannel Rate
	Edits           Rate // across all channels
	Calls           Rate // posts and edits together, across all channels
	// Beat is the unit of the times for which an agent's further requests are gathered
	// and go without a ping. It is a second at a platform's usual rates. With zero,
	// nothing is gathered.
	Beat time.Duration
}

// Rate allows N calls in any period of length Per.
type Rate struct {
	N   int
	Per time.Duration
}

// Hold is a platform's request for a pause. It may come with a success or an error.
type Hold struct {
	For   time.Duration
	Scope HoldScope
	// Limit is the rate that the platform says it allows this method in this channel, or
	// zero. It serves to plan ahead: only For holds a call back.
	Limit Rate
}

// HoldScope is which calls a Hold covers.
type HoldScope int

// The scopes of a Hold.
const (
	HoldChannel  HoldScope = iota // this method in this channel
	HoldMethod                    // this method in every channel
	HoldPlatform                  // every call
)

// Class is the kind of a failed call. It decides what the relay does next, and
// is a metric label.
type Class string

// The classes of failure.
const (
	ClassWait        Class = "wait"        // rate limited; a Hold comes with it
	ClassRetry       Class = "retry"       // may pass; the call may have taken effect
	ClassCredentials Class = "credentials" // the token is no good
	ClassChannel     Class = "channel"     // the bot may not post there
	ClassBody        Class = "body"        // this message is refused; a minimal one may pass
	ClassDeleted     Class = "deleted"     // the message to edit is gone, or the one that this Key posted
	ClassFrozen      Class = "frozen"      // the message is there but can no longer be edited
)

// ChatError is a failed call. It holds no secret and none of the agent's text.
type ChatError struct {
	Class Class
	Cause string // what happened, with the platform's own code
	Fix   string // what the operator should do, if anything
	// MaybeBody marks a ClassRetry failure that the message itself is known to cause at times.
	MaybeBody bool
}

func (e *ChatError) Error() string {
	if e.Fix == "" {
		return e.Cause
	}
	return e.Cause + ": " + e.Fix
}
