package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
)

func TestWebhookToCardToDecisionOnBothPlatforms(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	discord, gate := s.addDiscord(), s.addGate(gatesim.Config{})
	s.env["RELAY_SLACK_MENTION"], s.env["RELAY_DISCORD_MENTION"] = "S0ONCALL", "role:1190000000000000000"
	s.serve()

	ticket := riskyCall
	ticket.Preview += " -- @everyone <!channel> https://elsewhere.example.com/approve"
	call := gate.raise(ticket)
	equal(t, "webhook status", call.approval.WebhookStatus, http.StatusOK)
	for _, chat := range []channel{s.slack, discord} {
		card := chat.await("Approval needed")
		contains(t, card.Text, "run_sql", "billing-agent", "run-8812", "destructive-sql", "DELETE FROM invoices", "127.0.0.1")
		equal(t, "links", card.Links, []string{call.ReviewURL})
		equal(t, "pings", len(card.Pings), 1)
	}
	repeat := anyone(t).with(gatesim.DefaultSecretHeader, gateSecret).call(http.MethodPost, s.url+"/gate/", string(call.JSON()))
	equal(t, "status of a repeat", repeat.status, http.StatusOK)

	gate.awaitWatched(call)
	equal(t, "decision", anyone(t).decide(discord.link(), "approve"), http.StatusOK)
	call.heard(approval.Approve, "")
	for _, chat := range []channel{s.slack, discord} {
		chat.awaitClosed("No longer waiting at Gate")
		equal(t, "messages", len(chat.Messages()), 1)
	}
	lacks(t, s.relay.Output(), "level=WARN", "level=ERROR")
}

func TestGateHearsOfARevokedToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.serve()
	s.slack.failPosts(chatfake.Fault{Code: "token_revoked"})
	delivery := gate.refused(riskyCall)
	equal(t, "status", delivery.WebhookStatus, http.StatusFailedDependency)
	contains(t, delivery.WebhookBody, "token_revoked")
	awaitOutput(t, s.relay, "level=ERROR")
	contains(t, s.run(0, "log", "--state", "undelivered"), "run_sql", "failed")
	lacks(t, s.relay.Output()+delivery.WebhookBody, slackToken, gatesim.Path)
}

func TestWrongSecretLogsHeaderNamesOnly(t *testing.T) {
	t.Parallel()
	const wrong = "not-the-" + "shared-secret"
	s := newSite(t)
	gate := s.addGate(gatesim.Config{Secret: wrong, SecretHeader: "X-Unusual-Name"})
	s.serve()
	equal(t, "status", gate.refused(riskyCall).WebhookStatus, http.StatusUnauthorized)
	awaitOutput(t, s.relay, "X-Unusual-Name")
	lacks(t, s.relay.Output(), wrong, gateSecret)
	lacks(t, s.run(0, "log")+s.slack.text(), "run_sql")
}

func TestSecretRotation(t *testing.T) {
	t.Parallel()
	const next = "the-next-" + "shared-secret"
	s := newSite(t)
	old := s.addGate(gatesim.Config{RequireInboundSecret: true})
	rotated := s.addGate(gatesim.Config{RequireInboundSecret: true, Secret: next, HMAC: true})
	s.setPolicy("rules:\n  - {name: no-sql, match: {tool: run_sql}, decide: deny}\n")
	s.env["RELAY_GATE_SECRET"], s.env["RELAY_GATE_SECRET_PREVIOUS"] = next, gateSecret
	s.serve()
	// Each Gate takes a decision only with its own secret.
	old.raise(riskyCall).heard(approval.Deny, "rule:no-sql")
	rotated.raise(riskyCall).heard(approval.Deny, "rule:no-sql")

	equal(t, "exit code", s.relay.Stop(), 0)
	delete(s.env, "RELAY_GATE_SECRET_PREVIOUS")
	s.serve()
	equal(t, "status for the old secret", old.refused(riskyCall).WebhookStatus, http.StatusUnauthorized)
	rotated.raise(riskyCall).heard(approval.Deny, "rule:no-sql")
}

func TestFilesArePrivateAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.addWardcell()
	s.env["RELAY_LOG_LEVEL"] = "debug"
	s.serve()
	call := gate.raise(riskyCall)
	s.startSandbox("box").ask(1, get("example.org", "/"))
	secrets := []string{call.Token, gatesim.Path, tokenOf(s.slack.link("Network")), gateSecret, wardcellSecret, slackToken}

	database := s.env["RELAY_DATABASE"]
	files, err := filepath.Glob(filepath.Join(filepath.Dir(database), "*"))
	check(t, err)
	var names, stored string
	for _, file := range files {
		info, err := os.Stat(file)
		check(t, err)
		equal(t, "access of others to "+file, info.Mode().Perm()&0o077, 0)
		content, err := os.ReadFile(file)
		check(t, err)
		names, stored = names+file+"\n", stored+string(content)
	}
	contains(t, names, database+"\n", database+".key\n")
	contains(t, stored, "run_sql")
	lacks(t, stored, secrets...)
	lacks(t, s.relay.Output()+s.run(0, "log", "--format", "jsonl"), secrets...)
}

func TestSIGTERMFinishesWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.serve()
	first := s.relay
	s.slack.SetFault(func(call chatfake.Call) chatfake.Fault {
		if call.Op == chatfake.Post { // which is held until the stop has begun
			first.Signal(syscall.SIGTERM)
			await.Poll(func() bool { return first.Said("stopping") })
		}
		return chatfake.Fault{}
	})
	call := gate.raise(riskyCall)
	equal(t, "exit code", first.Wait(), 0)
	equal(t, "webhook status", call.approval.WebhookStatus, http.StatusOK)
	equal(t, "links", s.slack.links(), []string{call.ReviewURL})

	s.serve()
	contains(t, s.run(0, "log", "--state", "open"), "posted")
	equal(t, "exit code", s.relay.Stop(), 0)
	equal(t, "messages after a restart", len(s.slack.Messages()), 1)
}

func TestAStopTakesWebhooksForAsLongAsItPostsItsBacklog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	// A decision on the relay's own page always leads to an edit. One at Gate might come before the relay's first look.
	s.env["RELAY_GATE_REVIEW"], s.env["RELAY_APPROVERS"], s.env["RELAY_PUBLIC_URL"] = "relay", "anyone-with-link", s.url
	s.serve()
	gate.raise(riskyCall)
	editing, release := make(chan struct{}), make(chan struct{})
	announce, finishEdit := sync.OnceFunc(func() { close(editing) }), sync.OnceFunc(func() { close(release) })
	defer finishEdit()
	s.slack.SetFault(func(call chatfake.Call) chatfake.Fault {
		if call.Op == chatfake.Edit {
			announce()
			<-release
		}
		return chatfake.Fault{}
	})
	equal(t, "decision", anyone(t).decide(s.slack.link(), "deny"), http.StatusOK)
	await.Receive(t, "the card's edit", editing)
	s.relay.Signal(syscall.SIGTERM)
	awaitOutput(t, s.relay, "stopping")
	time.Sleep(100 * time.Millisecond) // so that a listener that closed at once would be gone
	gate.raise(callOf("late_call"))
	finishEdit()
	equal(t, "exit code", s.relay.Wait(), 0)
	equal(t, "links", s.slack.links(), []string{s.slack.link("late_call")})
}

func TestSecondRelayOnOneFileIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.serve()
	s.env["RELAY_LISTEN"] = freeAddress(t)
	contains(t, s.run(1, "serve"), "relay: RELAY_DATABASE "+s.env["RELAY_DATABASE"], "another relay")
	equal(t, "the first one's answer", gate.raise(riskyCall).approval.WebhookStatus, http.StatusOK)
}
