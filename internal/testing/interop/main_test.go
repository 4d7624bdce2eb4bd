//go:build interop

package interop_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/interop"
	"gaterelay/internal/testing/rig"
)

// root is the repository, as seen from this package.
const root = "../../.."

var (
	buildFolder string // for what is compiled once, and shared by the tests
	binaries    rig.Binaries
)

func TestMain(m *testing.M) {
	defer browsertest.Share()()
	var err error
	if buildFolder, err = os.MkdirTemp("", "relay-interop"); err == nil {
		defer os.RemoveAll(buildFolder)
		binaries, err = rig.Build(buildFolder)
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

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(content)
}

func writeFile(t *testing.T, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := rig.FreeAddress()
	check(t, err)
	return address
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// start runs a program until the test ends, and shows its output if the test fails.
func start(t *testing.T, cmd *exec.Cmd) *rig.Process {
	t.Helper()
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

// awaitLine waits for a program to print a label, and returns the rest of that line.
func awaitLine(t *testing.T, process *rig.Process, label string) (value string) {
	t.Helper()
	await.Until(t, "the output "+label, func() (complete bool) {
		if !process.Running() {
			t.Fatalf("the program exited before it said %q", label)
		}
		_, rest, _ := strings.Cut(process.Output(), label)
		value, _, complete = strings.Cut(rest, "\n")
		return complete
	})
	return value
}

// nodeProject returns a copy of testdata/node in which the installed packages can be imported.
func nodeProject(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	check(t, os.CopyFS(folder, os.DirFS("testdata/node")))
	check(t, os.Symlink(interop.Installed(t, "node/node_modules"), filepath.Join(folder, "node_modules")))
	return folder
}

func node(t *testing.T, project string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := rig.Command(interop.Installed(t, "conda/bin/node"), rig.Env{"DO_NOT_TRACK": "1"}, args...)
	cmd.Dir = project
	return cmd
}
