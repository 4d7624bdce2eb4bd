//go:build interop

package interop_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/interop"
	"gaterelay/internal/testing/modelfake"
	"gaterelay/internal/testing/rig"
)

// desk is a person's machine with Claude Code and Codex: a fresh home folder, a project, made-up
// keys, and a scripted model. The model is the proxy too, so that no call can leave loopback.
type desk struct {
	t             *testing.T
	env           rig.Env
	home, project string
	model         *modelfake.Model
}

const codexConfig = `model = "gpt-6-sol"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {plugins = false, apps = false}
tui.screen_reader_detection_done = true
projects.%q.trust_level = "trusted"
sandbox_mode = "read-only"
model_providers.scripted = {name = "scripted", base_url = "%s/v1", wire_api = "responses", env_key = "SCRIPTED_KEY"}
`

func newDesk(t *testing.T, script ...modelfake.Call) *desk {
	d := &desk{t: t, home: t.TempDir(), project: t.TempDir(), model: modelfake.New(script...)}
	model := httptest.NewServer(d.model)
	t.Cleanup(model.Close)

	// Installed without their scripts, the packages leave each program in a folder for this platform.
	bin, packages := t.TempDir(), interop.Installed(t, "node/node_modules")
	for name, pattern := range map[string]string{"claude": "@anthropic-ai/claude-code-*/claude", "codex": "@openai/codex-*/vendor/*/bin/codex"} {
		programs, _ := filepath.Glob(filepath.Join(packages, pattern))
		if len(programs) == 0 {
			t.Skipf("this test needs %s: run .ci/install", name)
		}
		check(t, os.Symlink(programs[0], filepath.Join(bin, name)))
	}
	check(t, os.Symlink(binaries.Ask, filepath.Join(bin, "relay-ask")))
	d.env = rig.Env{
		"HOME": d.home, "PATH": bin + ":/usr/bin:/bin", "SHELL": "/bin/bash", "LANG": "C.UTF-8", "TERM": "xterm-256color",
		"HTTPS_PROXY": model.URL, "HTTP_PROXY": model.URL, "NO_PROXY": "127.0.0.1",
		"ANTHROPIC_BASE_URL": model.URL, "ANTHROPIC_AUTH_TOKEN": "made-up", "SCRIPTED_KEY": "made-up", "CLAUDE_CODE_TMPDIR": d.home,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1",
	}
	check(t, os.Mkdir(filepath.Join(d.home, ".codex"), 0o700))
	writeFile(t, d.home, ".codex/config.toml", fmt.Sprintf(codexConfig, d.project, model.URL))
	writeFile(t, d.home, ".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"projects":{%q:{"hasTrustDialogAccepted":true}}}`, d.project))
	return d
}

// start runs a shell line in the project.
func (d *desk) start(line string) *rig.Process {
	cmd := rig.Command("/bin/sh", d.env, "-c", "exec "+line)
	cmd.Dir = d.project
	return start(d.t, cmd)
}

// run returns the output of a line, which must exit with that status.
func (d *desk) run(status int, line string) string {
	d.t.Helper()
	process := d.start(line)
	if got := process.Wait(); got != status {
		d.t.Fatalf("%s exited with %d, want %d", line, got, status)
	}
	return process.Output()
}

func (d *desk) has(file string) bool {
	_, err := os.Stat(filepath.Join(d.project, file))
	return err == nil
}

// terminal is an agent's own interface, in tmux.
type terminal struct {
	t    *testing.T
	tmux func(args ...string) string
}

func (d *desk) openTerminal(line string) terminal {
	program, err := exec.LookPath("tmux")
	if err != nil {
		d.t.Skip("this test needs tmux: run .ci/install")
	}
	tmux := func(args ...string) string {
		cmd := rig.Command(program, d.env, append([]string{"-f", os.DevNull, "-S", "tmux.sock"}, args...)...)
		cmd.Dir = d.home // a socket's path must be short
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	var pid int
	_, err = fmt.Sscan(tmux("new-session", "-dP", "-F", "#{pane_pid}", "-x", "200", "-y", "50", "-c", d.project, line), &pid)
	check(d.t, err)
	d.t.Cleanup(func() {
		if d.t.Failed() {
			d.t.Logf("the terminal shows:\n%s", tmux("capture-pane", "-p"))
		}
		_ = syscall.Kill(-pid, syscall.SIGKILL) // so that it writes no more while its folders are removed
		tmux("kill-server")
	})
	return terminal{d.t, tmux}
}

func (term terminal) await(text string) {
	term.t.Helper()
	await.Until(term.t, fmt.Sprintf("%q in the terminal", text), func() bool { return strings.Contains(term.tmux("capture-pane", "-p"), text) })
}

// pressUntil repeats a key, since a prompt ignores those that come just after it appears.
func (term terminal) pressUntil(key, what string, done func() bool) {
	term.t.Helper()
	var pressed time.Time
	await.Until(term.t, what, func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > time.Second {
			term.tmux("send-keys", key)
			pressed = time.Now()
		}
		return false
	})
}

func toolCall(tool string, input map[string]string) modelfake.Call {
	text, _ := json.Marshal(input)
	return modelfake.Call{Tool: tool, Input: string(text)}
}

// shellCall is a command that the agent needs permission for.
func shellCall(agent, command string) modelfake.Call {
	if agent == "claude" {
		return toolCall("Bash", map[string]string{"command": command, "description": "Make a marker"})
	}
	return toolCall("exec_command", map[string]string{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "Make a marker"})
}

// editCall writes a new file in the project.
func editCall(agent, file string) modelfake.Call {
	if agent == "claude" {
		return toolCall("Write", map[string]string{"file_path": file, "content": "hello\n"})
	}
	return modelfake.Call{Tool: "apply_patch", Input: "*** Begin Patch\n*** Add File: " + file + "\n+hello\n*** End Patch"}
}
