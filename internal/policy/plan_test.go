package policy_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
)

func TestStrictestRuleWinsInAnyOrder(t *testing.T) {
	rules := []string{
		"- {name: loose, decide: approve, match: {tool: t, findings: '*'}}",
		"- {name: tight, decide: approve, max_per_hour: 5, match: {tool: t, findings: '*'}}",
		"- {name: look, decide: ask, match: {findings: odd}}",
		"- {name: refuse, decide: deny, match: {findings: [bad, worse]}}",
		"- {name: stop, decide: stop_run, max_per_hour: 1, match: {findings: worse}}",
		"- {name: trial, decide: deny, shadow: true, match: {findings: new}}",
	}
	offering := func(q *approval.Question, outcomes ...approval.Outcome) *approval.Question {
		q.Outcomes = outcomes
		return q
	}
	type verdicts = []approval.Verdict
	tight := verdicts{{Rule: "tight", Outcome: approval.Approve, MaxPerHour: 5}}
	refuse := approval.Verdict{Rule: "refuse", Outcome: approval.Deny}
	cases := []struct {
		question *approval.Question
		want     approval.Plan
	}{
		{gate("t", ""), approval.Plan{}},
		{gate("t", "", "f"), approval.Plan{Verdicts: tight}},
		{gate("t", "", "new"), approval.Plan{Verdicts: tight, Shadows: verdicts{{Rule: "trial", Outcome: approval.Deny}}}},
		{gate("t", "", "odd"), approval.Plan{Note: "Rule tight matched but did not decide: rule look is stricter."}},
		{gate("t", "", "odd", "bad"), approval.Plan{Verdicts: verdicts{refuse}}},
		{gate("t", "", "worse"), approval.Plan{Verdicts: verdicts{{Rule: "stop", Outcome: approval.StopRun, MaxPerHour: 1}, refuse}}},
		{offering(gate("t", "", "worse"), approval.Deny), approval.Plan{Verdicts: verdicts{{Rule: "stop", Outcome: approval.Deny, MaxPerHour: 1}, refuse}}},
		{offering(gate("t", "", "bad"), approval.Approve), approval.Plan{Note: "Rule refuse matched but did not decide: the request does not offer that outcome."}},
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		rng.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		p := mustParse(t, "rules:\n"+strings.Join(rules, "\n"))
		for _, c := range cases {
			got := p.PlanAt(c.question, time.Now())
			got = approval.Plan{Verdicts: got.Verdicts, Shadows: got.Shadows, Note: got.Note}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Fatalf("%v: %s", c.question.Findings, diff)
			}
		}
	}
}

func TestGuardsHoldApprovalsBack(t *testing.T) {
	p := mustParse(t, `rules:
- {name: sql, decide: approve, match: {tool: "sql*", findings: f}}
- {name: long, decide: approve, max_preview: 200, match: {tool: long, findings: f}}
- {name: web, decide: approve, match: {host: "**.example.com"}}
- {name: ssh, decide: approve, match: {host: git.test, protocol: tcp, port: 22}}`)
	key := "ghp" + "_" + strings.Repeat("a1", 18)
	web := func(path string) *approval.Question { return wardcell("GET", "a.example.com", 443, path) }
	for _, c := range []struct {
		question *approval.Question
		note     string // "" for an approval
	}{
		{gate("sql", strings.Repeat("é", 100), "f"), ""},
		{gate("sql", strings.Repeat("é", 101), "f"), "longer than 100"},
		{gate("long", strings.Repeat("é", 101), "f"), ""},
		{gate("sql", "SELECT 1", "f", "other"), "Rule sql did not decide: the request has a finding that the rule does not list."},
		{gate("sql", "SELECT…", "f"), "cut off"},
		{gate("sql", "SELECT... \n", "f"), "cut off"},
		{gate("sql", "a *** b", "f"), "redacted"},
		{gate("sql", "a [Redacted] b", "f"), "redacted"},
		{gate("sql", "a [masked 4 chars]", "f"), "masked"},
		{gate("sql", key, "f"), "masked"},
		{gate("sql", "a\u202eb", "f"), "hidden"},
		{gate("sql", "a\r\nb", "f"), "hidden"},
		{gate("sql", "👩\u200d💻", "f"), "hidden"},
		{gate("sql", "FROM \u043erders", "f"), "look-alikes"},
		{web("/a%C2%A0b"), "look-alikes"},
		{gate("sql\u200b", "a", "f"), "hidden"},
		{web("/a%20b/.well-known/c..d"), ""},
		{wardcell("", "git.test", 22, ""), ""},
		{wardcell("", "a.example.com", 443, ""), "not HTTP"},
		{wardcell("GET", "a.example.com", 8080, "/"), "neither 443 nor 80"},
		{wardcell("GET", "evil.test/.example.com", 443, "/"), "not a plain name"},
		{wardcell("GET", key+".example.com", 443, "/"), "masked"},
		{web("/" + key), "masked"},
		{web("/a/.."), "dot segment"},
		{web("/a/%2E%2e/b"), "dot segment"},
		{web("/a/..;x/b"), "dot segment"},
		{web("/a%2Fb"), "encoded separator"},
		{web("/a%5cb"), "encoded separator"},
		{web("/%252e"), "encoded twice"},
		{web("/a%00"), "hidden"},
	} {
		plan := p.PlanAt(c.question, time.Now())
		approved := len(plan.Verdicts) == 1 && plan.Verdicts[0].Outcome == c.question.Outcomes[0]
		if approved != (c.note == "") || !strings.Contains(plan.Note, c.note) {
			t.Errorf("%q %v: got %v %q, want note %q", c.question.Preview, c.question.Network, plan.Verdicts, plan.Note, c.note)
		}
	}
}

