package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/idpfake"
	"gaterelay/internal/testing/rig"
)

const discordServer = "1160000000000000000"

// elsewhere serves a handler as localhost, which is another site than the relay at 127.0.0.1.
func elsewhere(t *testing.T, handler func(url string) http.Handler) string {
	server := httptest.NewUnstartedServer(nil)
	url := "http://" + strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	server.Config.Handler = handler(url)
	server.Start()
	t.Cleanup(server.Close)
	return url
}

func (s *site) setClient(prefix string) {
	s.env[prefix+"_CLIENT_ID"], s.env[prefix+"_CLIENT_SECRET"] = idpfake.ClientID, idpfake.ClientSecret
}

func (s *site) signInWithSlack() *idpfake.Slack {
	slack := idpfake.NewSlack(s.t, s.url+"/review/callback", slackToken)
	s.env["RELAY_SLACK_API_URL"] = elsewhere(s.t, func(string) http.Handler { return slack.Or(s.slack) }) + "/api/"
	s.setClient("RELAY_SLACK")
	return slack
}

// signInWithEntra adds a provider that, like Entra ID, never says that an email is verified.
func (s *site) signInWithEntra() (idp *idpfake.Server) {
	s.env["RELAY_OIDC_ISSUER"] = elsewhere(s.t, func(url string) http.Handler {
		idp = idpfake.NewOIDC(s.t, s.url+"/review/callback", idpfake.Shape{Issuer: url})
		return idp
	})
	s.setClient("RELAY_OIDC")
	return idp
}

func entraUser(subject, email string, groups ...string) idpfake.Person {
	return idpfake.Person{Subject: subject, Token: idpfake.Claims{"email": email, "groups": groups}}
}

// signedInAs follows a link through a provider, and keeps the session.
func signedInAs(t *testing.T, idp *idpfake.Server, p idpfake.Person, link string) visitor {
	idp.SignInAs(p)
	v := anyone(t).with("Sec-Fetch-Site", "same-origin")
	v.client.Jar, _ = cookiejar.New(nil)
	contains(t, v.open(link).body, "Signed in as")
	return v
}

func quorumOfTwo(approvers string) string {
	return "routes: [{name: production, match: {tool: run_sql}, approvers: [" + approvers + "], quorum: 2}]"
}

func TestSignInWithSlack(t *testing.T) {
	t.Parallel()
	first := browsertest.New(t)
	s, gate := newOwnPageSite(t)
	slack := s.signInWithSlack()
	slack.SetGroup("S0DBA", "U0DBA")
	s.setPolicy(quorumOfTwo(`"slack:U0LEAD", "slack:S0DBA"`))
	s.serve()
	call := gate.raise(riskyCall)
	link := s.slack.link()

	slack.SignInAs(idpfake.SlackMember("U0LEAD", "T0OTHER", lead))
	equal(t, "another workspace", first.Open(link), http.StatusForbidden)
	contains(t, first.Text(), "another Slack workspace")
	slack.SignInAs(idpfake.SlackMember("U0LEAD", idpfake.SlackTeam, lead))
	equal(t, "the right workspace", first.Click(`.ways a[href*="switch"]`), http.StatusOK)
	equal(t, "workspace hint", slack.Asked("team"), idpfake.SlackTeam)
	equal(t, "first approval", first.Choose("approve"), http.StatusOK)
	s.slack.await("1 of 2", "@U0LEAD")

	second := first.Stranger()
	slack.SignInAs(idpfake.SlackMember("U0DBA", idpfake.SlackTeam, dba))
	equal(t, "a member of the group", second.Open(link), http.StatusOK)
	equal(t, "second approval", second.Choose("approve"), http.StatusOK)
	call.heard(approval.Approve, lead+", "+dba)
	s.slack.awaitClosed("Approved", "@U0LEAD, @U0DBA")
	equal(t, "the token reached Slack's sign-in", slack.Heard(tokenOf(link)), false)
	lacks(t, s.relay.Output(), "user-token-", idpfake.ClientSecret)
}

