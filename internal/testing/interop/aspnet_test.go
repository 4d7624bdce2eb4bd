//go:build interop

package interop_test

import (
	"net/http"
	"strings"
	"testing"

	"gaterelay/internal/gate"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/rig"
)

const (
	// publicGate is only ever a name in a header: the relay calls the address after the "=".
	publicGate  = "https://agents.example.com"
	approveDocs = "rules: [{name: docs, match: {tool: read_docs, findings: needs-review}, decide: approve}]"
)

// behindProxy is a host that expects to be reached only through its reverse proxy.
var behindProxy = rig.Env{"Gate__PublicBaseAddress": publicGate, "AllowedHosts": "agents.example.com", "HTTPS_PORT": "443"}

// signIn fills in the login form of the host or the identity provider, and returns the
// status of the page that follows.
func signIn(tab *browsertest.Tab, user string) int {
	tab.Type("input[name=user]", user)
	return tab.Click("button")
}

func TestAPersonDecidesOnTheHostsOwnPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := s.addHost(nil)
	s.serve()
	tab := browsertest.New(t)

	const preview = "UPDATE café SET n = n + 1 WHERE name <> '日本 🙂'" // System.Text.Json escapes most of this
	h.escalate("run_sql", preview)
	card := s.awaitCard("run_sql", 1)
	if !strings.Contains(card.Text, preview) {
		t.Errorf("the card lacks the preview:\n%s", card.Text)
	}
	tab.Open(card.Links[0])
	signIn(tab, "ana")
	await.Until(t, "the relay's first look at the link", func() bool { return h.Said("fetched by gate-relay: 200") })
	tab.Choose("approve")
	h.expect("run_sql", verdict{"approve", "ana"})
	s.awaitCard("run_sql", 0)
	if h.Said(tokenOf(card.Links[0])) {
		t.Error("with the manual's settings, the host logged the review token")
	}
}

func TestARuleDecidesWithoutKnowingTheHostsHeader(t *testing.T) {
	t.Parallel()
	const byRule = "rule:docs via gate-relay" // from the manual's middleware
	for name, tc := range map[string]struct {
		host, relay rig.Env
		operator    string
	}{
		"a header of its own": {nil, nil, byRule},
		"a bearer token": {
			rig.Env{"Reviewers": "anyone", "Gate__SecretHeader": "Authorization", "Gate__SecretPrefix": "Bearer "},
			rig.Env{"RELAY_GATE_AUTHORIZATION": ""}, "",
		},
		"a signature, and the setting": {
			rig.Env{"Gate__SignatureHeader": "X-Signature", "Gate__SecretHeader": "X-Inbound"},
			rig.Env{"RELAY_GATE_INBOUND_HEADER": "X-Inbound"}, byRule,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			h := s.addHost(tc.host.With(rig.Env{"Gate__RequireInboundSecret": "true"}))
			s.env = s.env.With(tc.relay)
			s.setPolicy(approveDocs)
			s.serve()
			h.escalate("read_docs", "faq")
			h.expect("read_docs", verdict{"approve", tc.operator})
		})
	}
}

func TestARefusedDecisionNamesTheInboundHeaderSetting(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := s.addHost(rig.Env{"Gate__RequireInboundSecret": "true", "Gate__SignatureHeader": "X-Signature"})
	s.setPolicy(approveDocs)
	relay := s.serve()
	h.escalate("read_docs", "faq")
	s.awaitCard("read_docs", 1) // it goes to a person
	awaitLine(t, relay, "RELAY_GATE_INBOUND_HEADER")
	if h.answered("read_docs") {
		t.Error("the host took a decision without its secret")
	}
}

func TestTheManualsMiddlewareBelievesOnlyTheRelay(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := s.addHost(nil)
	s.serve()
	for client, operator := range map[string]string{"gate-relay": "zoë@example.com via gate-relay", "another-app": "another-app"} {
		h.escalate(client, "faq")
		decide(t, s.awaitCard(client, 1).Links[0], "deny", http.Header{"Authorization": {h.bearer(client)}, gate.DecidedByHeader: {"zo%C3%AB@example.com"}})
		h.expect(client, verdict{"deny", operator})
	}
}

func TestAnInternalAddressPassesHostFilteringAndHTTPSRedirection(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := s.addHost(behindProxy.With(rig.Env{"ASPNETCORE_FORWARDEDHEADERS_ENABLED": "true"}))
	s.env["RELAY_GATE_URL"] = publicGate + "=" + h.url
	s.setPolicy(approveDocs)
	s.serve()
	h.escalate("read_docs", "faq")
	h.expect("read_docs", verdict{"approve", "rule:docs via gate-relay"})
}

func TestDoctorNamesWhatTheHostNeeds(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		host, relay rig.Env
		public      string // if the relay calls an internal address
		code        int
		says        string
	}{
		"nothing":              {says: "as it should"},
		"a credential":         {relay: rig.Env{"RELAY_GATE_AUTHORIZATION": ""}, code: 1, says: "set RELAY_GATE_AUTHORIZATION"},
		"a right credential":   {relay: rig.Env{"RELAY_GATE_AUTHORIZATION": "Bearer expired"}, code: 1, says: "check its value"},
		"a bearer scheme":      {host: rig.Env{"Reviewers": "cookies-only"}, code: 1, says: "AddAuthenticationSchemes"},
		"its own name":         {host: behindProxy, public: "https://other.example.com", code: 1, says: "AllowedHosts"},
		"forwarded headers":    {host: behindProxy, public: publicGate, code: 1, says: "X-Forwarded-Proto"},
		"a link at a new path": {host: rig.Env{"Gate__EndpointPath": "/oversight"}, says: "EndpointPath"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			h := s.addHost(tc.host)
			if tc.public != "" {
				s.env["RELAY_GATE_URL"] = tc.public + "=" + h.url
			}
			doctor := start(t, rig.Command(binaries.Relay, s.env.With(tc.relay), "doctor"))
			if code := doctor.Wait(); code != tc.code || !doctor.Said(tc.says) {
				t.Errorf("doctor exited with %d; want %d, and the words %q", code, tc.code, tc.says)
			}
		})
	}
}
