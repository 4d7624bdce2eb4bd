package policy_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
)

const jsonRules = `rules:
- {name: no-drop, decide: deny, match: {tool: run_sql, preview: '(?i).*\bdrop table\b.*'}}
- {name: no-truncate, decide: deny, match: {preview: 'TRUNCATE \w+'}}
- {name: no-force, decide: deny, match: {preview: '.*"force":true.*'}}
- {name: no-wages, decide: deny, match: {preview: '.*> */løn/.*'}}
- {name: no-push, decide: deny, match: {tool: run_sql, command: git push}}
- {name: no-wipe, decide: deny, match: {tool: run_sql, when: "has(args.wipe) && args.wipe == 'all'"}}
- {name: sql, decide: approve, max_preview: 5000, match: {tool: run_sql, findings: f}}
- {name: log, decide: approve, match: {tool: sh, findings: f, preview: '\{"command":"git log [^;&|<>"\n]*"\}'}}`

func TestRulesSeeWhatTheToolWillGet(t *testing.T) {
	p := mustParse(t, jsonRules)
	for _, c := range []struct{ tool, preview, want string }{
		{"run_sql", `{"sql":"SELECT \u0027a\u0027"}`, "approve"},
		{"run_sql", `{"sql":"SELECT 2;\ndrop table a"}`, "deny"},
		{"run_sql", `{"sql":"DROP\t\r\nTABLE a"}`, "deny"},
		{"run_sql", `{"sql":"EXEC(\u0027DROP TABLE a\u0027)"}`, "deny"},
		{"run_sql", `{"batch":[{"sql":"TRUNCATE a"}]}`, "deny"},
		{"run_sql", `{"sql":"SELECT 2;\nDROP TABLE a WHE`, "deny"},
		{"run_sql", `{"body":"{\"sql\":\"x\\nDROP TABLE a\"}"}`, "deny"},
		{"run_sql", `{ "force" : true }`, "deny"},
		{"run_sql", `{"a":"echo \u003E /l\u00F8n/x"}`, "deny"},
		{"Run_SQL", `DROP TABLE a`, "deny"},
		{"Run_SQL", `SELECT 1`, "ask"},
		{"sh", `{"command":"git log -3"}`, "approve"},
		{"sh", `{"command":"git log -3 \u0026\u0026 make"}`, "ask"},
		{"sh", `{"command":"git log -3\nmake"}`, "ask"},
		{"sh", `{"command":"git \u006cog -3"}`, "ask"},
	} {
		if got := verdict(p, gate(c.tool, c.preview, "f")); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.tool, c.preview, got, c.want)
		}
	}
}

func TestDoubtfulJSONHoldsRulesAndGrantsBack(t *testing.T) {
	p := mustParse(t, "routes: [{max_preview: 5000}]\n"+oneRule("approve, max_preview: 5000", "tool: t, findings: f"))
	for preview, want := range map[string]string{
		`{"path":"a\u202Etxt.sh"}`:     "hidden",
		`{"path":"p\u0430yroll.csv"}`:  "look-alikes",
		`{"v":"\u003Credacted\u003E"}`: "redacted",
		`{"v":"a\u2026","w":1}`:        "cut off",
		`{"v":"a... b","w":1}`:         "cut off",
		`{"v":"a`:                      "cut off",
		`SELECT 1 ... [truncated]`:     "cut off",
		`make … && echo done`:          "cut off",
		`{"v":1,"v":2}`:                "repeats a key",
		`{"a":{"v":1,"V":2}}`:          "repeats a key",
		`{"v":1} x`:                    "not well-formed",
		`{"v":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + `}`: "nested too deeply",
	} {
		plan := p.PlanAt(gate("t", preview, "f"), monday)
		if plan.Verdicts != nil || !strings.Contains(plan.Note, want) || !strings.Contains(plan.NoGrant, want) {
			t.Errorf("%s: %+v", preview, plan)
		}
	}
}

func TestAGrantsLimitIsForEachValue(t *testing.T) {
	p := mustParse(t, oneRule("approve", "tool: t, findings: f"))
	call := func(length int) approval.Plan {
		return p.PlanAt(gate("t", fmt.Sprintf(`{"a":"%s","b":["%[1]s"]}`, strings.Repeat(`\u00e9`, length)), "f"), monday)
	}
	if plan := call(100); plan.NoGrant != "" || !strings.Contains(plan.Note, "the preview is longer than 100") {
		t.Errorf("short values: %+v", plan)
	}
	if plan := call(101); !strings.Contains(plan.NoGrant, "a value is longer than 100") {
		t.Errorf("a long value: %+v", plan)
	}
}

// respelled writes JSON tokens with random escapes and white space. A token in single quotes is a string.
func respelled(rng *rand.Rand, tokens ...string) string {
	var out strings.Builder
	for _, token := range tokens {
		out.WriteString([]string{"", "", " ", "\n  ", "\t", "\r\n"}[rng.IntN(6)])
		text, isString := strings.CutPrefix(token, "'")
		if !isString {
			out.WriteString(token)
			continue
		}
		out.WriteByte('"')
		for _, c := range strings.TrimSuffix(text, "'") {
			short := map[rune]string{'\n': `\n`, '\t': `\t`, '"': `\"`, '\\': `\\`, '/': `\/`}[c]
			switch {
			case rng.IntN(3) == 0:
				for _, unit := range utf16.AppendRune(nil, c) {
					fmt.Fprintf(&out, []string{`\u%04x`, `\u%04X`}[rng.IntN(2)], unit)
				}
			case short != "":
				out.WriteString(short)
			default:
				out.WriteRune(c)
			}
		}
		out.WriteByte('"')
	}
	return out.String()
}

