package e2e_test

import (
	"net/http"
	"testing"

	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

// The plugin's own tests have the failures that take time, on a fake clock.
func TestWardcellFailsClosed(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		spoil func(s *site, plugin rig.Env)
		cause string
	}{
		"wrong secret": {func(_ *site, plugin rig.Env) { plugin["RELAY_WARDCELL_SECRET"] += "x" }, "rejected the secret"},
		"no URL":       {func(_ *site, plugin rig.Env) { delete(plugin, "RELAY_URL") }, "RELAY_URL"},
		"chat refuses": {func(s *site, _ rig.Env) { s.slack.failPosts(chatfake.Fault{Code: "not_in_channel"}) }, "not_in_channel"},
		"plain http": {func(s *site, plugin rig.Env) {
			plugin["RELAY_URL"], plugin["HTTP_PROXY"] = "http://relay.example.com", s.url // so that a failure stays on loopback
		}, "https"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newWardcellSite(t)
			s.serve()
			plugin := rig.Env{"RELAY_URL": s.url, "RELAY_WARDCELL_SECRET": wardcellSecret}
			tc.spoil(s, plugin)
			box := startSandbox(t, plugin)
			box.ask(1, get("example.org", "/"))
			box.hearsRefusal(1, tc.cause)
		})
	}
}

func TestWardcellLimitsAreConfigured(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	s.env["RELAY_MAX_PENDING"] = "4" // and so one for each run
	s.serve()
	box := s.startSandbox("box")
	box.ask(1, get("example.org", "/"))
	s.slack.link()
	box.ask(2, get("example.net", "/"))
	box.hearsRefusal(2, "too many")
}

func TestWardcellQuestionRidesOutRestarts(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	s.serve()
	box := s.startSandbox("box")
	box.ask(1, get("example.org", "/"))
	link := s.slack.link()
	equal(t, "exit code", s.relay.Stop(), 0)
	s.serve()
	s.relay.Kill()
	s.serve()

	equal(t, "decision", anyone(t).decide(link, "once"), http.StatusOK)
	box.hears(1, allowedOnce)
	s.slack.awaitClosed("Allowed once")
	equal(t, "messages", len(s.slack.Messages()), 1)
}

func TestWardcellQuestionIsWithdrawn(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*sandbox){
		"end of input":  func(b *sandbox) { _ = b.stdin.Close(); equal(b.t, "exit code", b.Wait(), 0) },
		"SIGTERM":       func(b *sandbox) { equal(b.t, "exit code", b.Stop(), 0) },
		"plugin killed": func(b *sandbox) { b.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newWardcellSite(t)
			s.serve()
			box := s.startSandbox("box")
			box.ask(1, get("example.org", "/"))
			link := s.slack.link()
			end(box)
			s.slack.awaitClosed("Withdrawn")
			equal(t, "a late decision", anyone(t).decide(link, "once"), http.StatusGone)
		})
	}
}
