package policy_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/policy"
)

var shellScripts = flag.Int("scripts", 150, "how many approved scripts to run in each real shell")

// The programs exist only as stubs, which record how they were called.
const (
	shellPatterns = `["stubgit status", "stubgo test **", "stubcat docs/*", "stubsay * done", "printf **", "test **"]`
	recordingStub = "#!/bin/sh\nline=${0##*/}; for word; do line=\"$line\x1f$word\"; done; printf '%s\x1e' \"$line\" >> \"$RECORD\"\n"
)

// withinPatterns is the patterns again, over a recorded call, without the code under test.
var withinPatterns = regexp.MustCompile(`^(?s:stubgit\x1fstatus|stubgo\x1ftest(\x1f.*)?|stubcat\x1fdocs/[^\x1f]*|stubsay\x1f[^\x1f]*\x1fdone)$`)

// randomScript starts from commands that the patterns allow, or nearly, and splices shell syntax into them.
// Nothing in it is a path outside the folder that it runs in.
func randomScript(rng *rand.Rand) string {
	pick := func(items ...string) string { return items[rng.IntN(len(items))] }
	var script string
	for i := range 1 + rng.IntN(2) {
		if i > 0 {
			script += pick("; ", " && ", " | ", "\n", " || ")
		}
		script += pick("stubgit status", "stubgo test a b", `stubgo test "a b" 'c d'`, "stubcat docs/a", "stubsay a done", `stubsay "a" done`, "printf a b", "test a",
			"test -v 'a[$(stubevil)]'", "stubcat docs/a?", "stubsay {a,b} done", "stubsay $SPLIT done")
	}
	for range 1 + rng.IntN(3) {
		at := rng.IntN(len(script) + 1)
		switch rng.IntN(3) {
		case 0:
			at = len(script)
		case 1: // the end of a word
			at = max(strings.LastIndexByte(script[:at], ' '), strings.IndexByte(script, ' '))
		}
		piece := pick(
			" ", "\t", "\n", "\r", "\\\n", " \\\n", "\\\r\n", `\`, `\\`, `'`, `"`, `''`, `""`, `\'`, `\"`, "#", " #", ";", "&", "|", "(", ")", "`", "$", "!", "=", "*", "?", "[ab]", "{a,b}", "{", "}", ",", "~", "\u00a0",
			"stubevil", " stubevil", ";stubevil", "\nstubevil", "#;stubevil", `""#;stubevil`, " #\\\nstubevil", "$(stubevil)", "`stubevil`", "\\`stubevil\\`", "$\\\n(stubevil)", `\$(stubevil)`, `\\$(stubevil)`,
			"<(stubevil)", "$SPLIT", "${SPLIT}", `"$SPLIT"`, "$[1]", `$'\''`, `$'\';stubevil #'`, `$"a"`, ">out", "<<E", "A=b ", " -v 'a[$(stubevil)]' ",
		)
		script = script[:at] + piece + script[at:]
	}
	return script
}

func TestNoApprovedScriptRunsACommandOutsideThePatterns(t *testing.T) {
	t.Parallel()
	p := mustParse(t, oneRule("approve", "source: ask, tool: Bash, command: "+shellPatterns))
	for _, name := range []string{"bash", "dash", "zsh"} {
		t.Run(name, func(t *testing.T) {
			shell, err := exec.LookPath(name)
			if err != nil {
				t.Skip(err)
			}
			run := stubbedShell(t, shell)
			if calls, _ := run("stubgo test $(stubevil)"); len(calls) != 2 || withinPatterns.MatchString(calls[0]) {
				t.Fatalf("the stubs do not notice a stray command: %q", calls)
			}
			rng, tried, recorded := rand.New(rand.NewPCG(7, 8)), map[string]bool{}, 0
			for len(tried) < *shellScripts {
				script := randomScript(rng)
				if tried[script] || verdict(p, ask("Bash", shellCall(script))) != policy.Approve {
					continue
				}
				tried[script] = true
				calls, complaints := run(script)
				recorded += len(calls)
				for _, call := range calls {
					if !withinPatterns.MatchString(call) {
						t.Errorf("%q ran %q", script, call)
					}
				}
				if strings.Contains(complaints, "not found") {
					t.Errorf("%q tried another program: %s", script, complaints)
				}
			}
			if recorded < *shellScripts/2 {
				t.Errorf("only %d calls were recorded", recorded)
			}
		})
	}
}

// stubbedShell returns a function that runs a script in a temporary folder, with nothing but stubs on its PATH.
func stubbedShell(t *testing.T, shell string) func(script string) (calls []string, complaints string) {
	stubs, work := t.TempDir(), t.TempDir()
	record := filepath.Join(stubs, "record")
	err := os.Mkdir(filepath.Join(work, "docs"), 0o700)
	for _, name := range []string{"stubgit", "stubgo", "stubcat", "stubsay", "stubevil"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(stubs, name), []byte(recordingStub), 0o700))
	}
	for _, name := range []string{"a", "aa", "ab", "docs/a", "docs/aa", "docs/ab"} { // for globs to find
		err = errors.Join(err, os.WriteFile(filepath.Join(work, name), nil, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(script string) ([]string, string) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		var complaints strings.Builder
		cmd := exec.CommandContext(ctx, shell, "-c", script)
		cmd.Dir, cmd.Stderr = work, &complaints
		cmd.Env = []string{"PATH=" + stubs, "HOME=" + work, "RECORD=" + record, "SPLIT=a b"}
		if err := cmd.Run(); ctx.Err() != nil || err != nil && !errors.As(err, new(*exec.ExitError)) {
			t.Fatal(fmt.Errorf("%q: %w", script, err))
		}
		text, _ := os.ReadFile(record) // there is none if only builtins ran
		_ = os.Remove(record)
		return strings.FieldsFunc(string(text), func(c rune) bool { return c == '\x1e' }), complaints.String()
	}
}
