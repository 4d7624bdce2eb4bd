package install

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/asker"
	"gaterelay/internal/ask/hook"
	"gaterelay/internal/wording"
)

// margin is how much longer than people have to decide the agent waits for the hook, so that the
// hook always ends first.
const margin = time.Minute

// A group is the hooks for some tools, in the form that both agents share.
type group struct {
	Matcher string  `json:"matcher,omitempty"` // which tools; empty for all
	Hooks   []Entry `json:"hooks"`
}

// Entry is one hook in an agent's settings.
type Entry struct {
	Type    string  `json:"type"`
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitzero"` // in seconds
	Async   bool    `json:"async,omitzero"`   // the agent does not wait for it
	// Status is what the terminal shows meanwhile.
	Status string `json:"statusMessage,omitempty"`
}

// Hook is how an agent should start the hook.
type Hook struct {
	Agent   hook.Agent
	Program string // relay-ask's absolute path
	// Timeout is how long people have to decide. Given none, AddTo keeps what is installed.
	Timeout time.Duration
}

// Entry returns the hook's entry for an event.
func (h Hook) Entry(event string) Entry {
	entry := Entry{Type: "command", Command: h.command()}
	if event != hook.PermissionRequest {
		entry.Async = true
		return entry
	}
	if h.Timeout != ask.DefaultTimeout {
		entry.Command += " --timeout " + h.Timeout.String()
	}
	if h.Agent == hook.Codex { // which shows no prompt of its own
		entry.Status = "Waiting for an approval"
	}
	entry.Timeout = (h.Timeout + margin).Round(time.Second).Seconds()
	return entry
}

func (h Hook) command() string { return h.quotedProgram() + " hook " + string(h.Agent) }

func (h Hook) quotedProgram() string {
	if runtime.GOOS != "windows" {
		return asker.ShellLine(h.Program)
	}
	// Git Bash, PowerShell and cmd all read forward slashes, and a path with no space in it.
	path := filepath.ToSlash(h.Program)
	if strings.Contains(path, " ") {
		return `"` + path + `"`
	}
	return path
}

// commandLine is the command of an entry that starts the hook, in its parts.
type commandLine struct {
	before  string // what its owner put first, such as "RELAY_URL=https://relay.example.com " or "op run -- "
	program string // still quoted
	after   string // what follows the agent's name
	timeout time.Duration
}

const shellWord = `(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+`

var (
	hookCommand = regexp.MustCompile(`^\s*((?:` + shellWord + `\s+)*)(` + shellWord + `)\s+hook\s+(\w+)(.*)$`)
	timeoutFlag = regexp.MustCompile(`\s+--?timeout[= ]+(\S+)`)
)

// parse reports whether a command starts this hook, from wherever relay-ask was at the time.
func (h Hook) parse(command string) (commandLine, bool) {
	parts := hookCommand.FindStringSubmatch(command)
	if parts == nil || parts[3] != string(h.Agent) || !strings.Contains(parts[2], "relay-ask") && parts[2] != h.quotedProgram() {
		return commandLine{}, false
	}
	line := commandLine{before: parts[1], program: parts[2], after: parts[4], timeout: ask.DefaultTimeout}
	if flag := timeoutFlag.FindStringSubmatch(line.after); flag != nil {
		line.timeout, _ = wording.ParseDuration(flag[1])
	}
	return line, true
}

// installed is an entry for the hook that was found in an agent's settings.
type installed struct {
	Entry
	commandLine
	matcher      string
	group, index int
}

func (h Hook) findIn(groups []group) (installed, bool) {
	for g, group := range groups {
		for i, entry := range group.Hooks {
			if line, ours := h.parse(entry.Command); ours {
				return installed{entry, line, group.Matcher, g, i}, true
			}
		}
	}
	return installed{}, false
}

// settings is what matters here of a settings file. Only Claude Code has more than Hooks.
type settings struct {
	Hooks                 map[string][]group        `json:"hooks"` // by event
	DisableAllHooks       *bool                     `json:"disableAllHooks"`
	AllowManagedHooksOnly bool                      `json:"allowManagedHooksOnly"`
	Env                   map[string]jsontext.Value `json:"env"`
	Permissions           struct {
		DefaultMode string   `json:"defaultMode"`
		Allow       []string `json:"allow"`
		Ask         []string `json:"ask"`
	} `json:"permissions"`
}

func readSettings(path string) (document, settings, error) {
	var s settings
	doc, err := readDocument(path)
	if err != nil {
		return nil, s, err
	}
	err = json.Unmarshal(doc, &s) // unlike encoding/json, it minds the case of names, as the agents do
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		err = fmt.Errorf("%s has the wrong kind of value at %s", path, wrong.JSONPointer)
	}
	return doc, s, err
}
