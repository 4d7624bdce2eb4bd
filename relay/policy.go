package relay

import "time"

// Policy says where a question goes and whether a rule answers it.
type Policy interface {
	// Plan sees the question before credentials are masked. It must be safe
	// for concurrent use.
	Plan(q *Question) Plan
}

// Plan is a policy's answer for one question.
type Plan struct {
	Route *Route // never nil
	// Verdicts are the rules that may decide. The first with room under its cap
	// does; with none, a person is asked.
	Verdicts []Verdict
	// Shadows are recorded and have no other effect.
	Shadows []Verdict
	// Note tells the reviewer why a matching rule does not decide. It holds
	// none of the agent's text.
	Note string
}

// Verdict is what a rule wants done. Outcome is one that the question offers.
type Verdict struct {
	Rule       string
	Outcome    Outcome
	MaxPerHour int // 0 for no cap
}

// Route is who hears of a request and who may decide it. It is stored with the
// request, so a reload changes nothing for those already open.
type Route struct {
	Name     string
	To       []Target // each Destination once
	Fallback []Target
	Brief    bool // leave the details to the review page

	RemindAfter   time.Duration // 0 for the default
	EscalateAfter time.Duration
	EscalateTo    []Target

	// Approvers are lower-case emails and "group:NAME". With none, whoever can
	// open the relay's page may decide.
	Approvers []string
	Quorum    int // 0 and 1 both mean one person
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
