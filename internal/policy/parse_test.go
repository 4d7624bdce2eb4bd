package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
)

const routesFile = `---
channels:
  dba: {slack: C0DBA, mention: [S1]}
  dba2: {slack: C0DBA, mention: [S1, S2]}
  oncall: {discord: 1180000000000000001, mention: 99999999999999999999}
routes:
  - match: {agent: "café-*"}
    to: [dba, dba2, default]
    fallback: &night oncall
    card: Brief
    remind_after: 3m
    escalate: {after: 1h30m, to: *night}
    approvers: [Ana@Example.com, "group:DBA"]
    quorum: 3
rules:
`

func TestRouteIsReadHoweverTheFileWasSaved(t *testing.T) {
	oncall := []approval.Target{target("discord", "1180000000000000001", "99999999999999999999")}
	want := &approval.Route{
		Name: "route 1", To: []approval.Target{target("slack", "C0DBA", "S1", "S2"), target("slack", "C0MAIN")}, Fallback: oncall, Brief: true,
		RemindAfter: 3 * time.Minute, EscalateAfter: 90 * time.Minute, EscalateTo: oncall,
		Approvers: []string{"ana@example.com", "group:DBA"}, Quorum: 3,
	}
	q := gate("t", "")
	q.Agent = "café-1"
	for _, text := range []string{routesFile, "\ufeff" + strings.ReplaceAll(routesFile, "\n", "\r\n"), routesFile + "---\n"} {
		p := mustParse(t, text)
		if diff := cmp.Diff(want, p.PlanAt(q, time.Now()).Route); diff != "" {
			t.Error(diff)
		}
		if got := p.Summary(); got != "3 channels, 1 route, 0 rules" {
			t.Error(got)
		}
	}
}

