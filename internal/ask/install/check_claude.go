package install

import (
	"cmp"
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gaterelay/internal/ask/hook"
)

// ManagedSettings returns where Claude Code looks for an administrator's settings on this system.
func ManagedSettings() string {
	folders := map[string]string{"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`}
	return filepath.Join(cmp.Or(folders[runtime.GOOS], "/etc/claude-code"), "managed-settings.json")
}

// A layer is one of Claude Code's settings files.
type layer struct {
	settings
	path string
}

// layers are in order of precedence, the strongest first.
type layers []layer

// first returns the strongest layer that sets something.
func (ls layers) first(sets func(layer) bool) (layer, bool) {
	if i := slices.IndexFunc(ls, sets); i >= 0 {
		return ls[i], true
	}
	return layer{}, false
}

// repositoryOf returns the top of the git repository that a directory is in, or the directory if
// there is none. For a worktree that is the main checkout.
func repositoryOf(ctx context.Context, directory string) string {
	listing, _ := exec.CommandContext(ctx, "git", "-C", directory, "worktree", "list", "--porcelain").Output()
	first, _, _ := strings.Cut(string(listing), "\n")
	return cmp.Or(strings.TrimPrefix(first, "worktree "), directory)
}

func (in *inspection) checkClaude(ctx context.Context) {
	own, err := SettingsFile(hook.Claude, in.Getenv)
	if err != nil {
		in.add(Failure, "set CLAUDE_CONFIG_DIR", "%v", err)
		return
	}
	const local, shared = ".claude/settings.local.json", ".claude/settings.json"
	all := in.readLayers(in.ManagedSettings, filepath.Join(repositoryOf(ctx, in.Directory), local),
		filepath.Join(in.Directory, local), filepath.Join(in.Directory, shared), own)
	holder := func(event string) (layer, bool) {
		return all.first(func(l layer) bool {
			_, found := in.hook.findIn(l.Hooks[event])
			return found
		})
	}
	home, found := holder(hook.PermissionRequest)
	if !found {
		in.notInstalled()
		return
	}
	entry, _ := in.hook.findIn(home.Hooks[hook.PermissionRequest])
	in.checkEntry(entry, home.path)
	for _, event := range hook.Claude.Events() {
		if _, found := holder(event); !found {
			in.add(Warning, in.reinstall(), "without the hook on %s, a card may say that a call which ran was denied", event)
		}
	}
	in.checkHooksAreOn(all, home.path == in.ManagedSettings)
	in.checkMode(all, own)
}

func (in *inspection) readLayers(paths ...string) (all layers) {
	for _, path := range slices.Compact(paths) { // the directory may be the repository's top, or the home folder
		_, s, err := readSettings(path)
		if err != nil {
			in.add(Failure, "mend the file, which Claude Code may ignore as a whole", "%v", err)
			continue
		}
		all = append(all, layer{s, path})
	}
	for _, l := range slices.Backward(all) {
		for name, raw := range l.Env {
			value := string(raw)
			_ = json.Unmarshal(raw, &value) // a number stays as it is written
			in.variables[name] = value
		}
	}
	return all
}

func (in *inspection) checkHooksAreOn(all layers, hookIsManaged bool) {
	l, set := all.first(func(l layer) bool { return l.DisableAllHooks != nil })
	if set && *l.DisableAllHooks && (!hookIsManaged || l.path == in.ManagedSettings) {
		in.add(Failure, `remove "disableAllHooks" from that file`, "%s turns every hook off", l.path)
	}
	l, set = all.first(func(l layer) bool { return l.AllowManagedHooksOnly && l.path == in.ManagedSettings })
	if set && !hookIsManaged {
		in.add(Failure, "have your administrator add the hook to that file", "%s allows only its own hooks (allowManagedHooksOnly)", l.path)
	}
	for _, name := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} {
		if !hookIsManaged && slices.Contains([]string{"1", "true"}, in.getenv(name)) {
			in.add(Failure, "unset it", "%s turns hooks off", name)
		}
	}
}

// checkMode finds the calls that Claude Code settles by itself, since the hook hears only of
// those that it would prompt for.
func (in *inspection) checkMode(all layers, own string) {
	l, _ := all.first(func(l layer) bool { return l.Permissions.DefaultMode != "" })
	_, hasAskRules := all.first(func(l layer) bool { return len(l.Permissions.Ask) > 0 })
	fix := `set "permissions": {"defaultMode": "default"} in ` + cmp.Or(l.path, own)
	switch mode := l.Permissions.DefaultMode; {
	case mode == "":
		in.add(Warning, fix, "no permission mode is set, and a terminal session may start in auto mode, which runs most calls without asking")
	case mode == "acceptEdits":
		in.add(Warning, fix, "in the mode acceptEdits, edits are made without asking")
	case (mode == "auto" || mode == "bypassPermissions") && hasAskRules:
		in.add(Warning, fix, "in the mode %s, only the calls under permissions.ask are sure to be asked about", mode)
	case mode == "auto", mode == "bypassPermissions", mode == "dontAsk":
		in.add(Failure, fix, "in the mode %s, calls are settled without asking", mode)
	}
	for _, l := range all {
		for _, rule := range l.Permissions.Allow {
			if rule == "Bash" || rule == "Bash(*)" {
				in.add(Warning, "remove that rule from permissions.allow", "%s allows %s, so commands run without asking", l.path, rule)
			}
		}
	}
}
