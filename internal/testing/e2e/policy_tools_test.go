package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/rig"
)

const (
	// abbreviatedPayload has what Gate's manual has in its sample: ids cut short, and a deadline in the past.
	abbreviatedPayload = `{"approvalId": "77aa…", "toolName": "send_email", "agentId": "helper", "expiresAt": "2020-01-01T00:00:00.0000000+00:00",
		"findings": [{"ruleId": "outside-domain"}], "redactedPreview": "to: x", "reviewUrl": "https://gate.example.com/77aa…?t=…", "token": "…"}`
	networkQuestion = `{"jsonrpc": "2.0", "id": "7", "method": "approvals.network",
		"params": {"host": "Pkg.Go.Dev", "port": 443, "protocol": "http", "method": "GET", "path": "/os", "url": "https://pkg.go.dev/os"}}`
	routedPolicy = `channels: {mail: {slack: C0MAIL000, mention: S0MAILERS}}
routes:
  - {match: {tool: send_email}, to: mail, escalate: {after: 1d, to: default}}
  - {match: {host: secret.example.com}, approvers: ana@example.com}
rules:
  - {name: docs, match: {host: pkg.go.dev}, decide: approve}
  - {name: no-shell, match: {tool: run_shell}, decide: stop_run}
`
)

func TestPolicyTestTakesEitherGuardsCall(t *testing.T) {
	t.Parallel()
	env := rig.Env{"RELAY_POLICY": writeFile(t, "policy.yaml", routedPolicy)}
	test := func(code int, call, expect string) string {
		return run(t, env, code, "policy", "test", writeFile(t, "call.json", call), "--expect", expect)
	}
	contains(t, test(0, abbreviatedPayload, "ask"), "slack C0MAIL000", `tool "send_email" does not match`)
	contains(t, test(0, networkQuestion, "approve"), "by rule docs")
	contains(t, test(0, `{"toolName": "run_shell"}`, "stop_run"), "by rule no-shell")
	contains(t, test(1, `{"toolName": "ls", "preview": "x"}`, "ask"), `did you mean "redactedPreview"`)
	lacks(t, test(0, `{"toolName": "\u001b[2J"}`, "ask"), "\x1b")
}

func TestANewKeysLineMakesAPolicyThatCanBeTriedAtAnyTime(t *testing.T) {
	t.Parallel()
	printed := regexp.MustCompile(`(?s)RELAY_ASK_KEY=(\S+).*\n(  .*)`).FindStringSubmatch(run(t, nil, 0, "key", "ana: laptop", "--owner", "Ana@example.com"))
	contains(t, printed[2], fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(printed[1]))))
	contains(t, run(t, nil, 2, "key", "a", "--owner", "Ana"), "--owner")

	env := rig.Env{"RELAY_POLICY": writeFile(t, "policy.yaml", "agents:\n"+printed[2]+`
rules: [{name: night, decide: deny, match: {source: ask, when: "now.getHours('Asia/Tokyo') < 6"}}]`)}
	call := writeFile(t, "call.json", `{"agent": "ana: laptop", "tool": "Bash", "arguments": {"command": "ls"}}`)
	contains(t, run(t, env, 0, "policy", "test", call, "--at", "2030-03-04T20:59Z", "--expect", "deny"), "ana@example.com", "is true")
	contains(t, run(t, env, 0, "policy", "test", call, "--at", "2030-03-04T21:00Z", "--expect", "ask"), "is false")
	contains(t, run(t, env, 2, "policy", "test", call, "--at", "noon"), "a time with its zone")
}

func TestPolicyCheckWarnsOfALateEscalation(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "policy.yaml", routedPolicy)
	contains(t, run(t, nil, 0, "policy", "check", file), "warning:", "line 3", "RELAY_GATE_TIMEOUT")
	lacks(t, run(t, rig.Env{"RELAY_GATE_TIMEOUT": "2d"}, 0, "policy", "check", file), "warning:")
}

