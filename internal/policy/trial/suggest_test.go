package trial_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/policy/trial"
	"gaterelay/internal/safetext"
)

// answered is a stored request that a person decided.
func answered(q *approval.Question, outcome approval.Outcome) approval.Request {
	return approval.Request{
		Question: *q, Route: &approval.Route{Name: "default", Approvers: []string{"group:ops"}}, ReceivedAt: time.Date(2026, 8, 1, 0, 0, 0, 0, time.UTC),
		Status: approval.Status{State: approval.Decided, Decision: &approval.Decision{Outcome: outcome, Votes: []approval.Vote{{By: "ana@example.com"}}, Result: approval.Taken}},
	}
}

func times(n int, req approval.Request) []approval.Request {
	return slices.Repeat([]approval.Request{req}, n)
}

func closedAs(state approval.State, q *approval.Question) approval.Request {
	return approval.Request{Question: *q, Status: approval.Status{State: state}}
}

// suggest returns what is suggested for a history, as text and loaded.
func suggest(t *testing.T, inForce string, history ...[]approval.Request) (string, *policy.Policy) {
	t.Helper()
	suggester := trial.NewSuggester(mustParse(t, inForce), trial.SuggestOptions{MinAnswers: 3, Limit: 1000})
	for _, req := range slices.Concat(history...) {
		suggester.Add(&req)
	}
	var out strings.Builder
	if err := suggester.Write(&out); err != nil {
		t.Fatal(err)
	}
	if safetext.Hidden(out.String()) {
		t.Errorf("not inert: %q", out.String())
	}
	return out.String(), mustParse(t, out.String())
}

