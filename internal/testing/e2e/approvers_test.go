package e2e_test

import (
	"net/http"
	"net/http/cookiejar"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

const (
	lead     = "lead@example.com"
	dba      = "dba@example.com"
	outsider = "outsider@example.com"

	identityHeader = "X-Forwarded-Email"
	twoPeople      = `routes:
  - {match: {tool: run_sql}, to: [default], approvers: [lead@example.com, dba@example.com], quorum: 2}
  - {match: {source: wardcell}, to: [default], approvers: [lead@example.com, "group:dba"], quorum: 2}
`
)

// newOwnPageSite has a Gate that takes decisions from the relay alone, and no sign-in yet.
func newOwnPageSite(t *testing.T) (*site, *guard) {
	s := newWardcellSite(t)
	gate := s.addGate(gatesim.Config{RequireInboundSecret: true})
	s.env["RELAY_GATE_REVIEW"], s.env["RELAY_APPROVERS"] = "relay", lead+","+dba
	s.setPolicy(twoPeople)
	return s, gate
}

type provider struct {
	*mockoidc.MockOIDC
	t *testing.T
}

func (s *site) addOIDC() provider {
	idp, err := mockoidc.Run()
	check(s.t, err)
	s.t.Cleanup(func() { _ = idp.Shutdown() })
	s.env["RELAY_OIDC_ISSUER"], s.env["RELAY_OIDC_CLIENT_ID"], s.env["RELAY_OIDC_CLIENT_SECRET"] = idp.Issuer(), idp.ClientID, idp.ClientSecret
	return provider{idp, s.t}
}

// expect says who signs in next.
func (p provider) expect(email string, groups ...string) {
	p.QueueUser(&mockoidc.MockUser{Subject: email, Email: email, EmailVerified: true, Groups: groups})
}

// signIn follows a link through the provider, and keeps the session.
func (p provider) signIn(link, email string, groups ...string) visitor {
	p.expect(email, groups...)
	v := anyone(p.t).with("Sec-Fetch-Site", "same-origin")
	v.client.Jar, _ = cookiejar.New(nil)
	contains(p.t, v.open(link).body, email)
	return v
}

func TestTwoPeopleSignInAndApprove(t *testing.T) {
	t.Parallel()
	first := browsertest.New(t)
	s, gate := newOwnPageSite(t)
	idp := s.addOIDC()
	s.serve()
	call := gate.raise(riskyCall)
	link := s.slack.link()
	lacks(t, s.slack.await("needed").Raw, call.Token)

	idp.expect(lead)
	equal(t, "page", first.Open(link), http.StatusOK)
	contains(t, first.Text(), lead, "DELETE FROM invoices")
	equal(t, "first approval", first.Choose("approve"), http.StatusOK)
	s.slack.await("1 of 2", "lead@")
	equal(t, "runs waiting", gate.Pending(), 1)

	idp.expect(dba)
	second := first.Stranger()
	equal(t, "page", second.Open(link), http.StatusOK)
	contains(t, second.Text(), "1 of 2", lead)
	equal(t, "second approval", second.Choose("approve"), http.StatusOK)
	call.heard(approval.Approve, lead+", "+dba)
	s.slack.awaitClosed("Approved", "lead@", "dba@")
}

func TestQuorumCountsOnlyDistinctApprovers(t *testing.T) {
	t.Parallel()
	s, gate := newOwnPageSite(t)
	idp := s.addOIDC()
	s.serve()
	call := gate.raise(riskyCall)
	link := s.slack.link()
	first, second, stranger := idp.signIn(link, lead), idp.signIn(link, dba), idp.signIn(link, outsider)

	lacks(t, stranger.open(link).body, "invoices")
	equal(t, "an outsider", stranger.decide(link, "deny"), http.StatusForbidden)
	equal(t, "a claimed identity", anyone(t).with(identityHeader, dba).decide(link, "approve"), http.StatusUnauthorized)
	for _, from := range []string{"cross-site", "same-site"} {
		equal(t, "a "+from+" POST", second.with("Sec-Fetch-Site", from).decide(link, "approve"), http.StatusForbidden)
	}
	equal(t, "first approval", first.decide(link, "approve"), http.StatusAccepted)
	equal(t, "the same person again", idp.signIn(link, lead).decide(link, "approve"), http.StatusConflict)

	s.relay.Kill()
	s.serve()
	equal(t, "the same person after a restart", first.decide(link, "approve"), http.StatusConflict)
	equal(t, "runs waiting", gate.Pending(), 1)
	equal(t, "second approval", second.decide(link, "approve"), http.StatusOK)
	call.heard(approval.Approve, lead+", "+dba)
	contains(t, s.run(0, "log", "--format", "csv"), "forbidden,"+outsider, "voted,"+lead)
	contains(t, s.run(0, "log", "--actor", "Lead@Example.com"), "voted")
}

func TestIdentityHeaderIsBelievedOnlyFromTheProxy(t *testing.T) {
	t.Parallel()
	s, gate := newOwnPageSite(t)
	s.env["RELAY_POLICY"] = "" // it names a group, and a proxy gives none
	s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"] = identityHeader, "192.0.2.7"
	s.serve()
	call := gate.raise(callOf("send_email"))
	link := s.slack.link()
	claimant := anyone(t).with(identityHeader, lead).with("X-Forwarded-For", "192.0.2.7")
	equal(t, "a forged GET", claimant.open(link).status, http.StatusForbidden)
	equal(t, "a forged POST", claimant.decide(link, "approve"), http.StatusForbidden)
	equal(t, "runs waiting", gate.Pending(), 1)

	equal(t, "exit code", s.relay.Stop(), 0)
	s.env["RELAY_TRUSTED_PROXIES"] = "127.0.0.1/32"
	s.serve()
	equal(t, "no identity", anyone(t).decide(link, "approve"), http.StatusForbidden)
	equal(t, "through the proxy", claimant.decide(link, "stop_run"), http.StatusOK)
	call.heard(approval.StopRun, lead)
}

func TestAStartGivesOpenRequestsTheNewDefaultApprovers(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site, gate *guard, _ *pgtest.Server) {
		s.env["RELAY_PUBLIC_URL"], s.env["RELAY_GATE_REVIEW"], s.env["RELAY_APPROVERS"] = s.url, "relay", lead
		s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"] = identityHeader, "127.0.0.1"
		s.serve()
		call := gate.raise(riskyCall)
		link := s.slack.link()
		for _, approvers := range []string{dba, "anyone-with-link"} { // the second must not open it to all
			s.relay.Kill()
			s.env["RELAY_APPROVERS"] = approvers
			s.serve()
			equal(t, "the removed approver", anyone(t).with(identityHeader, lead).decide(link, "approve"), http.StatusForbidden)
		}
		equal(t, "their successor", anyone(t).with(identityHeader, dba).decide(link, "approve"), http.StatusOK)
		call.heard(approval.Approve, dba)
	})
}

