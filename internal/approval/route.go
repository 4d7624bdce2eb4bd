package approval

import "time"

// Plan is a policy's answer for one question: who hears of it, which rules may
// decide it, and whether a person's grant may.
type Plan struct {
	Route *Route // never nil, and never modified
	// Verdicts are the rules that may decide, strictest first. The first with room
	// under its cap does; with none, a person is asked. They all refuse, or there
	// is exactly one and it approves.
	Verdicts []Verdict
	// Shadows are what shadow rules would have decided. They are recorded and have
	// no other effect.
	Shadows []Verdict
	// Note tells the reviewer why a matching rule does not decide. Of the agent's text it
	// holds at most a field's name, of letters, digits, "_" and "-".
	Note string

	// NoGrant, unless it is empty, tells the reviewer in one sentence why no grant
	// may be offered for this call or used on it. It holds none of the agent's text.
	NoGrant string
	// Overrides reports that a deny, stop or ask rule matched, outside shadow mode.
	// Such a rule beats every grant, even once its cap is spent, so NoGrant is set too.
	Overrides bool

	// PolicyHash names the policy that made this plan: the first 12 hexadecimal
	// digits of the file's SHA-256. It is empty where there is no policy file.
	PolicyHash string
}

// Verdict is what one rule wants done.
type Verdict struct {
	Rule       string
	Outcome    Outcome // one that the question offers
	MaxPerHour int     // 0 for no cap
}

// Route is who hears of a request and who may decide it. It is stored with the
// request, and never modified. See Under for what a reload does to it.
type Route struct {
	// Name is unique within a policy. A route's defaults depend on who asks, so for
	// any source but Gate the name ends in that source: "default (wardcell)".
	Name     string
	To       []Target // each Destination once
	Fallback []Target // used when no channel in To takes the post
	Brief    bool     // chat leaves the details to the review page

	RemindAfter   time.Duration // 0 for the default
	EscalateAfter time.Duration // 0 for never
	EscalateTo    []Target
	// EscalateApprovers join the Approvers once the request has been escalated.
	EscalateApprovers []string

	// Approvers are the people and groups who may decide, in the forms that Names
	// knows. With none, whoever can open the review page may decide.
	Approvers []string
	Quorum    int // how many of them must approve; 0 and 1 both mean one
	// Owner is the agent's owner, spelled as an approver is, or empty. Their approval counts
	// only if Approvers has the OwnerWord. They can always refuse.
	Owner string
	// MaxGrant is the longest that a grant made on this route may last. With 0,
	// the route has no grants.
	MaxGrant time.Duration
}

// Target is a channel and whom to ping there.
type Target struct {
	Destination
	Mentions []string // in the form that the platform's package returns from ParseMention
}

// Destination is one channel on one platform.
type Destination struct {
	Platform string // a key of Config.Chats
	Channel  string
}

func (d Destination) String() string { return d.Platform + " " + d.Channel }

// OwnerWord stands for the owner of the agent that asks, among a route's approvers.
const OwnerWord = "owner"
