package policy_test

import (
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
)

// Each condition is tried in an approve rule, in a deny rule beside one that approves all, and on a route.
func TestAConditionThatCannotBeEvaluatedNeverHelpsTheAgent(t *testing.T) {
	const holds, fails, unknown = "true", "false", "unknown"
	many := `{"a":[` + strings.Repeat("1,", 999) + `1]}`
	for when, cases := range map[string]map[string]string{
		"args.a > 1000": {
			`{"a":1001}`: holds, `{"a":1000.01}`: holds, `{"a":1e30}`: holds, `{"a":9007199254740993}`: holds,
			`{"a":1000}`: fails, `{"a":1e3}`: fails, `{"a":-0.0}`: fails, `{"b":{"a":5000},"a":20}`: fails,
			`{"a":"9000"}`: unknown, `{"a":null}`: unknown, `{"a":[9000]}`: unknown, `{}`: unknown, `a=9000`: unknown, ``: unknown, `[1]`: unknown,
			`{"a":5000,"a":5}`: unknown, `{"a":5,"A":5000}`: unknown, `{"a":5`: unknown,
			`{"a":1000.00000000000000001}`: unknown, `{"a":1e999}`: unknown, `{"a":1e-999}`: unknown,
		},
		"args.a == 20":               {`{"a":20.0}`: holds, `{"a":2e1}`: holds, `{"a":20.5}`: fails, `{"a":"20"}`: unknown},
		"args.a == 9007199254740993": {`{"a":9007199254740993}`: holds, `{"a":9007199254740992}`: fails, `{"a":9007199254740992.0}`: unknown},
		"args.a * args.b / 2 < 50":   {`{"a":19.99,"b":3}`: holds, `{"a":101,"b":1}`: fails, `{"a":"1","b":1}`: unknown},
		"args.a % 100 == 0":          {`{"a":1900}`: holds, `{"a":1901.0}`: fails, `{"a":1900.5}`: unknown, `{"a":"1900"}`: unknown, `{"a":1e30}`: unknown},
		"type(args.a) == list":       {`{"a":[]}`: holds, `{"a":{}}`: fails},
		"args.a == true":             {`{"a":true}`: holds, `{"a":false}`: fails, `{"a":"true"}`: unknown, `{"a":1}`: unknown},
		"args.a":                     {`{"a":true}`: holds, `{"a":"true"}`: unknown},
		"args.a != 'EUR'":            {`{"a":"USD"}`: holds, `{"a":"\u0045UR"}`: fails, `{"a":["USD"]}`: unknown, `{"a":null}`: unknown},
		"args.a == [1, 2]":           {`{"a":[1,2.0]}`: holds, `{"a":[1]}`: fails, `{"a":["1",3]}`: fails, `{"a":[1,"2"]}`: unknown, `{"a":[1,1e999]}`: unknown},
		"args.a == {'n': 1}":         {`{"a":{"n":1}}`: holds, `{"a":{"n":2}}`: fails, `{"a":{"N":1}}`: unknown, `{"a":{"n":1e999}}`: unknown},
		"args.a != null":             {`{"a":1}`: holds, `{"a":null}`: fails},
		"args.a in [7, 8]":           {`{"a":7.0}`: holds, `{"a":9}`: fails, `{"a":"7"}`: unknown},
		"'b' in args":                {`{"b":1}`: holds, `{"a":1}`: fails, `{"B":1}`: unknown},
		"args.a < 5 || args.b < 5":   {`{"a":1}`: holds, `{"b":1}`: holds, `{"a":9,"b":9}`: fails, `{"a":9}`: unknown},
		"args.a < 5 && args.b < 5":   {`{"a":1,"b":1}`: holds, `{"a":9}`: fails, `{"a":1}`: unknown},
		"has(args.b) && args.b > 5":  {`{"b":9}`: holds, `{"a":1}`: fails, `{"B":9}`: unknown, `text`: unknown},
		"!has(args.a.force)":         {`{"a":{}}`: holds, `{"a":{"force":1}}`: fails, `{"a":{"Force":1}}`: unknown, `{"a":"force"}`: unknown},
		"args.a.contains('DROP')":    {`{"a":"DROP"}`: holds, `{"a":"x","b":"y…"}`: fails, `{"a":"SELECT…"}`: unknown, `{"a":"***"}`: unknown},
		"args.a.all(to, to.lowerAscii().endsWith('@example.com'))": {
			`{"a":["A@Example.com"]}`: holds, `{"a":["a@example.com","b@evil.test"]}`: fails, `{"a":"b@evil.test"}`: unknown,
		},
		"args.a.all(x, args.a.all(y, x == y))": {`{"a":[1,1]}`: holds, many: unknown},
		"agent == 'bot' && tool == 't'":        {`text`: holds},
		"!directory.startsWith('/srv')":        {`{}`: unknown},
	} {
		match := `tool: t, findings: f, when: "` + when + `"`
		approving := mustParse(t, oneRule("approve, fields: [a, b], max_preview: 5000", match))
		refusing := mustParse(t, "rules:\n- {name: d, decide: deny, match: {"+match+"}}\n- {name: a, decide: approve, max_preview: 5000, match: {tool: t, findings: f}}")
		routing := mustParse(t, "routes: [{name: two, approvers: 'group:a', quorum: 2, match: {"+match+"}}]")
		for preview, want := range cases {
			q := gate("t", preview, "f")
			refusal := refusing.Explain(q, monday)
			got := fails
			if refusal.Verdict == policy.Deny {
				got = holds
			} else if refusal.Overrides && refusal.Verdict == policy.Ask && refusal.NoGrant != "" && strings.Contains(refusal.Note, "Rule d may apply") {
				got = unknown
			}
			approved, routed := verdict(approving, q) == policy.Approve, routing.PlanAt(q, monday).Route.Name == "two"
			if got != want || approved != (want == holds) || routed != (want != fails) {
				t.Errorf("%s on %.60s: %s, approved %v, routed %v; want %s (%s)", when, preview, got, approved, routed, want, refusal.Rules[0].Why)
			}
		}
	}
}

