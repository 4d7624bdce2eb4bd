package install_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/ask/hook"
	"gaterelay/internal/ask/install"
)

// Codex is checked by asking it, so the interop tests cover that.
func TestCheckFindsWhatWouldSkipClaudeCodesHook(t *testing.T) {
	const key = "relay_ask_" + "RIGHT"
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"agent":"ana-laptop"}`)
	}))
	defer relay.Close()
	program, err := os.Executable()
	check(t, err)
	mode := func(name string) string { return `{"permissions":{"defaultMode":"` + name + `"}}` }
	entry := func(group, fields string) string {
		return `{"hooks":{"PermissionRequest":[{` + group + `"hooks":[{` + fields + `}]}]}}`
	}
	command := `"command":"` + program + ` hook claude"`
	type env = map[string]string

	for name, tc := range map[string]struct {
		user, project, local, managed string // the hook is added to user
		env                           env
		level                         install.Level
		want                          string
	}{
		"all is well":             {want: "knows this key as ana-laptop"},
		"no mode":                 {user: "{}", level: install.Warning, want: "auto mode"},
		"auto":                    {user: mode("auto"), level: install.Failure, want: `"defaultMode": "default"`},
		"bypass in the project":   {project: mode("bypassPermissions"), level: install.Failure, want: "project/.claude/settings.json"},
		"dontAsk":                 {local: mode("dontAsk"), level: install.Failure, want: "settings.local.json"},
		"a mode overridden":       {project: mode("auto"), local: mode("default")},
		"auto with a rule":        {user: mode("auto"), project: `{"permissions":{"ask":["Bash(git push *)"]}}`, level: install.Warning, want: "permissions.ask"},
		"acceptEdits":             {user: mode("acceptEdits"), level: install.Warning, want: "edits"},
		"every command allowed":   {local: `{"permissions":{"allow":["Bash"]}}`, level: install.Warning, want: "allows Bash"},
		"hooks off":               {project: `{"disableAllHooks":true}`, level: install.Failure, want: "disableAllHooks"},
		"hooks on again":          {project: `{"disableAllHooks":true}`, local: `{"disableAllHooks":false}`},
		"a managed hook stays on": {project: `{"disableAllHooks":true}`, managed: entry("", command+`,"timeout":4000`)},
		"only managed hooks":      {managed: `{"allowManagedHooksOnly":true}`, level: install.Failure, want: "administrator"},
		"bare mode":               {env: env{"CLAUDE_CODE_SIMPLE": "1"}, level: install.Failure, want: "CLAUDE_CODE_SIMPLE"},
		"a broken file":           {project: `{"a":1,}`, level: install.Failure, want: "line 1"},
		"a missing program":       {project: entry("", `"command":"/gone/relay-ask hook claude"`), level: install.Failure, want: "/gone/relay-ask, is missing"},
		"a short timeout":         {project: entry("", command), level: install.Warning, want: "after 10m0s"},
		"a matcher":               {project: entry(`"matcher":"Edit",`, command+`,"timeout":4000`), level: install.Warning, want: `"Edit"`},
		"async":                   {project: entry("", command+`,"async":true`), level: install.Failure, want: "does not wait"},
		"no address":              {env: env{"RELAY_URL": ""}, level: install.Failure, want: "RELAY_URL is not set"},
		"plain http":              {env: env{"RELAY_URL": "http://relay.example.com"}, level: install.Failure, want: "must be https"},
		"a wrong key":             {env: env{"RELAY_ASK_KEY": key + "X"}, level: install.Failure, want: "does not know this RELAY_ASK_KEY"},
		"an address in settings":  {env: env{"RELAY_URL": ""}, project: `{"env":{"RELAY_URL":"` + relay.URL + `","N":1}}`},
		"a wrapped hook":          {env: env{"RELAY_URL": ""}, project: entry("", `"timeout":4000,"command":"env RELAY_URL=`+relay.URL+" "+program+` hook claude"`)},
		"an address in the entry": {env: env{"RELAY_URL": ""}, project: entry("", `"timeout":4000,"command":"RELAY_URL=`+relay.URL+" "+program+` hook claude"`)},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			if tc.user == "" {
				tc.user = mode("default")
			}
			_, err := install.Hook{Agent: hook.Claude, Program: program, Timeout: time.Hour}.AddTo(write(t, root+"/home/settings.json", tc.user))
			check(t, err)
			write(t, root+"/project/.claude/settings.json", tc.project)
			write(t, root+"/project/.claude/settings.local.json", tc.local)
			variables := env{"RELAY_URL": relay.URL, "RELAY_ASK_KEY": key, "CLAUDE_CONFIG_DIR": root + "/home"}
			maps.Copy(variables, tc.env)
			checker := install.Checker{
				Program: program, Directory: filepath.Join(root, "project"), ManagedSettings: write(t, root+"/managed.json", tc.managed),
				Getenv: func(name string) string { return variables[name] },
			}

			worst, report := install.OK, ""
			for _, finding := range checker.Check(t.Context(), hook.Claude) {
				worst, report = max(worst, finding.Level), report+finding.Text+" "+finding.Fix+"\n"
				if finding.Level != install.OK && finding.Fix == "" {
					t.Errorf("no fix for %q", finding.Text)
				}
			}
			if worst != tc.level || !strings.Contains(report, tc.want) || strings.Contains(report, key) {
				t.Errorf("want level %d and %q, got level %d:\n%s", tc.level, tc.want, worst, report)
			}
		})
	}
}
