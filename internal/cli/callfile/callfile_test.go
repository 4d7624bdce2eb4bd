package callfile_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/callfile"
)

func read(text string) (approval.Question, error) { return callfile.Read("-", strings.NewReader(text)) }

func TestCallsAsPeopleWriteThem(t *testing.T) {
	type call struct {
		Agent, Tool, Preview string
		Network              *approval.Network
		Outcomes             int
	}
	web := &approval.Network{Host: "a.example.com", Domain: "example.com", Port: 443, Protocol: "http", Method: "GET", Path: "/"}
	for text, want := range map[string]call{
		`{"tool": "Bash", "arguments": {"command": "ls"}, "id": "a", "timeout": "5m"}`: {Agent: "agent", Tool: "Bash", Preview: `{"command":"ls"}`, Outcomes: 2},
		`{"tool": "Bash", "arguments": {}, "agent": "ci", "can_stop": true}`:           {Agent: "ci", Tool: "Bash", Preview: `{}`, Outcomes: 3},
		`{"toolName": "ls"}`: {Tool: "ls", Outcomes: 3},
		"\ufeff{\r\n\"Tool_Name\": \"ls\", \"AgentId\": \"bot\", \"outcomes\": [\"deny\"]}":                {Agent: "bot", Tool: "ls", Outcomes: 1},
		`{"approvalId": "9c…", "toolName": "ls", "redactedPreview": "-l", "token": "…", "expiresAt": ""}`:  {Tool: "ls", Preview: "-l", Outcomes: 3},
		`{"host": "A.example.com.", "url": "https://a.example.com/"}`:                                      {Agent: "sandbox", Network: web, Outcomes: 4},
		`{"id": "1", "method": "approvals.network", "sandbox": "ci", "params": {"host": "a.example.com"}}`: {Agent: "ci", Network: web, Outcomes: 4},
		`{"host": "a.example.com", "port": 22, "protocol": "tcp", "sandbox": "ci"}`: {
			Agent: "ci", Network: &approval.Network{Host: "a.example.com", Domain: "example.com", Port: 22, Protocol: "tcp"}, Outcomes: 3,
		},
	} {
		q, err := read(text)
		if diff := cmp.Diff(want, call{q.Agent, q.Tool, q.Preview, q.Network, len(q.Outcomes)}); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestBadCallsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		``:                                      "line 1: this is not JSON",
		"{\n\"toolName\": \"ls\",\n\n// why\n}": "line 4: this is not JSON",
		`[]`:                                    "one JSON object",
		`{}`:                                    `needs "toolName"`,
		`{"tool": "ls", "arguments": "-l"}`:     "an object",
		`{"tool": "ls", "arguments": {}, "cwd": "/"}`:       `did you mean "directory"?`,
		`{"tool_name": "Bash", "tool_input": {}}`:           "arguments would not be read",
		`{"toolName": "Bash", "arguments": {}}`:             "arguments would not be read",
		`{"tool": "Bash", "args": {}}`:                      "arguments would not be read",
		`{"toolName": ""}`:                                  "lacks toolName",
		`{"toolName": "a", "toolName": "b"}`:                "twice",
		`{"toolName": "ls", "findings": [{"id": "a"}]}`:     `needs "ruleId"`,
		`{"host": "a.test", "url": "https://a.test/admin"}`: `give its path as "path"`,
		`{"host": "a.test", "path": "/a?b=1"}`:              "query string",
		`{"tool": "ls"}`:                                    `did you mean "toolName"?`,
		`{"toolName": "ls", "preview": "rm -rf /"}`:         `did you mean "redactedPreview"?`,
		`{"toolName": "ls", "finding": []}`:                 `did you mean "findings"?`,
		`{"toolName": "ls", "findings": ["shell"]}`:         "findings/0 must be an object",
		`{"host": "a.test", "agent": "ci"}`:                 `did you mean "sandbox"?`,
		`{"host": "a.test", "port": "22"}`:                  "whole number",
		`{"host": "3221225991"}`:                            "malformed",
		"\xff\xfe{\x00":                                     "not UTF-8",
		strings.Repeat(" ", 1<<20+1):                        "over 1 MiB",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}