func TestApproversThatCannotBeEnforcedStopTheStart(t *testing.T) {
	t.Parallel()
	s, _ := newOwnPageSite(t)
	s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"] = identityHeader, "127.0.0.1"
	route := func(fields string) rig.Env {
		return rig.Env{"RELAY_POLICY": writeFile(t, "policy.yaml", "routes:\n  - {to: [default], "+fields+"}\n")}
	}
	for want, mistake := range map[string]rig.Env{
		"empty":                              route("match: {tool: a}, approvers: []"),
		"cannot be met":                      route("match: {tool: a}, approvers: [a@example.com, A@example.com], quorum: 2"),
		"may not match on preview, command":  route("match: {preview: a}, approvers: [a@example.com]"),
		"need sign-in":                       {"RELAY_IDENTITY_HEADER": "", "RELAY_TRUSTED_PROXIES": ""},
		"RELAY_TRUSTED_PROXIES":              {"RELAY_TRUSTED_PROXIES": ""},
		"enforced on Gate's own page":        {"RELAY_GATE_REVIEW": "gate"},
		"who decides everything else":        route("match: {source: wardcell}, approvers: [a@example.com]").With(rig.Env{"RELAY_APPROVERS": "", "RELAY_GATE_REVIEW": ""}),
		"REVIEW=relay needs RELAY_APPROVERS": {"RELAY_APPROVERS": "", "RELAY_POLICY": ""},
	} {
		contains(t, run(t, s.env.With(mistake), 1, "serve"), want)
	}
}

func TestApproversThatCoverOnlyWardcellAreWarnedOf(t *testing.T) {
	t.Parallel()
	const warning = "RELAY_APPROVERS covers only wardcell"
	s := newWardcellSite(t)
	s.addGate(gatesim.Config{})
	s.env["RELAY_APPROVERS"], s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"] = lead, identityHeader, "127.0.0.1"
	contains(t, s.run(0, "doctor"), "warn", warning, "RELAY_GATE_REVIEW=relay")
	s.serve()
	contains(t, s.relay.Output(), warning)

	s.env["RELAY_GATE_REVIEW"] = "relay"
	lacks(t, s.run(0, "doctor"), warning)
}
