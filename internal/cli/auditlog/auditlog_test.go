package auditlog_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/auditlog"
	"gaterelay/internal/safetext"
	"gaterelay/internal/store/history"
)

const awkward = "=cmd|'x'!A1\x1b[2J\x00\x7f\u009b\u202e\r\n\t\"é😀\\"

var (
	now      = time.Date(2026, 3, 4, 5, 6, 7, 8000, time.UTC)
	formats  = []auditlog.Format{auditlog.Table, auditlog.JSONL, auditlog.CSV}
	question = approval.Question{
		ID: "a1", Source: approval.SourceGate, Agent: "billing", Run: "r7", Preview: "GET /docs", ExpiresAt: now.Add(29 * time.Minute),
		Findings: []approval.Finding{{RuleID: "egress", Action: "Escalate", Detail: "New host."}, {RuleID: "size"}},
	}
	decided = history.Entry{
		EventID: 177260076700042, Event: approval.Event{At: now, Kind: approval.EventDecided, Actor: "rule:docs", Outcome: approval.Approve},
		About: about(question),
	}
)

func about(q approval.Question) *approval.Request {
	r := &approval.Request{Question: q, Subject: "fetch_url", Route: &approval.Route{Name: "default"}}
	r.State = approval.Decided
	return r
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// repeat yields a record n times, and then the error if there is one.
func repeat[T any](r T, n int, last error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for range n {
			if !yield(r, nil) {
				return
			}
		}
		if last != nil {
			yield(*new(T), last)
		}
	}
}