func TestSpellingDoesNotDodgeARefusal(t *testing.T) {
	p := mustParse(t, `rules:
- {name: sql, decide: deny, match: {preview: '(?i).*drop table.*'}}
- {name: host, decide: stop_run, match: {host: [Evil.Test., "*.bücher.test", 192.0.2.1, "2001:db8::1"]}}
- {name: path, decide: deny, match: {method: post, path: ["/admin/**", "/a%20b"]}}`)
	refused := []*approval.Question{gate("t", "x\nDROP TABLE y\n"), gate("t", "drop\r\n\ttable y")}
	for _, host := range []string{"EVIL.test.", "ｅvil.test", "a.xn--bcher-kva.test", "a.BÜCHER.test", "::ffff:192.0.2.1", "[2001:DB8:0::1]"} {
		refused = append(refused, wardcell("GET", host, 443, "/"))
	}
	for _, path := range []string{"/admin", "/Admin/x", "/%41DMIN", "/admin/..", "//admin/x", "/%61dmin/%zz", "/%2561dmin/x", "/x/%2e%2e/admin/x", "/x/..;/admin;a/x", `/admin\x`, "/admin%2fx", "/admin/\nx", "/%61%20b/"} {
		refused = append(refused, wardcell("pOsT", "a.test", 443, path))
	}
	for _, q := range refused {
		if got := p.Explain(q, time.Now()).Verdict; got != policy.Deny {
			t.Errorf("%q %v: %s", q.Preview, q.Network, got)
		}
	}
	for _, q := range []*approval.Question{gate("t", "droptable"), wardcell("GET", "notevil.test", 443, "/admin/x"), wardcell("POST", "a.test", 443, "/administer")} {
		if got := p.Explain(q, time.Now()).Verdict; got != policy.Ask {
			t.Errorf("%q %v: %s", q.Preview, q.Network, got)
		}
	}
}

func TestApprovalMatchesTheWholePreview(t *testing.T) {
	p := mustParse(t, `rules: [{name: r, decide: approve, match: {tool: sh, findings: f, preview: ['ls|pwd', 'echo .*', '(?i)task']}}]`)
	for preview, want := range map[string]string{
		"pwd": "approve", "echo a": "approve", "TASK": "approve", "taſK": "ask", "ls; rm x": "ask", "rm x; pwd": "ask", "ls\n": "ask", "echo a\nrm x": "ask", "echo\nreboot": "ask",
	} {
		if got := p.Explain(gate("sh", preview, "f"), time.Now()).Verdict; got != want {
			t.Errorf("%q: got %s, want %s", preview, got, want)
		}
	}
}

// globMatches is the definition of a path glob, written the slow way.
func globMatches(pattern, value []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(value) == 0
	case len(pattern) > 1 && pattern[0] == '*' && pattern[1] == '*':
		return globMatches(pattern[2:], value) || len(value) > 0 && globMatches(pattern, value[1:])
	case pattern[0] == '*':
		return globMatches(pattern[1:], value) || len(value) > 0 && value[0] != '/' && globMatches(pattern, value[1:])
	}
	return len(value) > 0 && pattern[0] == value[0] && globMatches(pattern[1:], value[1:])
}

