package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
)

func oneRule(decide, match string) string {
	return "rules: [{name: r, decide: " + decide + ", match: {" + match + "}}]"
}

func wantProblem(t *testing.T, env policy.Environment, text, want string) {
	t.Helper()
	if _, err := policy.Parse("policy.yaml", []byte(text), env); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200s\n got %v\nwant %s", text, err, want)
	}
}

func TestRulesThatCannotMatchAreRefused(t *testing.T) {
	for want, matches := range map[string][]string{
		"Use single quotes": {`preview: ".*\btruncate\b.*"`, `preview: ".*C:\new.*"`, `preview: [x, "a\eb"]`, `agent: "CORP\bot"`, `preview: "a\_b"`},
		"hidden character":  {"preview: 'rm\u200b -rf'", "preview: 'rm\u00a0-rf'", "tool: 'a\u200b'", "agent: ' a'"},
		"a list": {
			"tool: 'a, b'", "tool: 'a,b'", "tool: a|b", "tool: a;b", "tool: a b", "tool: -a", "findings: '(a|b)'", "findings: [a, 'b,c']",
			"agent: 'a, b'", "agent: a or b", "run: a|b", "zone: 'a,b'", "path: '/a, /b'", "path: /a /b", "path: /a|/b", "host: 'a.test, b.test'", "host: a.test|b.test",
		},
		"regular expression": {
			"tool: ^a", "tool: a$", "tool: '.*sql.*'", "tool: run_.*", "tool: drop.*", "tool: run.+", `tool: 'a\w'`, "tool: /sql/", "findings: '(?i)a'",
			"agent: ^prod", "agent: prod-.*", `agent: 'prod-\d+'`, "agent: '(?i)prod'", "path: /admin/.*", "path: /admin.*", `path: '/a\.php'`, "path: /a$",
		},
		"several values":    {"tool: a，b", "tool: a&b", "agent: 'prod-* staging-*'"},
		"a glob belongs":    {"tool: run_%", "tool: 'run_.?'", `agent: '\bprod\b'`, `agent: 'prod-\d'`, `run: '\d\d-a'`, "agent: 'prod(-eu)?'", "agent: /prod/"},
		"straight ones":     {"tool: “run_sql”", `agent: "'prod'"`, "preview: “.*drop.*”"},
		"like a glob":       {"preview: 'rm -rf *'", "preview: 'DROP TABLE*'", "preview: '*DROP*'", "preview: 'cat /etc/*'"},
		"LIKE":              {"preview: '%DROP%'"},
		"without slashes":   {"preview: '/drop table/i'", "preview: '/.*drop.*/'"},
		"edge of a word":    {`preview: '(?i).*\\bdrop\\b.*'`},
		"like a search":     {`preview: '(?i)\bdrop table\b'`},
		"any one segment":   {"path: '/users/:id/keys'"},
		"any number":        {"host: 192.0.2.x", "host: 10.X.X.X", "host: 192.0.2.1-20", "host: 192.0.2.1-192.0.2.20"},
		"beyond ASCII":      {"host: 'bü*.example'"},
		"any method":        {"method: any"},
		"negated":           {"agent: '!prod'"},
		"knows only":        {"tool: 'a[bc]'", "agent: 'a]'", "agent: 'a['"},
		"nothing can match": {"preview: 'echo $HOME'", "preview: '.*(a|b)^c'", "preview: '(?i).*rm $x|a^b'"},
		"has no method":     {"protocol: tcp, method: GET"},
		"has no path":       {"protocol: tcp, path: /**"},
		"malformed":         {"host: 3221225991", "host: 0xc0.0.2.7", "host: 192.000.002.007", "host: 192.0.519", "host: '192.000.002.*'", "host: 192.0.2.256", "host: '192.*.2.07'"},
		"1 to 65535":        {"port: '080*'", "port: '80, 443'"},
	} {
		for _, match := range matches {
			wantProblem(t, environment(), oneRule("deny", match), want)
			wantProblem(t, environment(), "routes: [{match: {"+match+"}}]", want)
		}
	}
}