func TestDefaultRouteDependsOnTheSource(t *testing.T) {
	env := environment()
	env.GateOwnPage = false
	p, err := policy.Load("", env)
	if err != nil {
		t.Fatal(err)
	}
	want := []approval.Plan{
		{
			Route:   &approval.Route{Name: "default", To: env.Default, MaxGrant: time.Hour},
			NoGrant: "Repeats of this call cannot be allowed in advance: this route names no approvers.",
		},
		{Route: &approval.Route{Name: "default (wardcell)", To: env.Default, Brief: true, Approvers: env.Approvers, MaxGrant: time.Hour}},
	}
	if diff := cmp.Diff(want, []approval.Plan{p.PlanAt(gate("t", "ls"), time.Now()), p.PlanAt(wardcell("GET", "a.test", 443, "/"), time.Now())}); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	rule := func(decide, match string) string {
		return "rules: [{name: r, decide: " + decide + ", match: " + match + "}]"
	}
	for _, c := range []struct{ text, want string }{
		{"Rules: []", `policy.yaml: line 1: unknown key "Rules" in the policy file; did you mean "rules"?`},
		{"rules: []\nrules: []", `line 2: "rules" is already set on line 1`},
		{"rules: []\n---\nroutes: []", "line 2: a second YAML document"},
		{"rules:\n\t- x", "indented with spaces"},
		{"# caf\xe9", "UTF-8"},
		{strings.Repeat("#", 4<<20+1), "at most 4 MiB"},
		{"rules: {name: r}", "must be a list"},
		{"rules: [{name: r, decide: deny}]", `needs "match"`},
		{"rules: [{name: '@here', decide: deny, match: {tool: t}}]", "must be at most 48 letters"},
		{"rules:\n- {name: r, decide: deny, match: {tool: t}}\n- {name: R, decide: ask, match: {tool: t}}", "line 3: line 2 already has a rule"},
		{rule("aprove", "{tool: t}"), `did you mean "approve"?`},
		{rule("deny", "{}"), "match is empty"},
		{rule("deny", "~"), "match is empty"},
		{rule("deny", "{tool: }"), "tool is empty"},
		{rule("deny", "{tool: []}"), "tool is an empty list"},
		{rule("deny", "{tool: [a, null]}"), "tool is empty"},
		{rule("deny", "{tool: !not t}"), "as a tag"},
		{rule("deny", "{tool: '{a,b}'}"), "write alternatives as a list"},
		{rule("deny", "{tool: t, host: a.test}"), "nothing could match"},
		{rule("deny", "{source: wardcell, preview: x}"), "nothing could match"},
		{rule("deny", "{preview: 'a)|(b'}"), "unexpected )"},
		{rule("deny", "{host: 'https://a.test'}"), "no scheme"},
		{rule("deny", "{port: 70000}"), "1 to 65535"},
		{rule("deny", "{protocol: https}"), "includes HTTPS"},
		{rule("deny", "{method: 'GET, POST'}"), "one method"},
		{rule("deny", "{path: admin}"), "starts with /"},
		{rule("deny, max_per_hour: 0", "{tool: t}"), "1 or more"},
		{rule("deny, shadow: yes", "{tool: t}"), "true, false"},
		{rule("deny, max_preview: 9", "{tool: t}"), "only to an approve rule"},
		{rule("ask, shadow: true", "{tool: t}"), "decides nothing"},
		{rule("approve", "{agent: a}"), "must name a tool or a host"},
		{rule("approve", "{tool: '*', findings: f}"), "not match every one"},
		{rule("approve", "{tool: t}"), "must list the findings"},
		{rule("approve", "{host: '*example.com'}"), "anyone could register"},
		{rule("approve", "{host: '**.co.uk'}"), "anyone could register"},
		{rule("approve", "{host: '10.0.0.*'}"), "anyone could register"},
		{"channels: {default: {slack: C1}}", "built in"},
		{"channels: {a: {slack: C1, discord: 1}}", "exactly one"},
		{"channels: {a: {slack: no good}}", "slack: not an id"},
		{"routes: [{to: defaults}]", `did you mean "default"?`},
		{"routes: [{remind_after: 5}]", "such as 90s"},
		{"routes: [{escalate: {after: 5m}}]", `needs "to"`},
		{"channels: {a: {slack: C1}, b: {slack: C1, mention: U1}}\nroutes: [{to: a, escalate: {after: 5m, to: b}}]", "name another channel"},
		{"routes: [{match: {source: [gate, ask]}}, {match: {tool: t}}]", "nothing reaches this route"},
		{"routes: [{approvers: []}]", "empty list"},
		{"routes: [{approvers: }]", "approvers is empty"},
		{"routes: [{approvers: Ana}]", "neither a bare email"},
		{"routes: [{approvers: anyone-with-link}]", "only as the whole of RELAY_APPROVERS"},
		{"routes: [{approvers: [a@example.com, A@example.com], quorum: 2}]", "cannot be met by 1 distinct approver"},
		{"routes: [{quorum: 2}]", "quorum needs approvers"},
		{"routes: [{match: {path: /a}, approvers: a@example.com}]", "may not match on preview, command or path"},
		{"routes: [{match: {preview: x}}, {approvers: a@example.com}]", "move it below"},
	} {
		if _, err := policy.Parse("policy.yaml", []byte(c.text), environment()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.100s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	_, err := policy.Parse("p", []byte("rules:\n- {name: r, decide: deny, match: {tol: t}}\nroutes:\n- card: tiny\n"), environment())
	want := `p: line 2: unknown key "tol" in match; did you mean "tool"?` + "\n" + `p: line 4: card cannot be "tiny"; use one of brief, full`
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestDeploymentChecksAreSkippedOffline(t *testing.T) {
	const named = "routes: [{approvers: a@example.com}]"
	for _, c := range []struct {
		text   string
		change func(*policy.Environment)
		want   string
	}{
		{named, func(e *policy.Environment) { e.SignIn = false }, "approvers need sign-in"},
		{named, func(e *policy.Environment) { e.GateOwnPage = false }, "Gate's own page"},
		{named, func(e *policy.Environment) { e.Gate, e.GateOwnPage, e.Approvers = false, false, nil }, "set RELAY_APPROVERS"},
		{"rules: []", func(e *policy.Environment) { e.Approvers = nil }, "RELAY_GATE_REVIEW=relay needs RELAY_APPROVERS"},
		{"rules: []", func(e *policy.Environment) { e.SignIn = false }, "needs sign-in"},
		{"rules: []", func(e *policy.Environment) { e.GateOwnPage, e.Wardcell = false, false }, "Gate's own page"},
		{"rules: []", func(e *policy.Environment) { e.Default = nil }, "RELAY_SLACK_CHANNEL"},
		{"channels: {a: {slack: C1}}", func(e *policy.Environment) {
			slack := e.Platforms["slack"]
			slack.Configured = false
			e.Platforms["slack"] = slack
		}, "RELAY_SLACK_TOKEN"},
	} {
		env := environment()
		c.change(&env)
		if _, err := policy.Parse("p", []byte(c.text), env); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\n got %v\nwant %s", c.text, err, c.want)
		}
		env.Offline = true
		if _, err := policy.Parse("p", []byte(c.text), env); err != nil {
			t.Errorf("%s, offline: %v", c.text, err)
		}
	}
}

func TestParseApprovers(t *testing.T) {
	got, err := policy.ParseApprovers([]string{" Ana@Example.com", "ana@example.com", "Group:DBA"})
	if diff := cmp.Diff([]string{"ana@example.com", "group:DBA"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, bad := range []string{"", "group:", "Ana <ana@example.com>", "*@example.com", "a\u200b@example.com", policy.AnyoneWithLink} {
		if _, err := policy.ParseApprovers([]string{"ben@example.com", bad}); err == nil {
			t.Errorf("accepted %q", bad)
		}
	}
}

func TestReloadKeepsTheOldPolicyOnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	if _, err := policy.NewLive(path, environment()); err == nil {
		t.Fatal("a missing file is accepted")
	}
	write := func(decide string) {
		if err := os.WriteFile(path, []byte("rules: [{name: r, match: {tool: t}, decide: "+decide+"}]"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("deny")
	live, err := policy.NewLive(path, environment())
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		decide string
		fails  bool
		want   approval.Outcome
	}{{"nonsense", true, approval.Deny}, {"stop_run", false, approval.StopRun}} {
		write(step.decide)
		err := live.Reload()
		if got := live.Current().PlanAt(gate("t", ""), time.Now()).Verdicts[0].Outcome; (err != nil) != step.fails || got != step.want {
			t.Errorf("after %s: %s, %v", step.decide, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(routesFile)
	f.Add("rules: &a [{name: r, decide: approve, match: {tool: 'a*', findings: *a, preview: x}}]")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := policy.Parse("p", []byte(text), environment()); err == nil && len(p.PlanAt(gate("t", "x", "f"), time.Now()).Route.To) == 0 {
			t.Fatal("a request goes nowhere")
		}
	})
}
