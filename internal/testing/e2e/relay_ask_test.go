package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/rig"
)

// laptop is a machine with relay-ask, and the relay that it asks.
type laptop struct {
	doorSite
	settings rig.Env
}

func newLaptop(t *testing.T) *laptop {
	s := newDoorSite(t)
	agents, err := os.ReadFile(s.env["RELAY_POLICY"])
	check(t, err)
	s.setPolicy(string(agents) + `
rules:
  - {name: greetings, match: {source: ask, tool: Bash, command: "echo **"}, decide: approve}
  - {name: no-push, match: {command: "true push"}, decide: deny}
  - {name: not-there, match: {when: "directory == '/usr'"}, decide: deny}
`)
	s.serve()
	return &laptop{s, rig.Env{"RELAY_URL": s.url, "RELAY_ASK_KEY_FILE": writeFile(t, "key", "\ufeff"+s.key+"\r\n"), "PATH": "/usr/bin:/bin", "HOME": t.TempDir()}}
}

func (l *laptop) ask(args ...string) *rig.Process {
	return start(l.t, rig.Command(binaries.Ask, l.settings, args...))
}

func (l *laptop) hook(agent, event, command, description string) *rig.Process {
	cmd := rig.Command(binaries.Ask, l.settings, "hook", agent)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(
		`{"hook_event_name":%q,"session_id":"s1","cwd":"/proj","tool_name":"Bash","tool_input":{"command":%q,"description":%q}}`, event, command, description))
	return start(l.t, cmd)
}

func (l *laptop) decide(card, outcome string, reason ...string) {
	l.t.Helper()
	equal(l.t, "decision", l.approver.decide(l.slack.link(card), outcome, reason...), http.StatusOK)
}

func (l *laptop) awaitLog(text string) {
	l.t.Helper()
	await.Until(l.t, "the audit log to say "+text, func() bool { return strings.Contains(l.run(0, "log"), text) })
}

func TestRelayAskRunsACommandOnlyOnceApproved(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	marker := filepath.Join(t.TempDir(), "ran")
	ran := func() bool { _, err := os.Stat(marker); return err == nil }

	denied := l.ask("--", "touch", marker)
	awaitOutput(t, denied, "waiting for an approval")
	l.decide("touch", "deny", "not \x1b]0;today\a\nrelay-ask: approved")
	equal(t, "a denial's status", denied.Wait(), 77)
	contains(t, denied.Output(), "not run: denied by "+lead, "today")
	lacks(t, denied.Output(), "\x1b", "\a", "\nrelay-ask: approved")

	late := l.ask("--timeout", "1s", "--", "cp", "/dev/null", marker)
	equal(t, "an expiry's status", late.Wait(), 75)
	contains(t, late.Output(), "nobody answered in time")

	interrupted := l.ask("--", "mkdir", marker)
	awaitOutput(t, interrupted, "waiting")
	interrupted.Signal(syscall.SIGINT)
	equal(t, "ended by the signal", interrupted.Wait(), -1)
	l.slack.awaitClosed("mkdir", "ithdrawn")
	equal(t, "ran", ran(), false)

	approved := l.ask("--purpose", "Release 4", "--", "sh", "-c", `trap "exit 9" TERM; : >"$0"; while sleep 0.1; do :; done`, marker)
	l.decide("Release 4", "approve")
	await.Until(t, "the command", ran)
	approved.Signal(syscall.SIGTERM)
	equal(t, "the command's own status", approved.Wait(), 9)
}

func TestRulesSeeRelayAsksCommandWordForWord(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	// To a shell, the unquoted words would be a second command that the rule does not cover.
	allowed := l.ask("--", "echo", "a;", "rm", "$(x)", "it's", "", "*")
	equal(t, "status", allowed.Wait(), 0)
	equal(t, "output", allowed.Output(), "a; rm $(x) it's  *\n")

	refused := l.ask("--", "true", "push")
	equal(t, "status", refused.Wait(), 77)
	contains(t, refused.Output(), "rule:no-push")

	// The directory is the real one, whichever link led there.
	elsewhere := start(t, rig.Command("/bin/sh", l.settings, "-c", `ln -s /usr link && cd link && exec "$0" -- echo`, binaries.Ask))
	equal(t, "status", elsewhere.Wait(), 77)
	contains(t, elsewhere.Output(), "rule:not-there")

	l.ask("--", "true", "a b")
	l.slack.link("true 'a b'")
}

