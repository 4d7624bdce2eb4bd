package card_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gaterelay/discord"
	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay/gateguard"
	"gaterelay/relay/pollguard"
	"gaterelay/slack"
)

var (
	botToken = "xoxb" + "-not-a-real-token"
	expiry   = time.Date(2026, 8, 1, 14, 22, 0, 0, time.UTC)
)

// platform is an adapter with its fake.
type platform struct {
	name           string
	channel, other string
	fake           func(chatfake.Options) *chatfake.Server
	client         func(*http.Client) approval.Chat
	mentions       []string // as many and as long as there can be
	digestEntries  int      // of ordinary requests, at least
}

var platforms = []platform{
	{
		name: slack.Platform, channel: "C0OPS", other: "C0OTHER", fake: chatfake.NewSlack, digestEntries: 15,
		client: func(c *http.Client) approval.Chat {
			return slack.New(slack.Config{Token: botToken, APIURL: "http://127.0.0.1/api", HTTP: c})
		},
		mentions: append([]string{"U0ANA0123456789"}, numbered("S0DBATEAM01234%d", 9)...),
	},
	{
		name: discord.Platform, channel: "1180000000000000000", other: "1180000000000000001", fake: chatfake.NewDiscord, digestEntries: 15,
		client: func(c *http.Client) approval.Chat {
			return discord.New(discord.Config{Token: botToken, APIURL: "http://127.0.0.1/api", HTTP: c})
		},
		mentions: append([]string{"user:11700000000000000000"}, numbered("role:1190000000000000000%d", 9)...),
	},
}

func numbered(format string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return all
}

// start fails the test if the adapter ever sends what the fake forbids.
func (p platform) start(t *testing.T, opts chatfake.Options) (approval.Chat, *chatfake.Server) {
	fake := p.fake(opts)
	t.Cleanup(func() {
		if v := fake.Violations(); len(v) > 0 {
			t.Errorf("violations: %q", v)
		}
	})
	return p.client(chatfake.Client(fake)), fake
}

func eachPlatform(t *testing.T, test func(*testing.T, platform)) {
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

// gateRequest has a link of 150 bytes.
func gateRequest(n int) approval.Request {
	link := fmt.Sprintf("https://agents.example.internal/invarix-gate/approvals/%032d?t=%s", n, strings.Repeat("k", 60))
	return approval.Request{
		Question: approval.Question{
			ID: fmt.Sprintf("%08x5717456295b3fc2c963f66af", uint32(0x3fa85f64+n*0x1234567)), Source: approval.SourceGate, Guard: gateguard.Presenter{}, Tool: "run_sql", Agent: "support-agent", Run: "run-8812",
			Findings:  []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "DELETE without WHERE in statement 2"}},
			Preview:   "DELETE FROM invoices",
			ExpiresAt: expiry,
		},
		Route:   &approval.Route{},
		Secrets: approval.Secrets{Link: link, ReviewURL: link},
		Status:  approval.Status{State: approval.Open},
	}
}

func wardcellRequest(n int) approval.Request {
	return approval.Request{
		Question: approval.Question{
			ID: fmt.Sprintf("w-%08x45d2a1e07c96b3f1", 0x9b1e77c0+n), Source: approval.SourceWardcell, Guard: pollguard.Wardcell{}, Agent: "build-box", ExpiresAt: expiry,
			Network: &approval.Network{
				Host: "c2VjcmV0.files.example.org", Domain: "example.org", Port: 443,
				Protocol: "http", Method: "GET", Path: "/private/README.md", Zone: "work",
			},
		},
		Route:   &approval.Route{Brief: true},
		Secrets: approval.Secrets{Link: fmt.Sprintf("https://relay.example.com/review/%d?t=k", n)},
		Status:  approval.Status{State: approval.Open},
	}
}

// shell is a Gate request whose call is known, so that its repeats are the same call.
func shell(n int, command string) approval.Request {
	r := gateRequest(n)
	r.Tool, r.Agent, r.Preview = "run_shell", "deploy-agent", command
	r.Findings = []approval.Finding{{RuleID: "destructive-shell"}}
	sum := sha256.Sum256([]byte(command))
	r.Call = approval.CallKey(sum[:])
	r.Examine()
	return r
}

// withInbox puts a request on a route with named approvers.
func withInbox(r approval.Request) approval.Request {
	r.Route = &approval.Route{Approvers: []string{"ana@example.com", "group:dba"}}
	r.Secrets = approval.Secrets{Link: "https://relay.example.com/review/" + fmt.Sprintf("%.12x", r.ID) + "?t=k"}
	return r
}

func several(n int, nth func(i int) approval.Request) []approval.Request {
	requests := make([]approval.Request, n)
	for i := range requests {
		requests[i] = nth(i)
	}
	return requests
}

// in keeps the link whatever the state, so that only the card can be what drops it.
func in(r approval.Request, state approval.State, d *approval.Decision) approval.Request {
	r.State, r.Decision = state, d
	return r
}

func ask(requests ...approval.Request) approval.Message {
	return approval.Message{Kind: approval.Ask, Key: "key", Requests: requests}
}
