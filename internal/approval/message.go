package approval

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
	// BlockNotice announces a block. It has no link and pings nobody.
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

	// Block is what a BlockNotice announces. Its one request, if it has one, is where the block
	// was made. Database format 2 stored only that.
	Block *BlockNews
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

// EndedAlike reports whether two requests are the same call, and were closed by decisions
// that are alike. A notice gives them one line.
func (r *Request) EndedAlike(other *Request) bool {
	return r.SameCall(other) && r.State == Decided && other.State == Decided &&
		r.Decision != nil && other.Decision != nil && r.Decision.Alike(other.Decision)
}

// Ref identifies a posted message.
type Ref struct {
	Channel string
	ID      string
}
