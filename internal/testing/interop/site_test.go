//go:build interop

package interop_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

const (
	gateSecret = "gate-" + "shared-0123456789"
	slackToken = "xoxb" + "-test-slack-bot"
)

// site is one relay, with a fake Slack unless the test points it at another.
type site struct {
	t     *testing.T
	env   rig.Env
	url   string
	slack *chatfake.Server
}

func newSite(t *testing.T) *site {
	address := freeAddress(t)
	s := &site{t: t, url: "http://" + address, slack: chatfake.NewSlack(chatfake.Options{Token: slackToken, NoRateLimits: true})}
	s.env = rig.Env{
		"RELAY_LISTEN": address, "RELAY_DATABASE": filepath.Join(t.TempDir(), "relay.db"), "RELAY_GATE_SECRET": gateSecret,
		"RELAY_SLACK_API_URL": s.listen(s.slack) + "/api/", "RELAY_SLACK_TOKEN": slackToken, "RELAY_SLACK_CHANNEL": "C0APPROVALS",
	}
	return s
}

// listen serves a handler until the test ends, and returns its URL.
func (s *site) listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	return server.URL
}

func (s *site) setPolicy(policy string) {
	s.env["RELAY_POLICY"] = writeFile(s.t, s.t.TempDir(), "policy.yaml", policy)
}

func (s *site) serve() *rig.Process {
	s.t.Helper()
	process := start(s.t, rig.Command(binaries.Relay, s.env, "serve"))
	check(s.t, process.AwaitOK(s.url+"/readyz"))
	return process
}

// awaitCard waits for the first card about a tool to have that many links: 1 while it is open, and then 0.
func (s *site) awaitCard(tool string, links int) (card chatfake.Message) {
	s.t.Helper()
	await.Until(s.t, "a card about "+tool, func() bool {
		messages := s.slack.Messages()
		i := slices.IndexFunc(messages, func(m chatfake.Message) bool { return strings.Contains(m.Text, tool) })
		if i >= 0 {
			card = messages[i]
		}
		return i >= 0 && len(card.Links) == links
	})
	return card
}

// addStandInGate is for tests of chat, where it does not matter who plays Gate. It
// returns a function that escalates a call. Cards link to the relay's own page, where a
// decision closes them at once.
func (s *site) addStandInGate() (escalate func(tool, preview string)) {
	s.env = s.env.With(rig.Env{"RELAY_GATE_REVIEW": "relay", "RELAY_PUBLIC_URL": s.url, "RELAY_APPROVERS": "anyone-with-link"})
	routes := http.NewServeMux()
	s.env["RELAY_GATE_URL"] = s.listen(routes)
	gate, err := gatesim.New(gatesim.Config{WebhookURL: s.url + "/gate", PublicURL: s.env["RELAY_GATE_URL"], Secret: gateSecret})
	check(s.t, err)
	routes.Handle("/", gate)
	return func(tool, preview string) {
		s.t.Helper()
		findings := []approval.Finding{{RuleID: "needs-review", Action: "Escalate", Detail: "a person should look"}}
		raised, _, err := gate.Raise(s.t.Context(), gatesim.Ticket{Tool: tool, Agent: "billing-agent", Run: "run-8812", Preview: preview, Findings: findings})
		if err != nil {
			s.t.Errorf("%v: %+v", err, raised.Delivery)
		}
	}
}

// decide posts a review page's form.
func decide(t *testing.T, link, outcome string, header http.Header) {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, link, strings.NewReader("outcome="+outcome+"&token="+tokenOf(link)))
	check(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	maps.Copy(request.Header, header)
	response, err := (&http.Client{Timeout: await.Limit}).Do(request)
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the decision got %s", response.Status)
	}
}

func tokenOf(link string) string {
	_, token, _ := strings.Cut(link, "?t=")
	return token
}
