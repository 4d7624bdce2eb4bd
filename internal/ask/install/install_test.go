package install_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/ask/hook"
	"gaterelay/internal/ask/install"
)

var (
	codexHook  = install.Hook{Agent: hook.Codex, Program: "/usr/bin/relay-ask", Timeout: time.Hour}
	claudeHook = install.Hook{Agent: hook.Claude, Program: "/usr/bin/relay-ask", Timeout: time.Hour}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// installTwice returns the file's text. The second time must change nothing.
func installTwice(t *testing.T, h install.Hook, path string) string {
	t.Helper()
	_, err := h.AddTo(path)
	check(t, err)
	first := read(t, path)
	changed, err := h.AddTo(path)
	if err != nil || changed || read(t, path) != first {
		t.Errorf("the second install: changed %v, error %v, and left:\n%s", changed, err, read(t, path))
	}
	return first
}

const fresh = `{
  "hooks": {
    "PermissionRequest": [
      {
        "hooks": [
          {
            "type": "command",
            "command": "/usr/bin/relay-ask hook codex",
            "timeout": 3660,
            "statusMessage": "Waiting for an approval"
          }
        ]
      }
    ]
  }
}
`

func TestInstallChangesNothingButTheHook(t *testing.T) {
	const before, after = `{
  "zeta": [1.0, 12345678901234567890, "\u00e9 <&>"],
  "hooks": {
    "Stop": [],
    "PermissionRequest": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "say hook codex", "novel": true}]}`, `
    ]
  },
  "alpha": {}
}`
	const added = `,
      {
        "hooks": [
          {
            "type": "command",
            "command": "/usr/bin/relay-ask hook codex",
            "timeout": 3660,
            "statusMessage": "Waiting for an approval"
          }
        ]
      }`
	tabs, crlf := strings.NewReplacer("  ", "\t").Replace, strings.NewReplacer("\n", "\r\n").Replace
	entry := func(fields string) string { return `{"hooks":{"PermissionRequest":[{"hooks":[{` + fields + `}]}]}}` }
	for name, tc := range map[string]struct{ given, want string }{
		"empty":              {"", fresh},
		"blank, with a mark": {"\ufeff \r\n", fresh},
		"an empty object":    {"{ }\n", fresh},
		"null hooks":         {"{\n  \"hooks\": null\n}\n", fresh},
		"other settings":     {before + after, before + added + after},
		"tabs":               {tabs(before + after), tabs(before + added + after)},
		"Notepad's":          {"\ufeff" + crlf(before+after), crlf(before + added + after)},
		"a moved program": {
			entry(`"command":"RELAY_URL='https://a b' '/old place/relay-ask' hook codex","timeout":60,"statusMessage":"Asking"`),
			entry(`"command":"RELAY_URL='https://a b' /usr/bin/relay-ask hook codex","timeout":3660,"statusMessage":"Asking"`),
		},
		"a longer timeout": {entry(`"command":"/usr/bin/relay-ask hook codex","timeout":9999`), entry(`"command":"/usr/bin/relay-ask hook codex","timeout":9999`)},
	} {
		t.Run(name, func(t *testing.T) {
			got := installTwice(t, codexHook, write(t, filepath.Join(t.TempDir(), "hooks.json"), tc.given))
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestInstallingAgainKeepsWhatTheOwnerAdded(t *testing.T) {
	const settings = `{"hooks":{"PermissionRequest":[{"hooks":[{"command":"op run -- %s 2>>log","timeout":99999}]}]}}`
	for timeout, want := range map[time.Duration]string{0: " --timeout 1d", 2 * time.Hour: " --timeout 2h0m0s", time.Hour: ""} {
		h := install.Hook{Agent: hook.Codex, Program: "/usr/bin/relay-ask", Timeout: timeout}
		path := write(t, filepath.Join(t.TempDir(), "hooks.json"), fmt.Sprintf(settings, "/old/relay-ask hook codex --timeout 1d"))
		if diff := cmp.Diff(fmt.Sprintf(settings, "/usr/bin/relay-ask hook codex"+want), installTwice(t, h, path)); diff != "" {
			t.Errorf("with a timeout of %s (-want +got):\n%s", timeout, diff)
		}
	}
}

func TestClaudeCodeAlsoGetsTheHookAfterEachCall(t *testing.T) {
	h := install.Hook{Agent: hook.Claude, Program: "/home/o'brien/my bin/ra", Timeout: 8 * time.Hour}
	var got struct {
		Hooks map[string][]struct{ Hooks []install.Entry }
	}
	check(t, json.Unmarshal([]byte(installTwice(t, h, filepath.Join(t.TempDir(), "new", "settings.json"))), &got))
	const command = `"/home/o'brien/my bin/ra" hook claude`
	afterwards := []struct{ Hooks []install.Entry }{{[]install.Entry{{Type: "command", Command: command, Async: true}}}}
	want := map[string][]struct{ Hooks []install.Entry }{
		"PermissionRequest": {{[]install.Entry{{Type: "command", Command: command + " --timeout 8h0m0s", Timeout: 28860}}}},
		"PostToolUse":       afterwards, "PostToolUseFailure": afterwards,
	}
	if diff := cmp.Diff(want, got.Hooks); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestABrokenFileIsRefusedAndLeftAlone(t *testing.T) {
	for text, cause := range map[string]string{
		"{\n  // mine\n  \"a\": 1\n}":           "line 2",
		"{\n  \"a\": 1,\n}":                     "trailing comma",
		"{\"a\": 1,\n\n\"a\": 2}":               "line 3: duplicate",
		`{"env": {"TOKEN": "hush-hush`:          "unexpected EOF",
		"{}\n{}":                                "line 2",
		"[]":                                    "not hold a JSON object",
		"\xff\xfe{\x00}\x00":                    "UTF-8",
		`{"hooks": []}`:                         "value at /hooks",
		`{"hooks": {"PermissionRequest": {}}}`:  "/hooks/PermissionRequest",
		`{"Hooks": {"PermissionRequest": [1]}}`: "",
	} {
		path := write(t, filepath.Join(t.TempDir(), "settings.json"), text)
		_, err := claudeHook.AddTo(path)
		if cause == "" { // a name in another case is another setting
			check(t, err)
			continue
		}
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gave %v, want %q", text, err, cause)
		}
		if read(t, path) != text {
			t.Errorf("%q became %q", text, read(t, path))
		}
	}
}

func TestInstallFollowsALinkAndKeepsTheMode(t *testing.T) {
	for _, exists := range []bool{true, false} {
		folder := t.TempDir()
		target, link, mode := filepath.Join(folder, "dotfiles.json"), filepath.Join(folder, "hooks.json"), os.FileMode(0o600)
		if exists {
			mode = 0o640
			check(t, os.Chmod(write(t, target, "{}\n"), mode))
		}
		check(t, os.Symlink("dotfiles.json", link))
		installTwice(t, codexHook, link)
		_, err := os.Readlink(link)
		check(t, err)
		info, err := os.Stat(target)
		check(t, err)
		entries, err := os.ReadDir(folder)
		check(t, err)
		if read(t, target) != fresh || info.Mode() != mode || len(entries) != 2 {
			t.Errorf("mode %v, files %v, text:\n%s", info.Mode(), entries, read(t, target))
		}
	}
}
