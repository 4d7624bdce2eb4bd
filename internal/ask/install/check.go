package install

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"gaterelay/internal/ask/asker"
	"gaterelay/internal/ask/hook"
)

// Level says how much a finding matters.
type Level int

// The levels.
const (
	OK      Level = iota
	Warning       // some calls will not reach the relay
	Failure       // none will
)

// Finding is one line of a check's report.
type Finding struct {
	Level     Level
	Text, Fix string
}

// Checker looks at the hook as an agent that was started in Directory would.
type Checker struct {
	Program   string // relay-ask's absolute path
	Directory string
	Getenv    func(string) string
	// ManagedSettings is the file in which an administrator overrides Claude Code's settings.
	ManagedSettings string
}

// inspection is the check of one agent.
type inspection struct {
	Checker
	hook      Hook
	findings  []Finding
	variables map[string]string // what the agent's settings add to the hook's environment
	absent    bool              // the hook was never installed
}

// Check reports on these agents. Given none, it reports on those that have the hook, and on the
// relay alone if neither has.
func (c Checker) Check(ctx context.Context, agents ...hook.Agent) []Finding {
	var findings []Finding
	for _, agent := range hook.Agents {
		if len(agents) > 0 && !slices.Contains(agents, agent) {
			continue
		}
		in := &inspection{Checker: c, hook: Hook{Agent: agent, Program: c.Program}, variables: map[string]string{}}
		if agent == hook.Claude {
			in.checkClaude(ctx)
		} else {
			in.checkCodex(ctx)
		}
		if in.absent && len(agents) == 0 {
			continue
		}
		for _, finding := range append(in.findings, checkRelay(ctx, in.getenv)) {
			finding.Text = agent.Title() + ": " + finding.Text
			findings = append(findings, finding)
		}
	}
	if findings == nil {
		return []Finding{checkRelay(ctx, c.Getenv), {Warning, "no coding agent has the hook", "run `relay-ask install claude` or `relay-ask install codex`"}}
	}
	return findings
}

func checkRelay(ctx context.Context, getenv func(string) string) Finding {
	const fix = "set RELAY_URL, and RELAY_ASK_KEY or RELAY_ASK_KEY_FILE, where the agent is started"
	client, err := asker.NewClient(getenv)
	if err != nil {
		return Finding{Failure, strings.ReplaceAll(err.Error(), "\n", "; "), fix}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	name, err := client.Agent(ctx)
	if err != nil {
		return Finding{Failure, err.Error(), "compare RELAY_URL and the key with what the relay's operator gave you"}
	}
	return Finding{Level: OK, Text: "the relay knows this key as " + name}
}

func (in *inspection) add(level Level, fix, format string, args ...any) {
	in.findings = append(in.findings, Finding{level, fmt.Sprintf(format, args...), fix})
}

func (in *inspection) getenv(name string) string {
	if value, set := in.variables[name]; set {
		return value
	}
	return in.Getenv(name)
}

func (in *inspection) reinstall() string {
	return "run `relay-ask install " + string(in.hook.Agent) + "`"
}

func (in *inspection) notInstalled() {
	in.absent = len(in.findings) == 0 // it may be in a file that could not be read
	in.add(Failure, in.reinstall(), "the hook is not installed")
}

// checkEntry looks at the entry for PermissionRequest.
func (in *inspection) checkEntry(entry installed, path string) {
	in.add(OK, "", "the hook is in %s", path)
	before, _ := shell.Fields(entry.before, in.getenv)
	for _, word := range before {
		if name, value, assigns := strings.Cut(word, "="); assigns {
			in.variables[name] = value
		}
	}
	words, _ := shell.Fields(entry.program, in.getenv)
	if _, err := exec.LookPath(cmp.Or(words...)); err != nil {
		in.add(Failure, in.reinstall(), "the hook's program, %s, is missing or cannot be run", entry.program)
	}
	const agentsDefault = 600 // seconds, in both
	if patience := time.Duration(cmp.Or(entry.Timeout, agentsDefault)) * time.Second; patience <= entry.timeout {
		in.add(Warning, in.reinstall(), "the agent ends the hook after %s, though people have %s to decide", patience, entry.timeout)
	}
	if !slices.Contains([]string{"", "*", ".*"}, entry.matcher) {
		in.add(Warning, `remove the hook's "matcher"`, "only tools that match %q are asked about", entry.matcher)
	}
	if entry.Async {
		in.add(Failure, `remove the hook's "async"`, "the agent does not wait for the hook's answer")
	}
}
