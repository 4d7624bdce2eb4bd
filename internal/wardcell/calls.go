package wardcell

// The plugin POSTs JSON to these paths, with the shared secret as a bearer token.
// Every call may be repeated.
const (
	PathAsk  = "/wardcell/ask"  // Ask, answered with a Reply at once
	PathWait = "/wardcell/wait" // Wait, answered with a Reply within longpoll.Hold
	PathEnd  = "/wardcell/end"  // Run, answered with 204
)

// MaxMessage bounds, in bytes, a line from wardcell and the body of a call.
const MaxMessage = 64 << 10

// Run identifies one run of a sandbox. All sandboxes share the secret, so it is
// the random Key that keeps one away from another's questions. The relay keeps
// and shows only hashes of it.
type Run struct {
	Key string `json:"run_key"`
}

// HasKey reports whether the key is too long to guess: as long as one from crypto/rand.Text.
func (r Run) HasKey() bool { return len(r.Key) >= 26 }

// Ticket identifies a question. The plugin numbers its questions itself, so
// nothing depends on wardcell's ids being unique.
type Ticket struct {
	Run
	Number uint64 `json:"number"`
}

// Ask is a new question.
type Ask struct {
	Ticket
	Sandbox     string      `json:"sandbox"`
	Destination Destination `json:"destination"`
}

// Wait asks for a question's answer.
type Wait struct {
	Ticket
	// Probe asks for a prompt reply instead of a long poll.
	Probe bool `json:"probe,omitempty"`
}

// Reply holds either Waiting or an Answer.
type Reply struct {
	Waiting bool    `json:"waiting,omitempty"`
	Answer  *Answer `json:"answer,omitempty"`
}

// Valid reports whether the reply can be acted on.
func (r Reply) Valid() bool {
	if r.Answer == nil {
		return r.Waiting
	}
	return !r.Waiting && r.Answer.Explicit()
}