func FuzzMatcher(f *testing.F) {
	for _, seed := range [][2]string{{"/a/*", "/a/b/c"}, {"/a/**", "/a/b/c"}, {"/v1.0/*", "/v1x0/a"}, {"/a*a", "/a"}, {"**/é", "/x/../é"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, path string) {
		if strings.Count(pattern, "*") > 4 || len(path) > 40 || strings.ToValidUTF8(pattern+" "+path, "") != pattern+" "+path {
			t.Skip()
		}
		text := fmt.Sprintf("rules:\n- {name: a, decide: approve, match: {host: a.test, path: %+[1]q}}\n- {name: d, decide: deny, match: {path: %+[1]q}}", pattern)
		p, err := policy.Parse("p", []byte(text), environment())
		if err != nil {
			t.Skip()
		}
		got := p.Explain(wardcell("GET", "a.test", 443, path), time.Now())
		deny, approve := got.Rules[0], got.Rules[1]
		if approve.Matched != globMatches([]rune(pattern), []rune(path)) || approve.Matched && !deny.Matched || got.Verdict == policy.Approve {
			t.Fatalf("%q on %q: %+v", pattern, path, got.Rules)
		}
	})
}

func manyRules(t testing.TB, n int) *policy.Policy {
	var text strings.Builder
	text.WriteString("routes: []\nrules:\n")
	for i := range n {
		match := []string{"{tool: tool%d}", `{tool: "*-%d"}`, `{tool: sql, preview: '(?i).*drop table t%d\b.*'}`, `{findings: "f%d-*"}`, `{host: "*.h%d.test"}`}[i%5]
		fmt.Fprintf(&text, "- {name: r%d, decide: deny, match: "+match+"}\n", i, i)
	}
	return mustParse(t, text.String())
}

// Only Explain should pay for wording why a rule did not match.
func TestRulesThatDoNotMatchAllocateNothing(t *testing.T) {
	q := gate("sql", "DELETE FROM invoices", "destructive-sql")
	allocations := func(rules int) float64 {
		var text strings.Builder
		for i := range rules { // no wildcards: under the race detector, running a regexp allocates
			fmt.Fprintf(&text, "- {name: r%d, decide: deny, match: {tool: sql, findings: f%[1]d}}\n", i)
		}
		p := mustParse(t, "rules:\n"+text.String())
		return testing.AllocsPerRun(10, func() { p.PlanAt(q, time.Now()) })
	}
	if few, many := allocations(5), allocations(1000); many > few+100 {
		t.Errorf("%v allocations with 5 rules, %v with 1000", few, many)
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, repeats := range []int{1, 64, 16_000} {
		q := gate("sql", strings.Repeat("DELETE FROM invoices WHERE created < now() - interval '7 years'", repeats), "destructive-sql")
		for _, n := range []int{0, 50, 1000} {
			b.Run(fmt.Sprintf("%d-bytes/%d-rules", len(q.Preview), n), func(b *testing.B) {
				p := manyRules(b, n)
				b.ReportAllocs()
				for b.Loop() {
					p.PlanAt(q, time.Now())
				}
			})
		}
	}
}

func BenchmarkParse1000Rules(b *testing.B) {
	for b.Loop() {
		manyRules(b, 1000)
	}
}

// BenchmarkConditionsAndCommands plans a 4 KB call under 1,000 rules, all of which name its tool.
func BenchmarkConditionsAndCommands(b *testing.B) {
	q := ask("Bash", `{"amount":20,"currency":"EUR",`+shellCall(strings.Repeat("go test -run 'TestA|TestB' ./internal/store && git -C /srv status; ", 60))[1:])
	kinds := []string{
		`decide: approve, fields: [amount, currency], match: {source: ask, tool: Bash, when: "args.amount > 0 && args.amount < %d && args.currency == 'USD'"}`,
		`decide: deny, match: {tool: Bash, when: "now.getHours('Europe/Copenhagen') > 24 + %d"}`,
		`decide: approve, match: {source: ask, tool: Bash, command: ["go test **", "make t%d"]}`,
		`decide: deny, match: {tool: Bash, command: "git push r%d"}`,
	}
	for name, kinds := range map[string][]string{"mixed": kinds, "when": kinds[:2], "command": kinds[2:]} {
		b.Run(name, func(b *testing.B) {
			var text strings.Builder
			for i := range 1000 {
				fmt.Fprintf(&text, "- {name: r%d, "+kinds[i%len(kinds)]+"}\n", i, i)
			}
			p := mustParse(b, "rules:\n"+text.String())
			b.ReportAllocs()
			for b.Loop() {
				p.PlanAt(q, monday)
			}
		})
	}
}
