package callview_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gaterelay/internal/callview"
	"gaterelay/internal/respell"
)

func marked(text string, part respell.Span) string {
	return text[:part.Start] + "«" + part.In(text) + "»" + text[part.End:]
}

// sketch writes an Inline field as name=text, a Block as name{text}, and a Diff's lines between bars.
func sketch(v *callview.View) string {
	var fields []string
	for _, f := range v.Fields {
		switch f.Form {
		case callview.Inline:
			fields = append(fields, f.Name+"="+f.Text)
		case callview.Block:
			fields = append(fields, f.Name+"{"+f.Text+"}")
		case callview.Diff:
			text := f.Name
			for _, line := range f.Lines {
				if line.Paired {
					line.Text = marked(line.Text, line.Changed)
				}
				text += "|" + string(line.Op) + line.Text
			}
			fields = append(fields, text)
		}
	}
	return strings.Join(fields, "; ")
}

func TestFields(t *testing.T) {
	const patch = `*** Begin Patch\n*** Update File: a\n@@\n keep\n-x = 100\n+x = 1000\n*** End Patch`
	for _, c := range []struct{ tool, preview, want string }{
		{"run", "", ""},
		{"run", "ls -l", "{ls -l}"},
		{"run", "{}", "={}"},
		{"run", `["rm","-rf",1]`, `=["rm", "-rf", 1]`},
		{"run", `{"description":"List","timeout":5,"command":"a \u0026\u0026 b\nc"}`, "command{a && b\nc}; timeout=5; description=List"},
		{"pay", `{"reason":"Late","orderId":"6e34c698-1d0b-4f7e-9c55-0a8b3f21d7e4","notify":true,"amount":9800}`,
			"amount=9800; notify=true; orderId=6e34c698-1d0b-4f7e-9c55-0a8b3f21d7e4; reason=Late"},
		{"x", `{"a":20,"b":"20","c":"\"20\"","d":"null","e":"","f":" a","g":"[1]","h":[1],"i":"20 a"}`, `a=20; b="20"; c=""20""; d="null"; e=""; f=" a"; g="[1]"; h=[1]; i=20 a`},
		{"x", `{"a.b":1,"a":{"b":2},"c: 3":4,"":5,"d (cut off)":6}`, `"a.b"=1; a.b=2; "c: 3"=4; ""=5; "d (cut off)"=6`},
		{"pay", `{"lines":[{"n":1,"amount":20}],"amount":5000}`, "amount=5000; lines[0].amount=20; lines[0].n=1"},
		{"pay", `{"lines":[{"n":1},{"n":2},{"n":3},{"n":4},{"n":5}],"total":9}`, "total=9; lines[0].n=1; lines[1].n=2; lines[2].n=3; lines[3].n=4; lines[4].n=5"},
		{"purge", `{"users":[` + strings.Repeat("1000,", 19) + `7],"dry_run":false}`, "dry_run=false; users (20 items){[" + strings.Repeat("1000, ", 19) + "7]}"},
		{"pay", `{"to":"a","amount":98`, "to=a; amount (cut off)=98"},
		{"pay", `{"to":"a"} \u0026 more`, "to=a; (not read as JSON){& more}"},

		{"Edit", `{"replace_all":false,"old_string":"a\r\nif (!ok) {\r\n","new_string":"a\r\nif (ok) {\r\n","file_path":"/a"}`,
			"file_path=/a; old_string → new_string| a|-if («!»ok) {|+if («»ok) {; replace_all=false"},
		{"Edit", `{"edits":[{"oldText":"a","newText":""},{"oldText":"b","newText":"b\n"}]}`, "edits[0].oldText → newText|-a; edits[1].oldText → newText| b|+"},
		{"Edit", `{"old_str":"a\r\nb","new_str":"a\nb"}`, "old_str → new_str|-a«\r»|+a«»| b"},
		{"Edit", `{"old_str":"[masked 8 chars]","new_str":"[masked 8 chars]"}`, "old_str=[masked 8 chars]; new_str=[masked 8 chars]"},
		{"Edit", `{"old_str":"pw=[masked 8 chars] and so on","new_str":"pw=[masked 9 chars] and so on"}`, "old_str → new_str|-pw=«[masked 8 chars]» and so on|+pw=«[masked 9 chars]» and so on"},
		{"Edit", `{"old_str":"n=1\npw=[masked 8 chars]","new_str":"n=1\npw=[masked 8 chars]\nm=2"}`, "old_str → new_str| n=1|-pw=[masked 8 chars]|+pw=[masked 8 chars]|+m=2"},
		{"Edit", `{"old_str":"@login_required\n","new_str":""}`, "old_str → new_str|-@login_required"},
		{"Edit", `{"old_str":"a","new_str":"b","new_str":"c"}`, "old_str=a; new_str=b; new_str=c"},
		{"Edit", `{"old_str":"a","new_str":"b`, "old_str=a; new_str (cut off)=b"},
		{"apply_patch", `{"command":"` + patch + `"}`, "command|*** Update File: a|@@| keep|-x = «100»|+x = «1000»"},
		{"apply_patch", `{"command":"*** Begin Patch\n*** Add File: a\n+x\n  *** Delete File: b\n*** End Patch"}`, "command|*** Add File: a|+x|  *** Delete File: b"},
		{"git", `{"diff":"--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- old\n+new\n"}`, "diff|--- a/x|+++ b/x|@@ -1 +1 @@|--- old|+new"},
		{"Bash", `{"command":"@@ a\n rm -rf /"}`, "command{@@ a\n rm -rf /}"},
	} {
		if got := sketch(callview.Of(c.tool, c.preview)); got != c.want {
			t.Errorf("%s\n got %q\nwant %q", c.preview, got, c.want)
		}
	}
}

