package policy_test

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"testing"

	"gaterelay/discord"
	"gaterelay/internal/policy"
	"gaterelay/slack"
)

func TestManualExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := strings.Split(strings.ReplaceAll(string(page), "\r", ""), "```yaml\n")[1:]
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	env := environment()
	env.Platforms = map[string]policy.Platform{
		slack.Platform:   {Configured: true, ParseChannel: slack.ParseChannel, ParseMention: slack.ParseMention},
		discord.Platform: {Configured: true, ParseChannel: discord.ParseChannel, ParseMention: discord.ParseMention},
	}
	for i, example := range examples {
		text, after, _ := strings.Cut(example, "```\n\n")
		p, err := policy.Parse("example", []byte(text), env)
		if err != nil {
			t.Fatalf("example %d: %v", i+1, err)
		}
		rows := leadingTable(after)
		if len(rows) == 0 || rows[0]["verdict"]+rows[0]["route"] == "" {
			t.Fatalf("example %d is not followed by a table of verdicts or routes", i+1)
		}
		for _, row := range rows {
			q := gate(row["tool"], row["preview"], strings.Split(row["findings"], ", ")...)
			if port, err := strconv.Atoi(row["port"]); err == nil {
				q = wardcell(row["method"], row["host"], port, row["path"])
			}
			if row["command"] != "" {
				q = ask("Bash", shellCall(row["command"]))
			}
			q.Agent = row["agent"]
			at, _ := policy.ParseTime(cmp.Or(row["time"], "2030-07-01T10:00Z"))
			got := p.Explain(q, at)
			if got.Verdict != cmp.Or(row["verdict"], got.Verdict) || got.Route.Name != cmp.Or(row["route"], got.Route.Name) {
				t.Errorf("example %d, %v: got %s on route %s", i+1, row, got.Verdict, got.Route.Name)
			}
		}
	}
}

// leadingTable reads the Markdown table that text starts with, each row by column name.
func leadingTable(text string) (rows []map[string]string) {
	table, _, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(table, "\n")
	columns := strings.Split(lines[0], "|")
	for _, line := range lines[min(2, len(lines)):] {
		row := map[string]string{}
		for i, cell := range strings.Split(line, "|") {
			row[strings.TrimSpace(columns[i])] = strings.Trim(cell, " `")
		}
		rows = append(rows, row)
	}
	return rows
}
