package console_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/demo/console"
	"gaterelay/relay/gateguard"
)

func message(state approval.State, tool string) approval.Message {
	return approval.Message{Kind: approval.Ask, Requests: []approval.Request{{
		Question: approval.Question{Source: approval.SourceGate, Guard: gateguard.Presenter{}, Tool: tool, Agent: "support", Preview: "SELECT 1;\nDROP TABLE t"},
		Route:    &approval.Route{},
		Secrets:  approval.Secrets{Link: "http://127.0.0.1:8080/review/1?t=k"},
		Status:   approval.Status{State: state},
	}}}
}

func TestPrintsACardAndItsEdit(t *testing.T) {
	var out strings.Builder
	chat := console.New(&out, false)
	ref, _, err := chat.Post(t.Context(), "demo", message(approval.Open, "run_sql"))
	if err != nil || !strings.Contains(out.String(), "│ http://127.0.0.1:8080/review/1?t=k\n") {
		t.Fatalf("got %v, and no link on a line of its own in:%s", err, &out)
	}
	out.Reset()
	if _, err := chat.Edit(t.Context(), ref, message(approval.ClosedAtGate, "run_sql")); err != nil {
		t.Fatal(err)
	}
	want := `
╭── message 1, edited
│ ⚪ No longer waiting at Gate
│ Gate does not tell the relay how it ended.
│ Agent ` + "`support` asked to call `run_sql`" + `
│   ┃ SELECT 1;
│   ┃ DROP TABLE t
│ Gate listed no findings.
╰──
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAgentCannotDriveTheTerminal(t *testing.T) {
	var out strings.Builder
	if _, _, err := console.New(&out, true).Post(t.Context(), "demo", message(approval.Open, "\x1b[2J\rx")); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Contains(got, "\x1b[2J") || strings.Contains(got, "\r") || !strings.Contains(got, "\x1b[36m") {
		t.Errorf("want the relay's colours and none of the agent's controls, got %q", got)
	}
}
