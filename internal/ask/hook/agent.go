package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Agent is a coding agent, by the name of its program.
type Agent string

// The agents.
const (
	Claude Agent = "claude"
	Codex  Agent = "codex"
)

// Agents lists every agent.
var Agents = []Agent{Claude, Codex}

// The events that the hook answers.
const (
	// PermissionRequest comes when the agent would prompt the person at its terminal.
	PermissionRequest = "PermissionRequest"
	// PostToolUse comes when a call has run, and PostToolUseFailure when it ran and failed.
	PostToolUse        = "PostToolUse"
	PostToolUseFailure = "PostToolUseFailure"
)

// Title is the agent's name in a sentence.
func (a Agent) Title() string {
	if a == Claude {
		return "Claude Code"
	}
	return "Codex"
}

// Events lists the events that the hook must be installed for.
func (a Agent) Events() []string {
	if a.promptsMeanwhile() {
		return []string{PermissionRequest, PostToolUse, PostToolUseFailure}
	}
	return []string{PermissionRequest}
}

// Home is the folder of the user's own settings for the agent.
func (a Agent) Home(getenv func(string) string) (string, error) {
	variable := "CODEX_HOME"
	if a == Claude {
		variable = "CLAUDE_CONFIG_DIR"
	}
	if folder := getenv(variable); folder != "" {
		return folder, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, "."+string(a)), err
}

// promptsMeanwhile reports whether the terminal shows its own prompt while the hook waits.
func (a Agent) promptsMeanwhile() bool { return a == Claude }

// canStop reports whether a denial can also end the run. Codex discards a denial that tries.
func (a Agent) canStop() bool { return a == Claude }

// asksTheKeyboard reports whether a tool is a question for the person at the terminal, which an
// approval would not answer.
func (a Agent) asksTheKeyboard(tool string) bool {
	return a == Claude && slices.Contains([]string{"AskUserQuestion", "ExitPlanMode"}, tool)
}

// isPurpose reports whether a tool's argument "description" is only the model's account of the
// call. For any other tool, such as an MCP server's, it is a real argument.
func (a Agent) isPurpose(tool, description string) bool {
	if a == Claude {
		return slices.Contains([]string{"Bash", "PowerShell", "Monitor", "Agent"}, tool)
	}
	// When a running command reaches a blocked host, Codex itself names the host there.
	return tool == "Bash" && !strings.HasPrefix(description, "network-access ")
}
