package faults_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

const (
	identityHeader = "X-Email"
	ana, ben       = "ana@example.com", "ben@example.com"
	outsider       = "eve@example.com"
	channelCount   = 5
)

var (
	gateSecret     = "gate-secret-" + strings.Repeat("g", 20)
	wardcellSecret = "wardcell-secret-" + strings.Repeat("w", 20)
	sealKey        = "seal-key-" + strings.Repeat("k", 32)
	slackToken     = "xoxb" + "-1234567890-" + strings.Repeat("s", 24)
	discordToken   = "discord-token-" + strings.Repeat("d", 24)
	// leakedToken is a credential in the agent's own text.
	leakedToken = "ghp" + "_" + strings.Repeat("aB3x", 9)
)

// A label of the form FATE-CHANNEL is wardcell's zone, or else the agent.
const policy = `
channels:
  slack:   {slack: C0SLACKONLY}
  discord: {discord: "1180000000000000002"}
  series:  {slack: C0SERIES000}
routes:
  - {match: {agent: "series*"}, to: [series]}
  - {match: {agent: pair}, to: [slack], approvers: [ana@example.com, ben@example.com], quorum: 2}
  - {match: {agent: "*-slack"}, to: [slack], fallback: [discord]}
  - {match: {agent: "*-discord"}, to: [discord]}
  - {match: {zone: "*-slack"}, to: [slack], card: full}
  - {match: {zone: "*-discord"}, to: [discord], fallback: [slack], card: full}
  - {match: {source: wardcell}, to: [default], card: full}
rules:
  - {name: allowed-gate, match: {agent: "allowed-*", tool: "e*", findings: [probe], preview: 'SELECT 1'}, decide: approve}
  - {name: barred-gate, match: {agent: "barred-*"}, decide: deny}
  - {name: allowed-wardcell, match: {zone: "allowed-*", host: "*.example.com"}, decide: approve}
  - {name: barred-wardcell, match: {zone: "barred-*"}, decide: deny}
`

// world is all that surrounds the relays: two Gates, a sandbox, agents at the door, chat, people and a
// load balancer. It notes what each of them sees.
type world struct {
	t        *testing.T
	env      rig.Env
	balancer *balancer
	chats    map[string]*chatfake.Server
	gates    map[bool]*gatesim.Gate // by whether it signs with an HMAC
	sandbox  *sandbox
	sources  []approval.Source // that ask
	actors   sync.WaitGroup

	mu          sync.Mutex
	gateFault   func() chatfake.Fault // optional
	stories     map[string]*story     // by name
	series      []*series
	seriesCalls map[string]*seriesCall // by name
	links       map[string]string      // to review pages, by request ID
	inboxLinks  map[string]bool        // the messages that have linked to the inbox, by their ID
	reviewed    map[string]bool        // by request ID
	pages       map[string]string      // the same, by name, once somebody has opened them
	atGate      map[string][]call      // the relay's decisions, by request ID
	secrets     []string
	artefacts   []artefact
	relays      []*relayProcess
}

