package hook

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/ask"
)

// maxEvent is far above what the relay takes, since the event after a call also holds its output.
const maxEvent = 64 << 20

// event is what both agents write to a hook's standard input. Neither gives the call an id.
type event struct {
	Name       string          `json:"hook_event_name"`
	Session    string          `json:"session_id"`
	Subagent   string          `json:"agent_id"` // empty for the main conversation
	Directory  string          `json:"cwd"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`
	DurationMS *float64        `json:"duration_ms"` // of a call that has run
}

func readEvent(in io.Reader) (event, error) {
	var e event
	if err := json.NewDecoder(io.LimitReader(in, maxEvent)).Decode(&e); err != nil {
		return e, fmt.Errorf("the hook's input is not the agent's JSON: %w", err)
	}
	if e.Name == "" {
		return e, errors.New("the hook's input names no event")
	}
	return e, nil
}

// question puts the call to the relay, under an id of its own: an agent that repeats a call
// is asked about again.
func (e event) question(agent Agent) (ask.Question, error) {
	q := ask.Question{ID: rand.Text(), Tool: e.Tool, Run: e.Session, Directory: e.Directory, CanStop: agent.canStop()}
	var err error
	q.Arguments, q.Purpose, err = e.splitPurpose(agent)
	if err != nil {
		return q, fmt.Errorf("the call's arguments cannot be read: %w", err)
	}
	if len(q.Purpose) > ask.MaxPurpose {
		q.Purpose = strings.ToValidUTF8(q.Purpose[:ask.MaxPurpose-len("…")], "") + "…"
	}
	return q, nil
}

// splitPurpose takes the model's description out of the arguments, so that one command described
// in two ways is the same call. The other arguments keep their order.
func (e event) splitPurpose(agent Agent) (arguments []byte, purpose string, err error) {
	decoder := jsontext.NewDecoder(bytes.NewReader(e.Input))
	opening, err := decoder.ReadToken()
	if err != nil || opening.Kind() != '{' {
		return nil, "", errors.New("they are not an object")
	}
	var kept [][]byte
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err != nil {
			return nil, "", err
		}
		member := fmt.Appendf(nil, "%s:", []byte(name))
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, "", err
		}
		var description string
		isText := string(member) == `"description":` && json.Unmarshal(value, &description) == nil
		if isText && agent.isPurpose(e.Tool, description) {
			purpose = description
		} else {
			kept = append(kept, append(member, value...))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(kept, []byte(","))), purpose, nil
}
