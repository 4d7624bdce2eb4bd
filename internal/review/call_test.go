package review_test

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
)

var (
	fieldTag = regexp.MustCompile(`(?s)<div class="field \w+">(?:<div class="key">(.*?)</div> )?<div class="value">(.*?)</div></div>\n`)
	markTag  = regexp.MustCompile(`<div class="differs">(.*?)</div>`)
	foldTag  = regexp.MustCompile(`(?s)<details class="(fold|sent)">.*?</details>`)
)

// shows checks what a pattern's groups find in the markup, joined by "=".
func (p page) shows(pattern *regexp.Regexp, want ...string) page {
	p.w.Helper()
	var got []string
	for _, m := range pattern.FindAllStringSubmatch(p.html(), -1) {
		got = append(got, html.UnescapeString(strings.Join(m[1:], "=")))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		p.w.Errorf("the page shows %q, want %q", got, want)
	}
	return p
}

func (w *world) openCall(tool, preview string) page {
	return w.open(ana, w.raise(ticket("a", "r", tool, preview)).link)
}

func TestACallIsShownAsAPersonWouldWriteIt(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		sent := gatesim.Respell(`{"reason":"it's late\namount: 1","limit":"20","retries":20,"command":"make && echo '<ok>'"}`)
		w.openCall("run", sent).says(200, "The text as it was sent"+sent).lacks("notice warning").
			shows(fieldTag, "command=make && echo '<ok>'", `limit="20"`, "retries=20", "reason=it's late\namount: 1")
		w.openCall("run", "plain text").lacks("as it was sent")

		w.openCall("edit", edit).says(200, "-\tif !user.IsAdmin() {", "+\tif user.IsAdmin() {", "Not shown: 3 unchanged lines").shows(markTag, "!", "")
		w.open(ana, w.ask(approval.Question{Tool: "Bash", Run: "b7e2", Preview: `{"command":"ls ..."}`, Directory: "/srv/shop", Purpose: "Tidy up"}).link).
			says(200, "Directory/srv/shop\nAgent", "Runb7e2", "What the agent claims it is for. Nobody has checked this.Tidy up").lacks("may have masked or cut", "cut off")
	})
}

func TestWhatIsDeceptiveInJSONIsWarnedOfAndNotApprovedFromTheList(t *testing.T) {
	for preview, warning := range map[string]string{
		`{"to":"ana","To":"eve"}`:                                   "repeats a key",
		`{"sql":"DELETE FROM t WHE`:                                 "looks cut off",
		`{"a":"x […] y","a":"z"}`:                                   "either value. The preview looks cut off",
		`{"url":"https://ex\u0430mple.com"}`:                        "pass for others",
		`{"path\u202e":"a"}`:                                        "idden characters",
		strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40): "nested too deeply",
	} {
		inWorld(t, setup{}, func(w *world) {
			w.openCall("run", preview).says(200, warning)
			inbox := w.open(ana, "/review/").says(200, "Open to approve")
			w.postToInbox(ana, inbox.ticks(0)+"outcome=approve").says(409)
		})
	}
}

func TestCallsThatWereNotSeenWholeAreNeverTheSame(t *testing.T) {
	for _, preview := range []string{"DELETE … WHERE…", "psql [REDACTED]", ""} {
		inWorld(t, setup{}, func(w *world) {
			alike := w.repeat(3, ticket("a", "", "run_sql", preview))
			w.open(ana, alike[0].link).lacks("this and the")
			w.open(ana, "/review/").lacks("×")
			w.post(ana, alike[0], "outcome=approve&id="+alike[1].id).says(207, "1 of 2 did not count")
			w.postToInbox(ana, "outcome=deny&id="+alike[1].id+"+"+alike[2].id).says(200).lacks("×")
			w.open(ana, "/review/?view=recent").lacks("×")
		})
	}
}

func TestARowMarksWhereItDiffersFromTheSimilarOneAbove(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		long := strings.Repeat("SELECT 1; ", 60)
		for _, call := range [][2]string{
			{"pay", `{"currency":"EUR","amount":45}`}, {"sql", "DELETE FROM t WHERE id = 4411"}, {"pay", `{"currency":"EUR","amount":9800}`},
			{"sql", "DELETE FROM t WHERE id = 4411 OR true"}, {"sql", "VACUUM"}, {"long", long + "COMMIT"}, {"long", long + "DROP"},
		} {
			w.raise(ticket("a", "r", call[0], call[1]))
			time.Sleep(time.Second)
		}
		w.open(ana, "/review/").shows(markTag, "9800", " OR true", "DROP")
	})
}