func TestRelayAskNamesTheCauseAndRunsNothing(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	const wrongKey = "relay_ask_" + "WRONG"
	for want, tc := range map[string]struct {
		env    rig.Env
		args   string
		status int
	}{
		"put -- before it":      {nil, "echo ran", 64},
		"with a unit":           {nil, "--timeout 30 -- echo ran", 64},
		"without /ask":          {rig.Env{"RELAY_URL": l.url + "/ask"}, "--timeout 1d -- echo ran", 75},
		"takes claude or codex": {nil, "hook gemini", 64},
		"not found":             {nil, "-- ehco ran", 127},
		"does not know this":    {rig.Env{"RELAY_ASK_KEY_FILE": "", "RELAY_ASK_KEY": wrongKey}, "-- echo ran", 75},
		"both set":              {rig.Env{"RELAY_ASK_KEY": wrongKey}, "-- echo ran", 75},
		"must be https":         {rig.Env{"RELAY_URL": "http://relay.example.com"}, "-- echo ran", 75},
		"unreachable":           {rig.Env{"RELAY_URL": "http://" + freeAddress(t)}, "-- echo ran", 75},
	} {
		process := start(t, rig.Command(binaries.Ask, l.settings.With(tc.env), strings.Fields(tc.args)...))
		equal(t, want, process.Wait(), tc.status)
		contains(t, process.Output(), want)
		lacks(t, process.Output(), "ran\n", "relay_ask_")
	}
}

func TestTheHookRidesOutARestart(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	hook := l.hook("codex", "PermissionRequest", "make deploy", "Ship it")
	lacks(t, l.approver.open(l.slack.link("make deploy", "Ship it")).body, `value="stop_run"`)
	l.relay.Kill()
	l.serve()
	l.decide("make deploy", "deny", "use staging")
	equal(t, "status", hook.Wait(), 0)
	contains(t, hook.Output(), `"behavior":"deny"`, "use staging")
}

func TestAGrantCoversACommandHoweverItIsDescribed(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	first := l.hook("claude", "PermissionRequest", "make deploy", "Ship it")
	address, _, _ := strings.Cut(l.slack.link("make deploy"), "?")
	l.approver.post(address, url.Values{"outcome": {"approve"}, "grant": {"1h"}})
	first.Wait()
	l.awaitLog("grant")
	second := l.hook("claude", "PermissionRequest", "make deploy", "Release the build")
	second.Wait()
	contains(t, second.Output(), `"behavior":"allow"`)
}

func TestAKilledHooksCardCloses(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	hook := l.hook("codex", "PermissionRequest", "make deploy", "")
	l.slack.link("make deploy")
	hook.Kill()
	killed := time.Now()
	l.slack.awaitClosed("make deploy", "ithdrawn")
	t.Logf("the card closed after %s", time.Since(killed))
}

func TestADenialThatCameTooLateIsCorrected(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	hook := l.hook("claude", "PermissionRequest", "make deploy", "Ship it")
	l.decide("make deploy", "deny")
	hook.Wait()
	l.slack.awaitClosed("make deploy", "Denied")

	equal(t, "status", l.hook("claude", "PostToolUseFailure", "make deploy", "Ship it").Wait(), 0)
	l.slack.awaitClosed("make deploy", "terminal")
	l.awaitLog("terminal")
}

func TestAnInstalledHookWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	equal(t, "check before", l.ask("check", "claude").Wait(), 1)
	equal(t, "install", l.ask("install", "claude").Wait(), 0)
	checked := l.ask("check")
	equal(t, "check after", checked.Wait(), 0)
	contains(t, checked.Output(), "knows this key as laptop")

	settings, err := os.ReadFile(filepath.Join(l.settings["HOME"], ".claude", "settings.json"))
	check(t, err)
	lacks(t, string(settings), "relay_ask_")
	_, command, _ := strings.Cut(string(settings), `"command": "`)
	command, _, _ = strings.Cut(command, `"`)
	cmd := rig.Command("/bin/sh", l.settings, "-c", command)
	cmd.Stdin = strings.NewReader(`{"hook_event_name":"PermissionRequest","cwd":"/proj","tool_name":"Bash","tool_input":{"command":"echo hi","description":"Greet"}}`)
	hook := start(t, cmd)
	hook.Wait()
	contains(t, hook.Output(), `"behavior":"allow"`)
}