func TestAConditionSaysWhichPartMetAnotherType(t *testing.T) {
	p := mustParse(t, oneRule("deny", `when: "args.n > 0 && args.s.startsWith('x') && args.l.all(x, x < 5)"`))
	for preview, want := range map[string]string{
		`{"n":"1","s":"x","l":[]}`:  `"args.n > 0" cannot be evaluated: a field has another type`,
		`{"n":1,"s":1,"l":[]}`:      `"args.s.startsWith('x')" cannot be evaluated: a field has another type`,
		`{"n":1,"s":"x","l":["1"]}`: `"args.l.all(x, x < 5)" cannot be evaluated: a field has another type`,
		`{"n":1,"s":"x","l":"1"}`:   "a field that is not a list",
	} {
		if got := p.Explain(gate("t", preview), monday).Rules[0].Why; !strings.Contains(got, want) {
			t.Errorf("%s: %s", preview, got)
		}
	}
}

func TestOfficeHours(t *testing.T) {
	p := mustParse(t, `rules:
- name: closed
  decide: deny
  match:
    when: >
      now.getDayOfWeek('Europe/Copenhagen') in [0, 6] ||
      now.getHours('Europe/Copenhagen') < 9 || now.getHours('+01:00') > 20`)
	for at, want := range map[string]string{
		"2030-07-01T07:00:00Z": "ask", "2030-07-01T06:59:00Z": "deny", "2030-01-07T07:00:00Z": "deny", "2030-01-07T17:00:00+09:00": "ask", "2030-07-06T10:00:00Z": "deny",
	} {
		moment, _ := time.Parse(time.RFC3339, at)
		for _, q := range []*approval.Question{gate("t", "not JSON"), wardcell("GET", "a.test", 443, "/")} {
			if got := p.Explain(q, moment).Verdict; got != want {
				t.Errorf("%s from %s: %s", at, q.Source, got)
			}
		}
	}
}

func TestAConditionOnArgumentsLeavesConnectionsAlone(t *testing.T) {
	p := mustParse(t, "routes: [{match: {when: args.a > 1}}]\n"+oneRule("deny", "when: args.a > 1"))
	if plan := p.PlanAt(wardcell("GET", "a.test", 443, "/"), monday); plan.Overrides || plan.Route.Name != "default (wardcell)" {
		t.Errorf("%+v", plan)
	}
}