func TestARowIsComparedWithItsLikeWhenCallsInterleave(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		for _, command := range []string{"rm -rf ./build/cache", "git status", "go test ./cart", "rm -rf ./build/cache ~", "go test ./pay"} {
			w.ask(approval.Question{Tool: "Bash", Preview: `{"command":"` + command + `"}`})
		}
		w.open(ana, "/review/").shows(markTag, " ~", "pay")
	})
}

func TestARowMarksAMissingFieldAndAnotherDirectory(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.ask(approval.Question{Tool: "purge", Preview: `{"table":"users","where":"id = 7","dry_run":true}`})
		w.ask(approval.Question{Tool: "purge", Preview: `{"table":"users"}`})
		w.ask(approval.Question{Tool: "Bash", Preview: `{"command":"rm -rf *"}`, Directory: "/home/ana/tmp"})
		w.ask(approval.Question{Tool: "Bash", Preview: `{"command":"rm -rf *"}`, Directory: "/home/ana"})
		w.open(ana, "/review/").says(200, "Unlike the similar one above, it has no where or dry_run").
			shows(regexp.MustCompile(`<code class="differs">(.*?)</code>`), "where", "dry_run", "/home/ana")
	})
}

// Whatever is folded, the page holds each text whole and once, and keeps its start and end in view.
func TestFoldingLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"\n", "\n\n\n\n\n\n\n\n\n\n", " ", "word", "é漢", "[masked 12 chars]", "<b>&", strings.Repeat("x", 300), strings.Repeat(" ", 500)}
	for range 300 {
		text := "START"
		for range random.IntN(40) {
			text += words[random.IntN(len(words))]
		}
		text += " END" + strings.Repeat("\n", random.IntN(3)*random.IntN(40))
		p := gatePage()
		p.Preview = text
		value := fieldTag.FindStringSubmatch(render(p).Body.String())[2]
		if whole := html.UnescapeString(anyTag.ReplaceAllString(foldLabel.ReplaceAllString(value, ""), "")); whole != text {
			t.Fatalf("%q is shown as %q", text, whole)
		}
		inView := anyTag.ReplaceAllString(foldTag.ReplaceAllString(value, ""), "")
		if !strings.Contains(inView, "START") || !strings.Contains(inView, "END") || strings.Count(inView, "\n") > 40 || len(inView) > 2500 {
			t.Fatalf("%q keeps in view %q", text, inView)
		}
	}
}

func TestALongEditKeepsItsChangesInViewAndCountsThoseThatItFolds(t *testing.T) {
	var before, after, rewritten []string
	for i := range 500 {
		before, rewritten = append(before, fmt.Sprint("line ", i)), append(rewritten, fmt.Sprint("other ", i))
	}
	after = append(after, before...)
	after[250] = "grant(all)"
	editTo := func(lines []string) string {
		p := gatePage()
		p.Preview = string(must(json.Marshal(map[string]string{"old_string": strings.Join(before, "\n"), "new_string": strings.Join(lines, "\n")})))
		return render(p).Body.String()
	}
	if inView := foldTag.ReplaceAllString(editTo(after), ""); !strings.Contains(inView, "grant(all)") || strings.Count(inView, `class="line`) != 6 {
		t.Errorf("one change in 500 lines is shown as:\n%s", inView)
	}
	if body := editTo(rewritten); !strings.Contains(body, "</span>968 lines, 476 removed and 492 added") || strings.Count(body, `class="line`) != 1000 {
		t.Error("a rewrite is not folded, or not whole")
	}
}

func BenchmarkPageOfAMebibyte(b *testing.B) {
	quoted := func(s string) string { return string(must(json.Marshal(s))) }
	for name, preview := range map[string]string{
		"text":   strings.Repeat("INSERT INTO t VALUES (1);\n", 40_000),
		"fields": `{"a":[` + strings.Repeat(`{"name":"some value of a line"},`, 24_000) + "1]}",
		"edit":   `{"old_string":` + quoted(strings.Repeat("a\n", 170_000)) + `,"new_string":` + quoted(strings.Repeat("b\n", 170_000)) + "}",
	} {
		b.Run(name, func(b *testing.B) {
			p := gatePage()
			p.Preview = preview
			for b.Loop() {
				b.ReportMetric(float64(render(p).Body.Len()), "bytes/page")
			}
		})
	}
}

func BenchmarkInboxOfTenThousand(b *testing.B) {
	w := newWorld(b, setup{})
	for i := range 500 {
		w.flood(20, ticket("a", fmt.Sprint(i), "pay", fmt.Sprintf(`{"order":%d,"amount":45,"currency":"EUR"}`, i)))
	}
	for b.Loop() {
		w.open(ana, "/review/")
	}
}