func TestOddValuesCanStillBeMatched(t *testing.T) {
	agent := func(name string) *approval.Question { return by(name, gate("t", "")) }
	for _, c := range []struct {
		match     string
		hit, miss *approval.Question
	}{
		{"tool: 'a[,]b'", gate("a,b", ""), gate("a", "")},
		{"tool: 'a[|]*'", gate("a|b", ""), gate("ab", "")},
		{"tool: 'github[.]*'", gate("github.merge", ""), gate("githubs", "")},
		{"tool: '[[]a[*][]]'", gate("[a*]", ""), gate("[ab]", "")},
		{`tool: "a[\t]b"`, gate("a\tb", ""), gate("a b", "")},
		{`preview: 'a\x08b\n'`, gate("t", "a\bb\n"), gate("t", "ab\n")},
		{`preview: "(?i).*\\btruncate\\b.*"`, gate("t", "x; TRUNCATE y"), gate("t", "truncated")},
		{`preview: '^(a$|b)\s*$'`, gate("t", "a"), gate("t", "c")},
		{`preview: '.*\bпароль'`, gate("t", "xпароль"), gate("t", "x")},
		{`agent: 'CORP\deploy*'`, agent(`CORP\deploy-1`), agent("deploy")},
		{"agent: 'Support Agent (EU)'", agent("Support Agent (EU)"), agent("Support")},
		{`agent: 'CORP\*'`, agent(`CORP\b`), agent("CORP")},
		{"agent: '* Agent *'", agent("Support Agent 2"), agent("Agent")},
		{`preview: 'rm -rf \*\s*'`, gate("t", "rm -rf * "), gate("t", "rm -rf a")},
		{`preview: 'ls[ ]*'`, gate("t", "ls  "), gate("t", "ls a")},
		{`preview: '/etc/.*/'`, gate("t", "/etc/ssh/"), gate("t", "/etc")},
		{`preview: 'C:\\bin\\ba.*'`, gate("t", `C:\bin\bash`), gate("t", "C:")},
		{"path: '/v1/jobs:cancel/[:]a'", wardcell("GET", "a.test", 443, "/v1/jobs:cancel/:a"), wardcell("GET", "a.test", 443, "/v1")},
		{"host: '*.bücher.example'", wardcell("GET", "a.xn--bcher-kva.example", 443, "/"), wardcell("GET", "a.example", 443, "/")},
		{"agent: bot+1@example.com", agent("bot+1@example.com"), agent("bot")},
		{"path: '/odata/$batch/1,2;v=3'", wardcell("GET", "a.test", 443, "/odata/$batch/1,2;v=3"), wardcell("GET", "a.test", 443, "/odata")},
		{"path: '/files/*.*'", wardcell("GET", "a.test", 443, "/files/a.b"), wardcell("GET", "a.test", 443, "/files/a")},
		{"path: /a%2A", wardcell("GET", "a.test", 443, "/a*"), wardcell("GET", "a.test", 443, "/ab")},
		{"host: '10.*.0.1'", wardcell("GET", "10.9.0.1", 443, "/"), wardcell("GET", "10.9.0.2", 443, "/")},
		{"host: '007.example.*'", wardcell("GET", "007.example.org", 443, "/"), wardcell("GET", "7.example.org", 443, "/")},
	} {
		p := mustParse(t, oneRule("deny", c.match))
		if hit, miss := p.Explain(c.hit, time.Now()).Verdict, p.Explain(c.miss, time.Now()).Verdict; hit != policy.Deny || miss != policy.Ask {
			t.Errorf("%s: got %s and %s", c.match, hit, miss)
		}
	}
	if got := mustParse(t, oneRule("approve", "tool: github.*, findings: f")).Explain(gate("github.read", "", "f"), time.Now()).Verdict; got != policy.Approve {
		t.Errorf("a dotted name in an approve rule: %s", got)
	}
}

