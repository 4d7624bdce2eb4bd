package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/rig"
)

const (
	threeRules = `rules:
  - {name: reads, match: {tool: read_table, findings: [destructive-sql]}, decide: approve}
  - {name: no-mail, match: {tool: send_email}, decide: deny}
  - {name: no-shell, match: {tool: run_shell}, decide: stop_run}
`
	denyEverySQL = "rules:\n  - {name: no-sql, match: {tool: run_sql}, decide: deny}\n"
	misspelled   = "rules:\n  - name: no-sql\n    mach: {tool: run_sql}\n    decide: deny\n"
)

func serveThreeRules(t *testing.T) (*site, *guard) {
	s := newSite(t)
	gate := s.addGate(gatesim.Config{RequireInboundSecret: true})
	s.setPolicy(threeRules)
	s.serve()
	return s, gate
}

func TestRulesDecideWithTheInboundSecret(t *testing.T) {
	t.Parallel()
	s, gate := serveThreeRules(t)
	gate.raise(callOf("read_table")).heard(approval.Approve, "rule:reads")
	s.slack.awaitClosed("Approved by rule reads", "read_table")
	gate.raise(callOf("send_email")).heard(approval.Deny, "rule:no-mail")
	gate.raise(callOf("run_shell")).heard(approval.StopRun, "rule:no-shell")
}

func TestSIGHUPKeepsTheLastGoodPolicy(t *testing.T) {
	t.Parallel()
	s, gate := serveThreeRules(t)
	reload := func(policy, logged string) {
		check(t, os.WriteFile(s.env["RELAY_POLICY"], []byte(policy), 0o600))
		s.relay.Signal(syscall.SIGHUP)
		awaitOutput(t, s.relay, logged)
	}
	reload(denyEverySQL, "policy reloaded")
	gate.raise(riskyCall).heard(approval.Deny, "rule:no-sql")
	gate.raise(callOf("read_table"))
	s.slack.link("read_table")

	reload(misspelled, "the old one stays")
	reload("", "the policy file is empty")
	gate.raise(riskyCall).heard(approval.Deny, "rule:no-sql")
}

func TestLogBesideARunningRelay(t *testing.T) {
	t.Parallel()
	s, gate := serveThreeRules(t)
	ticket := callOf("send_email")
	ticket.Agent = "=1+1\x1b[2J"
	ruled := gate.raise(ticket)
	s.awaitEvent(ruled, "decided")
	s.awaitEvent(gate.raise(riskyCall), "posted")
	log := func(args ...string) string {
		return run(t, rig.Env{"RELAY_DATABASE": s.env["RELAY_DATABASE"]}, 0, append([]string{"log"}, args...)...)
	}

	table := log("--since", "1h")
	contains(t, table, "rule:no-mail", `=1+1\x1b[2J`, "run_sql", "posted")
	lacks(t, table, "\x1b")
	lacks(t, log("--agent", "billing-agent")+log("--state", "open")+log("--tool", "run_sql")+log("--until", "1h"), "send_email")

	type event struct{ ID, Agent, Event, Actor, Outcome string }
	var events []event
	for line := range strings.Lines(log("--format", "jsonl", "--id", ruled.ApprovalID)) {
		events = append(events, event{})
		check(t, json.Unmarshal([]byte(line), &events[len(events)-1]))
	}
	if want := (event{ruled.ApprovalID, ticket.Agent, "decided", "rule:no-mail", "deny"}); !slices.Contains(events, want) {
		t.Errorf("%+v is not among %+v", want, events)
	}

	rows, err := csv.NewReader(strings.NewReader(log("--format", "csv", "--event", "received"))).ReadAll()
	check(t, err)
	equal(t, "the agent's cell", rows[1][slices.Index(rows[0], "agent")], `'=1+1\x1b[2J`)
	contains(t, run(t, nil, 1, "log"), "relay: RELAY_DATABASE relay.db")
}

func TestPolicyCommands(t *testing.T) {
	t.Parallel()
	s, gate := serveThreeRules(t)
	mail := gate.raise(callOf("send_email"))
	s.awaitEvent(mail, "decided")
	good, payload := s.env["RELAY_POLICY"], writeFile(t, "payload.json", string(mail.JSON()))

	contains(t, s.run(0, "policy", "check"), "ok:", "3 rules")
	contains(t, run(t, nil, 0, "policy", "check", good), "Not checked")
	contains(t, run(t, nil, 1, "policy", "check", writeFile(t, "bad.yaml", misspelled)), "bad.yaml: line 3", "mach", "match")

	explained := run(t, nil, 0, "policy", "test", payload, "--policy", good, "--expect", "deny")
	contains(t, explained, "no-mail", "no-shell", "reads")
	lacks(t, explained, mail.Token)
	contains(t, s.run(1, "policy", "test", mail.ApprovalID, "--expect", "approve"), "the verdict is deny")
	contains(t, s.run(1, "policy", "test", "absent.json"), "neither a file nor a stored request")

	lacks(t, s.run(0, "policy", "replay"), mail.ApprovalID)
	lenient := writeFile(t, "lenient.yaml", "rules:\n  - {name: mail, match: {tool: send_email, findings: [destructive-sql]}, decide: approve}\n")
	contains(t, s.run(0, "policy", "replay", lenient), mail.ApprovalID, "would approve")
}
