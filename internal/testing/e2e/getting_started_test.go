package e2e_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/idpfake"
	"gaterelay/internal/testing/rig"
	"gaterelay/internal/wardcell/plugin"
)

const newcomersEmail = "ana@example.com"

// newcomer follows docs/getting-started.md, pasting its blocks into a shell in an empty
// folder. Only the port and Slack's address are set for them.
type newcomer struct {
	*site
	signIn *idpfake.Slack
	folder string
	// values holds pairs: what the page prints, and what they write in its place.
	values []string
}

// newNewcomer has done the part that the three paths share, apart from installing.
func newNewcomer(t *testing.T) *newcomer {
	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip("needs openssl")
	}
	s := newSite(t)
	n := &newcomer{site: s, signIn: s.signInWithSlack(), folder: t.TempDir(), values: []string{
		"https://relay.example.com", s.url,
		"xoxb-paste-the-token", slackToken,
		"paste-the-client-id", idpfake.ClientID,
		"paste-the-client-secret", idpfake.ClientSecret,
		"paste-the-channel-link", "https://example.slack.com/archives/" + slackChannel,
	}}
	n.paste(n.block("The relay", 2))
	return n
}

// block returns a block of code from under a heading, counting from 0, with their values in it.
func (n *newcomer) block(heading string, index int) string {
	_, section, _ := strings.Cut(readDeployFile(n.t, "../docs/getting-started.md"), "\n## "+heading+"\n")
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1)
	return strings.NewReplacer(n.values...).Replace(blocks[index][1])
}

func (n *newcomer) shell(script string) *rig.Process {
	// With exec, the end of the test kills a relay or a waiting command, and not only its shell.
	script = strings.NewReplacer("relay serve", "exec relay serve", "relay-ask --", "exec relay-ask --").Replace(script)
	return start(n.t, rig.Command("/bin/sh", rig.Env{
		"HOME": n.folder, "PATH": filepath.Dir(binaries.Relay) + ":" + os.Getenv("PATH"),
		"RELAY_LISTEN": n.env["RELAY_LISTEN"], "RELAY_SLACK_API_URL": n.env["RELAY_SLACK_API_URL"],
	}, "-ec", "cd\n"+script))
}

// paste runs a script to its end, and returns what it printed.
func (n *newcomer) paste(script string) string {
	process := n.shell(script)
	equal(n.t, "exit code of "+script, process.Wait(), 0)
	return process.Output()
}

func (n *newcomer) startRelay(script string) {
	n.relay = n.shell(script)
	check(n.t, n.relay.AwaitOK(n.url+"/readyz"))
	lacks(n.t, strings.ToLower(n.relay.Output()), "warn")
}

// decide does what the page's last section says.
func (n *newcomer) decide(outcome string) {
	link := n.slack.link()
	approver := signedInAs(n.t, n.signIn.Server, idpfake.SlackMember("U0ANA", idpfake.SlackTeam, newcomersEmail), link)
	equal(n.t, "the decision", approver.decide(link, outcome), http.StatusOK)
	n.slack.awaitClosed("by @U0ANA")
	contains(n.t, n.paste("relay log --event decided"), newcomersEmail)
}

// printedAfter returns the word that follows a prefix in a command's output.
func printedAfter(output, prefix string) string {
	_, rest, _ := strings.Cut(output, prefix)
	return regexp.MustCompile(`^\w*`).FindString(rest)
}

func TestGettingStartedWithGate(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	// The stand-in needs its secret before it has an address, so the address is filled in afterwards.
	secret := printedAfter(n.paste(n.block("Gate", 0)), "RELAY_GATE_SECRET=")
	gate := n.addGate(gatesim.Config{Secret: secret})
	settings, err := os.ReadFile(filepath.Join(n.folder, "relay.env"))
	check(t, err)
	n.save("relay.env", strings.Replace(string(settings), "https://agents.example.com", gate.url, 1))
	n.startRelay(n.block("Gate", 2))

	call := gate.raise(riskyCall)
	n.decide("approve")
	call.heard(approval.Approve, newcomersEmail)
}

func TestGettingStartedWithWardcell(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	n.values = append(n.values, "paste-the-secret", printedAfter(n.paste(n.block("wardcell", 0)), "RELAY_WARDCELL_SECRET="))
	n.startRelay(n.block("wardcell", 1))
	// A test cannot write to /etc, so it reads the file as the plugin would, and passes the values on.
	settings, err := plugin.LoadConfig(func(string) string { return "" }, writeFile(t, "relay.env", n.block("wardcell", 3)))
	check(t, err)
	box := startSandbox(t, rig.Env{"RELAY_URL": settings.RelayURL, "RELAY_WARDCELL_SECRET": settings.Secret})

	box.ask(1, get("example.com", "/"))
	n.decide("once")
	box.hears(1, `{"approved":true,"scope":"once","by":"`+newcomersEmail+`"}`)
}

func TestGettingStartedWithACodingAgent(t *testing.T) {
	t.Parallel()
	const path = "A coding agent"
	n := newNewcomer(t)
	key := n.paste(n.block(path, 0))
	n.values = append(n.values, "paste-the-key", printedAfter(key, "RELAY_ASK_KEY="), "paste-the-hash", printedAfter(key, "sha256:"))
	n.save("policy.yaml", n.block(path, 1))
	n.startRelay(n.block(path, 2))

	command := n.shell(n.block(path, 3))
	n.decide("approve")
	equal(t, "the command's exit code", command.Wait(), 0)
	contains(t, command.Output(), "It was approved\n")

	exports, _, _ := strings.Cut(n.block(path, 3), "\n")
	contains(t, n.paste(exports+"\n"+n.block(path, 4)), "ana-laptop")
}

func (n *newcomer) save(name, text string) {
	check(n.t, os.WriteFile(filepath.Join(n.folder, name), []byte(text), 0o600))
}
