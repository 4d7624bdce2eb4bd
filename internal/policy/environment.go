package policy

import (
	"time"

	"gaterelay/internal/approval"
)

// Environment is what a policy depends on outside its file: the relay's settings. A
// file is refused if these could not enforce what it says.
type Environment struct {
	Default   []approval.Target   // the channel "default"
	Platforms map[string]Platform // by the key that names them in a channel

	Approvers      []string // RELAY_APPROVERS, from ParseApprovers
	AnyoneWithLink bool     // RELAY_APPROVERS is the word AnyoneWithLink
	SignIn         bool     // the relay's page knows who is there
	SignInWith     string   // "slack" or "discord" where people sign in through the chat app
	SignInGroups   bool     // signing in tells the groups that "group:NAME" names

	Gate        bool          // Gate is enabled
	GateOwnPage bool          // Gate's requests are decided on the relay's own page
	GateTimeout time.Duration // how long Gate waits for an answer; 0 if that is unknown
	Wardcell    bool          // wardcell is enabled

	// MoreSources are enabled guards beyond the built-in ones, which a file can then name.
	MoreSources []Source

	// Offline skips the checks that depend on the deployment, for use in CI.
	Offline bool

	keys    bool // the file gives an agent a key, which opens the door
	running bool // this is a reload
}

// Platform is a chat platform that a channel can name. Its functions check an id as
// an operator typed it, and return the form that the relay uses.
type Platform struct {
	Configured   bool
	ParseChannel func(string) (string, error)
	ParseMention func(string) (string, error)
}

// enables reports whether the source's questions are known to arrive.
func (env *Environment) enables(s Source) bool {
	switch {
	case env.Offline:
		return false
	case s == gateSource:
		return env.Gate
	case s == wardcellSource:
		return env.Wardcell
	case s == askSource:
		return env.keys
	}
	return true
}

// decidedOnOwnPage reports whether the source's questions are decided on the relay's
// page, the only place where approvers can be enforced. Only Gate has another page.
func (env *Environment) decidedOnOwnPage(source approval.Source) bool {
	return source != approval.SourceGate || env.GateOwnPage
}
