//go:build interop

package interop_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/policy"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/modelfake"
	"gaterelay/internal/testing/rig"
)

const approver = "ana@example.com"

// headless is the line that runs each agent with nobody at its terminal.
var headless = map[string]string{"claude": "claude -p go", "codex": "codex exec --skip-git-repo-check go"}

func forEachAgent(t *testing.T, test func(t *testing.T, agent string)) {
	t.Parallel()
	for agent := range headless {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(t, agent)
		})
	}
}

func expect(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// connect starts a relay, and sets the agent up for it as the manual says.
func (d *desk) connect(agent string) (*site, *rig.Process) {
	s := newSite(d.t)
	key, hash := policy.NewKey()
	s.setPolicy(`agents: {ana-laptop: {key: "` + hash + `"}}`)
	delete(s.env, "RELAY_GATE_SECRET")
	s.env = s.env.With(rig.Env{
		"RELAY_PUBLIC_URL": s.url, "RELAY_APPROVERS": approver, "RELAY_IDENTITY_HEADER": "X-Email", "RELAY_TRUSTED_PROXIES": "127.0.0.1", "RELAY_SLACK_RATE": "100",
	})
	relay := s.serve()
	d.env["RELAY_URL"], d.env["RELAY_ASK_KEY"] = s.url, key
	d.run(0, "relay-ask install "+agent)
	if agent == "codex" { // which skips the hook until the fix that check names is made
		trust := regexp.MustCompile(`\[hooks\.state.*\n.*\n`).FindString(d.run(1, "relay-ask check"))
		writeFile(d.t, d.home, ".codex/config.toml", readFile(d.t, d.home, ".codex/config.toml")+trust)
	}
	expect(d.t, d.run(0, "relay-ask check"), "knows this key as ana-laptop")
	return s, relay
}

func (s *site) answer(card, outcome, reason string) {
	s.t.Helper()
	decide(s.t, s.awaitCard(card, 1).Links[0], outcome+"&reason="+url.QueryEscape(reason), http.Header{"X-Email": {approver}})
}

func (s *site) awaitEnding(card, text string) {
	s.t.Helper()
	await.Until(s.t, "a closed card that says "+text, func() bool { return strings.Contains(s.awaitCard(card, 0).Text, text) })
}

func TestAnAgentsCommandAndEditAreAllowedAndItHearsADenial(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		d := newDesk(t, shellCall(agent, "touch allowed"), editCall(agent, "edited"), shellCall(agent, "touch refused"))
		s, _ := d.connect(agent)
		process := d.start(headless[agent])
		expect(t, s.awaitCard("touch allowed", 1).Text, "ana-laptop", "Make a marker")
		s.answer("touch allowed", "approve", "")
		s.answer("edited", "approve", "")
		s.answer("touch refused", "deny", "use the staging folder")
		if status := process.Wait(); status != 0 || !d.has("allowed") || !d.has("edited") || d.has("refused") {
			t.Fatalf("status %d; the model heard %q", status, d.model.Heard())
		}
		expect(t, d.model.Heard()[2], "denied by "+approver, "use the staging folder")
		for _, card := range s.slack.Messages() {
			if strings.Contains(card.Text, "terminal") {
				t.Errorf("nobody was at the terminal:\n%s", card.Text)
			}
		}
	})
}

func TestAReviewerStopsClaudeCode(t *testing.T) {
	t.Parallel()
	d := newDesk(t, shellCall("claude", "touch first"), shellCall("claude", "touch second"))
	s, _ := d.connect("claude")
	process := d.start(headless["claude"])
	s.answer("touch first", "stop_run", "")
	if status := process.Wait(); status != 1 || d.has("first") || len(d.model.Heard()) > 0 {
		t.Errorf("status %d; the model heard %q", status, d.model.Heard())
	}
}

func TestWithTheRelayAwayAnAgentRunsNothing(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		d := newDesk(t, shellCall(agent, "touch marker"))
		_, relay := d.connect(agent)
		relay.Kill()
		expect(t, d.run(1, "relay-ask check"), "unreachable")
		expect(t, d.run(0, headless[agent]), modelfake.Done)
		if d.has("marker") {
			t.Error("the command ran")
		}
	})
}

func TestAKilledAgentsCardCloses(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		d := newDesk(t, shellCall(agent, "touch marker"))
		s, _ := d.connect(agent)
		process := d.start(headless[agent])
		s.awaitCard("touch marker", 1)
		process.Kill()
		s.awaitEnding("touch marker", "ithdrawn")
	})
}

// slowFailure runs until the file "end" appears, and then fails.
const slowFailure = "touch begun; timeout 60 sh -c 'until test -e end; do sleep 0.1; done'; false"