func TestNoRespellingGetsPastARefusalOrASafeguard(t *testing.T) {
	p := mustParse(t, jsonRules)
	rng := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct{ key, value, want string }{
		{"sql", "'SELECT \"é\" FROM a/b'", "approve"},
		{"sql", "'SELECT 1;\nDROP\tTABLE a'", "deny"},
		{"sql", "'TRUNCATE a'", "deny"},
		{"force", "true", "deny"},
		{"to", "'x > /løn/a'", "deny"},
		{"command", "'cd a && git -C b push'", "deny"},
		{"wipe", "'all'", "deny"},
		{"sql", "'a\u202eb'", "ask"},
		{"sql", "'a\U000e0041b'", "ask"},
		{"p\u0430th", "'a'", "ask"},
		{"sql", "'a <redacted> b'", "ask"},
		{"sql", "'a *** b'", "ask"},
		{"sql", "'a … b'", "ask"},
		{"sql", "'a ... b'", "ask"},
		{"sql", "'ghp" + "_" + strings.Repeat("a1", 18) + "'", "ask"},
		{"ID", "2", "ask"},
	} {
		for range 60 {
			preview := respelled(rng, "{", "'id'", ":", "1", ",", "'"+c.key+"'", ":", c.value, "}", "")
			got := p.Explain(gate("run_sql", preview, "f"), monday)
			if got.Verdict != c.want || c.want != policy.Approve && got.NoGrant == "" {
				t.Fatalf("%s: got %s, want %s (%s)", preview, got.Verdict, c.want, got.Note)
			}
		}
	}
}

// Allocation is the measure, since it does not depend on how busy the machine is. The
// benchmark below gives the times.
func TestWorkIsLinearInThePreview(t *testing.T) {
	p := mustParse(t, jsonRules)
	for name, preview := range largePreviews {
		allocated := func(size int) float64 {
			var before, after runtime.MemStats
			q := gate("run_sql", preview(size), "f")
			runtime.ReadMemStats(&before)
			p.PlanAt(q, time.Time{})
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		if small, large := allocated(1<<12), allocated(1<<15); large > 8*3*small {
			t.Errorf("%s: %v bytes for 4 KiB, and %v for 32 KiB", name, small, large)
		}
	}
}

var largePreviews = map[string]func(size int) string{
	"escapes": func(size int) string { return `{"sql":"` + strings.Repeat(`a\u0027\n `, size/10) + `"}` },
	"values": func(size int) string {
		var text strings.Builder
		for i := 0; text.Len() < size; i++ {
			fmt.Fprintf(&text, `"k%d":%[1]d,`, i)
		}
		return "{" + text.String() + `"z":1}`
	},
	"nesting":  func(size int) string { return strings.Repeat(`{"a":`, size/5) },
	"commands": func(size int) string { return shellCall(strings.Repeat("sudo git 'a b' c; ", size/18)) },
	"subshells": func(size int) string {
		return shellCall(strings.Repeat("a $(", size/5) + strings.Repeat(")", size/5))
	},
}

func BenchmarkLargeJSON(b *testing.B) {
	p := mustParse(b, jsonRules)
	for name, preview := range largePreviews {
		for _, size := range []int{60_000, 1 << 18, 1 << 20} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				q := gate("run_sql", preview(size), "f")
				for b.Loop() {
					p.PlanAt(q, monday)
				}
			})
		}
	}
}
