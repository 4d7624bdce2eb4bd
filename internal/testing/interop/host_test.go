//go:build interop

package interop_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"gaterelay/internal/testing/interop"
	"gaterelay/internal/testing/rig"
)

// program is the host's Program.cs. The gaps are for the manual's using directives, its
// wiring and its middleware. It has no using directive of its own, so that one missing
// from the manual fails the build.
const program = `%s
var builder = WebApplication.CreateBuilder(args);
builder.AddTestHost();
%s
app.UseTestHost();
%s
await app.RunTestHost();
`

var (
	csharpBlock    = regexp.MustCompile("(?s)```csharp\n(.*?)```")
	usingDirective = regexp.MustCompile(`(?m)^using [\w.]+;.*$`)
)

// dotnetEnv keeps .NET from calling home, and from writing outside a folder.
func dotnetEnv(home string) rig.Env {
	return rig.Env{
		"HOME": home, "TMPDIR": home, "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1",
		"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1", "DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK": "1",
		"DOTNET_GENERATE_ASPNET_CERTIFICATE": "false", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
		"DOTNET_EnableDiagnostics": "0", "DOTNET_LTTNG": "0",
	}
}

var hostBuild struct {
	sync.Once
	err error
}

// buildHost compiles testdata/aspnet with the C# of docs/gate.md, once, and returns the assembly.
func buildHost(t *testing.T, dotnet string) string {
	t.Helper()
	folder, manual := filepath.Join(buildFolder, "aspnet"), readFile(t, root, "docs/gate.md")
	hostBuild.Do(func() { hostBuild.err = compileHost(dotnet, folder, manual) })
	check(t, hostBuild.err)
	return filepath.Join(folder, "out", "Host.dll")
}

func compileHost(dotnet, folder, manual string) error {
	blocks := csharpBlock.FindAllStringSubmatch(manual, -1)
	if len(blocks) != 2 {
		return fmt.Errorf("docs/gate.md has %d blocks of C#, but the host has places for 2: the wiring and the middleware", len(blocks))
	}
	wiring, middleware := blocks[0][1], blocks[1][1]
	source := fmt.Sprintf(program, strings.Join(usingDirective.FindAllString(wiring+middleware, -1), "\n"),
		usingDirective.ReplaceAllString(wiring, ""), usingDirective.ReplaceAllString(middleware, ""))
	if err := errors.Join(os.CopyFS(folder, os.DirFS("testdata/aspnet")), os.WriteFile(filepath.Join(folder, "Program.cs"), []byte(source), 0o600)); err != nil {
		return err
	}
	return dotnetBuild(dotnet, folder)
}

// dotnetBuild compiles the project in a folder into its subfolder "out".
func dotnetBuild(dotnet, folder string) error {
	build := rig.Command(dotnet, dotnetEnv(buildFolder), "build", "--output", "out", "--disable-build-servers")
	build.Dir = folder
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("dotnet build: %w\n%s", err, output)
	}
	return nil
}

// host is a running ASP.NET Core application that plays Gate.
type host struct {
	*rig.Process
	t     *testing.T
	url   string
	stdin io.Writer
}

// verdict is what an agent heard, and whom its host recorded as the operator.
type verdict struct{ Outcome, Operator string }

// addHost starts a host that is set up as the manual says, but for the given settings,
// and gives the site its address and the relay's bearer token.
func (s *site) addHost(settings rig.Env) *host {
	t := s.t
	t.Helper()
	dotnet := interop.Installed(t, "conda/lib/dotnet/dotnet")
	h := &host{t: t, url: "http://" + freeAddress(t)}
	cmd := rig.Command(dotnet, dotnetEnv(t.TempDir()).With(rig.Env{
		"URLS": h.url, "Gate__PublicBaseAddress": h.url, "Gate__WebhookUri": s.url + "/gate", "Gate__SharedSecret": gateSecret,
	}).With(settings), buildHost(t, dotnet))
	cmd.Dir = t.TempDir()
	var err error
	h.stdin, err = cmd.StdinPipe()
	check(t, err)
	h.Process = start(t, cmd)
	s.env["RELAY_GATE_URL"], s.env["RELAY_GATE_AUTHORIZATION"] = h.url, h.bearer("gate-relay")
	return h
}

// bearer returns the Authorization value with which a client of the host authenticates.
func (h *host) bearer(client string) string {
	h.t.Helper()
	return "Bearer " + awaitLine(h.t, h.Process, "token for "+client+": ")
}

func (h *host) escalate(tool, preview string) {
	h.t.Helper()
	check(h.t, json.NewEncoder(h.stdin).Encode(map[string]string{"Tool": tool, "Agent": "billing-agent", "Preview": preview}))
}

func (h *host) answered(tool string) bool { return h.Said("verdict on " + tool + ": ") }

func (h *host) expect(tool string, want verdict) {
	h.t.Helper()
	var got verdict
	check(h.t, json.Unmarshal([]byte(awaitLine(h.t, h.Process, "verdict on "+tool+": ")), &got))
	if got != want {
		h.t.Errorf("the verdict on %s is %+v, want %+v", tool, got, want)
	}
}
