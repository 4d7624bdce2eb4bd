//go:build interop

package interop_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gaterelay/internal/policy"
	"gaterelay/internal/testing/interop"
	"gaterelay/internal/testing/rig"
)

// doorExample returns the code in a language that docs/ask.md prints.
func doorExample(t *testing.T, language string) string {
	t.Helper()
	return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(readFile(t, root, "docs/ask.md"))[1]
}

const doorApprover = "ana@example.com"

// serveDoor starts a relay that has only the door, and returns an agent's key.
func serveDoor(t *testing.T) (s *site, key string) {
	s = newSite(t)
	key, hash := policy.NewKey()
	s.setPolicy(fmt.Sprintf("agents: {example: {key: %q}}", hash))
	s.env = s.env.With(rig.Env{
		"RELAY_GATE_SECRET": "", "RELAY_PUBLIC_URL": s.url, "RELAY_APPROVERS": doorApprover, "RELAY_IDENTITY_HEADER": "X-Email", "RELAY_TRUSTED_PROXIES": "127.0.0.1",
	})
	s.serve()
	return s, key
}

// tryDoorExample runs a program that asks about a tool, once for an approval and once for a denial.
func tryDoorExample(t *testing.T, tool, approved, denied string, program func() *exec.Cmd) {
	for outcome, want := range map[string]string{"approve": approved, "deny&reason=Too+much": denied} {
		s, key := serveDoor(t)
		cmd := program()
		cmd.Env = append(cmd.Env, "RELAY_URL="+s.url, "RELAY_ASK_KEY="+key)
		agent := start(t, cmd)
		decide(t, s.awaitCard(tool, 1).Links[0], outcome, http.Header{"X-Email": {doorApprover}})
		if code := agent.Wait(); code != 0 || strings.TrimSpace(agent.Output()) != want {
			t.Errorf("the example exited with %d and printed %q, want %q", code, agent.Output(), want)
		}
	}
}

func TestTheDoorsCurlExample(t *testing.T) {
	t.Parallel()
	tryDoorExample(t, "deploy", "Deploying", "Not deploying: denied", func() *exec.Cmd {
		return rig.Command("sh", rig.Env{"PATH": os.Getenv("PATH")}, "-c", doorExample(t, "sh"))
	})
}

func TestTheDoorsCSharpExample(t *testing.T) {
	t.Parallel()
	dotnet, folder := interop.Installed(t, "conda/lib/dotnet/dotnet"), t.TempDir()
	for _, name := range []string{"Host.csproj", "nuget.config"} {
		writeFile(t, folder, name, readFile(t, "testdata/aspnet", name))
	}
	writeFile(t, folder, "Program.cs", doorExample(t, "csharp"))
	check(t, dotnetBuild(dotnet, folder))
	tryDoorExample(t, "refund", "Refunding", "Not refunding: Too much", func() *exec.Cmd {
		return rig.Command(dotnet, dotnetEnv(folder), filepath.Join(folder, "out", "Host.dll"))
	})
}

func TestTheDoorsAgentsSDKExample(t *testing.T) {
	t.Parallel()
	interop.Installed(t, "node/node_modules/@openai/agents")
	project := nodeProject(t)
	writeFile(t, project, "example.js", doorExample(t, "js"))
	tryDoorExample(t, "refund", "The model heard: refunded 90", "The model heard: Too much", func() *exec.Cmd { return node(t, project, "agent.js") })
}

func TestAnAgentAsksThroughNginxWithoutSigningIn(t *testing.T) {
	t.Parallel()
	s, key := serveDoor(t)
	folder, address := t.TempDir(), freeAddress(t)
	certificate, privateKey := writeCertificate(t, folder)
	startNginx(t, folder, address, s.env["RELAY_LISTEN"], freeAddress(t), certificate, privateKey)
	env := rig.Env{"RELAY_URL": "https://" + address, "RELAY_ASK_KEY": key, "SSL_CERT_FILE": certificate}

	approved := start(t, rig.Command(binaries.Ask, env, "--", "/bin/echo", "it-ran"))
	decide(t, s.awaitCard("it-ran", 1).Links[0], "approve", http.Header{"X-Email": {doorApprover}})
	if code := approved.Wait(); code != 0 {
		t.Errorf("the approved command gave %d", code)
	}

	killed := start(t, rig.Command(binaries.Ask, env, "--", "/bin/echo", "never-ran"))
	s.awaitCard("never-ran", 1)
	killed.Kill()
	s.awaitCard("never-ran", 0)
}
