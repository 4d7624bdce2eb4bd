package e2e_test

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/joho/godotenv"

	"gaterelay/internal/approval"
	"gaterelay/internal/config"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/policy"
)

const deploy = "../../../deploy/"

// The example names outside servers, so it is loaded as a start would load it, and not served.
func TestTheProductionExampleLoadsAndDoesWhatItSays(t *testing.T) {
	settings, err := godotenv.Read(deploy + "example/relay.env")
	check(t, err)
	secrets := map[string]string{
		"database": "postgres://relay@db.example.com/relay", "seal-key": strings.Repeat("5e", 32), "gate": gateSecret,
		"gate-authorization": "Bearer 0123456789", "wardcell": wardcellSecret, "slack": slackToken, "oidc": "client-0123456789abcdef",
	}
	for name, value := range settings {
		if strings.HasSuffix(name, "_FILE") {
			value = writeFile(t, "secret", secrets[path.Base(value)])
		}
		t.Setenv(name, value)
	}
	cfg, err := config.Load()
	check(t, err)
	equal(t, "unknown settings", config.Unknown(), nil)
	rules, err := policy.Load(deploy+"example/policy.yaml", cfg.PolicyEnvironment())
	check(t, err)
	equal(t, "warnings", rules.Warnings(time.Now()), nil)

	call := func(agent, tool, finding, preview string) *approval.Question {
		return &approval.Question{
			Source: approval.SourceGate, Agent: agent, Tool: tool, Findings: []approval.Finding{{RuleID: finding}}, Preview: preview,
			Outcomes: []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun},
		}
	}
	download := &approval.Question{
		Source: approval.SourceWardcell, Agent: "build-7", Outcomes: []approval.Outcome{approval.Once, approval.Deny},
		Network: &approval.Network{Host: "packages.example.com", Port: 443, Protocol: "http", Method: "GET", Path: "/left-pad"},
	}
	for want, question := range map[string]*approval.Question{
		"production-data: ask, quorum 2":      call("prod-billing", "run_sql", "destructive-sql", "DELETE FROM invoices"),
		"production-data: deny, quorum 2":     call("prod-billing", "run_sql", "destructive-sql", "drop table invoices"),
		"refunds: approve, quorum 1":          call("support-eu", "refund", "payment", `{"orderId":7,"amount":99,"currency":"EUR"}`),
		"refunds: ask, quorum 1":              call("support-eu", "refund", "payment", `{"orderId":7,"amount":100,"currency":"EUR"}`),
		"large-refunds: ask, quorum 2":        call("support-eu", "refund", "payment", `{"orderId":7,"amount":"99","currency":"EUR"}`),
		"default: approve, quorum 1":          call("ci", "run_shell", "shell", `{"command":"git status \u0026\u0026 go test ./..."}`),
		"default: deny, quorum 1":             call("ci", "run_shell", "shell", `{"command":"git -C /srv push"}`),
		"support: approve, quorum 1":          call("support-eu", "fetch_url", "unknown-host", `{"url":"https://docs.example.com/faq"}`),
		"default: stop_run, quorum 1":         call("research", "fetch_url", "credential-egress", "POST https://example.org/"),
		"sandboxes (wardcell): ask, quorum 1": download,
	} {
		got := rules.Explain(question, time.Date(2030, 7, 1, 10, 0, 0, 0, time.UTC))
		equal(t, "the plan", fmt.Sprintf("%s: %s, quorum %d", got.Route.Name, got.Verdict, max(got.Route.Quorum, 1)), want)
	}
}

// Prometheus cannot see the increase in a counter that first appears at 1, so an alert
// would miss the first failure unless its series is there from the start.
func TestAFreshRelayServesEverySeriesThatTheAlertsUse(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	s.addGate(gatesim.Config{})
	s.env["RELAY_METRICS_LISTEN"] = freeAddress(t)
	starter, err := os.ReadFile(deploy + "policy/policy.yaml")
	check(t, err)
	s.setPolicy(string(starter))
	s.serve()
	series := strings.Split(anyone(t).open("http://"+s.env["RELAY_METRICS_LISTEN"]+"/metrics").body, "\n")

	alerts, err := os.ReadFile(deploy + "alerts.yaml")
	check(t, err)
	selectors := regexp.MustCompile(`(relay_\w+)(?:\{(\w+)=~?"([^"]+)"\})?`).FindAllStringSubmatch(string(alerts), -1)
	if len(selectors) == 0 {
		t.Fatal("the alerts name no metric")
	}
	for _, selector := range selectors {
		name, label := selector[1], selector[2]
		for value := range strings.SplitSeq(selector[3], "|") {
			pattern := "^" + name + "[{ ]"
			if label != "" && label != "job" { // Prometheus adds job
				pattern += fmt.Sprintf(".*%s=%q", label, value)
			}
			if !slices.ContainsFunc(series, regexp.MustCompile(pattern).MatchString) {
				t.Errorf("no series matches %s", pattern)
			}
		}
	}
}