func TestSuggestionText(t *testing.T) {
	sql := gate("run_sql", "SELECT * FROM a WHERE b = 'c'", "sql", "large")
	got, _ := suggest(t, "",
		times(3, answered(wardcell("GET", "pkg.go.dev", 443, "/a*"), approval.Once)),
		times(4, answered(sql, approval.Deny)), times(1, closedAs(approval.Expired, sql)),
		times(9, closedAs(approval.ClosedAtGate, gate("sh", "ls\n# x", "shell"))),
		times(1, answered(gate("sh", "rare", "shell"), approval.Approve)))
	want := `# From 18 stored requests, of which people were asked about 18.
# The answer to 9 is unknown: Gate does not report what is decided on its own page.
# With RELAY_GATE_REVIEW=relay, the relay sees every decision.
# These rules only record what they would do. Read each before you remove its "shadow".
rules:
  # Asked 5 times: 4 denied, 1 unanswered.
  - name: deny-run-sql-a15728
    match:
      agent: 'bot'
      tool: 'run_sql'
      findings: ['large', 'sql']
      preview: 'SELECT \* FROM a WHERE b = ''c'''
    decide: deny
    shadow: true

  # Asked 3 times: 3 approved.
  - name: approve-pkg-go-dev-9f3aec
    match:
      agent: 'box'
      host: 'pkg.go.dev'
      port: 443
      protocol: 'http'
      method: 'GET'
      path: '/a[*]'
    decide: approve
    shadow: true

# The most frequent calls that have no rule above:
#
# agent "bot", tool "sh", findings "shell", preview "ls\n# x"
#   Asked 9 times: 9 unknown.
#   No rule: too many of the answers are unknown.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCallsThatGetNoSuggestion(t *testing.T) {
	const inForce = `routes: [{name: prod, match: {agent: prod}, approvers: a@example.com}]
rules:
- {name: look, decide: ask, match: {tool: odd}}
- {name: trial, decide: approve, shadow: true, match: {tool: tried, findings: f}}`
	approved := func(q *approval.Question) []approval.Request { return times(5, answered(q, approval.Approve)) }
	changed := func(q *approval.Question, outcome approval.Outcome, change func(*approval.Request)) []approval.Request {
		req := answered(q, outcome)
		change(&req)
		return times(5, req)
	}
	plain := gate("t", "a b", "f", "g")
	for _, c := range []struct {
		want    string
		history [][]approval.Request
	}{
		{"in different ways", [][]approval.Request{times(1, answered(plain, approval.Deny)), approved(plain)}},
		{"in different ways", [][]approval.Request{times(5, answered(plain, approval.Deny)), times(1, answered(plain, approval.StopRun))}},
		{"another answer", [][]approval.Request{approved(plain), times(1, answered(gate("t", "a b", "f"), approval.Deny))}},
		{"another answer", [][]approval.Request{times(5, answered(plain, approval.Deny)), times(1, answered(gate("t", "a\nb", "f"), approval.Approve))}},
		{"another answer", [][]approval.Request{times(5, answered(wardcell("GET", "a.test", 443, "/a"), approval.Deny)), times(1, answered(wardcell("GET", "a.test", 443, "/%41/"), approval.Once))}},
		{"another answer", [][]approval.Request{approved(plain), changed(plain, approval.Deny, func(r *approval.Request) { r.State, r.Decision.Result = approval.Expired, approval.NotTaken })}},
		{"another answer", [][]approval.Request{changed(plain, approval.Deny, func(r *approval.Request) {
			r.Votes = []approval.Vote{{By: "ben@example.com", Outcome: approval.Approve}}
		})}},
		{"it takes 3 answers", [][]approval.Request{times(2, answered(plain, approval.Approve)), changed(plain, approval.Approve, func(r *approval.Request) { r.Decision.Standing = approval.Grant })}},
		{"asked about 0", [][]approval.Request{changed(plain, approval.Deny, func(r *approval.Request) { r.Decision.Standing = approval.Block })}},
		{"asked about 0", [][]approval.Request{changed(plain, approval.Approve, func(r *approval.Request) { r.Decision.Rule = "old" })}},
		{"another answer", [][]approval.Request{changed(plain, approval.Approve, func(r *approval.Request) { r.Objection = &approval.Decision{Outcome: approval.Deny} })}},
		{"5 unanswered", [][]approval.Request{changed(plain, approval.Approve, func(r *approval.Request) { r.Status = approval.Status{State: approval.ClosedAtGate, Unanswered: true} })}},
		{"are unknown", [][]approval.Request{approved(plain), times(50, closedAs(approval.ClosedAtGate, plain))}},
		{"has approvers", [][]approval.Request{approved(by("prod", gate("t", "x", "f")))}},
		{"has approvers", [][]approval.Request{changed(plain, approval.Approve, func(r *approval.Request) { r.Route.Name = "finance" })}},
		{"cut off", [][]approval.Request{approved(gate("t", "DELETE FROM ...", "f"))}},
		{"is masked", [][]approval.Request{times(5, answered(gate("t", "[masked 9 chars]", "f"), approval.Deny))}},
		{"is masked", [][]approval.Request{approved(by("[masked 9 chars]", gate("t", "x", "f")))}},
		{"hidden", [][]approval.Request{approved(gate("t", "a\u2028rules: []\x1b\xff", "f"))}},
		{"longer than 100", [][]approval.Request{approved(gate("t", strings.Repeat("a", 101), "f"))}},
		{"too long", [][]approval.Request{approved(gate("t", strings.Repeat("a", 1<<20), "f"))}},
		{"dot segment", [][]approval.Request{times(5, answered(wardcell("GET", "a.test", 443, "/a/../b"), approval.Once))}},
		{"cannot match exactly", [][]approval.Request{times(5, answered(wardcell("GET", "a.test", 443, "/a?b"), approval.Once))}},
		{"asks for a person", [][]approval.Request{approved(gate("odd", "x", "f"))}},
		{"rule trial covers it", [][]approval.Request{approved(gate("tried", "x", "f"))}},
		{"names no agent", [][]approval.Request{approved(by("", gate("t", "x", "f")))}},
		{"no findings", [][]approval.Request{times(5, answered(gate("t", "x"), approval.Deny))}},
	} {
		if got, _ := suggest(t, inForce, c.history...); !strings.Contains(got, "\nrules: []\n") || !strings.Contains(got, c.want) {
			t.Errorf("want no rule and %q, got:\n%.900s", c.want, got)
		}
	}
}

// Whatever the agent wrote, its rule matches that call and none of its neighbours.
func TestSuggestedRulesAreLiteral(t *testing.T) {
	pieces := strings.Fields(`a b é * ** ? [ ] { } | , ; ^ $ ( ) + \ ! - / . .* ' " # : & % @ \d \E (?i) or`)
	pieces = append(pieces, " ", ": ", " #")
	rng := rand.New(rand.NewPCG(3, 4))
	text := func() string {
		var s string
		for range 1 + rng.IntN(4) {
			s += pieces[rng.IntN(len(pieces))]
		}
		return s
	}
	suggested := 0
	for range 300 {
		q := by(text(), gate(text(), text()+[]string{"", "\n", "\t- x"}[rng.IntN(3)], text()))
		output, p := suggest(t, "", times(3, answered(q, approval.Approve)))
		if plan := p.PlanAt(q, time.Now()); len(plan.Shadows) == 0 {
			if !strings.Contains(output, "masked") && !strings.Contains(output, "redacted") && !strings.Contains(output, "cut off") {
				t.Fatalf("no rule for %+v:\n%s", q, output)
			}
			continue
		}
		suggested++
		for range 20 {
			other := *q
			other.Findings = slices.Clone(q.Findings)
			field := []*string{&other.Agent, &other.Tool, &other.Preview, &other.Findings[0].RuleID}[rng.IntN(4)]
			before := *field
			at := rng.IntN(len(before) + 1)
			*field = before[:at] + text() + before[min(at+rng.IntN(2), len(before)):]
			if *field != before && p.Explain(&other, time.Now()).Rules[0].Matched {
				t.Fatalf("the rule for %q also matches %q:\n%s", before, *field, output)
			}
		}
	}
	if suggested < 250 {
		t.Errorf("only %d calls got a rule", suggested)
	}
}

