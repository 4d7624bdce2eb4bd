package demo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/asker"
	"gaterelay/internal/ask/hook"
	"gaterelay/internal/ask/install"
	"gaterelay/internal/policy"
)

const agentPolicy = `agents: {your-agent: {key: %q}}`

// claudeSettings come on top of the user's own, for one session. The rule has Claude Code ask
// even where the user has allowed every command.
const claudeSettings = `{
  "env": {"RELAY_URL": %q, "RELAY_ASK_KEY": "", "RELAY_ASK_KEY_FILE": %s},
  "permissions": {"defaultMode": "default", "ask": ["Bash(touch *)"]}
}
`

// codexOverride gives Codex the hook for one session, and trusts it by the hash of codexIdentity.
// Otherwise Codex would ask, and save the answer in the user's settings.
const (
	codexOverride = `hooks={PermissionRequest=[{hooks=[{type="command",command=%s,statusMessage=%q,timeout=%.0f}]}],` +
		`state={"/<session-flags>/config.toml:permission_request:0:0"={trusted_hash="sha256:%x"}}}`
	codexIdentity = `{"event_name":"permission_request","hooks":[{"async":false,"command":%s,"statusMessage":%q,"timeout":%.0f,"type":"command"}]}`
)

// playAgent serves the reader's own coding agent until they quit.
func (d *demo) playAgent(ctx context.Context) error {
	yours, err := d.requireSignIn(you)
	if err != nil {
		return err
	}
	key, hash := policy.NewKey()
	d.policy = fmt.Sprintf(agentPolicy, hash)
	claude, codex, err := d.agentLines(key)
	if err != nil {
		return err
	}
	if err := d.startRelay(ctx); err != nil {
		return err
	}
	d.say("This is the real relay, with a stand-in for signing in. In another terminal, run one of these.\n" +
		"Each starts your own agent with the hook for that session alone, and changes none of your settings.")
	d.say("  %s\n\n  %s", claude, codex)
	d.say("Whatever the agent would ask at its terminal will come here as a card, and to your inbox at\n%s/review/. Ctrl-C quits.", yours)
	<-ctx.Done()
	return nil
}

// agentLines returns the shell line for each agent, and writes the files that they name.
func (d *demo) agentLines(key string) (claude, codex string, err error) {
	program, err := os.Executable() // which can be the hook too, so the demo needs no relay-ask
	if err != nil {
		return "", "", err
	}
	file := func(name string) string { return filepath.Join(d.folder, name) }
	write := func(name, text string) error { return os.WriteFile(file(name), []byte(text), 0o600) }

	entry := install.Hook{Agent: hook.Codex, Program: program, Timeout: ask.DefaultTimeout}.Entry(hook.PermissionRequest)
	command := jsonString(entry.Command)
	trust := sha256.Sum256(fmt.Appendf(nil, codexIdentity, command, entry.Status, entry.Timeout))
	err = errors.Join(
		write("key", key),
		write("codex.toml", fmt.Sprintf(codexOverride, command, entry.Status, entry.Timeout, trust)),
		write("claude.json", fmt.Sprintf(claudeSettings, d.url, jsonString(file("key")))))
	if err != nil {
		return "", "", err
	}
	_, err = install.Hook{Agent: hook.Claude, Program: program, Timeout: ask.DefaultTimeout}.AddTo(file("claude.json"))

	prompt := asker.ShellLine("Run touch " + file("hello") + ", with approval if it needs that")
	claude = fmt.Sprintf("claude --settings %s %s", asker.ShellLine(file("claude.json")), prompt)
	codex = fmt.Sprintf(`RELAY_URL=%s RELAY_ASK_KEY= RELAY_ASK_KEY_FILE=%s codex --no-daemon -a on-request -s read-only -c "$(cat %s)" %s`,
		d.url, asker.ShellLine(file("key")), asker.ShellLine(file("codex.toml")), prompt)
	return claude, codex, err
}

// jsonString is a string in TOML too.
func jsonString(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces what is not UTF-8
	return quoted
}
