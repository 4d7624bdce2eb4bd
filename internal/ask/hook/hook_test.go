package hook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/hook"
	"gaterelay/internal/testing/await"
)

// These tests script the door's answers. Those in internal/testing/e2e have the real relay, and
// those in internal/testing/interop the real agents too.

const key = "relay_ask_" + "TESTKEY"

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "hook-home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} { // where traces go
		_ = os.Setenv(name, home)
	}
	m.Run()
}

// door answers every question with one status and body, in which ID stands for the question's id.
type door struct {
	t   *testing.T
	env map[string]string

	mu     sync.Mutex
	asked  []ask.Question
	causes []string
}

func newDoor(t *testing.T, status int, body string) *door {
	d := &door{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		q := ask.Question{ID: strings.TrimPrefix(r.URL.Path, "/ask/")}
		switch r.Method {
		case http.MethodPost:
			_ = json.NewDecoder(r.Body).Decode(&q)
			d.asked = append(d.asked, q)
		case http.MethodDelete:
			d.causes = append(d.causes, r.URL.Query().Get("cause"))
		}
		w.WriteHeader(status)
		fmt.Fprint(w, strings.ReplaceAll(body, "ID", q.ID))
	}))
	t.Cleanup(server.Close)
	d.env = map[string]string{"RELAY_URL": server.URL, "RELAY_ASK_KEY": key, "CLAUDE_CONFIG_DIR": t.TempDir(), "CLAUDE_PID": "7"}
	return d
}

func answering(t *testing.T, state string) *door {
	return newDoor(t, http.StatusOK, `{"id":"ID","state":"`+state+`","by":"ana@example.com","reason":"use \u001b[2Jstaging"}`)
}

// event belongs to a session of the test's own.
func (d *door) event(name, tool, input, more string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"cwd":"/proj","tool_name":%q,"tool_input":%s%s}`, name, d.t.Name(), tool, input, more)
}

func (d *door) bash(name, more string) string {
	return d.event(name, "Bash", `{"command":"make deploy"}`, more)
}

func (d *door) run(ctx context.Context, agent hook.Agent, event string, out io.Writer) error {
	return hook.Hook{Agent: agent, Timeout: time.Hour, Getenv: func(name string) string { return d.env[name] }}.Run(ctx, strings.NewReader(event), out)
}

func (d *door) reply(agent hook.Agent, event string) string {
	var out strings.Builder
	if err := d.run(d.t.Context(), agent, event, &out); err != nil {
		d.t.Error(err)
	}
	return strings.TrimSpace(out.String())
}

// start returns a waiting hook's reply to come.
func (d *door) start(event string) <-chan string {
	reply := make(chan string, 1)
	go func() { reply <- d.reply(hook.Claude, event) }()
	await.Until(d.t, "the question", func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return len(d.asked) > 0
	})
	return reply
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEachAnswerReachesTheAgent(t *testing.T) {
	t.Parallel()
	decision := func(fields string) string {
		return `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{` + fields + `}}}`
	}
	const stopped = `"behavior":"deny","message":"This call was stopped by ana@example.com: use \\x1b[2Jstaging"`
	for _, tc := range []struct {
		agent       hook.Agent
		state, want string
	}{
		{hook.Claude, "approved", decision(`"behavior":"allow"`)},
		{hook.Codex, "denied", decision(`"behavior":"deny","message":"This call was denied by ana@example.com: use \\x1b[2Jstaging"`)},
		{hook.Claude, "stopped", decision(stopped + `,"interrupt":true`)},
		{hook.Codex, "stopped", decision(stopped)},
		{hook.Codex, "expired", `{"systemMessage":"relay-ask has no decision: nobody answered in time"}`},
	} {
		d := answering(t, tc.state)
		equal(t, d.reply(tc.agent, d.bash(hook.PermissionRequest, "")), tc.want)
		equal(t, d.asked[0].CanStop, tc.agent == hook.Claude)
	}
}

func TestAFailureDecidesNothing(t *testing.T) {
	t.Parallel()
	const approved = `{"id":"ID","state":"approved"}`
	for name, tc := range map[string]struct {
		status      int
		body, input string
		env         map[string]string
	}{
		"a wrong key":           {status: 401, body: approved},
		"an outage":             {status: 503, body: approved},
		"a redirect":            {status: 302, body: approved},
		"a sign-in page":        {status: 200, body: "<html>approved</html>"},
		"half an answer":        {status: 200, body: approved[:len(approved)-1]},
		"another's answer":      {status: 200, body: `{"id":"other","state":"approved"}`},
		"an unknown state":      {status: 200, body: `{"id":"ID","state":"allowed"}`},
		"withdrawn":             {status: 200, body: `{"id":"ID","state":"withdrawn"}`},
		"no key":                {status: 200, body: approved, env: map[string]string{"RELAY_ASK_KEY": ""}},
		"the key as a path":     {status: 200, body: approved, env: map[string]string{"RELAY_ASK_KEY": "", "RELAY_ASK_KEY_FILE": key}},
		"the key as a URL":      {status: 200, body: approved, env: map[string]string{"RELAY_URL": key}},
		"no arguments":          {status: 200, body: approved, input: "null"},
		"a repeated argument":   {status: 200, body: approved, input: `{"command":"ls","command":"rm x"}`},
		"a repeated purpose":    {status: 200, body: approved, input: `{"description":"a","description":"b"}`},
		"half a surrogate pair": {status: 200, body: approved, input: `{"command":"\ud800"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDoor(t, tc.status, tc.body)
			for name, value := range tc.env {
				d.env[name] = value
			}
			if tc.input == "" {
				tc.input = `{"command":"ls"}`
			}
			reply := d.reply(hook.Claude, d.event(hook.PermissionRequest, "Bash", tc.input, ""))
			if !strings.HasPrefix(reply, `{"systemMessage":"relay-ask has no decision: `) || strings.Contains(reply, "hookSpecificOutput") || strings.Contains(reply, key) {
				t.Error(reply)
			}
		})
	}
}