func printed(t *testing.T, format auditlog.Format, r history.Entry) string {
	t.Helper()
	var out strings.Builder
	if err := auditlog.NewLog(&out, format).Print(repeat(r, 1, nil)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	for format, want := range map[auditlog.Format]string{
		auditlog.Table: "" +
			"TIME                  ID  SOURCE  AGENT    TOOL       STATE    EVENT    ACTOR      OUTCOME  DETAIL  PREVIEW\n" +
			"2026-03-04T05:06:07Z  a1  gate    billing  fetch_url  decided  decided  rule:docs  approve  -       GET /docs\n",
		auditlog.CSV: "\ufefftime,id,source,agent,tool,state,event,actor,outcome,detail,event_id,run,route,findings,preview,decoded,calls\n" +
			"2026-03-04T05:06:07.000008Z,a1,gate,billing,fetch_url,decided,decided,rule:docs,approve,," +
			"177260076700042,r7,default,egress (Escalate): New host. | size,GET /docs,,0\n",
		auditlog.JSONL: `{"time":"2026-03-04T05:06:07.000008Z","id":"a1","source":"gate","agent":"billing","tool":"fetch_url",` +
			`"state":"decided","event":"decided","actor":"rule:docs","outcome":"approve","detail":"",` +
			`"event_id":177260076700042,"run":"r7","route":"default",` +
			`"findings":[{"rule_id":"egress","action":"Escalate","detail":"New host."},{"rule_id":"size","action":"","detail":""}],` +
			`"preview":"GET /docs","decoded":"","calls":0}` + "\n",
	} {
		if diff := cmp.Diff(want, printed(t, format, decided)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
}

func TestAgentTextIsInert(t *testing.T) {
	r := decided
	r.About = about(approval.Question{
		ID: awkward, Agent: awkward, Run: awkward, Preview: strings.Repeat(awkward, 9),
		Findings: []approval.Finding{{RuleID: awkward, Action: awkward, Detail: awkward}},
	})
	r.About.Subject, r.Actor, r.Detail = awkward, awkward, awkward+"\xff"
	for _, format := range formats {
		got := printed(t, format, r)
		if safetext.Hidden(strings.TrimPrefix(got, "\ufeff")) || strings.Count(got, "\n") != strings.Count(printed(t, format, decided), "\n") {
			t.Errorf("%s lets control characters through: %q", format, got)
		}
	}

	var parsed struct{ Agent, Preview string }
	if err := json.Unmarshal([]byte(printed(t, auditlog.JSONL, r)), &parsed); err != nil || parsed.Agent != awkward || parsed.Preview != r.About.Preview {
		t.Errorf("JSON gives back %q, %v", parsed.Agent, err)
	}
	rows, err := csv.NewReader(strings.NewReader(printed(t, auditlog.CSV, r))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range rows[1] {
		if strings.HasPrefix(cell, "=") {
			t.Errorf("a spreadsheet would run %q", cell)
		}
	}
}

func TestReadErrorKeepsEarlierRows(t *testing.T) {
	broken := errors.New("broken")
	for _, format := range formats {
		var out strings.Builder
		err := auditlog.NewLog(&out, format).Print(repeat(decided, 450, broken))
		if rows := strings.Count(out.String(), "billing"); !errors.Is(err, broken) || rows != 450 {
			t.Errorf("%s: %d rows, error %v", format, rows, err)
		}
	}
}

func TestClosedOutputStopsTheReading(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for _, format := range formats {
		if err := auditlog.NewLog(closed, format).Print(repeat(decided, 10_000, errors.New("read to the end"))); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestOnlyATableShortensAPreview(t *testing.T) {
	r, long := decided, "echo "+strings.Repeat("é", 500)+"; rm -rf /"
	r.About = about(approval.Question{Preview: long})
	if got := printed(t, auditlog.Table, r); !regexp.MustCompile(`echo é+ ?\[\d+ chars cut\] ?é+; rm -rf /\n$`).MatchString(got) {
		t.Errorf("got %s", got)
	}
	if got := printed(t, auditlog.CSV, r); !strings.Contains(got, long) {
		t.Errorf("got %s", got)
	}
	r.About = about(approval.Question{Preview: "curl https://example.com/שלום"})
	if got := printed(t, auditlog.Table, r); !strings.Contains(got, r.About.Preview) {
		t.Errorf("a search would miss this preview: %s", got)
	}
	r.About = about(approval.Question{Preview: "ls [405 chars cut]"})
	if got := printed(t, auditlog.Table, r); strings.Contains(got, "[405") {
		t.Errorf("the agent forged a cut: %s", got)
	}
}

func TestTheFirstReleasesTextIsMaskedAgain(t *testing.T) {
	r, credential := decided, "ghp"+"_"+strings.Repeat("aB3x", 9)
	for _, q := range []approval.Question{
		{Preview: "[masked 9 chars] " + credential, Findings: []approval.Finding{{Detail: credential}}},
		{Network: &approval.Network{Path: "/[masked 9 chars]/" + credential}},
	} {
		r.About = about(q)
		for _, format := range formats {
			if got := printed(t, format, r); strings.Contains(got, credential) || !strings.Contains(got, "[masked 9 chars]") {
				t.Errorf("got %s", got)
			}
		}
	}
}

// wholeLines fails a write that ends in the middle of a line.
type wholeLines struct{}

func (wholeLines) Write(b []byte) (int, error) {
	if b[len(b)-1] != '\n' {
		return 0, io.ErrShortWrite
	}
	return len(b), nil
}

func TestOnlyWholeLinesAreWritten(t *testing.T) {
	for _, format := range formats {
		check(t, auditlog.NewLog(wholeLines{}, format).Print(repeat(decided, 3000, nil)))
	}
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]time.Time{
		"2026-01-02T03:04:05+02:00": time.Date(2026, 1, 2, 1, 4, 5, 0, time.UTC),
		"2026-01-02t03:04:05.5z":    time.Date(2026, 1, 2, 3, 4, 5, 5e8, time.UTC),
		"2026-01-02T03:04+02:00":    time.Date(2026, 1, 2, 1, 4, 0, 0, time.UTC),
		"2026-01-02":                time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC),
		"90m":                       now.Add(-90 * time.Minute),
		" 7D\r":                     now.AddDate(0, 0, -7),
		"1.5d":                      now.Add(-36 * time.Hour),
		"1d12h":                     now.Add(-36 * time.Hour),
	} {
		if got, err := auditlog.ParseTime(text, now); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v, %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "7", "0", "0d", "d", "-1h", "1d-1h", "6M", "999999d", "2026-13-01", "yesterday"} {
		if _, err := auditlog.ParseTime(text, now); err == nil {
			t.Errorf("%q was taken as a time", text)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, format := range formats {
		b.Run(string(format), func(b *testing.B) {
			if err := auditlog.NewLog(io.Discard, format).Print(repeat(decided, b.N, nil)); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func TestTheManualNamesEveryEventAndField(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/audit-log.md")
	check(t, err)
	heading, _, _ := strings.Cut(printed(t, auditlog.CSV, decided), "\n")
	names := strings.Split(strings.TrimPrefix(heading, "\ufeff"), ",")
	for _, kind := range approval.EventKinds {
		names = append(names, string(kind))
	}
	for _, name := range names {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/audit-log.md does not mention %s", name)
		}
	}
}