func TestDemoRaisesTheOperatorsCall(t *testing.T) {
	t.Parallel()
	env := rig.Env{"RELAY_POLICY": writeFile(t, "policy.yaml", routedPolicy)}
	demo := func(code int, call string) string {
		return run(t, env, code, "demo", "--call", writeFile(t, "call.json", call))
	}
	contains(t, demo(0, `{"toolName": "run_shell"}`), "heard: stop_run (by rule:no-shell)")
	contains(t, demo(0, networkQuestion), `"by":"rule:docs"`)
	contains(t, demo(0, `{"host": "secret.example.com"}`), "ends with the card")
	contains(t, demo(1, `{}`), "toolName")
	contains(t, run(t, nil, 2, "demo", "--policy", env["RELAY_POLICY"]), "needs --call")

	s := newSite(t)
	s.setPolicy("channels: {mail: {slack: " + s.env["RELAY_SLACK_CHANNEL"] + ", mention: S0MAILERS}}\nroutes: [{to: mail}]")
	running := startRelay(t, s.env.With(rig.Env{"RELAY_SLACK_CHANNEL": ""}), "demo", "--call", writeFile(t, "call.json", abbreviatedPayload))
	link := s.slack.link("send_email", "S0MAILERS")
	readTheCard()
	equal(t, "decision", anyone(t).decide(link, "deny"), http.StatusOK)
	equal(t, "exit code", running.Wait(), 0)
	contains(t, running.Output(), "The card went to slack", "heard: deny")
}

func TestSuggestedRulesLoadAndMatchTheirCalls(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.env["RELAY_GATE_REVIEW"], s.env["RELAY_APPROVERS"], s.env["RELAY_PUBLIC_URL"] = "relay", "anyone-with-link", s.url
	s.serve()
	contains(t, s.run(0, "policy", "suggest"), "rules: []")

	ticket := callOf("list_files")
	ticket.Agent, ticket.Preview = "ci, nightly", "ls *.go # it's: [ok]"
	var last call
	for _, ticket.Run = range []string{"run-one", "run-two"} {
		last = gate.raise(ticket)
		equal(t, "decision", anyone(t).decide(s.slack.link(ticket.Run), "approve"), http.StatusOK)
		last.heard(approval.Approve, "")
	}
	contains(t, s.run(0, "policy", "suggest"), "rules: []", "it takes 3 answers")
	suggested := s.run(0, "policy", "suggest", "--min", "2")
	contains(t, suggested, "Asked 2 times: 2 approved.", "shadow: true")

	file := writeFile(t, "suggested.yaml", suggested)
	contains(t, s.run(0, "policy", "check", file), "1 rule (1 in shadow)")
	contains(t, s.run(0, "policy", "test", last.ApprovalID, "--policy", file), "only recorded")
	contains(t, s.run(0, "policy", "suggest", "--min", "2", "--policy", file), "covers it already")
}

func TestAMetricShowsThePolicyInForce(t *testing.T) {
	t.Parallel()
	const ended = "rules: [{name: old, match: {tool: t}, decide: deny, until: 2020-01-01}]"
	s := newSite(t)
	s.addGate(gatesim.Config{})
	s.env["RELAY_METRICS_LISTEN"] = freeAddress(t)
	s.setPolicy(threeRules)
	s.serve()
	loaded := func() (series string) {
		for line := range strings.Lines(anyone(t).open("http://" + s.env["RELAY_METRICS_LISTEN"] + "/metrics").body) {
			if strings.HasPrefix(line, "relay_policy_loaded_timestamp_seconds") {
				series += line
			}
		}
		return series
	}
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:12] }
	reload := func(text, logged string) {
		check(t, os.WriteFile(s.env["RELAY_POLICY"], []byte(text), 0o600))
		s.relay.Signal(syscall.SIGHUP)
		awaitOutput(t, s.relay, logged)
	}

	first := loaded()
	contains(t, first, `{hash="`+hash(threeRules)+`"}`)
	contains(t, s.run(0, "policy", "check"), hash(threeRules))
	reload(threeRules, "policy reloaded")
	reload("", "the old one stays")
	equal(t, "the metric while the policy is unchanged", loaded(), first)

	reload(ended, "rule old ended")
	contains(t, loaded(), hash(ended))
	lacks(t, loaded(), hash(threeRules))
}

func TestDoctorWarnsOfAnIdleRule(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addGate(gatesim.Config{})
	s.setPolicy("rules: [{name: old, match: {tool: t}, decide: deny, until: 2020-01-01}]")
	contains(t, s.run(0, "doctor"), "warn", "rule old ended")
}
