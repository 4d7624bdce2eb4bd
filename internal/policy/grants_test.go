package policy_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
)

func TestWhenACallMayHaveNoGrant(t *testing.T) {
	p := mustParse(t, `routes:
- {match: {agent: strict}, max_grant: 0}
- {match: {agent: wordy}, max_grant: 1d, max_preview: 200}
rules:
- {name: look, decide: ask, match: {tool: odd}}
- {name: refuse, decide: deny, max_per_hour: 1, match: {tool: bad}}
- {name: halt, decide: stop_run, match: {run: run-9}}
- {name: trial, decide: deny, shadow: true, match: {tool: new}}
- {name: tests, decide: approve, max_per_hour: 1, max_preview: 500, match: {tool: sh, findings: f, preview: ['go test ./...', 'a+']}}`)
	inRun, inOddRun := gate("t", "x"), gate("t", "x")
	inRun.Run, inOddRun.Run = "run-9", "run-9\u200b"
	long := strings.Repeat("a", 150)
	for _, c := range []struct {
		question  *approval.Question
		noGrant   string
		overrides bool
	}{
		{gate("t", "x"), "", false},
		{gate("new", "x"), "", false},
		{wardcell("", "git.test", 22, ""), "", false},
		{by("wordy", gate("t", long)), "", false},
		{gate("sh", long, "f"), "longer than 100", false},
		{by("wordy", gate("t", long+long)), "longer than 200", false},
		{gate("sh", "go test ./...", "f"), "cut off", false},
		{gate("t", "a ***"), "redacted", false},
		{gate("t", "a\u202eb"), "hidden", false},
		{wardcell("GET", "a.test", 443, "/a/../b"), "dot segment", false},
		{by("strict", gate("t", "x")), "allows no grants", false},
		{gate("odd", "x"), "rule look covers it", true},
		{gate("bad", "x"), "rule refuse covers it", true},
		{inOddRun, "hidden", false},
		{wardcell("GET", "3221225991", 443, "/"), "not a plain name", false},
		{inRun, "rule halt covers it", true},
	} {
		plan := p.PlanAt(c.question, time.Now())
		if (plan.NoGrant == "") != (c.noGrant == "") || !strings.Contains(plan.NoGrant, c.noGrant) || plan.Overrides != c.overrides {
			t.Errorf("%+v: got %q, %v", c.question, plan.NoGrant, plan.Overrides)
		}
	}
	for name, want := range map[string]time.Duration{"route 1": 0, "route 2 (wardcell)": 24 * time.Hour, "default": time.Hour} {
		if got := p.Route(name).MaxGrant; got != want {
			t.Errorf("%s: grants last %v, want %v", name, got, want)
		}
	}
	if p.Route("route 3") != nil {
		t.Error("found a route that is not there")
	}
}

func TestARuleEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // it is midnight on 2000-01-01, in UTC
		for _, until := range []string{"2000-01-02", "2000-01-02T00:00:00Z", "2000-01-02 02:00+02:00"} {
			p := mustParse(t, oneRule("deny, until: "+until, "tool: t"))
			if len(p.Warnings(time.Now().Add(24*time.Hour-1))) != 0 || len(p.Warnings(time.Now().Add(24*time.Hour))) != 1 {
				t.Errorf("%s is read as another time", until)
			}
		}
		p := mustParse(t, oneRule("deny, until: 2000-01-02", "tool: t"))
		time.Sleep(24*time.Hour - 1)
		if plan := p.PlanAt(gate("t", ""), time.Now()); len(plan.Verdicts) != 1 {
			t.Error("the rule ended early")
		}
		time.Sleep(time.Nanosecond)
		if plan := p.PlanAt(gate("t", ""), time.Now()); len(plan.Verdicts) != 0 || plan.Overrides {
			t.Error("the rule outlived its end")
		}
	})
	for _, until := range []string{"1h", "2030-01-02 15:00", "01/02/2030", "0001-01-01"} {
		wantProblem(t, environment(), oneRule("deny, until: "+until, "tool: t"), "a time with its zone")
	}
}

