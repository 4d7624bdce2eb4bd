package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

// onBothDatabases gives a test a site with a Gate, and a rule that denies drop_table.
// The server is nil on SQLite.
func onBothDatabases(t *testing.T, test func(*testing.T, *site, *guard, *pgtest.Server)) {
	t.Parallel()
	for _, name := range []string{"sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			var server *pgtest.Server
			if name == "postgres" {
				server = pgtest.New(t)
				s.usePostgres(server.Database(t))
			}
			s.setPolicy("rules:\n  - {name: no-drops, match: {tool: drop_table}, decide: deny}\n")
			test(t, s, s.addGate(gatesim.Config{}), server)
		})
	}
}

// read runs a command that needs to know only where the database is.
func (s *site) read(code int, args ...string) string {
	s.t.Helper()
	return run(s.t, rig.Env{"RELAY_DATABASE": s.env["RELAY_DATABASE"]}, code, args...)
}

func (s *site) awaitEvent(c call, event string) {
	s.t.Helper()
	await.Until(s.t, event+" in the log", func() bool {
		return s.read(0, "log", "--id", c.ApprovalID, "--event", event, "--format", "jsonl") != ""
	})
}

func TestShowListAndLogSayWhatWasAsked(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site, gate *guard, _ *pgtest.Server) {
		s.serve()
		drop := callOf("drop_table")
		drop.Run, drop.Preview = "run-9", "DROP TABLE users\x1b[2J"
		open, denied := gate.raise(riskyCall), gate.raise(drop)
		s.awaitEvent(denied, "decided")
		s.awaitEvent(denied, "posted")

		list := s.read(0, "list")
		contains(t, list, open.ApprovalID, "DELETE FROM invoices", "in about ")
		equal(t, "lines", strings.Count(list, "\n"), 2)
		contains(t, s.read(0, "list", "--state", "all", "--run", "run-9"), "rule:no-drops", "deny")

		contains(t, s.read(0, "list", "--search", "drop table"), denied.ApprovalID, "CLOSED")
		lacks(t, s.read(0, "list", "--search", "drop table")+s.read(0, "log", "--search", "drop table")+s.read(0, "list", "--until", "1h"), open.ApprovalID)
		contains(t, s.read(0, "list", "--since", "1h"), open.ApprovalID, denied.ApprovalID)
		contains(t, s.read(2, "report", "--since", "2026-03-31", "--until", "2026-03-31"), "to include a day")
		contains(t, s.read(0, "report", "--since", "1h"), "2 received; people were asked about 1")
		contains(t, s.read(0, "report", "--format", "HTML"), "<svg", riskyCall.Agent)
		contains(t, s.read(0, "log", "--event", "policy_loaded"), "policy_loaded")

		shown := s.read(0, "show", denied.ApprovalID[:8])
		contains(t, shown, denied.ApprovalID, `| DROP TABLE users\x1b[2J`, "destructive-sql", "deny, by rule:no-drops", "received", slackChannel)
		lacks(t, shown, "none recorded", denied.Token, "\x1b")
		for _, command := range [][]string{{"show"}, {"log", "--id"}} {
			contains(t, s.read(1, append(command, "unknown")...), "no stored request")
		}

		decided := s.read(0, "log", "--event", "decided", "--outcome", "deny", "--actor", "rule:no-drops", "--run", "run-9", "--since", "30d")
		contains(t, decided, "DROP TABLE users")
		equal(t, "lines", strings.Count(decided, "\n"), 2)
		for _, other := range [][]string{{"--actor", "rule:no"}, {"--outcome", "approve,once"}, {"--run", "run"}, {"--event", "voted"}} {
			equal(t, fmt.Sprint(other), s.read(0, append([]string{"log", "--format", "jsonl"}, other...)...), "")
		}
	})
}

func lastEventID(t *testing.T, jsonl string) string {
	lines := strings.Split(strings.TrimSpace(jsonl), "\n")
	var last struct {
		ID json.Number `json:"event_id"`
	}
	check(t, json.Unmarshal([]byte(lines[len(lines)-1]), &last))
	return last.ID.String()
}

func TestAFollowerGetsEveryEventOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site, gate *guard, postgres *pgtest.Server) {
		shipped, err := os.Create(filepath.Join(t.TempDir(), "audit.jsonl"))
		check(t, err)
		defer shipped.Close()
		content := func() string {
			text, err := os.ReadFile(shipped.Name())
			check(t, err)
			return string(text)
		}
		follow := func(after string) *rig.Process {
			cmd := rig.Command(binaries.Relay, s.env, "log", "--format", "jsonl", "--follow", "--after", after)
			cmd.Stdout = shipped
			return start(t, cmd)
		}
		raise := func() { s.awaitEvent(gate.raise(callOf("drop_table")), "decided") }
		// An event's state is its request's when it was read, so only the ids are compared.
		ids := func(jsonl string) (list []string) {
			for line := range strings.Lines(jsonl) {
				list = append(list, lastEventID(t, line))
			}
			return list
		}
		awaitAll := func() {
			t.Helper()
			want := s.read(0, "log", "--format", "jsonl")
			await.Until(t, "the follower to catch up", func() bool { return strings.Contains(content(), lastEventID(t, want)) })
			equal(t, "event ids", ids(content())[:min(len(ids(content())), len(ids(want)))], ids(want))
		}

		s.serve()
		raise()
		follower := follow("0")
		raise()
		awaitAll()

		s.relay.Kill()
		if postgres != nil {
			postgres.Stop()
			awaitOutput(t, follower, "waiting for the database")
			check(t, postgres.Start())
		}
		s.serve()
		raise()
		awaitAll()
		equal(t, "exit code", follower.Stop(), 0)

		raise()
		follower = follow(lastEventID(t, content()))
		raise()
		awaitAll()
		if postgres != nil {
			return
		}

		// A restore takes events back, and those written after it must still come later.
		backup := filepath.Join(t.TempDir(), "backup.db")
		s.run(0, "backup", backup)
		raise()
		awaitAll()
		s.relay.Kill()
		s.run(0, "restore", backup)
		equal(t, "exit code", follower.Wait(), 1)
		s.serve()
		latest := gate.raise(callOf("drop_table"))
		s.awaitEvent(latest, "decided")
		sinceRestore := s.read(0, "log", "--format", "jsonl", "--after", lastEventID(t, content()), "--event", "received")
		equal(t, "events after the cursor", sinceRestore, s.read(0, "log", "--format", "jsonl", "--id", latest.ApprovalID, "--event", "received"))
	})
}
