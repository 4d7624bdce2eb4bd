package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

const (
	gateSecret     = "gate-" + "shared-0123456789"
	wardcellSecret = "wardcell-" + "shared-0123456789"
	slackToken     = "xoxb" + "-test-slack-bot"
	discordToken   = "MTE3MDAwMDAwMDAwMDAwMDAwMA" + ".test" + ".discord-bot"
	discordApp     = "1170000000000000000" // the token's first part
	slackChannel   = "C0APPROVALS"
	discordChannel = "1180000000000000000"
)

var riskyCall = gatesim.Ticket{
	Tool: "run_sql", Agent: "billing-agent", Run: "run-8812", Preview: "DELETE FROM invoices",
	Findings: []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "DELETE without WHERE"}},
}

// site is one installation: a relay's settings, and what surrounds it.
type site struct {
	t     *testing.T
	env   rig.Env
	url   string
	slack channel
	relay *rig.Process
}

// newSite has Slack and no guard yet.
func newSite(t *testing.T) *site {
	address := freeAddress(t)
	s := &site{t: t, url: "http://" + address, env: rig.Env{
		"RELAY_LISTEN": address, "RELAY_DATABASE": filepath.Join(t.TempDir(), "relay.db"), "RELAY_SLACK_RATE": "1000",
	}}
	// The fake allows more than the relay sends, since a busy machine bunches calls.
	s.slack = s.addChat("SLACK", chatfake.NewSlack(chatfake.Options{Token: slackToken, SlackRate: 1000}), slackToken, slackChannel)
	return s
}

func (s *site) addDiscord() channel {
	return s.addChat("DISCORD", chatfake.NewDiscord(chatfake.Options{Token: discordToken}), discordToken, discordChannel)
}

func (s *site) addChat(platform string, fake *chatfake.Server, token, name string) channel {
	server := httptest.NewServer(fake)
	s.t.Cleanup(func() {
		server.Close()
		equal(s.t, platform+" violations", strings.Join(fake.Violations(), "\n"), "")
	})
	prefix := "RELAY_" + platform
	s.env[prefix+"_API_URL"], s.env[prefix+"_TOKEN"], s.env[prefix+"_CHANNEL"] = server.URL+"/api/", token, name
	return channel{fake, s.t, server}
}

func (s *site) setPolicy(policy string) {
	s.env["RELAY_POLICY"] = writeFile(s.t, "policy.yaml", policy)
}

func (s *site) serve() {
	s.t.Helper()
	s.relay = startRelay(s.t, s.env, "serve")
	check(s.t, s.relay.AwaitOK(s.url+"/readyz"))
}

func (s *site) run(code int, args ...string) string {
	s.t.Helper()
	return run(s.t, s.env, code, args...)
}

// channel is what people see in chat.
type channel struct {
	*chatfake.Server
	t      *testing.T
	server *httptest.Server
}

// await returns the first message that shows all the texts.
func (c channel) await(texts ...string) (found chatfake.Message) {
	c.t.Helper()
	defer func() {
		if found.ID == "" {
			c.t.Logf("chat shows:\n%s", c.text())
		}
	}()
	await.Until(c.t, fmt.Sprintf("a message with %q", texts), func() bool {
		for _, m := range c.Messages() {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(m.Text, text) }) {
				found = m
				return true
			}
		}
		return false
	})
	return found
}

// link returns the one link of the open card that shows the texts.
func (c channel) link(texts ...string) string {
	c.t.Helper()
	card := c.await(append(texts, "needed")...)
	if len(card.Links) != 1 {
		c.t.Fatalf("the card has the links %q:\n%s", card.Links, card.Text)
	}
	return card.Links[0]
}

// awaitClosed waits for a card that shows the texts, and checks that it has lost its link.
func (c channel) awaitClosed(texts ...string) {
	c.t.Helper()
	equal(c.t, "links on a closed card", len(c.await(texts...).Links), 0)
}

func (c channel) links() (links []string) {
	for _, m := range c.Messages() {
		links = append(links, m.Links...)
	}
	return links
}

func (c channel) text() string {
	var all strings.Builder
	for _, m := range c.Messages() {
		all.WriteString(m.Text + "\n\n")
	}
	return all.String()
}

func (c channel) failPosts(fault chatfake.Fault) {
	c.SetFault(func(call chatfake.Call) chatfake.Fault {
		if call.Op == chatfake.Post {
			return fault
		}
		return chatfake.Fault{}
	})
}

// guard is a stand-in Gate that the site's relay trusts.
type guard struct {
	*gatesim.Gate
	t    *testing.T
	url  string
	seen sync.Map // the paths of the review pages that were served
}

// addGate fills in the URLs and the secret where cfg leaves them out.
func (s *site) addGate(cfg gatesim.Config) *guard {
	g := &guard{t: s.t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.ServeHTTP(w, r)
		g.seen.Store(r.URL.Path, true)
	}))
	s.t.Cleanup(server.Close)
	g.url = "http://" + server.Listener.Addr().String()
	cfg.PublicURL, cfg.WebhookURL = g.url, s.url+"/gate"
	if cfg.Secret == "" {
		cfg.Secret = gateSecret
	}
	var err error
	g.Gate, err = gatesim.New(cfg)
	check(s.t, err)
	server.Start()
	s.env["RELAY_GATE_SECRET"] = gateSecret
	s.env["RELAY_GATE_URL"] = strings.TrimPrefix(s.env["RELAY_GATE_URL"]+","+g.url, ",")
	if cfg.RequireInboundSecret && cfg.HMAC { // a signature does not show where the secret itself goes
		s.env["RELAY_GATE_INBOUND_HEADER"] = gatesim.DefaultSecretHeader
	}
	return g
}

// call is an escalation whose webhook the relay took.
type call struct {
	gatesim.Payload
	t        *testing.T
	approval *gatesim.Approval
}

func (g *guard) raise(ticket gatesim.Ticket) call {
	g.t.Helper()
	raised, payload, err := g.Raise(g.t.Context(), ticket)
	if err != nil {
		g.t.Fatalf("%v: %+v", err, raised.Delivery)
	}
	return call{payload, g.t, raised}
}

// refused escalates a call that must reach nobody.
func (g *guard) refused(ticket gatesim.Ticket) gatesim.Delivery {
	g.t.Helper()
	raised, _, err := g.Raise(g.t.Context(), ticket)
	if err == nil {
		g.t.Fatalf("the webhook was taken: %+v", raised.Delivery)
	}
	return raised.Delivery
}

// awaitWatched waits for the relay's first look at the link, without which a 404 proves nothing to it.
func (g *guard) awaitWatched(c call) {
	g.t.Helper()
	await.Until(g.t, "a look at the link", func() bool {
		_, seen := g.seen.Load(gatesim.Path + c.ApprovalID)
		return seen
	})
}

// heard checks what the agent was told, and on whose word.
func (c call) heard(outcome approval.Outcome, by string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), await.Limit)
	defer cancel()
	verdict, err := c.approval.Wait(ctx)
	check(c.t, err)
	equal(c.t, "outcome", verdict.Outcome, outcome)
	equal(c.t, "decided by", verdict.DecidedBy, by)
}

func callOf(tool string) gatesim.Ticket {
	ticket := riskyCall
	ticket.Tool = tool
	return ticket
}
