package relay

import (
	"context"
	"slices"
	"strings"
	"time"

	"gaterelay/relay/schedule"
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

// InboxLink returns the address of the inbox that lists an open request, or "" if none
// does, because its route names no approvers or its review page is not the relay's.
//
// Chat need not link to each request that has an inbox: its approvers reach the repeats
// of a call from the page of any one of them, and all the others from the inbox.
func (r *Request) InboxLink() string {
	if r.Route == nil || len(r.Route.Approvers) == 0 || r.Secrets.Link == r.Secrets.ReviewURL {
		return ""
	}
	page, _, _ := strings.Cut(r.Secrets.Link, "?") // the inbox, then the request's escaped id
	return page[:strings.LastIndexByte(page, '/')+1]
}

// HasInbox reports whether the request has an InboxLink.
func (h *Held) HasInbox() bool {
	return len(h.Route.Approvers) > 0 && new(h.Request()).InboxLink() != ""
}

// MessageKind is what a message is for.
type MessageKind string

// The kinds of message.
const (
	// Ask is a card, or with several requests a digest. It links to their review pages.
	Ask MessageKind = "ask"
	// Reminder says which requests of earlier Asks still wait. It has no link and is
	// never edited.
	Reminder MessageKind = "reminder"
	// Notice reports what rules, grants and blocks decided. It has no link and pings nobody.
	Notice MessageKind = "notice"
	// BlockNotice announces the block that was made on its one request. It has no link
	// and pings nobody.
	BlockNotice MessageKind = "block"
)

// Message is a view of one or more requests, as they stand now.
type Message struct {
	Kind MessageKind
	// Key is the same for every attempt at one post, across restarts, and for
	// no other post. It has at most 25 characters.
	Key      string
	Requests []Request
	Mentions []string // whom the post pings
	// Minimal leaves out all of the agent's text, because the platform refused it.
	Minimal bool

	// Counted is how many of an Ask's Requests, from the end, have no entry. They are
	// only counted, beside a link to the inbox.
	Counted   int
	Escalated bool // Ask: its requests went unanswered for as long as their routes allow

	ReplyTo Ref     // Reminder: the card that shows its requests; zero if there are several
	Unsure  bool    // Reminder: the relay cannot see whether these were answered
	More    []Tally // Notice: the decisions that did not fit
}

// MaxMentions is the most that one Target or Message names.
const MaxMentions = 10

// Tally counts like decisions.
type Tally struct {
	Rule     string
	Standing StandingKind // in place of Rule: the grant or block of the people in Votes
	Votes    []Vote
	Outcome  Outcome
	Result   Result
	Count    int
}

// Decision is what the counted decisions have in common.
func (t Tally) Decision() *Decision {
	return &Decision{Rule: t.Rule, Standing: t.Standing, Votes: t.Votes, Outcome: t.Outcome, Result: t.Result}
}

// Alike reports whether two decisions have one author, outcome and result.
func (d *Decision) Alike(other *Decision) bool {
	return d.Rule == other.Rule && d.Standing == other.Standing && d.Outcome == other.Outcome && d.Result == other.Result &&
		slices.EqualFunc(d.Votes, other.Votes, func(a, b Vote) bool { return a.By == b.By })
}

// EndedAlike reports whether two requests are the same call, and were closed by decisions
// that are alike. A notice gives them one line.
func (r *Request) EndedAlike(other *Request) bool {
	return r.SameCall(other) && r.decidedAlike(&other.Status)
}

// EndedAlike is that of the Requests.
func (h *Held) EndedAlike(other *Held) bool {
	return h.Call.sameAs(other.Call) && h.status.decidedAlike(other.status)
}

func (s *Status) decidedAlike(other *Status) bool {
	return s.State == Decided && other.State == Decided && s.Decision != nil && other.Decision != nil && s.Decision.Alike(other.Decision)
}

// Ref identifies a posted message.
type Ref struct {
	Channel string
	ID      string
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
type Rate = schedule.Rate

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