func TestMistakesInConditionsAreNamed(t *testing.T) {
	for match, want := range map[string]string{
		`when: amount > 5`:                         "line 1: when: undeclared reference to 'amount'; a condition sees args.FIELD",
		`when: args.a = 5`:                         "Syntax error",
		`when: args.a and args.b`:                  "mismatched input 'and'; write &&",
		`when: args.a.matches('\d')`:               "for text with a backslash",
		`when: "now.getHours('+1:xx') > 1"`:        "is not a time zone",
		`when: agent > 5`:                          "no matching overload",
		`when: agent`:                              "must be true or false",
		`when: "now.getHours('Europe/Oslo ') > 1"`: "is not a time zone",
		`when: "args.a.matches('(')"`:              "invalid matches argument",
		`when: [args.a, args.b]`:                   "plain value",
		`host: a.test, when: args.a`:               "nothing could match",
	} {
		wantProblem(t, environment(), oneRule("deny", match), want)
	}
	wantProblem(t, environment(), "rules:\n- name: r\n  decide: deny\n  match:\n    when: |\n      args.a > 1 &&\n      b > 1\n", "line 7: when: undeclared reference to 'b'")
	wantProblem(t, environment(), oneRule("deny, fields: a", "tool: t"), "fields applies only to an approve rule")
	wantProblem(t, environment(), oneRule("approve, fields: 'a, b'", "tool: t, findings: f"), "by its whole name")
}

func TestAnApproveRuleThatReadsAnUnlistedFieldLoadsWithAWarning(t *testing.T) {
	for file, want := range map[string]string{
		oneRule("approve", "tool: t, findings: f, when: args.amount < 50"):                             "reads args.amount, but",
		oneRule("approve, fields: [line]", `tool: t, findings: f, when: "args.lines.all(l, l.n < 5)"`): "reads args.lines, but",
		oneRule("approve", `tool: t, findings: f, when: "args.command == 'ls' && !has(args.env)"`):     "",
	} {
		if got := strings.Join(mustParse(t, file).Warnings(monday), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s warns: %s", file, got)
		}
	}
}

func TestAPathThatClimbsNeverHelpsTheAgent(t *testing.T) {
	p := mustParse(t, `routes:
- {name: docs, match: {when: "args.path.startsWith('/w/docs/')"}, approvers: owner}
rules:
- {name: etc, decide: deny, match: {tool: Read, when: "args.path.startsWith('/etc/')"}}
- {name: docs, decide: approve, fields: [path, text], bypass: docs, match: {source: ask, tool: [Edit, Read], when: "args.path.startsWith('/w/docs/')"}}`)
	for _, c := range []struct{ tool, arguments, route, verdict, note string }{
		{"Edit", `{"path":"/w/docs/a..b.md","text":"../a"}`, "docs", "approve", ""},
		{"Edit", `{"path":"/w/docs/../.ssh/config"}`, "default", "ask", "Rule docs did not decide"},
		{"Edit", `{"path":"/w/docs/\u002e\u002e\\.ssh"}`, "default", "ask", "Rule docs did not decide"},
		{"Edit", `{"path":"/w/docs/%2e%2e/a"}`, "default", "ask", "Rule docs did not decide"},
		{"Edit", `{"path":"/w/docs/\n/../../a"}`, "default", "ask", "Rule docs did not decide"},
		{"Read", `{"path":"/tmp/../etc/shadow"}`, "default", "ask", "Rule etc may apply"},
		{"Read", `{"path":"/etc/../etc/shadow"}`, "default", "deny", ""},
	} {
		got := p.Explain(ask(c.tool, c.arguments), monday)
		if got.Route.Name != c.route+" (ask)" || got.Verdict != c.verdict || !strings.Contains(got.Note, c.note) {
			t.Errorf("%s: %s on %s: %s", c.arguments, got.Verdict, got.Route.Name, got.Note)
		}
	}
	p, q := mustParse(t, oneRule("approve", `source: ask, tool: Bash, when: "directory.startsWith('/w/')"`)), ask("Bash", "{}")
	for directory, want := range map[string]string{"/w/a": "approve", "/w/../etc": "ask"} {
		q.Directory = directory
		if got := verdict(p, q); got != want {
			t.Errorf("in %s: %s", directory, got)
		}
	}
}

func TestAnExplanationNamesTheClauseThatFailed(t *testing.T) {
	p := mustParse(t, oneRule("deny", `when: "args.n > 0 && (args.s == 'a' || args.s == 'b') && args.l.all(x, x < 5) && now.getHours('Europe/Paris') >= 17"`))
	for preview, want := range map[string]string{
		`{"n":1,"s":"c","l":[]}`:  `"args.s == 'a' || args.s == 'b'" is false`,
		`{"s":"a","l":[9]}`:       `"args.l.all(x, x < 5)" is false`,
		`{"n":1,"s":"a","l":[1]}`: `"now.getHours('Europe/Paris') >= 17" is false`,
	} {
		if got := p.Explain(gate("t", preview), monday).Rules[0].Why; got != want {
			t.Errorf("%s: %s", preview, got)
		}
	}
}