func TestSignInWithDiscord(t *testing.T) {
	t.Parallel()
	first := browsertest.New(t)
	s, gate := newOwnPageSite(t)
	chat := s.addDiscord()
	discord := idpfake.NewDiscord(t, s.url+"/review/callback", discordToken, map[string]string{discordChannel: discordServer})
	s.env["RELAY_DISCORD_API_URL"] = elsewhere(t, func(string) http.Handler { return discord.Or(chat) }) + "/api/"
	s.setClient("RELAY_DISCORD")
	const leadID, dbaID, role = "1100000000000000071", "1100000000000000072", "1100000000000000099"
	discord.SetMember(discordServer, leadID, &idpfake.Member{})
	discord.SetMember(discordServer, dbaID, &idpfake.Member{Roles: []string{role}})
	s.env["RELAY_APPROVERS"], s.env["RELAY_DISCORD_TOKEN"] = "discord:user:"+leadID, "Bot "+discordToken
	s.setPolicy(quorumOfTwo(`"discord:user:` + leadID + `", "discord:role:` + role + `"`))
	s.serve()
	call := gate.raise(riskyCall)
	link := chat.link()

	discord.SignInAs(idpfake.DiscordUser("1100000000000000070", "eve"))
	equal(t, "someone from outside the server", first.Open(link), http.StatusForbidden)
	contains(t, first.Text(), "not a member", "eve")
	lacks(t, first.Text(), "invoices")
	discord.SignInAs(idpfake.DiscordUser(leadID, "lead"))
	equal(t, "another account", first.Click(`.ways a[href*="switch"]`), http.StatusOK)
	equal(t, "prompt", discord.Asked("prompt"), "consent")
	equal(t, "first approval", first.Choose("approve"), http.StatusOK)

	second := first.Stranger()
	discord.SignInAs(idpfake.DiscordUser(dbaID, "dba"))
	equal(t, "someone with the role", second.Open(link), http.StatusOK)
	equal(t, "second approval", second.Choose("approve"), http.StatusOK)
	call.heard(approval.Approve, "discord:user:"+leadID+", discord:user:"+dbaID)
	chat.awaitClosed("Approved", "@"+leadID+", @"+dbaID)
	s.slack.awaitClosed("Approved", "discord:user:"+leadID)
}

func TestApproversWithoutAVerifiedEmail(t *testing.T) {
	t.Parallel()
	s, gate := newOwnPageSite(t)
	idp := s.signInWithEntra()
	s.setPolicy(quorumOfTwo(lead + `, "group:dba"`))
	s.serve()
	call := gate.raise(riskyCall)
	link := s.slack.link()

	claimant := signedInAs(t, idp, entraUser("0", lead), link)
	contains(t, claimant.open(link).body, "not an approver", "does not say that your email address is verified")
	equal(t, "an unverified address", claimant.decide(link, "approve"), http.StatusForbidden)
	equal(t, "first approval", signedInAs(t, idp, entraUser("1", dba, "dba"), link).decide(link, "approve"), http.StatusAccepted)

	s.relay.Kill()
	s.serve()
	renamed := signedInAs(t, idp, entraUser("1", "renamed@example.com", "dba"), link)
	equal(t, "the same subject after a restart", renamed.decide(link, "approve"), http.StatusConflict)
	equal(t, "second approval", signedInAs(t, idp, entraUser("2", "", "dba"), link).decide(link, "approve"), http.StatusOK)
	call.heard(approval.Approve, "unverified dba(at)example.com (oidc:1), oidc:2")
	lacks(t, s.run(0, "log", "--format", "csv"), ","+lead+",", ","+dba+",")
}

// doctorSignIn starts `relay doctor --sign-in`, and returns the link that it prints.
func (s *site) doctorSignIn(terminal io.Reader) (*rig.Process, string) {
	cmd := rig.Command(binaries.Relay, s.env, "doctor", "--sign-in")
	cmd.Stdin = terminal
	doctor, link := start(s.t, cmd), regexp.MustCompile(`approver:\n\n(http\S+)\n`)
	await.Until(s.t, "the doctor's link", func() bool { return link.MatchString(doctor.Output()) })
	return doctor, link.FindStringSubmatch(doctor.Output())[1]
}

func TestDoctorSignsInInTheRelaysPlace(t *testing.T) {
	t.Parallel()
	s, _ := newOwnPageSite(t)
	idp := s.signInWithEntra()
	s.setPolicy(quorumOfTwo(lead + `, "group:dba"`))
	contains(t, s.run(0, "doctor"), "not known yet", "relay doctor --sign-in")

	idp.SignInAs(entraUser("1", lead, "dba", "\u009b2J"))
	doctor, link := s.doctorSignIn(nil)
	contains(t, anyone(t).open(link).body, "Back to the terminal")
	equal(t, "exit code", doctor.Wait(), 0)
	contains(t, doctor.Output(), `email: "lead@example.com"`, `groups: ["dba"`, "recorded as unverified lead(at)example.com (oidc:1)",
		"RELAY_OIDC_TRUST_EMAILS", "production: may decide, with 1 other approver", "default: may not decide")
	lacks(t, doctor.Output(), "\u009b", "user-token-")

	idp.SignInAs(entraUser("1", lead))
	doctor, link = s.doctorSignIn(nil)
	anyone(t).open(link)
	equal(t, "exit code", doctor.Wait(), 1)
	contains(t, doctor.Output(), "sent no groups", "not an approver of any route")
}

