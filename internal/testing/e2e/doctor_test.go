package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

// failure returns the doctor's one failed check.
func failure(t *testing.T, report string) string {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^FAIL.*$`).FindAllString(report, -1)
	equal(t, "failed checks", len(lines), 1)
	return strings.Join(lines, "\n")
}

func TestDoctorPassesAndPosts(t *testing.T) {
	t.Parallel()
	s, _ := newOwnPageSite(t)
	discord := s.addDiscord()
	s.addOIDC()
	contains(t, s.run(0, "doctor"), "configuration", "policy", "database", "slack token", "discord channel", "gate", "/review/callback")
	equal(t, "messages without --post", s.slack.text()+discord.text(), "")

	lacks(t, s.run(0, "doctor", "--post"), slackToken, discordToken, gateSecret, "FAIL")
	for _, chat := range []channel{s.slack, discord} {
		card := chat.await("This is a test")
		equal(t, "edits", card.Edits, 1)
		lacks(t, card.Text, "Gate") // which a relay need not serve
		equal(t, "pings and links", len(card.Pings)+len(card.Links), 0)
	}
}

func TestDoctorNamesTheFixForEachPlatformError(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	discord := s.addDiscord()
	s.addGate(gatesim.Config{})
	for _, tc := range []struct {
		chat      channel
		status    int
		code, fix string
	}{
		{s.slack, 200, "invalid_auth", "Bot User OAuth Token"},
		{s.slack, 200, "not_authed", "Bot User OAuth Token"},
		{s.slack, 200, "not_allowed_token_type", "Bot User OAuth Token"},
		{s.slack, 200, "token_revoked", "install the app"},
		{s.slack, 200, "account_inactive", "install the app"},
		{s.slack, 200, "token_expired", "token rotation"},
		{s.slack, 200, "missing_scope", "chat:write"},
		{s.slack, 200, "channel_not_found", "invite the bot"},
		{s.slack, 200, "not_in_channel", "invite the bot"},
		{s.slack, 200, "is_archived", "unarchive"},
		{s.slack, 200, "restricted_action", "workspace admin"},
		{s.slack, 200, "restricted_action_read_only_channel", "workspace admin"},
		{discord, 401, "", "Reset Token"},
		{discord, 401, "40001", "Reset Token"},
		{discord, 401, "50014", "Reset Token"},
		{discord, 403, "", "relay setup discord"},
		{discord, 404, "10003", "Copy Link"},
		{discord, 403, "50001", "relay setup discord"},
		{discord, 403, "50013", "Send Messages"},
		{discord, 400, "50008", "text channel"},
		{discord, 400, "50024", "text channel"},
		{discord, 400, "160002", "Read Message History"},
	} {
		env := s.env.With(rig.Env{"RELAY_SLACK_TOKEN": "", "RELAY_SLACK_CHANNEL": ""})
		if tc.chat == s.slack {
			env = s.env.With(rig.Env{"RELAY_DISCORD_TOKEN": "", "RELAY_DISCORD_CHANNEL": ""})
		}
		tc.chat.failPosts(chatfake.Fault{Status: tc.status, Code: tc.code})
		cause, fix, _ := strings.Cut(failure(t, run(t, env, 1, "doctor", "--post")), "Fix: ")
		contains(t, cause, tc.code)
		contains(t, fix, tc.fix)
	}
}

func TestDoctorFindsEachMistake(t *testing.T) {
	t.Parallel()
	s, _ := newOwnPageSite(t)
	s.addOIDC()
	for want, mistake := range map[string]rig.Env{
		"Bot User OAuth Token":     {"RELAY_SLACK_TOKEN": slackToken + "x"},
		"16 characters":            {"RELAY_GATE_SECRET": "short"},
		"RELAY_SLACK_MENTION":      {"RELAY_SLACK_MENTON": "here"},
		"policy.yaml: line 1":      {"RELAY_POLICY": writeFile(t, "policy.yaml", "rule: []\n")},
		"RELAY_DATABASE":           {"RELAY_DATABASE": filepath.Join(writeFile(t, "file", ""), "relay.db")},
		"RELAY_GATE_URL":           {"RELAY_GATE_URL": "http://" + freeAddress(t)},
		"RELAY_OIDC_CLIENT_SECRET": {"RELAY_OIDC_CLIENT_SECRET": "mistyped"},
	} {
		contains(t, failure(t, run(t, s.env.With(mistake), 1, "doctor")), want)
	}
}

func TestDoctorTriesTheAddressesThatServeWill(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addGate(gatesim.Config{})
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	for _, name := range []string{"RELAY_LISTEN", "RELAY_METRICS_LISTEN"} {
		contains(t, failure(t, run(t, s.env.With(rig.Env{name: taken.Listener.Addr().String()}), 1, "doctor")), name, "free port")
	}
	contains(t, failure(t, run(t, s.env.With(rig.Env{"RELAY_METRICS_LISTEN": s.env["RELAY_LISTEN"]}), 1, "doctor")), "RELAY_METRICS_LISTEN")

	s.env["RELAY_METRICS_LISTEN"] = freeAddress(t)
	s.serve()
	contains(t, s.run(0, "doctor"), "a relay is running")
}

func TestDoctorWaitsForAWebhook(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		gate gatesim.Config
		env  rig.Env
		code int
		want []string
	}{
		"sound":        {gatesim.Config{SecretHeader: "X-Unusual-Name"}, nil, 0, []string{"header X-Unusual-Name", "the relay can open it"}},
		"old secret":   {gatesim.Config{}, rig.Env{"RELAY_GATE_SECRET": "the-next-secret-of-gate", "RELAY_GATE_SECRET_PREVIOUS": gateSecret}, 0, []string{"it is RELAY_GATE_SECRET_PREVIOUS"}},
		"wrong secret": {gatesim.Config{Secret: gateSecret + "x"}, nil, 1, []string{gatesim.DefaultSecretHeader, "SharedSecret"}},
		"wrong header": {gatesim.Config{}, rig.Env{"RELAY_GATE_SECRET_HEADER": "X-Guess"}, 1, []string{"set RELAY_GATE_SECRET_HEADER=X-Gate-Secret"}},
		"locked Gate":  {gatesim.Config{Authorization: "Bearer x"}, nil, 1, []string{"cannot open it", "RELAY_GATE_AUTHORIZATION"}},
		"other Gate":   {gatesim.Config{}, rig.Env{"RELAY_GATE_URL": "http://" + freeAddress(t)}, 1, []string{"outside RELAY_GATE_URL"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			gate := s.addGate(tc.gate)
			doctor := startRelay(t, s.env.With(tc.env), "doctor", "--wait")
			awaitOutput(t, doctor, "waiting at")
			gate.refused(riskyCall)
			equal(t, "exit code", doctor.Wait(), tc.code)
			contains(t, doctor.Output(), tc.want...)
			lacks(t, doctor.Output(), gateSecret, "?t=")
		})
	}
}

func TestDoctorPromisesNoCardToASecondWebhook(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	doctor := startRelay(t, s.env, "doctor", "--wait")
	awaitOutput(t, doctor, "waiting at")
	var escalations sync.WaitGroup
	for range 10 {
		escalations.Go(func() {
			if _, _, err := gate.Raise(t.Context(), riskyCall); err == nil {
				t.Error("Gate was told that a card is up")
			}
		})
	}
	escalations.Wait()
	equal(t, "exit code", doctor.Wait(), 0)
}

func TestDoctorReportsThatNoWebhookCame(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addGate(gatesim.Config{})
	doctor := startRelay(t, s.env, "doctor", "--wait")
	awaitOutput(t, doctor, "waiting at")
	doctor.Signal(syscall.SIGINT)
	equal(t, "exit code", doctor.Wait(), 1)
	contains(t, failure(t, doctor.Output()), "WebhookUri")
}

func TestDoctorNeedsGateOnlyIfTheRelayCallsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.env = s.env.With(rig.Env{"RELAY_GATE_SECRET": gateSecret, "RELAY_GATE_URL": "http://" + freeAddress(t), "RELAY_GATE_WATCH": "false"})
	s.setPolicy("rules: [{name: no-mail, match: {tool: send_email}, decide: deny, shadow: true}]")
	s.run(0, "doctor")
	s.setPolicy("rules: [{name: no-mail, match: {tool: send_email}, decide: deny}]")
	contains(t, failure(t, s.run(1, "doctor")), "RELAY_GATE_URL")
}