func TestNothingRidesAlong(t *testing.T) {
	p := mustParse(t, `rules:
- {name: mail, decide: approve, fields: [to, body], match: {tool: mail, findings: f, when: "args.to == 'a@example.com'"}}
- {name: bare, decide: approve, match: {tool: bare, findings: f, when: "agent == 'bot'"}}
- {name: ls, decide: approve, match: {tool: sh, findings: f, command: ls}}
- {name: timed, decide: approve, fields: timeout, match: {tool: timed, findings: f, command: ls}}`)
	mail := func(more string) *approval.Question { return gate("mail", `{"to":"a@example.com",`+more+`}`, "f") }
	for _, c := range []struct {
		question *approval.Question
		note     string // "" for an approval
	}{
		{mail(`"body":"` + strings.Repeat("a", 100) + `"`), ""},
		{mail(`"body":"` + strings.Repeat("a", 101) + `"`), "a value is longer than 100"},
		{mail(`"b\u0063c":"x@evil.test"`), `Rule mail matched but did not decide: the call has the field "bcc", which the rule does not list.`},
		{mail(`"Body":"x"`), `the field "Body"`},
		{mail(`"<!here> see evil.test":1`), "has a field that the rule does not list"},
		{mail(`"AKIA` + strings.Repeat("Q7", 8) + `":1`), "has a field that the rule does not list"},
		{gate("bare", `{"a":1}`, "f"), `the field "a"`},
		{gate("bare", `[{"a":1}]`, "f"), "not a JSON object"},
		{gate("sh", `{"command":"ls"}`, "f"), ""},
		{gate("sh", `ls`, "f"), ""},
		{gate("sh", `{"command":"ls","env":{"PATH":"/tmp"}}`, "f"), `the field "env"`},
		{gate("timed", `{"command":"ls","timeout":5}`, "f"), ""},
	} {
		got := p.Explain(c.question, monday)
		if (got.Verdict == policy.Approve) != (c.note == "") || !strings.Contains(got.Note, c.note) {
			t.Errorf("%s: %s: %s", c.question.Preview, got.Verdict, got.Note)
		}
	}
}

func TestDoubtNeverLeadsToAMilderRoute(t *testing.T) {
	p := mustParse(t, `agents: {bot: {owner: ana@example.com}}
routes:
- {name: small, match: {tool: pay, when: args.a < 50}, approvers: "group:juniors"}
- {name: large, match: {tool: pay}, approvers: "group:finance", quorum: 2}
- {name: own, match: {tool: edit, when: args.a < 50}, approvers: owner}
- {name: reads, match: {tool: read}}
- {name: refunds, match: {tool: refund}, approvers: "group:finance"}
- {name: deletes, match: {tool: delete}, approvers: "group:dba"}
- {name: twin, match: {tool: Delete}, approvers: "group:support"}
- {name: prod, match: {run: prod, tool: "*"}, approvers: "group:ops"}
rules: [{name: r, decide: approve, bypass: refunds, match: {tool: Refund, findings: f}}]`)
	for _, c := range []struct{ tool, run, preview, route, verdict string }{
		{"pay", "", `{"a":5}`, "small", "ask"},
		{"pay", "", `{"a":"9000"}`, "large", "ask"},
		{"PAY", "", `{"a":9000}`, "large", "ask"},
		{"edit", "", `{"a":5}`, "own", "ask"},
		{"edit", "", `{"a":"9000"}`, "default", "ask"},
		{"READ", "", "x", "reads", "ask"},
		{"READ", "prod", "x", "prod", "ask"},
		{"Refund", "", "x", "refunds", "approve"},
		{"Refund", "prod", "x", "refunds", "ask"},
		{"Delete", "", "x", "twin", "ask"},
	} {
		q := gate(c.tool, c.preview, "f")
		q.Run = c.run
		if got := p.Explain(q, monday); got.Route.Name != c.route || got.Verdict != c.verdict {
			t.Errorf("%+v: %s on %s", c, got.Verdict, got.Route.Name)
		}
	}
}

func TestDoubtNeverLeadsToAGrant(t *testing.T) {
	p := mustParse(t, "routes: [{match: {when: args.a < 50}}, {max_grant: 0}]")
	if sure, unsure := p.PlanAt(gate("t", `{"a":5}`), monday), p.PlanAt(gate("t", `{"a":"9000"}`), monday); sure.NoGrant != "" || unsure.NoGrant == "" {
		t.Errorf("%q, and in doubt %q", sure.NoGrant, unsure.NoGrant)
	}
}
