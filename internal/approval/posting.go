package approval

import "time"

// Posting is the stored record of a message, from before its first attempt until
// nothing that it shows can change any more. The outbox owns it.
type Posting struct {
	ID       int64
	Key      string // Message.Key
	Kind     MessageKind
	To       Destination
	Members  []int64  // Request.Seq
	Mentions []string // whom the post pings
	More     []Tally
	Block    *BlockNews

	Counted   int  // Message.Counted
	Escalated bool // Message.Escalated

	Stage    Stage
	Ref      Ref // zero until the platform confirms the post
	PostedAt time.Time
	Shown    int  // the sum of the members' revisions that the message shows
	Minimal  bool // the platform has refused the agent's text

	Reminders  int       // how many have covered any of its members
	RemindedAt time.Time // the latest covered every member that was due by then
}

// Stage is where a message stands in its life:
//
//	Gathering ─► Attempted ─► Unconfirmed ─► Posted ─► Deleted or Frozen
//	                 └───────────────────────▲
//
// From any stage it may become Retired, and its record is then deleted.
type Stage string

// The stages of a message.
const (
	Gathering   Stage = ""            // it can still take members
	Attempted   Stage = "attempted"   // its members are fixed, so that a retry is the same message
	Unconfirmed Stage = "unconfirmed" // an attempt failed in such a way that it may have landed
	Posted      Stage = "posted"      // it is in the channel, and is kept true
	Deleted     Stage = "deleted"     // somebody removed it from the channel
	Frozen      Stage = "frozen"      // it is in the channel, but can no longer be edited
	Retired     Stage = "retired"     // the relay is done with it
)
