// Package modelfake is a scripted model for the real Claude Code and Codex. It speaks just
// enough of Anthropic's Messages API and OpenAI's Responses API to make one tool call a turn.
package modelfake

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Done is what the model says once it has made all its calls.
const Done = "The script has ended."

// Call is a call of one of the agent's tools.
type Call struct {
	Tool string
	// Input is a JSON object, or the bare text for a free-form tool such as Codex's apply_patch.
	Input string
}

// Model serves one conversation. It finds its place in the script by counting the tool
// results in each request.
type Model struct {
	script []Call

	mu    sync.Mutex
	heard []string
}

// New returns a model that makes these calls in turn.
func New(script ...Call) *Model { return &Model{script: script} }

// Heard returns, as JSON, the result of each call that the agent has reported so far.
func (m *Model) Heard() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.heard)
}

// ServeHTTP answers both APIs.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var err error
	switch r.URL.Path {
	case "/v1/messages":
		err = m.serveMessages(w, r)
	case "/v1/responses":
		err = m.serveResponses(w, r)
	default:
		http.NotFound(w, r)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// next records the results so far, and returns the call that follows them, if any.
func (m *Model) next(results []string) (call Call, id string, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(results) > len(m.heard) {
		m.heard = results
	}
	if len(results) >= len(m.script) {
		return Call{}, "", false
	}
	return m.script[len(results)], fmt.Sprintf("call_%d", len(results)), true
}

func (m *Model) serveMessages(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Model    string
		Tools    []struct{}
		Messages []struct{ Content json.RawMessage }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return err
	}
	var results []string
	for _, message := range request.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // plain text holds no result
		for _, block := range blocks {
			if block.Type == "tool_result" {
				results = append(results, string(block.Content))
			}
		}
	}

	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": Done}, "end_turn"
	call, id, ok := m.next(results)
	if ok && len(request.Tools) > 0 { // a request without tools is for a title or the like
		block = object{"type": "tool_use", "id": id, "name": call.Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": call.Input}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return stream(w,
		object{"type": "message_start", "message": object{
			"id": "msg_" + id, "type": "message", "role": "assistant", "model": request.Model, "content": []object{}, "usage": usage,
		}},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"},
	)
}

func (m *Model) serveResponses(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Input []struct {
			Type   string
			Output json.RawMessage
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return err
	}
	var results []string
	for _, item := range request.Input {
		if item.Type == "function_call_output" || item.Type == "custom_tool_call_output" {
			results = append(results, string(item.Output))
		}
	}

	var item object
	switch call, id, ok := m.next(results); {
	case !ok:
		item = object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": Done}}}
	case json.Valid([]byte(call.Input)):
		item = object{"type": "function_call", "call_id": id, "name": call.Tool, "arguments": call.Input}
	default:
		item = object{"type": "custom_tool_call", "call_id": id, "name": call.Tool, "input": call.Input}
	}
	response := object{"id": fmt.Sprintf("resp_%d", len(results))}
	return stream(w,
		object{"type": "response.created", "response": response},
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": response},
	)
}

// object is a JSON object.
type object map[string]any

// stream sends server-sent events, each named after its type.
func stream(w http.ResponseWriter, events ...object) error {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		data, err := json.Marshal(event)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
	return nil
}
