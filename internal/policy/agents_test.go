package policy_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
)

// keyOfABC is the SHA-256 of "abc", from FIPS 180.
const keyOfABC = "sha256:BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD"

const keyedAgent = "agents: {laptop: {key: " + keyOfABC + "}}\n"

func TestAKeyNamesItsAgentUntilAReloadRevokesIt(t *testing.T) {
	key, hash := policy.NewKey()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("agents: {laptop: {key: " + keyOfABC + "}, ci: {key: " + hash + "}, plain: {}}")
	env := environment()
	env.GateOwnPage, env.Wardcell = false, false // RELAY_APPROVERS is for the keys alone
	live, err := policy.NewLive(path, env)
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"abc": "laptop", key: "ci", "": "", "ABC": "", hash: ""} {
		if got, found := live.Current().AgentOfKeyHash(sha256.Sum256([]byte(key))); got != want || found != (want != "") || !live.Current().HasKeys() {
			t.Errorf("%q names %q", key, got)
		}
	}
	write("rules: []")
	err = live.Reload()
	if _, found := live.Current().AgentOfKeyHash(sha256.Sum256([]byte(key))); err != nil || found || live.Current().HasKeys() {
		t.Errorf("the key outlived a reload: %v", err)
	}
}

func TestKeysNeedNamedApprovers(t *testing.T) {
	for _, anyone := range []bool{false, true} {
		env := environment()
		env.Approvers, env.AnyoneWithLink, env.GateOwnPage = nil, anyone, false
		wantProblem(t, env, keyedAgent, "a key needs RELAY_APPROVERS")
	}
	env := environment()
	env.GateOwnPage = false
	p, err := policy.Parse("p", []byte(keyedAgent+"routes: [{match: {tool: a}}]"), env)
	if err != nil {
		t.Fatal(err)
	}
	routes := p.RoutesOf(approval.SourceAsk)
	if len(routes) != 2 || routes[0].Approvers == nil || routes[1].Approvers == nil || routes[1].Brief || routes[1].Name != "default (ask)" {
		t.Errorf("%+v", routes)
	}
}

func TestTheDoorsCallsAreSeenWholeAndApprovedOnlyByName(t *testing.T) {
	p := mustParse(t, `rules:
- {name: gate, decide: approve, match: {tool: Read, findings: "*"}}
- {name: door, decide: approve, match: {source: ask, tool: Write, when: "directory == '/src'"}, fields: text}
- {name: any, decide: deny, match: {tool: Delete}}`)
	write := ask("Write", `{"text":"a... *** … `+strings.Repeat("a", 5000)+`"}`)
	write.Directory = "/src"
	if got := p.Explain(write, monday); got.Verdict != policy.Approve || got.NoGrant != "" {
		t.Errorf("%s: %s %s", got.Verdict, got.Note, got.NoGrant)
	}
	write.Preview = `{"text":"a\u202eb"}`
	read := ask("Read", "{}")
	read.Findings = []approval.Finding{{RuleID: "f"}}
	if got := fmt.Sprint(verdict(p, write), " ", verdict(p, read), " ", verdict(p, ask("Delete", "{}"))); got != "ask ask deny" {
		t.Error(got)
	}
	wantProblem(t, environment(), oneRule("approve", "tool: t"), "must say source: ask")
	wantProblem(t, environment(), oneRule("approve", "source: ask, agent: a"), "must name a tool")
	wantProblem(t, environment(), oneRule("deny", "source: ask, findings: f"), "no findings")
	wantProblem(t, environment(), oneRule("approve, max_preview: 9", "source: ask, tool: t"), "only to Gate")
}