func TestCountsAreExactAmongManyRareCalls(t *testing.T) {
	contested, steady := gate("t", "contested", "f"), gate("t", "steady", "f")
	history := []approval.Request{answered(contested, approval.Deny)}
	for i := range 25_000 {
		history = append(history, answered(gate("t", fmt.Sprint(i), "f"), approval.Approve))
		if i%1000 == 0 {
			history = append(history, answered(steady, approval.Approve))
		}
	}
	got, p := suggest(t, "", history, times(5, answered(contested, approval.Approve)))
	if len(p.PlanAt(contested, time.Now()).Shadows) != 0 || len(p.PlanAt(steady, time.Now()).Shadows) != 1 || !strings.Contains(got, "25 approved") {
		t.Error(got)
	}
}

func TestJSONCallsGetRulesThatMatchThem(t *testing.T) {
	for _, q := range []*approval.Question{gate("sql", `{"sql":"SELECT \u0027a\u0027"}`, "f"), ask("Bash", `{"command":"ls\npwd"}`)} {
		if text, p := suggest(t, "", times(3, answered(q, approval.Approve))); len(p.Explain(q, time.Now()).Shadows) != 1 {
			t.Error(text)
		}
	}
}

func TestSuggestForgetsRareCallsButNoRefusal(t *testing.T) {
	refused, fine := gate("sh", "make deploy", "shell"), gate("sh", "ls", "shell")
	suggester := trial.NewSuggester(mustParse(t, ""), trial.SuggestOptions{MinAnswers: 3, Limit: 9})
	add := func(requests ...approval.Request) {
		for i := range requests {
			suggester.Add(&requests[i])
		}
	}
	add(answered(refused, approval.Deny), answered(fine, approval.Approve), answered(fine, approval.Approve))
	for i := range 100_000 {
		add(closedAs(approval.Expired, &approval.Question{Tool: fmt.Sprint(i)}))
	}
	add(append(times(3, answered(refused, approval.Approve)), answered(fine, approval.Approve))...)
	var out strings.Builder
	err := suggester.Write(&out)
	rules, others, _ := strings.Cut(out.String(), "have no rule above")
	if err != nil || !strings.Contains(rules, "preview: 'ls'") || !strings.Contains(others, "Asked 3 times: 3 approved.\n#   No rule: someone gave another answer") {
		t.Errorf("%v\n%s", err, out.String())
	}
}