func (d *desk) sayYesToSlowFailure(s *site) (end func()) {
	term := d.openTerminal("claude --permission-mode default go")
	term.await("Do you want to proceed?")
	s.awaitCard("touch begun", 1)
	// A person reads the prompt first. The hook looks ten times a second, and would miss one that
	// is answered at once, which is the case of TestACallThatRanIsNotLeftAsDenied.
	time.Sleep(2 * time.Second)
	term.pressUntil("Enter", "the command to begin", func() bool { return d.has("begun") })
	return func() {
		writeFile(d.t, d.project, "end", "")
		term.await(modelfake.Done)
	}
}

func TestClaudeCodesTerminalAnswersFirst(t *testing.T) {
	t.Parallel()
	d := newDesk(t, shellCall("claude", slowFailure))
	s, _ := d.connect("claude")
	end := d.sayYesToSlowFailure(s)
	s.awaitEnding("touch begun", "terminal") // while the command still runs
	end()
}

func TestACallThatRanIsNotLeftAsDenied(t *testing.T) {
	t.Parallel()
	d := newDesk(t, shellCall("claude", slowFailure))
	s, _ := d.connect("claude")
	// The hook cannot see the prompt go, as when a second one is up.
	writeFile(t, d.home, ".claude/settings.json", strings.ReplaceAll(readFile(t, d.home, ".claude/settings.json"), `"command": "`, `"command": "CLAUDE_PID= `))
	end := d.sayYesToSlowFailure(s)
	s.answer("touch begun", "deny", "")
	s.awaitEnding("touch begun", "Denied")
	end()
	s.awaitEnding("touch begun", "terminal")
}

func TestCheckFindsWhatWouldSkipCodexsHook(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.connect("codex")
	config, hooks := readFile(t, d.home, ".codex/config.toml"), readFile(t, d.home, ".codex/hooks.json")
	for want, tc := range map[string]struct {
		config, hooks string
		status        int
	}{
		`set approval_policy = "on-request"`: {`approval_policy = "never"` + "\n" + config, hooks, 1},
		"no sandbox":                         {strings.Replace(config, "read-only", "danger-full-access", 1), hooks, 0},
		"hooks are turned off":               {strings.Replace(config, "plugins =", "hooks = false, plugins =", 1), hooks, 1},
		"the hook is turned off":             {config + "enabled = false\n", hooks, 1},
		"the hook is modified":               {config, strings.Replace(hooks, "3660", "4000", 1), 1},
		"the hook is not loaded":             {config, "\ufeff" + hooks, 1},
	} {
		writeFile(t, d.home, ".codex/config.toml", tc.config)
		writeFile(t, d.home, ".codex/hooks.json", tc.hooks)
		expect(t, d.run(tc.status, "relay-ask check"), want)
	}
}

func TestInAWorktreeTheMainCheckoutCanTurnClaudeCodesHookOff(t *testing.T) {
	t.Parallel()
	d := newDesk(t, shellCall("claude", "touch marker"))
	s, _ := d.connect("claude")
	d.run(0, `sh -c 'git init && git -c user.name=A -c user.email=a@example.com commit --allow-empty -m A && git worktree add tree && mkdir .claude'`)
	writeFile(t, d.project, ".claude/settings.local.json", `{"disableAllHooks": true}`)
	d.project = filepath.Join(d.project, "tree")
	expect(t, d.run(1, "relay-ask check"), "settings.local.json turns every hook off")
	d.run(0, headless["claude"])
	if cards := s.slack.Messages(); len(cards) > 0 {
		t.Errorf("the hook ran after all:\n%s", cards[0].Text)
	}
}

func TestTheDemosLineRunsYourOwnAgent(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		d := newDesk(t, shellCall(agent, "touch hello"))
		check(t, os.Remove(filepath.Join(strings.Split(d.env["PATH"], ":")[0], "relay-ask")))
		config := readFile(t, d.home, ".codex/config.toml")
		demo := start(t, rig.Command(binaries.Relay, rig.Env{"TMPDIR": t.TempDir()}, "demo", "agent"))
		awaitLine(t, demo, "Ctrl-C")
		term := d.openTerminal(regexp.MustCompile(`(?m)^ .* ` + agent + ` --.*$`).FindString(demo.Output()))

		awaitLine(t, demo, "Open the link")
		term.await(map[string]string{"claude": "Do you want to proceed?", "codex": "Waiting for an approval"}[agent])
		decide(t, regexp.MustCompile(`http://\S+\?t=\S+`).FindString(demo.Output()), "approve", nil)
		term.await(modelfake.Done)
		if !d.has("hello") {
			t.Errorf("the command did not run; the model heard %q", d.model.Heard())
		}
		// Codex counts there how often it has shown each of its tips.
		if now := readFile(t, d.home, ".codex/config.toml"); !strings.HasPrefix(now, config) || strings.Contains(now, "hooks") {
			t.Errorf("config.toml became:\n%s", now)
		}
		for _, name := range []string{".claude/settings.json", ".codex/hooks.json"} {
			if _, err := os.Stat(filepath.Join(d.home, name)); err == nil {
				t.Errorf("%s was written", name)
			}
		}
	})
}
