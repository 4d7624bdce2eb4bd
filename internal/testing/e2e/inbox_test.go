package e2e_test

import (
	"html"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

func (v visitor) post(link string, form url.Values) page {
	v.t.Helper()
	return v.with("Content-Type", "application/x-www-form-urlencoded").call(http.MethodPost, link, form.Encode())
}

// values returns those of a page's checkboxes or buttons of one name.
func (p page) values(name string) (values []string) {
	for _, m := range regexp.MustCompile(`name="`+name+`" value="([^"]*)"`).FindAllStringSubmatch(p.body, -1) {
		values = append(values, html.UnescapeString(m[1]))
	}
	return values
}

func TestTheInboxThroughAStandbyAndATakeover(t *testing.T) {
	t.Parallel()
	s, gate := newOwnPageSite(t)
	s.usePostgres(pgtest.Database(t))
	s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"] = identityHeader, "127.0.0.1"
	s.setPolicy("rules: []")
	s.serve()
	address := freeAddress(t)
	standby, inbox := startRelay(t, s.env.With(rig.Env{"RELAY_LISTEN": address}), "serve"), "http://"+address+"/review/"
	check(t, standby.AwaitOK("http://"+address+"/readyz"))
	first, second := anyone(t).with(identityHeader, lead), anyone(t).with(identityHeader, dba)

	repeats := []call{gate.raise(riskyCall), gate.raise(riskyCall)}
	box := s.startSandbox("box")
	box.ask(1, get("example.org", "/"))
	var shown page
	await.Until(t, "both guards' rows", func() bool { shown = first.open(inbox); return len(shown.values("id")) == 2 })
	equal(t, "an outsider's inbox", anyone(t).with(identityHeader, outsider).open(inbox).status, http.StatusForbidden)
	later := gate.raise(riskyCall)
	contains(t, first.post(inbox, url.Values{"id": shown.values("id"), "outcome": {"approve"}, "reason": {"OPS-1"}}).body, "3 requests approved")
	for _, c := range repeats {
		c.heard(approval.Approve, lead)
	}
	box.hears(1, `{"approved":true,"scope":"once","by":"`+lead+`"}`)
	equal(t, "runs waiting", gate.Pending(), 1)
	contains(t, s.read(0, "log", "--actor", lead), "one press for 3 calls")
	contains(t, s.read(0, "report"), "100% of their approvals were given in bulk")

	contains(t, first.post(inbox+later.ApprovalID, url.Values{"outcome": {"approve"}, "grant": {"1h"}}).body, "A grant is in force")
	gate.raise(riskyCall).heard(approval.Approve, "grant:"+lead)
	contains(t, second.post(inbox+gate.raise(callOf("drop")).ApprovalID, url.Values{"outcome": {"deny"}, "block": {"15m"}}).body, "The agent is blocked")
	gate.raise(riskyCall).heard(approval.Deny, "block:"+dba)

	tooLarge := first.post(inbox, url.Values{"reason": {strings.Repeat("a", 1<<20)}})
	equal(t, "a form that the standby cannot read", tooLarge.status, http.StatusRequestEntityTooLarge)
	contains(t, tooLarge.body, "<h1>Nothing was decided")

	s.relay.Kill()
	await.Until(t, "the takeover", func() bool { shown = first.open(inbox + "?view=in-force"); return shown.status == http.StatusOK })
	equal(t, "grants and blocks", len(shown.values("end")), 2)
	for _, id := range shown.values("end") {
		equal(t, "ending one", first.post(inbox, url.Values{"end": {id}}).status, http.StatusOK)
	}
	late := second.post(inbox+repeats[0].ApprovalID, url.Values{"outcome": {"stop_run"}})
	equal(t, "a late press", late.status, http.StatusGone)
	contains(t, late.body, "did not count", lead, "OPS-1")
	contains(t, s.run(0, "log", "--format", "csv"), "granted,"+lead, "blocked,"+dba, "block_ended,"+lead, "too_late,"+dba)
}

func TestARelayWithoutApproversSaysThatItHasNoInbox(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addGate(gatesim.Config{})
	s.serve()
	contains(t, anyone(t).open(s.url+"/").body, "<h1>", "follow its link in chat")
	contains(t, anyone(t).open(s.url+"/review/").body, "There is no inbox here")
	contains(t, anyone(t).call(http.MethodPost, s.url+"/", "{}").body, "WebhookUri ends in /gate")
}

func TestTheInboxDemoInABrowser(t *testing.T) {
	t.Parallel()
	tab, scratch := browsertest.New(t), t.TempDir()
	demo := startRelay(t, rig.Env{"TMPDIR": scratch}, "demo", "inbox")
	awaitOutput(t, demo, "Ctrl-C")
	inboxes := regexp.MustCompile(`http://\S+/review/`).FindAllString(demo.Output(), -1)
	yours, colleagues := inboxes[0], inboxes[1]

	tab.Open(yours)
	contains(t, tab.Text(), "Open 26", "×20", "OR 1 = 1", "Needs 2 approvals", "packages.example.org:443", "pass for others")
	tab.Open(yours + "?view=in-force")
	contains(t, tab.Text(), "It allows this exact call", "3 of 100", "The agent is blocked", "2 requests refused")
	tab.Open(yours)
	tab.Click(".row .last a")
	tab.Tap(".grants summary")
	tab.Click(`[value*="grant=run"]`)
	awaitOutput(t, demo, "approve (by grant:you@example.com), 19 times")
	awaitOutput(t, demo, "again, and heard: approve (by grant:you@example.com)")

	for _, inbox := range []string{yours, colleagues} {
		tab.Open(inbox + "?agent=billing-agent")
		tab.Tap(".row label")
		tab.Choose("approve")
	}
	awaitOutput(t, demo, "approve (by you@example.com, colleague@example.com)")
	tab.Open(yours)
	tab.Click(`.halt[href*="build-sandbox"]`)
	tab.Click(`[value*="block=15m"]`)
	awaitOutput(t, demo, `again, and heard: {"approved":false,"by":"block:you@example.com"`)

	demo.Signal(syscall.SIGINT)
	equal(t, "exit code", demo.Wait(), 0)
	lacks(t, demo.Output(), "level=", "\n\n\n", "?t=")
	left, err := os.ReadDir(scratch)
	check(t, err)
	equal(t, "files left behind", len(left), 0)
}
