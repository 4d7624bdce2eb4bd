package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

func TestStartStopsOnlyIfEveryTokenIsRejected(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.env["RELAY_SLACK_TOKEN"] += "x"
	contains(t, s.run(1, "serve"), "invalid_auth", "Bot User OAuth Token", "every chat token was rejected")

	discord := s.addDiscord()
	s.serve()
	awaitOutput(t, s.relay, "token rejected")
	call := gate.raise(riskyCall)
	equal(t, "link", discord.link(), call.ReviewURL)

	equal(t, "exit code", s.relay.Stop(), 0)
	discord.server.Close()
	s.serve()
	awaitOutput(t, s.relay, "token could not be checked")
	equal(t, "/readyz", anyone(t).open(s.url+"/readyz").body, "active\n")
	equal(t, "/healthz", anyone(t).open(s.url+"/healthz").body, "ok\n")
}

func TestAllProblemsAreListedAtOnce(t *testing.T) {
	t.Parallel()
	contains(t, run(t, nil, 1), "RELAY_GATE_SECRET", "relay setup slack", "relay demo")
	env := rig.Env{"RELAY_GATE_SECRET": "tiny-one", "RELAY_SLACK_CHANNEL": slackChannel, "RELAY_LISTEN": "nowhere"}
	output := run(t, env, 1, "serve")
	contains(t, output, "RELAY_GATE_SECRET", "RELAY_GATE_URL", "RELAY_SLACK_TOKEN", "RELAY_LISTEN")
	lacks(t, output, "tiny-one")
}

func TestSettingsAsPeoplePasteThem(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	discord, gate := s.addDiscord(), s.addGate(gatesim.Config{})
	delete(s.env, "RELAY_GATE_SECRET")
	s.env = s.env.With(rig.Env{
		"RELAY_GATE_SECRET_FILE": writeFile(t, "secret", gateSecret+"\r\n"),
		"RELAY_SLACK_TOKEN":      slackToken + "\n",
		"RELAY_SLACK_CHANNEL":    "#approvals",
		"RELAY_DISCORD_CHANNEL":  "https://discord.com/channels/1160000000000000000/" + discordChannel,
		"RELAY_SLACK_MENTON":     "a-private-value",
		// Kubernetes sets these for a Service named "relay".
		"RELAY_SERVICE_HOST": "192.0.2.7", "RELAY_PORT": "tcp://192.0.2.7:80", "RELAY_PORT_80_TCP_PROTO": "tcp",
	})
	s.serve()
	gate.raise(riskyCall)
	equal(t, "Slack channel", s.slack.await("needed").Channel, "#approvals")
	equal(t, "Discord channel", discord.await("needed").Channel, discordChannel)
	contains(t, s.relay.Output(), "RELAY_SLACK_MENTON", "RELAY_SLACK_MENTION")
	lacks(t, s.relay.Output(), "RELAY_SERVICE_HOST", "RELAY_PORT", "a-private-value")
}

func TestMetricsHoldNoAgentText(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	gate := s.addGate(gatesim.Config{})
	s.env["RELAY_METRICS_LISTEN"] = freeAddress(t)
	s.serve()
	gate.raise(riskyCall)
	box := s.startSandbox("build-box")
	box.ask(1, get("example.org", "/stowaway"))
	equal(t, "decision", anyone(t).decide(s.slack.link("Network"), "once"), http.StatusOK)
	s.slack.failPosts(chatfake.Fault{Code: "not_in_channel"})
	gate.refused(riskyCall)

	wanted := []string{
		`relay_webhooks_total{code="424"} 1`,
		`relay_requests_total{result="refused",source="gate"} 1`,
		`relay_open_requests{source="gate"} 1`,
		`relay_time_to_card_seconds_count{source="gate"} 1`,
		`relay_time_to_decision_seconds_count{by="person",source="wardcell"} 1`,
		`relay_platform_up{platform="slack"} 1`,
		`relay_token_rejected{platform="slack"} 0`,
		`relay_backlog{platform="slack"} 0`,
		`relay_platform_errors_total{class="channel",platform="slack"} 1`,
	}
	var metrics string
	await.Poll(func() bool { // some are counted only after the caller has its answer
		metrics = anyone(t).open("http://" + s.env["RELAY_METRICS_LISTEN"] + "/metrics").body
		return !slices.ContainsFunc(wanted, func(series string) bool { return !strings.Contains(metrics, series) })
	})
	contains(t, metrics, wanted...)
	lacks(t, metrics, "run_sql", "billing", "run-8812", "destructive", "build-box", "example", "stowaway")
	equal(t, "metrics on the public port", anyone(t).open(s.url+"/metrics").status, http.StatusNotFound)
}
