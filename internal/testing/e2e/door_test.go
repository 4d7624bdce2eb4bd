package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/ask"
	"gaterelay/internal/policy"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

// doorSite has no setting for Gate or wardcell, and one agent with a key.
type doorSite struct {
	*site
	key      string
	approver visitor
}

func newDoorSite(t *testing.T) doorSite {
	s := newSite(t)
	key, hash := policy.NewKey()
	s.setPolicy(fmt.Sprintf("agents: {laptop: {key: %q}}\n", hash))
	s.env = s.env.With(rig.Env{
		"RELAY_PUBLIC_URL": s.url, "RELAY_APPROVERS": lead, "RELAY_IDENTITY_HEADER": identityHeader, "RELAY_TRUSTED_PROXIES": "127.0.0.1",
	})
	return doorSite{s, key, anyone(t).with(identityHeader, lead)}
}

type doorResult struct {
	ask.Answer
	err error
}

// askAt asks a relay a question, and then polls for its answer in the background.
func (s doorSite) askAt(url, command string) <-chan doorResult {
	s.t.Helper()
	client, err := ask.NewClient(ask.Config{URL: url, Key: s.key})
	check(s.t, err)
	asked, err := client.Ask(s.t.Context(), ask.Question{ID: "1", Tool: "Bash", Arguments: fmt.Appendf(nil, `{"command": %q}`, command), Lease: 10 * time.Second})
	check(s.t, err)
	equal(s.t, "the first answer", asked, ask.Answer{ID: "1", State: ask.Waiting})
	heard := make(chan doorResult, 1)
	go func() {
		answer, err := client.Wait(s.t.Context(), "1")
		heard <- doorResult{answer, err}
	}()
	return heard
}

func (s doorSite) hears(heard <-chan doorResult, want ask.Answer) {
	s.t.Helper()
	got := await.Receive(s.t, "the agent's answer", heard)
	check(s.t, got.err)
	equal(s.t, "the answer", got.Answer, want)
}

func TestARelayWithOnlyTheDoorServesAnAgentThroughRestarts(t *testing.T) {
	t.Parallel()
	s := newDoorSite(t)
	s.env["RELAY_METRICS_LISTEN"] = freeAddress(t)
	contains(t, s.run(0, "doctor"), "agents with a key can ask at "+s.url+"/ask")
	s.serve()
	heard := s.askAt(s.url, "terraform apply -var key="+s.key)
	link := s.slack.link("laptop", "terraform apply")
	equal(t, "the link and the key", anyone(t).with("Authorization", "Bearer "+s.key).decide(link, "approve"), http.StatusForbidden)

	equal(t, "exit code", s.relay.Stop(), 0)
	written := s.relay.Output()
	s.serve()
	s.relay.Kill()
	s.serve()
	s.approver.decide(link, "deny", "use staging")
	s.hears(heard, ask.Answer{ID: "1", State: ask.Denied, By: lead, Reason: "use staging"})
	s.slack.awaitClosed("Denied")
	contains(t, s.run(0, "log", "--format", "csv"), "ask", "laptop", "decided,"+lead)
	contains(t, anyone(t).open("http://"+s.env["RELAY_METRICS_LISTEN"]+"/metrics").body, `source="ask"`)

	files, err := filepath.Glob(s.env["RELAY_DATABASE"] + "*")
	check(t, err)
	for _, name := range files {
		content, err := os.ReadFile(name)
		check(t, err)
		written += string(content)
	}
	lacks(t, written+s.relay.Output()+s.slack.text(), s.key)
}

func TestAPollGoesThroughAStandbyAndOutlastsAHandover(t *testing.T) {
	t.Parallel()
	s := newDoorSite(t)
	s.env["RELAY_DATABASE"], s.env["RELAY_SEAL_KEY"] = pgtest.Database(t), strings.Repeat("seal", 8)
	s.serve()
	address := freeAddress(t)
	standby := startRelay(t, s.env.With(rig.Env{"RELAY_LISTEN": address}), "serve")
	awaitOutput(t, standby, "listening")

	heard := s.askAt("http://"+address, "make deploy")
	link := strings.Replace(s.slack.link("make deploy"), s.url, "http://"+address, 1)
	equal(t, "exit code", s.relay.Stop(), 0)
	awaitOutput(t, standby, "msg=active")
	s.approver.decide(link, "approve")
	s.hears(heard, ask.Answer{ID: "1", State: ask.Approved, By: lead})
}

func TestRevokingTheLastKeyWithdrawsItsQuestions(t *testing.T) {
	t.Parallel()
	for name, revoke := range map[string]func(doorSite){
		"a reload":  func(s doorSite) { s.relay.Signal(syscall.SIGHUP) },
		"a restart": func(s doorSite) { s.relay.Kill(); s.serve() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newDoorSite(t)
			s.serve()
			heard := s.askAt(s.url, "make deploy")
			s.slack.link("make deploy")
			check(t, os.WriteFile(s.env["RELAY_POLICY"], []byte("rules: []\n"), 0o600))
			revoke(s)
			if got := await.Receive(t, "the agent's answer", heard); !errors.Is(got.err, ask.ErrKey) {
				t.Errorf("the agent heard %+v", got)
			}
			s.slack.awaitClosed("Withdrawn", "revoked")
			awaitOutput(t, s.relay, "nobody can ask")
		})
	}
}

func TestKeysStopTheStartUnlessApproversMustSignIn(t *testing.T) {
	t.Parallel()
	s := newDoorSite(t)
	delete(s.env, "RELAY_APPROVERS")
	contains(t, s.run(1, "serve"), "needs RELAY_APPROVERS")
	for want, mistake := range map[string]rig.Env{
		"needs RELAY_APPROVERS": {"RELAY_APPROVERS": "anyone-with-link"},
		"sign-in":               {"RELAY_APPROVERS": lead, "RELAY_IDENTITY_HEADER": "", "RELAY_TRUSTED_PROXIES": ""},
		"RELAY_PUBLIC_URL":      {"RELAY_APPROVERS": lead, "RELAY_PUBLIC_URL": ""},
		"relay key":             {"RELAY_APPROVERS": lead, "RELAY_POLICY": ""},
	} {
		contains(t, run(t, s.env.With(mistake), 1, "serve"), want)
	}
}
