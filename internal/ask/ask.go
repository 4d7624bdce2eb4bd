// Package ask is the HTTP door, by which any agent can ask for an approval: the messages, and a
// client. It links no chat, database or engine code. Package handler is the relay's side.
//
//	POST   /ask       takes a Question
//	GET    /ask/{id}  waits for its Answer
//	DELETE /ask/{id}  withdraws it, for a Cause
//	GET    /ask       tells whose key this is
//
// docs/openapi.yaml is the contract, and a test holds the handler to it.
package ask

import (
	"bytes"
	"encoding/json"
	"time"
)

// Path is where the door is.
const Path = "/ask"

// The limits on a Question's texts, in bytes. A longer one is refused, never cut.
const (
	MaxID        = 128
	MaxName      = 255 // of Tool and Run
	MaxDirectory = 4 << 10
	MaxPurpose   = 4 << 10
)

// The limits on a Question's times.
const (
	DefaultTimeout = time.Hour
	MinTimeout     = time.Second
	MinLease       = 2 * time.Second
	MaxTime        = 7 * 24 * time.Hour // for both
)

// Question is a call that an agent wants to make. Only Tool and Arguments are needed.
type Question struct {
	// ID is the asker's own name for the question, so that asking can be repeated. It must
	// never be used for another.
	ID        string          `json:"id,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"` // an object
	Run       string          `json:"run,omitempty"`
	Directory string          `json:"directory,omitempty"`
	// Purpose is the agent's own claim. It is shown as that, and is no part of the call.
	Purpose string `json:"purpose,omitempty"`
	// Timeout is how long people have to decide.
	Timeout time.Duration `json:"-"`
	// Lease has the question withdrawn once nobody has polled for it for this long.
	Lease time.Duration `json:"-"`
	// CanStop offers "Stop the run".
	CanStop bool `json:"can_stop,omitempty"`
}

// MarshalJSON writes the times as seconds.
func (q Question) MarshalJSON() ([]byte, error) {
	type fields Question
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // which would spend six bytes of the relay's limit on each "<"
	err := encoder.Encode(struct {
		fields
		Timeout float64 `json:"timeout,omitempty"`
		Lease   float64 `json:"lease,omitempty"`
	}{fields(q), q.Timeout.Seconds(), q.Lease.Seconds()})
	return out.Bytes(), err
}

// Answer is how a question stands.
type Answer struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	// By names who decided, as the audit log does: people, or "rule:", "grant:" or "block:" and a name.
	By string `json:"by,omitempty"`
	// Reason says why the call may not go ahead. A person may have typed it.
	Reason string `json:"reason,omitempty"`
}

// State is where a question stands. Every state but Waiting is final, and only Approved lets
// the call go ahead.
type State string

// The states.
const (
	Waiting   State = "waiting"
	Approved  State = "approved"
	Denied    State = "denied"
	Stopped   State = "stopped" // denied, and the run should end
	Expired   State = "expired"
	Withdrawn State = "withdrawn"
)

// States lists every state.
var States = []State{Waiting, Approved, Denied, Stopped, Expired, Withdrawn}

// Cause is why an asker withdraws its question.
type Cause string

// The causes.
const (
	// Cancelled claims only that the agent no longer waits.
	Cancelled Cause = "cancelled"
	// AnsweredAtTerminal says that somebody answered at the agent's own prompt, and not how.
	AnsweredAtTerminal Cause = "answered_at_terminal"
	// RanAtTerminal says that the call was allowed there, and ran. It also corrects the record of
	// a question that has already closed without an approval.
	RanAtTerminal Cause = "ran_at_terminal"
)

// Causes lists every cause.
var Causes = []Cause{Cancelled, AnsweredAtTerminal, RanAtTerminal}

// Identity says whose key a call had.
type Identity struct {
	Agent string `json:"agent"`
}