func TestOnlyTheModelsOwnDescriptionIsThePurpose(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", ask.MaxPurpose)
	for _, tc := range []struct {
		agent                           hook.Agent
		tool, input, arguments, purpose string
	}{
		{hook.Claude, "Bash", `{"timeout":1.0, "description":"List","command":"ls <a"}`, `{"timeout":1.0,"command":"ls <a"}`, "List"},
		{hook.Codex, "Bash", `{"command":"ls","description":"List"}`, `{"command":"ls"}`, "List"},
		{hook.Codex, "Bash", `{"command":"ls","description":null}`, `{"command":"ls"}`, ""},
		{hook.Codex, "Bash", `{"description":"` + long + `"}`, `{}`, long[:ask.MaxPurpose-4] + "…"},
		{hook.Codex, "Bash", `{"command":"make","description":"network-access https://example.com:443"}`, "", ""},
		{hook.Claude, "Bash", `{"command":"ls","description":{"a":1}}`, "", ""},
		{hook.Claude, "mcp__jira__create", `{"title":"Bug","description":"Steps"}`, "", ""},
		{hook.Codex, "mcp__jira__create", `{"title":"Bug","description":"Steps"}`, "", ""},
		{hook.Claude, "TaskUpdate", `{"description":"New text"}`, "", ""},
	} {
		d := answering(t, "approved")
		d.reply(tc.agent, d.event(hook.PermissionRequest, tc.tool, tc.input, ""))
		if tc.arguments == "" {
			tc.arguments = tc.input
		}
		q := d.asked[0]
		equal(t, []string{q.Tool, string(q.Arguments), q.Purpose, q.Run, q.Directory}, []string{tc.tool, tc.arguments, tc.purpose, t.Name(), "/proj"})
	}
}

func TestWhatIsNotARequestForPermissionPassesThrough(t *testing.T) {
	t.Parallel()
	d := answering(t, "approved")
	for _, event := range []string{
		d.event(hook.PermissionRequest, "AskUserQuestion", "{}", ""), d.event(hook.PermissionRequest, "ExitPlanMode", "{}", ""),
		d.bash("PreToolUse", ""), d.bash(hook.PostToolUse, ""),
	} {
		equal(t, d.reply(hook.Claude, event), "")
	}
	for _, input := range []string{"", "{}", `{"hook_event_name":`} {
		if d.run(t.Context(), hook.Claude, input, io.Discard) == nil {
			t.Errorf("%q was taken for an event", input)
		}
	}
	equal(t, len(d.asked)+len(d.causes), 0)
}

func TestACallThatRanIsReportedUnlessTheRelayApprovedIt(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		state, event, more string
		want               []string
	}{
		"approved":             {"approved", hook.PostToolUse, "", nil},
		"denied while it ran":  {"denied", hook.PostToolUse, `,"duration_ms":600000`, []string{"ran_at_terminal"}},
		"stopped, and failed":  {"stopped", hook.PostToolUseFailure, "", []string{"ran_at_terminal"}},
		"a subagent's":         {"denied", hook.PostToolUse, `,"agent_id":"a1"`, nil},
		"one that began later": {"denied", hook.PostToolUse, `,"duration_ms":-60000`, nil}, // as if the clock had moved on
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := answering(t, tc.state)
			d.reply(hook.Claude, d.bash(hook.PermissionRequest, ""))
			d.reply(hook.Claude, d.bash(tc.event, tc.more))
			d.reply(hook.Claude, d.bash(tc.event, tc.more))
			equal(t, d.causes, tc.want)
		})
	}
}

func TestAWaitingHookEndsOnceItsCallHasRun(t *testing.T) {
	t.Parallel()
	d := answering(t, "waiting")
	reply := d.start(d.event(hook.PermissionRequest, "Edit", `{"a":1,"b":2}`, ""))
	d.reply(hook.Claude, d.event(hook.PostToolUse, "Edit", `{"b": 2, "a": 1}`, ""))
	equal(t, await.Receive(t, "the hook's end", reply), "")
	equal(t, len(d.causes), 2)
}

func TestAWaitingHookEndsOnceThePromptHasGone(t *testing.T) {
	t.Parallel()
	d := answering(t, "waiting")
	path := filepath.Join(d.env["CLAUDE_CONFIG_DIR"], "sessions", "7.json")
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	status := func(s string) {
		_ = os.WriteFile(path, fmt.Appendf(nil, `{"sessionId":%q,"status":%q}`, t.Name(), s), 0o600)
	}
	status("waiting")
	reply := d.start(d.bash(hook.PermissionRequest, ""))
	// The hook must have seen the prompt, and a busy machine may delay its look. So show it until it has.
	await.Until(t, "the hook's end", func() bool {
		status("waiting")
		time.Sleep(300 * time.Millisecond)
		status("busy")
		select {
		case <-reply:
			return true
		case <-time.After(5 * time.Second):
			return false
		}
	})
	equal(t, d.causes, []string{"answered_at_terminal"})
}

func TestAHookWhoseAgentHasDiedWithdrawsItsQuestion(t *testing.T) {
	t.Parallel()
	d := answering(t, "waiting")
	agent, out := io.Pipe()
	_ = agent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), await.Limit)
	defer cancel()
	if d.run(ctx, hook.Codex, d.bash(hook.PermissionRequest, ""), out) == nil {
		t.Error("the hook went on waiting")
	}
	equal(t, d.causes, []string{"cancelled"})
}