func TestASpelledOutPreviewMayEndInDots(t *testing.T) {
	for _, c := range []struct{ pattern, preview, want string }{
		{`'go test \./\.\.\.'`, "go test ./...", policy.Approve},
		{`'go test ./...'`, "go test ./...", policy.Approve},
		{`'^go (test|vet) (-v )?\./\.\.\.$'`, "go vet ./...", policy.Approve},
		{`['go .*', '\Qgo test ./...\E']`, "go test ./...", policy.Approve},
		{`['go .*', '\Qgo test ./...\E']`, "go run ./...", policy.Ask},
		{`'go test ./...'`, "go test x/...", policy.Ask},
		{`'go test [a-z./]+'`, "go test ./...", policy.Ask},
		{`'go test [^;][^;][^;][^;][^;]'`, "go test ./...", policy.Ask},
		{`[ls, 'go test …']`, "go test …", policy.Ask},
		{`[ls, 'x \*\*\* \.\.\.']`, "x *** ...", policy.Ask},
	} {
		p := mustParse(t, oneRule("approve", "tool: t, findings: f, preview: "+c.pattern))
		if got := p.Explain(gate("t", c.preview, "f"), time.Now()).Verdict; got != c.want {
			t.Errorf("%s on %q: got %s, want %s", c.pattern, c.preview, got, c.want)
		}
	}
}

func TestMergeKeys(t *testing.T) {
	p := mustParse(t, `x-reads: &reads {tool: read, findings: f, agent: nobody}
x-capped: &capped {decide: approve, max_per_hour: 5}
x-loose: &loose {<<: *capped, max_per_hour: 500, max_preview: 200}
channels: {<<: {ops: {slack: C0OPS}}}
routes: [{to: ops, remind_after: 1d}]
rules:
  - name: reads
    match: {agent: bot, <<: *reads}
    <<: [*capped, *loose]
`)
	plan := p.PlanAt(gate("read", strings.Repeat("a", 150), "f"), time.Now())
	if diff := cmp.Diff([]approval.Verdict{{Rule: "reads", Outcome: approval.Approve, MaxPerHour: 5}}, plan.Verdicts); diff != "" {
		t.Error(diff)
	}
	if plan.Route.To[0].Channel != "C0OPS" || plan.Route.RemindAfter != 24*time.Hour {
		t.Errorf("%+v", plan.Route)
	}

	wantProblem(t, environment(), "routes: [{<<: nothing}]", `what "<<" merges must be a mapping`)
	wantProblem(t, environment(), "routes: [{<<: {crad: brief}}]", `did you mean "card"?`)
	wantProblem(t, environment(), "routes: [{'<<': {card: brief}}]", `unknown key "<<"`)
	wantProblem(t, environment(), "rules: [&r {<<: *r, name: r}]", `needs "match"`)

	var chain strings.Builder
	chain.WriteString("routes:\n- &r0 {match: {agent: a}}\n")
	for i := range 2000 {
		fmt.Fprintf(&chain, "- &r%d {<<: [*r%d, *r%[2]d]}\n", i+1, i)
	}
	wantProblem(t, environment(), chain.String(), "with its aliases and merge keys written out")
}

func TestAnEmptiedFileIsAnErrorAndTheOldPolicyStays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(oneRule("deny", "tool: t"))
	live, err := policy.NewLive(path, environment())
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"", "\r\n", "\ufeff", "# rules:\n", "---\n", "null\n", "{}\n", "x-a: 1\n", "rules:\n", "routes:\nrules:\n  # - a\n"} {
		write(text)
		if _, err := policy.NewLive(path, environment()); err == nil || !strings.Contains(err.Error(), "is empty") {
			t.Errorf("%q at the start: %v", text, err)
		}
		if err := live.Reload(); err == nil || len(live.Current().PlanAt(gate("t", ""), time.Now()).Verdicts) != 1 {
			t.Errorf("%q at a reload: %v", text, err)
		}
	}
	write("rules: []")
	if err := live.Reload(); err != nil || len(live.Current().PlanAt(gate("t", ""), time.Now()).Verdicts) != 0 {
		t.Errorf("no rules, on purpose: %v", err)
	}
}

