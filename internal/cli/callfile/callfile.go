// Package callfile reads a call that an operator has written down in order to try a
// policy on it: Gate's webhook payload, wardcell's question, or the body of POST /ask. Each
// may be cut down to the fields that a policy reads. The rest of the reading is done by the
// code that reads real requests, so that a call means here what it would mean there.
package callfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/approval"
	door "gaterelay/internal/ask/handler"
	"gaterelay/internal/httpx"
	"gaterelay/internal/wardcell"
	"gaterelay/internal/wardcell/handler"
	"gaterelay/internal/wording"
	"gaterelay/webhookin"
)

// defaultSandbox is the agent of a wardcell question whose file has no "sandbox".
const defaultSandbox = "sandbox"

// The keys that are read, and the names that a policy gives to Gate's.
var (
	gateKeys     = []string{"toolName", "agentId", "runId", "findings", "redactedPreview"}
	wardcellKeys = []string{"host", "port", "protocol", "method", "path", "zone", "sandbox"}
	askKeys      = []string{"tool", "arguments", "agent", "run", "directory", "purpose"}
	gateKeyFor   = map[string]string{"tool": "toolName", "agent": "agentId", "run": "runId", "preview": "redactedPreview"}
)

// argumentKeys are where a policy, a coding agent's hook or a model's API has a call's arguments.
var argumentKeys = []string{"args", "arguments", "command", "input", "toolinput"}

var decoding = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))

// Read reads the call in the file at path, or in stdin if path is "-". Its error is
// fs.ErrNotExist where there is no such file.
func Read(path string, stdin io.Reader) (approval.Question, error) {
	name, source := "standard input", stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return approval.Question{}, err
		}
		defer file.Close()
		name, source = path, file
	}
	var question approval.Question
	body, err := io.ReadAll(io.LimitReader(source, httpx.MaxBody+1))
	if err == nil {
		question, err = decode(bytes.TrimPrefix(body, []byte("\ufeff")))
	}
	if err != nil {
		return approval.Question{}, fmt.Errorf("%s: %w", name, err)
	}
	return question, nil
}

// object is a JSON object, with its keys as the decoder compares them: in lower case, and
// without "_" or "-".
type object map[string]jsontext.Value

func decode(body []byte) (approval.Question, error) {
	switch {
	case len(body) > httpx.MaxBody:
		return approval.Question{}, errors.New("the call is over 1 MiB")
	case !utf8.Valid(body):
		return approval.Question{}, errors.New("the file is not UTF-8 text; save it as that")
	}
	keys, err := readObject(body)
	if err != nil {
		return approval.Question{}, err
	}
	sandbox := keys["sandbox"]
	if params := keys["params"]; params != nil { // wardcell's whole JSON-RPC message
		body = params
		keys, err = readObject(params)
		if err != nil {
			return approval.Question{}, fmt.Errorf("params: %w", err)
		}
	}
	if keys["host"] != nil {
		if err := checkKeys(keys, wardcellKeys, map[string]string{"agent": "sandbox"}); err != nil {
			return approval.Question{}, err
		}
		return decodeWardcell(body, sandbox)
	}
	if keys["arguments"] != nil && keys["toolname"] == nil {
		if err := checkKeys(keys, askKeys, map[string]string{"agentid": "agent", "runid": "run", "cwd": "directory"}); err != nil {
			return approval.Question{}, err
		}
		return decodeAsk(keys)
	}
	if keys["redactedpreview"] == nil && slices.ContainsFunc(argumentKeys, func(key string) bool { return keys[key] != nil }) {
		return approval.Question{}, errors.New(`the call's arguments would not be read; write {"tool": "NAME", "arguments": {…}}, or for Gate give them as text in "redactedPreview"`)
	}
	if err := checkKeys(keys, gateKeys, gateKeyFor); err != nil {
		return approval.Question{}, err
	}
	if keys["toolname"] == nil {
		return approval.Question{}, errors.New(`a call needs "toolName", as in Gate's payload, "host", as in wardcell's question, or "tool" and "arguments", as for POST /ask`)
	}
	question, err := webhookin.DecodeCall(body)
	if slices.ContainsFunc(question.Findings, func(f approval.Finding) bool { return f.RuleID == "" }) {
		return approval.Question{}, errors.New(`each finding needs "ruleId", which is what a policy matches`)
	}
	return question, err
}

func readObject(body []byte) (object, error) {
	var asWritten object
	var syntax *jsontext.SyntacticError
	switch err := json.Unmarshal(body, &asWritten, decoding); {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, errors.New("a key is there twice")
	case errors.As(err, &syntax):
		line := 1 + bytes.Count(body[:min(int(syntax.ByteOffset), len(body))], []byte("\n"))
		return nil, fmt.Errorf("line %d: this is not JSON, which takes straight double quotes, no comments and no comma after the last item", line)
	case err != nil:
		return nil, errors.New("a call is one JSON object")
	}
	keys := object{}
	for key, value := range asWritten {
		keys[withoutSeparators.Replace(strings.ToLower(key))] = value
	}
	return keys, nil
}

// checkKeys refuses a key that was plainly meant for one that is missing, since the test
// would pass or fail on an empty field. Other keys are skipped, as they are in a request.
func checkKeys(keys object, known []string, renamed map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		nearest, _ := wording.Nearest(key, known)
		if meant := cmp.Or(renamed[key], nearest); meant != "" && keys[strings.ToLower(meant)] == nil {
			return fmt.Errorf("the key %+q is not read; did you mean %q?", key, meant)
		}
	}
	return nil
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "")

// defaultAgent is the agent of a call to the door whose file has no "agent". In a real call the key names it.
const defaultAgent = "agent"

// decodeAsk takes the agent out of the call, and leaves the rest to the door.
func decodeAsk(keys object) (approval.Question, error) {
	var agent string
	if name := keys["agent"]; name != nil && json.Unmarshal(name, &agent) != nil {
		return approval.Question{}, errors.New("agent must be a string")
	}
	delete(keys, "agent")
	body, err := json.Marshal(keys)
	if err != nil {
		return approval.Question{}, err
	}
	return door.TrialQuestion(cmp.Or(agent, defaultAgent), body)
}

// decodeWardcell takes what the question leaves out to be GET https://HOST/.
func decodeWardcell(params []byte, sandbox jsontext.Value) (approval.Question, error) {
	var call struct {
		wardcell.Destination
		Sandbox string `json:"sandbox"`
		URL     string `json:"url"`
	}
	err := json.Unmarshal(params, &call, decoding)
	if err == nil && sandbox != nil {
		err = json.Unmarshal(sandbox, &call.Sandbox, decoding)
	}
	if err != nil {
		return approval.Question{}, errors.New("in wardcell's question, port is a whole number and the other values are strings")
	}
	to := call.Destination
	if link, err := url.Parse(call.URL); err == nil && to.Path == "" && len(link.Path) > 1 {
		return approval.Question{}, errors.New(`the key "url" is not read; give its path as "path"`)
	}
	if strings.Contains(to.Path, "?") {
		return approval.Question{}, errors.New("wardcell removes the query string before it asks; leave it out of the path")
	}
	to.Port, to.Protocol = cmp.Or(to.Port, 443), cmp.Or(to.Protocol, wardcell.ProtocolHTTP)
	if to.Protocol == wardcell.ProtocolHTTP {
		to.Method, to.Path = cmp.Or(to.Method, "GET"), cmp.Or(to.Path, "/")
	}
	return handler.TrialQuestion(cmp.Or(call.Sandbox, defaultSandbox), to)
}
