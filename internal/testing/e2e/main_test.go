package e2e_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

var binaries rig.Binaries

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than there are cores can run at once.
	_ = flag.Set("test.parallel", "8")
	defer pgtest.Share()()
	defer browsertest.Share()()
	folder, err := os.MkdirTemp("", "relay-e2e")
	if err == nil {
		defer os.RemoveAll(folder)
		binaries, err = rig.Build(folder)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, bad := range unwanted {
		if strings.Contains(text, bad) {
			t.Errorf("%q is in:\n%.2000s", bad, text)
		}
	}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := rig.FreeAddress()
	check(t, err)
	return address
}

// start runs a program in an empty folder, until the test ends.
func start(t *testing.T, cmd *exec.Cmd) *rig.Process {
	t.Helper()
	cmd.Dir = t.TempDir()
	process, err := rig.Start(cmd)
	check(t, err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Logf("%s said:\n%s", cmd.Args, process.Output())
		}
	})
	return process
}

func startRelay(t *testing.T, env rig.Env, args ...string) *rig.Process {
	t.Helper()
	return start(t, rig.Command(binaries.Relay, env, args...))
}

// run returns the output of a relay command, which must exit with that code.
func run(t *testing.T, env rig.Env, code int, args ...string) string {
	t.Helper()
	process := startRelay(t, env, args...)
	equal(t, fmt.Sprint("exit code of relay ", args), process.Wait(), code)
	return process.Output()
}

func awaitOutput(t *testing.T, process *rig.Process, text string) {
	t.Helper()
	await.Until(t, fmt.Sprintf("the output %q", text), func() bool { return process.Said(text) })
}

// visitor opens review pages without a browser. Its methods are safe in any goroutine.
type visitor struct {
	t      *testing.T
	client *http.Client
	header http.Header
}

type page struct {
	status int
	body   string
}

func anyone(t *testing.T) visitor {
	return visitor{t, &http.Client{Timeout: await.Limit, Transport: &http.Transport{DisableKeepAlives: true}}, http.Header{}}
}

func (v visitor) with(name, value string) visitor {
	v.header = v.header.Clone()
	v.header.Set(name, value)
	return v
}

func (v visitor) call(method, link, body string) page {
	v.t.Helper()
	request, err := http.NewRequest(method, link, strings.NewReader(body))
	if err != nil {
		v.t.Error(err)
		return page{}
	}
	request.Header = v.header.Clone()
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Error(err)
		return page{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return page{response.StatusCode, string(text)}
}

func (v visitor) open(link string) page {
	v.t.Helper()
	return v.call(http.MethodGet, link, "")
}

// decide posts the review page's form.
func (v visitor) decide(link, outcome string, reason ...string) int {
	v.t.Helper()
	address, _, _ := strings.Cut(link, "?")
	form := url.Values{"token": {tokenOf(link)}, "outcome": {outcome}, "reason": reason}
	return v.with("Content-Type", "application/x-www-form-urlencoded").call(http.MethodPost, address, form.Encode()).status
}

func tokenOf(link string) string {
	_, token, _ := strings.Cut(link, "?t=")
	return token
}