// newWorld starts no relay. An unanswered request expires after lifetime.
func newWorld(t *testing.T, database string, lifetime time.Duration) *world {
	w := &world{
		t: t, gates: map[bool]*gatesim.Gate{}, stories: map[string]*story{}, seriesCalls: map[string]*seriesCall{},
		links: map[string]string{}, pages: map[string]string{}, atGate: map[string][]call{},
		sources:    []approval.Source{approval.SourceGate, approval.SourceWardcell},
		inboxLinks: map[string]bool{}, reviewed: map[string]bool{},
		secrets: []string{gateSecret, wardcellSecret, sealKey, slackToken, discordToken, leakedToken},
	}
	t.Cleanup(w.actors.Wait)
	w.balancer = &balancer{onWaiting: w.noteWaiting}
	w.balancer.url = w.listen(w.balancer)
	w.chats = map[string]*chatfake.Server{
		"slack":   chatfake.NewSlack(chatfake.Options{Token: slackToken, NoRateLimits: true, OnMessage: w.read}),
		"discord": chatfake.NewDiscord(chatfake.Options{Token: discordToken, NoRateLimits: true, OnMessage: w.read}),
	}
	policyFile := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(policyFile, []byte(policy), 0o600); err != nil {
		t.Fatal(err)
	}
	w.env = rig.Env{
		"RELAY_DATABASE": database, "RELAY_SEAL_KEY": sealKey, "RELAY_POLICY": policyFile, "RELAY_LOG_LEVEL": "debug",
		"RELAY_GATE_URL":    w.startGate(false, lifetime) + "," + w.startGate(true, lifetime),
		"RELAY_GATE_SECRET": gateSecret, "RELAY_GATE_SECRET_HEADER": gatesim.DefaultSecretHeader, "RELAY_GATE_REVIEW": "relay",
		"RELAY_SLACK_API_URL": w.listen(w.chats["slack"]) + "/api/", "RELAY_SLACK_RATE": "20",
		"RELAY_SLACK_TOKEN": slackToken, "RELAY_SLACK_CHANNEL": "C0DEFAULT00",
		"RELAY_DISCORD_API_URL": w.listen(w.chats["discord"]) + "/api/",
		"RELAY_DISCORD_TOKEN":   discordToken, "RELAY_DISCORD_CHANNEL": "1180000000000000001",
		"RELAY_WARDCELL_SECRET": wardcellSecret, "RELAY_WARDCELL_TIMEOUT": lifetime.String(), "RELAY_MAX_PENDING": "4096",
		"RELAY_PUBLIC_URL": w.balancer.url, "RELAY_APPROVERS": ana + "," + ben,
		"RELAY_IDENTITY_HEADER": identityHeader, "RELAY_TRUSTED_PROXIES": "127.0.0.1/32",
	}
	w.sandbox = w.startSandbox(binaries, "box")
	return w
}

func (w *world) listen(h http.Handler) string {
	server := httptest.NewServer(h)
	w.t.Cleanup(server.Close)
	return server.URL
}

// note changes or reads what the world has seen.
func (w *world) note(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// sleep reports false if the test ends first.
func (w *world) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-w.t.Context().Done():
		return false
	}
}

// relayProcess is one run of `relay serve`.
type relayProcess struct {
	*rig.Process
	address, metricsAddress string
}

// serve starts a relay. It takes a fresh address and puts it behind the balancer.
func (w *world) serve() *relayProcess {
	w.t.Helper()
	return w.serveWith(binaries)
}

func (w *world) serveWith(version rig.Binaries) *relayProcess {
	w.t.Helper()
	r := &relayProcess{address: must(rig.FreeAddress()), metricsAddress: must(rig.FreeAddress())}
	process, err := version.Serve(w.env.With(rig.Env{
		"RELAY_LISTEN": r.address, "RELAY_METRICS_LISTEN": r.metricsAddress, "RELAY_GATE_AUTHORIZATION": r.authorization(),
	}))
	if err != nil {
		w.t.Fatal(err)
	}
	r.Process = process
	w.t.Cleanup(r.Kill)
	w.note(func() { w.relays, w.secrets = append(w.relays, r), append(w.secrets, r.authorization()) })
	w.balancer.add(r)
	return r
}

// authorization differs between relays, so that Gate can tell which one calls.
func (r *relayProcess) authorization() string {
	return "Bearer " + r.address + "-" + strings.Repeat("z", 16)
}

func (r *relayProcess) active() bool {
	_, role := get("http://" + r.address + "/readyz")
	return role == "active\n"
}

func (w *world) scrape(r *relayProcess) {
	status, text := get("http://" + r.metricsAddress + "/metrics")
	if status != http.StatusOK {
		w.t.Errorf("the metrics gave status %d", status)
	}
	w.note(func() { w.artefacts = append(w.artefacts, artefact{"the metrics", text}) })
}

// command runs `relay` with the relays' settings, and returns its output.
func (w *world) command(args ...string) string {
	w.t.Helper()
	return w.commandWith(binaries, args...)
}

func (w *world) commandWith(version rig.Binaries, args ...string) string {
	w.t.Helper()
	process := must(rig.Start(rig.Command(version.Relay, w.env, args...)))
	if code := process.Wait(); code != 0 {
		w.t.Fatalf("relay %s exited with %d:\n%.4000s", strings.Join(args, " "), code, process.Output())
	}
	return process.Output()
}

var client = &http.Client{Timeout: await.Limit, Transport: &http.Transport{DisableKeepAlives: true}}

// fetch returns status 0 if there was no whole answer.
func fetch(c *http.Client, request *http.Request) (status int, body string) {
	response, err := c.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, ""
	}
	return response.StatusCode, string(content)
}

func get(url string) (status int, body string) {
	return fetch(client, must(http.NewRequest(http.MethodGet, url, nil)))
}