func TestApproversMustSuitTheWayOfSigningIn(t *testing.T) {
	approvers := []string{"ana@example.com", "group:dba", "slack:U0ANA", "slack:S0DBA", "discord:user:7", "discord:role:8"}
	for _, way := range []struct {
		with   string
		groups bool
		knows  string // an x for each of approvers that it can name
	}{{"", true, "xx----"}, {"", false, "x-----"}, {"slack", false, "x-xx--"}, {"discord", false, "----xx"}} {
		for i, approver := range approvers {
			env := environment()
			env.SignInWith, env.SignInGroups, env.Approvers, env.AnyoneWithLink = way.with, way.groups, nil, true
			_, inFile := policy.Parse("p", []byte("routes: [{approvers: ["+approver+"]}]"), env)
			env.Approvers, env.AnyoneWithLink = []string{approver}, false
			_, inSetting := policy.Load("", env)
			for _, err := range []error{inFile, inSetting} {
				if (err == nil) != (way.knows[i] == 'x') || err != nil && !strings.Contains(err.Error(), "can match nobody") {
					t.Errorf("%s with %+v: %v", approver, way, err)
				}
			}
		}
	}
}

func TestChatApprovers(t *testing.T) {
	got, err := policy.ParseApprovers([]string{"Slack:U0ANA", "slack: W0BEN", "Discord:Role:1190000000000000000"})
	if diff := cmp.Diff([]string{"slack:U0ANA", "slack:W0BEN", "discord:role:1190000000000000000"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, bad := range []string{"slack:sam", "slack:@ana", "slack:C0CHANNEL", "slack:", "discord:7", "discord:user:ana", "discord:role:07", "U0ANA"} {
		if _, err := policy.ParseApprovers([]string{bad}); err == nil {
			t.Errorf("accepted %q", bad)
		}
	}

	env := environment()
	env.Offline = true
	for _, group := range []string{"slack:S0DBA", "discord:role:8"} {
		if _, err := policy.Parse("p", []byte("routes: [{quorum: 2, approvers: "+group+"}]"), env); err != nil {
			t.Error(err)
		}
	}
	wantProblem(t, env, "routes: [{quorum: 2, approvers: slack:U0ANA}]", "cannot be met")
	var groups []string
	for i := range 21 {
		groups = append(groups, fmt.Sprint("slack:S00", i))
	}
	wantProblem(t, env, "routes: [{approvers: ["+strings.Join(groups, ", ")+"]}]", "21 Slack user groups")
}

func TestWarnings(t *testing.T) {
	env := environment()
	env.GateTimeout = 10 * time.Minute
	p, err := policy.Parse("p", []byte(`channels: {late: {slack: C0LATE}}
routes:
- {match: {source: wardcell, agent: slow}, escalate: {after: 1h, to: late}}
- {match: {agent: support}, escalate: {after: 10m, to: late}}
- {name: prod, match: {agent: "prod-*"}, approvers: a@example.com, escalate: {after: 9m, to: late}}
rules:
- {name: halt, decide: stop_run, match: {agent: rogue}}
- {name: over, decide: deny, until: 2026-01-01, match: {tool: t}}
`), env)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"p: line 4: this route escalates after 10m0s, but Gate stops waiting after 10m0s (RELAY_GATE_TIMEOUT); choose an earlier time",
		"p: line 8: rule over ended at 2026-01-01T00:00:00Z, and is ignored",
	}
	if diff := cmp.Diff(want, p.Warnings(time.Date(2026, 8, 1, 0, 0, 0, 0, time.UTC))); diff != "" {
		t.Error(diff)
	}
}