func TestDoctorSignsInBesideARunningRelay(t *testing.T) {
	t.Parallel()
	s, _ := newOwnPageSite(t)
	slack := s.signInWithSlack()
	slack.SetGroup("S0DBA", "U0DBA")
	slack.SignInAs(idpfake.SlackMember("U0DBA", idpfake.SlackTeam, dba))
	s.setPolicy(quorumOfTwo(`"slack:S0DBA"`))
	s.serve()
	contains(t, s.run(1, "doctor", "--sign-in"), "no address was pasted")

	terminal, keyboard, err := os.Pipe()
	check(t, err)
	defer terminal.Close()
	doctor, link := s.doctorSignIn(terminal)
	var addressBar string
	operator := anyone(t)
	operator.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error { addressBar = r.URL.String(); return nil }
	contains(t, operator.open(link).body, "paste it where relay doctor is waiting")
	fmt.Fprintf(keyboard, "%s\n %s\r\n", link[:20], addressBar)
	check(t, keyboard.Close())
	equal(t, "exit code", doctor.Wait(), 0)
	contains(t, doctor.Output(), "That is not the end", idpfake.SlackTeam, "recorded as "+dba, "in slack:S0DBA", "production: may decide")
}

func TestDoctorTriesTheProxy(t *testing.T) {
	t.Parallel()
	s, _ := newOwnPageSite(t)
	const iap = "X-Goog-Authenticated-User-Email"
	s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"], s.env["RELAY_POLICY"] = iap, "127.0.0.1", ""
	doctor, link := s.doctorSignIn(nil)
	anyone(t).with(iap, "accounts.google.com:"+lead).open(link)
	equal(t, "exit code", doctor.Wait(), 0)
	contains(t, doctor.Output(), "recorded as "+lead, "default: may decide")
}

func TestSignInSettingsThatStopTheStart(t *testing.T) {
	t.Parallel()
	s, _ := newOwnPageSite(t)
	s.env["RELAY_POLICY"] = ""
	s.signInWithSlack()
	oidc := rig.Env{
		"RELAY_SLACK_CLIENT_ID": "", "RELAY_SLACK_CLIENT_SECRET": "",
		"RELAY_OIDC_ISSUER": "https://accounts.google.com", "RELAY_OIDC_CLIENT_ID": "id", "RELAY_OIDC_CLIENT_SECRET": idpfake.ClientSecret,
	}
	for want, mistake := range map[string]rig.Env{
		"choose one way to sign in":           {"RELAY_IDENTITY_HEADER": identityHeader, "RELAY_TRUSTED_PROXIES": "127.0.0.1"},
		"RELAY_SLACK_CLIENT_SECRET is needed": {"RELAY_SLACK_CLIENT_SECRET": ""},
		"RELAY_DISCORD_TOKEN is needed":       {"RELAY_DISCORD_CLIENT_ID": "1"},
		"is the bot's token":                  {"RELAY_SLACK_CLIENT_SECRET": slackToken},
		"gives no groups":                     {"RELAY_APPROVERS": "group:dba"},
		"anyone can make an account there":    oidc.With(rig.Env{"RELAY_OIDC_TRUST_EMAILS": "true"}),
		"separated by spaces or commas":       oidc.With(rig.Env{"RELAY_OIDC_SCOPES": `["openid", "email"]`}),
	} {
		contains(t, strings.ReplaceAll(run(t, s.env.With(mistake), 1, "serve"), ": is", " is"), want)
	}
}

func TestSetupPrintsTheStepsToSignIn(t *testing.T) {
	t.Parallel()
	env := rig.Env{"RELAY_PUBLIC_URL": "https://example.com/relay/"}
	const redirect = "https://example.com/relay/review/callback"
	contains(t, run(t, env, 0, "setup", "discord", "--sign-in"), redirect, "RELAY_DISCORD_CLIENT_SECRET=")

	var manifest struct {
		OAuth struct {
			Redirects []string            `json:"redirect_urls"`
			Scopes    map[string][]string `json:"scopes"`
		} `json:"oauth_config"`
	}
	steps := run(t, env, 0, "setup", "slack", "--sign-in")
	check(t, json.NewDecoder(strings.NewReader(steps[strings.Index(steps, "{"):])).Decode(&manifest))
	equal(t, "redirect URLs", manifest.OAuth.Redirects, []string{redirect})
	equal(t, "scopes", manifest.OAuth.Scopes, map[string][]string{"bot": {"chat:write", "users:read", "usergroups:read"}})
	contains(t, run(t, rig.Env{"RELAY_PUBLIC_URL": "http://127.0.0.1:8080"}, 1, "setup", "slack", "--sign-in"), "only to https")
}