func TestBypassOpensOnlyTheRoutesThatItNames(t *testing.T) {
	const routes = `routes:
- {name: prod, match: {agent: prod}, approvers: a@example.com}
- {name: finance, match: {tool: refund}, approvers: b@example.com}
- {match: {agent: other}, approvers: c@example.com}
- {name: open, match: {agent: open}}
`
	p := mustParse(t, routes+`rules:
- {name: small, decide: approve, bypass: finance, match: {tool: refund, findings: f, preview: '\d\d EUR.*'}}
- {name: any, decide: approve, match: {tool: refund, findings: f}}
- {name: look, decide: ask, match: {agent: intern}}`)
	for _, c := range []struct{ agent, preview, want string }{
		{"bot", "20 EUR", policy.Approve}, {"bot", "2000 EUR", policy.Ask}, {"bot", "20 EUR…", policy.Ask}, {"prod", "20 EUR", policy.Ask}, {"intern", "20 EUR", policy.Ask},
	} {
		if got := p.Explain(by(c.agent, gate("refund", c.preview, "f")), time.Now()).Verdict; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	for bypass, want := range map[string]string{
		"financ": `did you mean "finance"?`, "'*'": "no route is named", "route 3": "no route is named", "open": "names no approvers", "default": "names no approvers",
	} {
		wantProblem(t, environment(), routes+oneRule("approve, bypass: "+bypass, "tool: t, findings: f"), want)
	}
	wantProblem(t, environment(), routes+oneRule("deny, bypass: prod", "tool: t"), "only to an approve rule")
}

func TestAPlanNamesItsPolicy(t *testing.T) {
	text := oneRule("deny", "tool: t")
	if got, want := mustParse(t, text).PlanAt(gate("x", ""), time.Now()).PolicyHash, fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:12]; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAThirdGuardIsMatchedByItsFields(t *testing.T) {
	env := environment()
	env.GateOwnPage = false
	p, err := policy.Parse("p", []byte(`routes: [{match: {source: gate}, card: brief}]
rules:
- {name: reads, decide: approve, match: {tool: read, findings: f}}
- {name: only-gate, decide: deny, match: {source: gate, tool: read}}
- {name: hosts, decide: deny, match: {host: "**"}}`), env)
	if err != nil {
		t.Fatal(err)
	}
	q := gate("read", "x", "f")
	q.Source, q.Outcomes = "deployer", []approval.Outcome{approval.AlwaysHost, approval.Approve, approval.Once, approval.Deny}
	want := approval.Plan{
		Route:      &approval.Route{Name: "default (deployer)", To: env.Default, Approvers: env.Approvers, MaxGrant: time.Hour},
		Verdicts:   []approval.Verdict{{Rule: "reads", Outcome: approval.Once}},
		PolicyHash: p.Hash(),
	}
	if diff := cmp.Diff(want, p.PlanAt(q, time.Now())) + cmp.Diff(want.Route, p.Route(want.Route.Name)); diff != "" {
		t.Error(diff)
	}
	q.Outcomes = []approval.Outcome{approval.AlwaysHost, approval.Deny}
	if got := p.PlanAt(q, time.Now()).Verdicts; got != nil {
		t.Errorf("a rule approved for good: %v", got)
	}

	var names []string
	for _, route := range p.Routes() {
		names = append(names, route.Name)
	}
	if diff := cmp.Diff([]string{"route 1", "default (wardcell)"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestWhichGuardsARuleMayAnswer(t *testing.T) {
	p := mustParse(t, `rules:
- {name: a, decide: ask, match: {agent: a}}
- {name: b, decide: deny, shadow: true, match: {agent: a}}
- {name: c, decide: deny, match: {host: a.test}}`)
	if p.Decides(approval.SourceGate) || !p.Decides(approval.SourceWardcell) {
		t.Errorf("Gate: %v, wardcell: %v", p.Decides(approval.SourceGate), p.Decides(approval.SourceWardcell))
	}
}

func TestSeveralApproversGiveNoGrantUnlessTheRouteSaysSo(t *testing.T) {
	for keys, want := range map[string]time.Duration{"quorum: 1": time.Hour, "quorum: 2": 0, "quorum: 2, max_grant: 5m": 5 * time.Minute} {
		plan := mustParse(t, "routes: [{approvers: 'group:a', "+keys+"}]").PlanAt(gate("refund", "900 EUR"), time.Now())
		if plan.Route.MaxGrant != want || (plan.NoGrant != "") != (want == 0) {
			t.Errorf("%s: grants last %v: %s", keys, plan.Route.MaxGrant, plan.NoGrant)
		}
	}
}

func TestNothingAssumesTwoSources(t *testing.T) {
	const file = `routes:
- {name: both, match: {source: [gate, wardcell]}}
- {name: team, match: {agent: a}}
rules: [{name: both, decide: deny, match: {source: [gate, wardcell]}}]`
	listed := environment()
	listed.MoreSources = []policy.Source{{Name: "deployer", Kind: policy.ToolCall}}
	q := gate("t", "x")
	q.Source = "deployer"
	p, err := policy.Parse("p", []byte(file), listed)
	if err != nil {
		t.Fatal(err)
	}
	if plan := p.PlanAt(q, time.Now()); plan.Verdicts != nil || plan.Route.Name != "default (deployer)" || p.Decides("deployer") {
		t.Errorf("%+v on %s", plan.Verdicts, plan.Route.Name)
	}
	for _, source := range []approval.Source{"deployer", "unlisted"} {
		if routes := p.RoutesOf(source); len(routes) != 2 || routes[0].Name != "team ("+string(source)+")" {
			t.Errorf("%s: %+v", source, routes)
		}
	}

	named := oneRule("deny", "source: deployer, tool: t")
	wantProblem(t, environment(), named, `source cannot be "deployer"`)
	wantProblem(t, listed, oneRule("deny", "source: deployer, host: a.test"), "nothing could match")
	p, err = policy.Parse("p", []byte(named), listed)
	if err != nil || len(p.PlanAt(q, time.Now()).Verdicts) != 1 || p.PlanAt(gate("t", "x"), time.Now()).Verdicts != nil {
		t.Errorf("a rule for the third source alone: %v", err)
	}
}