func edit(before, after string) string {
	preview, _ := json.Marshal(map[string]string{"old_string": before, "new_string": after})
	return string(preview)
}

func TestADiffHoldsBothTextsAndItsHunksEveryChange(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		text := func(first string) string {
			lines := []string{first}
			for range rng.IntN([]int{5, 400}[seed%2]) {
				lines = append(lines, []string{"a", "b", "", "søn", "sæd", "}"}[rng.IntN(6)])
			}
			return strings.Join(append(lines, "end"), "\n")
		}
		before, after := text("old"), text("new")
		field := callview.Of("Edit", edit(before, after)).Fields[0]
		hunks := field.Hunks(1)
		var old, now []string
		for i, line := range field.Lines {
			if line.Op != callview.Added {
				old = append(old, line.Text)
			}
			if line.Op != callview.Removed {
				now = append(now, line.Text)
			}
			if line.Op != callview.Kept && !slices.ContainsFunc(hunks, func(h callview.Hunk) bool { return h.Start <= i && i < h.End }) {
				t.Fatalf("seed %d: line %d is in no hunk", seed, i)
			}
		}
		if strings.Join(old, "\n") != before || strings.Join(now, "\n") != after {
			t.Fatalf("seed %d: the diff is not of the two texts", seed)
		}
	}
}

func TestSummaries(t *testing.T) {
	refund := func(order, amount int) string {
		return fmt.Sprintf(`{"orderId":"6e34c698-1d0b-4f7e-9c55-%012d","reason":"Damaged","notify":true,"amount":%d}`, order, amount)
	}
	for _, c := range []struct {
		preview    string
		neighbours []string
		want       string
	}{
		{refund(1, 9800), nil, "amount=9800 notify=true orderId=6e34c698-1d0b-4f7e-9c55-000000000001 reason=Damaged"},
		{refund(1, 9800), []string{refund(2, 9700)}, "amount=«9800» notify=true orderId=6e34c698-1d0b-4f7e-9c55-«000000000001» reason=Damaged"},
		{refund(1, 20), []string{refund(2, 20)}, "orderId=6e34c698-1d0b-4f7e-9c55-«000000000001» amount=20 notify=true reason=Damaged"},
		{`{"to":"a","x":1,"force":true}`, []string{`{"to":"a","x":1}`}, "force=«true» to=a x=1"},
		{`{"n":2,"command":"ls"}`, []string{`{"n":1,"command":"ls"}`}, "=ls n=«2»"},
		{`{"command":"amount: 20"}`, nil, "command=amount: 20"},
		{"push origin main now", []string{"rm x", "push origin tmp now"}, "=push origin «main» now"},
		{edit("a\n  b", "a\n  c\n  d"), nil, "(-1 +2 lines)=+ c"},
		{edit("pw=[masked 8 chars] n=1", "pw=[masked 8 chars] n=2"), nil, "(-1 +1 lines)=+ pw=[masked 8 chars] n=2"},
		{`{"patch":"diff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@\n+1\n--- /dev/null\n+++ b/y\n@@\n+2"}`, nil, "(-0 +2 lines)=x; y"},
		{edit("if !ok {", "if ok {"), nil, `(-1 +1 lines)=! → ""`},
	} {
		var neighbours []callview.Summary
		for _, preview := range c.neighbours {
			neighbours = append(neighbours, callview.Of("tool", preview).Summary())
		}
		var items []string
		for _, item := range callview.Of("tool", c.preview).Summary().Among(neighbours...).Items {
			if item.Differs {
				item.Text = marked(item.Text, item.Difference)
			}
			items = append(items, item.Name+"="+item.Text)
		}
		if got := strings.Join(items, " "); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.preview, got, c.want)
		}
	}
}

// BenchmarkWorstCase lays out hostile previews. Time is linear if both sizes have the same MB/s.
func BenchmarkWorstCase(b *testing.B) {
	for name, preview := range map[string]func(n int) string{
		"unlike lines": func(n int) string { return edit(strings.Repeat("a\n", n/6), strings.Repeat("b\n", n/6)) },
		"like lines":   func(n int) string { return edit(strings.Repeat("a\n", n/6), strings.Repeat("a\na\na\nb\n", n/24)) },
		"long key":     func(n int) string { return `{"` + strings.Repeat("k", n/2) + `":[` + strings.Repeat("1,", n/4) + `1]}` },
		"many keys":    func(n int) string { return `{` + strings.Repeat(`"search":"a",`, n/13) + `"z":1}` },
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			text := preview(size)
			b.Run(fmt.Sprintf("%s/%dKiB", name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					callview.Of("Edit", text).Summary()
				}
			})
		}
	}
}
