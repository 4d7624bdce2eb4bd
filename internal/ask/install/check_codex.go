package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gaterelay/internal/ask/hook"
)

// codexView is what Codex says of itself. Only it knows how its layers of configuration combine,
// and which hooks it trusts.
type codexView struct {
	Data []struct { // from hooks/list, for each directory
		Hooks    []codexHook
		Warnings []string
	}
	Config struct { // from config/read
		ApprovalPolicy json.RawMessage `json:"approval_policy"` // a name, or an object of switches
		SandboxMode    string          `json:"sandbox_mode"`
	}
}

type codexHook struct {
	Key, EventName, Command, Matcher, SourcePath, CurrentHash, TrustStatus string
	TimeoutSec                                                             float64
	Enabled, Async                                                         bool
}

func (in *inspection) checkCodex(ctx context.Context) {
	own, err := SettingsFile(hook.Codex, in.Getenv)
	if err != nil {
		in.add(Failure, "set CODEX_HOME", "%v", err)
		return
	}
	config := filepath.Join(filepath.Dir(own), "config.toml")
	view, askErr := askCodex(ctx, in.Directory)
	var warnings []string
	for _, listed := range view.Data {
		warnings = append(warnings, listed.Warnings...)
		for _, h := range listed.Hooks {
			if line, ours := in.hook.parse(h.Command); ours && h.EventName == "permissionRequest" {
				in.checkEntry(installed{Entry: Entry{Timeout: h.TimeoutSec, Async: h.Async}, commandLine: line, matcher: h.Matcher}, h.SourcePath)
				in.checkTrust(h, config)
				in.checkApprovals(view, config)
				return
			}
		}
	}

	_, s, err := readSettings(own)
	switch _, inFile := in.hook.findIn(s.Hooks[hook.PermissionRequest]); {
	case err != nil:
		in.add(Failure, "mend the file, which Codex ignores as a whole", "%v", err)
	case !inFile:
		in.notInstalled()
	case askErr != nil:
		in.add(Failure, "see that `codex` starts in this shell", "cannot tell whether the hook is trusted: %v", askErr)
	case len(warnings) > 0:
		in.add(Failure, "mend that, and "+in.reinstall(), "the hook is not loaded: %s", strings.Join(warnings, "; "))
	default:
		in.add(Failure, "remove `hooks = false` from [features] in "+config+", or ask whether your administrator allows only managed hooks",
			"the hook is in %s, but hooks are turned off", own)
	}
}

func (in *inspection) checkTrust(h codexHook, config string) {
	if !h.Enabled {
		in.add(Failure, "start codex, and turn it on under /hooks", "the hook is turned off")
	}
	if h.TrustStatus != "trusted" && h.TrustStatus != "managed" {
		fix := fmt.Sprintf("start codex and trust the hook, or put this in %s:\n[hooks.state.%q]\ntrusted_hash = %q", config, h.Key, h.CurrentHash)
		in.add(Failure, fix, "the hook is %s, so `codex exec` skips it without a word", h.TrustStatus)
	}
}

func (in *inspection) checkApprovals(view codexView, config string) {
	fix := `set approval_policy = "on-request" in ` + config
	switch policy := string(view.Config.ApprovalPolicy); {
	case policy == `"never"`:
		in.add(Failure, fix, `with approval_policy = "never", nothing is asked about`)
	case strings.Contains(policy, "false"):
		in.add(Warning, fix, "the granular approval_policy refuses some kinds of call without asking")
	}
	if view.Config.SandboxMode == "danger-full-access" {
		in.add(Warning, `set sandbox_mode = "workspace-write" in `+config, "with no sandbox to leave, most commands and edits run without asking")
	}
}

// codexCalls are JSON-RPC for `codex app-server`, given a directory as JSON. Three have a reply.
const codexCalls = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"relay-ask","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"hooks/list","params":{"cwds":[%[1]s]}}
{"id":3,"method":"config/read","params":{"cwd":%[1]s}}
`

func askCodex(ctx context.Context, directory string) (codexView, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	server := exec.CommandContext(ctx, string(hook.Codex), "app-server")
	calls, inErr := server.StdinPipe()
	replies, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return codexView{}, err
	}
	defer func() {
		_ = calls.Close() // which ends the server
		_ = server.Wait()
	}()
	context.AfterFunc(ctx, func() { _ = replies.Close() }) // npm's wrapper leaves a child that holds it open
	fmt.Fprintf(calls, codexCalls, encode(directory))

	var view codexView
	decoder := json.NewDecoder(replies)
	for awaited := 3; awaited > 0; {
		reply := struct {
			ID     int
			Result *codexView
			Error  *struct{ Message string }
		}{Result: &view}
		if err := decoder.Decode(&reply); err != nil {
			return codexView{}, fmt.Errorf("`codex app-server` gave no answer: %w", err)
		}
		if reply.Error != nil {
			return codexView{}, errors.New(reply.Error.Message)
		}
		if reply.ID != 0 {
			awaited--
		}
	}
	return view, nil
}
