package e2e_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"gaterelay/internal/testing/await"
)

func TestWardcellAnswersInAnyOrder(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	s.serve()
	box := s.startSandbox("build-box")
	cases := []struct {
		id                                  any
		name, outcome, reason, answer, card string
	}{
		{"9f2c-1", "alpha", "once", "", allowedOnce, "Allowed once"},
		{2, "bravo", "always_request", "", allowedRequest, "Request always allowed"},
		{"2", "charlie", "always_host", "", allowedHost, "Host always allowed"},
		{json.Number("12345678901234567890"), "delta", "deny", "not this host", `{"approved":false,"reason":"not this host"}`, "Denied"},
		{"9f2c-5", "echo", "deny", "", denied, "Denied"},
	}
	for _, c := range cases {
		box.ask(c.id, get(c.name+"-example.org", "/"))
		s.slack.link(c.name)
	}
	for i := len(cases) - 1; i >= 0; i-- {
		c := cases[i]
		box.stillWaits(c.id)
		link := s.slack.link(c.name)
		equal(t, c.outcome, anyone(t).decide(link, c.outcome, c.reason), http.StatusOK)
		box.hears(c.id, c.answer)
		equal(t, "used link", anyone(t).open(link).status, http.StatusGone)
	}
	for _, c := range cases {
		s.slack.awaitClosed(c.name, c.card)
	}
}

func TestWardcellChatSeesOnlyTheDomain(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	discord := s.addDiscord()
	s.setPolicy("rules:\n  - {name: no-posts, match: {method: POST}, decide: deny}\n")
	s.serve()
	box := s.startSandbox("build-box")
	to := get("smuggled.bücher.example.co.uk", "/stowaway/"+strings.Repeat("z", 3000))
	box.ask(1, to)
	link := s.slack.link("build-box", "work", "GET", "443", "example")
	body := anyone(t).open(link).body
	contains(t, body, "build-box", "smuggled.xn--bcher-kva.example.co.uk", "bücher", "/stowaway/z", "unseen")
	equal(t, "the whole path, though folded, is on the page", strings.Count(body, "z") >= 3000, true)
	discord.link()
	to.Method = "POST"
	box.ask(2, to)

	equal(t, "decision", anyone(t).decide(link, "always_request"), http.StatusOK)
	for _, chat := range []channel{s.slack, discord} {
		chat.awaitClosed("Request always allowed")
		chat.awaitClosed("no-posts")
		for _, m := range chat.Messages() {
			lacks(t, m.Raw, "smuggled", "bcher", "ücher", "stowaway", "example.co.uk")
		}
	}
}

func TestWardcellOpaqueConnection(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	s.serve()
	box := s.startSandbox("box")
	box.ask(1, destination{Host: "db.example.org", Port: 5432, Protocol: "tcp"})
	link := s.slack.link("5432")
	lacks(t, anyone(t).open(link).body, "always_request")
	equal(t, "an outcome not on offer", anyone(t).decide(link, "always_request"), http.StatusBadRequest)
	equal(t, "a wrong token", anyone(t).decide(link+"x", "once"), http.StatusNotFound)
	address, _, _ := strings.Cut(link, "?")
	asker := anyone(t).with("Authorization", "Bearer "+wardcellSecret)
	equal(t, "the asker's secret as a token", asker.decide(address+"?t="+wardcellSecret, "once"), http.StatusNotFound)
	equal(t, "decision", anyone(t).decide(link, "always_host"), http.StatusOK)
	box.hears(1, allowedHost)
}

func TestWardcellRules(t *testing.T) {
	t.Parallel()
	s := newWardcellSite(t)
	s.setPolicy(`rules:
  - {name: docs, match: {host: docs.example.org, method: GET, path: "/pkg/**"}, decide: approve}
  - {name: paste, match: {host: paste.example.org}, decide: deny}
  - {name: miner, match: {host: "*.pool.example.org"}, decide: stop_run}
`)
	s.serve()
	box := s.startSandbox("box")
	box.ask("docs", get("DOCS.example.org.", "/pkg/net/http"))
	box.hears("docs", `{"approved":true,"scope":"once","by":"rule:docs"}`)
	for rule, host := range map[string]string{"paste": "paste.example.org", "miner": "eu.pool.example.org"} {
		box.ask(rule, get(host, "/"))
		contains(t, string(box.awaitReply(rule).Result), `"approved":false`, `"by":"rule:`+rule+`"`)
	}

	oddPort := get("docs.example.org", "/pkg/net")
	oddPort.Port = 8443
	forPeople := []destination{oddPort, get("docs.example.org", "/pkg/../admin"), get("docs.example.org", "/pkg/a%2Fb")}
	for n, to := range forPeople {
		box.ask(n, to)
	}
	await.Until(t, "a link for each", func() bool { return len(s.slack.links()) == len(forPeople) })
	for n := range forPeople {
		box.stillWaits(n)
	}
}