func TestARouteCarriesItsAgentsOwner(t *testing.T) {
	p := mustParse(t, `agents: {bot: {owner: Ana@Example.com}, team: {owner: "group:dev"}}
channels: {cfo: {slack: C0CFO}}
routes: [{name: own, approvers: [Owner, ben@example.com], escalate: {after: 5m, to: cfo, approvers: "group:board"}}]`)
	route := p.PlanAt(gate("t", "x"), monday).Route
	if diff := cmp.Diff([][]string{{"ana@example.com"}, {"owner", "ben@example.com"}, {"group:board"}}, [][]string{{route.Owner}, route.Approvers, route.EscalateApprovers}); diff != "" {
		t.Error(diff)
	}
	if other := p.PlanAt(by("other", gate("t", "x")), monday).Route; other.Owner != "" || p.Route("own").Owner != "" {
		t.Error("the owner leaked into the shared route")
	}
	if diff := cmp.Diff([]string{"ana@example.com", "ben@example.com", "group:board", "group:dev", "group:ops"}, p.Approvers()); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesAboutAgentsAreNamed(t *testing.T) {
	const anas = "agents: {bot: {owner: ana@example.com}}\n"
	const escalating = "channels: {c: {slack: C1}}\nroutes: [{escalate: {after: 1m, to: c, approvers: a@example.com}"
	same := func(*policy.Environment) {}
	for _, c := range []struct {
		text   string
		change func(*policy.Environment)
		want   string
	}{
		{"agents: {a: {key: relay_ask_SECRET}}", same, "never the key itself"},
		{"agents: {a: {key: sha256:abcd}}", same, "64 digits"},
		{"agents: {a: {key: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855}}", same, "an empty key"},
		{"agents: {a: {key: " + keyOfABC + "}, b: {key: " + keyOfABC + "}}", same, "the same key"},
		{"agents: {'ana-*': {owner: ana@example.com}}", same, "holds a wildcard"},
		{"agents: {a: {owner: owner}}", same, "say who"},
		{"agents: {a: {owner: slack:U0ANA}}", same, "can match nobody"},
		{anas, func(e *policy.Environment) { e.SignIn = false }, "an owner needs sign-in"},
		{anas, func(e *policy.Environment) { e.GateOwnPage, e.Wardcell, e.Approvers = false, false, nil }, "an owner cannot be kept from approving"},
		{escalating + "}]", func(e *policy.Environment) { e.Approvers, e.AnyoneWithLink = nil, true }, "anyone with the link may decide"},
		{escalating + "}]", func(e *policy.Environment) { e.GateOwnPage = false }, "Gate's own page"},
		{escalating + ", match: {preview: x}}]", same, "may not match on"},
	} {
		env := environment()
		c.change(&env)
		_, err := policy.Parse("p", []byte(c.text), env)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestRequestsThatNobodyCouldApproveAreWarnedOf(t *testing.T) {
	const anas = "agents: {bot: {owner: ana@example.com}}\nroutes: "
	for _, c := range []struct{ text, want string }{
		{anas + "[]", "ana@example.com owns bot, so RELAY_APPROVERS has too few"},
		{anas + "[{match: {agent: 'b*', tool: t}, approvers: [ana@example.com, ben@example.com], quorum: 2}]", "the route on line 2 has too few"},
		{anas + "[{approvers: [ana@example.com, owner], quorum: 2}]", "too few"},
		{anas + "[{match: {agent: other}, approvers: [owner, ben@example.com]}]", "none of its agents has one"},
		{keyedAgent + "routes: [{match: {source: ask}, approvers: owner}]", "laptop has no owner"},
		{anas + "[{match: {agent: bot}, approvers: owner}, {approvers: ana@example.com}]", ""},
	} {
		env := environment()
		env.Approvers = []string{"ana@example.com"}
		p, err := policy.Parse("p", []byte(c.text), env)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(p.Warnings(monday), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %s", c.text, got)
		}
	}
}

func TestNoWayOfDeletingAKeyIsRefused(t *testing.T) {
	const (
		name, owner, key = "  laptop:\n", "    owner: ana@example.com\n", "    key: " + keyOfABC + "\n"
		rest             = "routes: [{match: {source: ask}, approvers: owner}]\nagents:\n"
	)
	env := environment()
	env.GateOwnPage, env.Wardcell, env.Approvers = false, false, []string{"ana@example.com"}
	for _, left := range []string{"", name, name + owner} {
		path := filepath.Join(t.TempDir(), "policy.yaml")
		err := os.WriteFile(path, []byte(rest+name+owner+key), 0o600)
		live, loadErr := policy.NewLive(path, env)
		if err := errors.Join(err, loadErr, os.WriteFile(path, []byte(rest+left), 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := live.Reload(); err != nil || live.Current().HasKeys() {
			t.Errorf("with %q left, the key outlived a reload: %v", left, err)
		}
	}
}
