package e2e_test

import (
	"net/http"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/rig"
)

var printedLink = regexp.MustCompile(`(http://127\.0\.0\.1:\S+\?t=\S+)\s`)

func awaitPrintedLink(t *testing.T, demo *rig.Process) string {
	t.Helper()
	await.Until(t, "a link", func() bool { return printedLink.MatchString(demo.Output()) })
	awaitOutput(t, demo, "Open the link")
	return printedLink.FindStringSubmatch(demo.Output())[1]
}

// readTheCard takes as long as the relay expects a person to. Gate's link must be live at
// the relay's first look, and the demo's own Gate gives a test no sight of that look.
func readTheCard() { time.Sleep(2 * time.Second) }

func TestDemoRunsToTheEnd(t *testing.T) {
	t.Parallel()
	for guard, tc := range map[string]struct {
		outcome string
		want    []string
	}{
		"gate":     {"stop_run", []string{"heard: approve (by rule:read-docs)", "┃ - if !user.IsAdmin() {", "it removes `!`", "heard: stop_run", "No longer waiting at Gate"}},
		"wardcell": {"always_host", []string{`heard: {"approved":true,"scope":"always","applies_to":"host"}`, "Host always allowed"}},
	} {
		t.Run(guard, func(t *testing.T) {
			t.Parallel()
			scratch := t.TempDir()
			demo := startRelay(t, rig.Env{"TMPDIR": scratch}, "demo", guard)
			link := awaitPrintedLink(t, demo)
			readTheCard()
			equal(t, "page", anyone(t).open(link).status, http.StatusOK)
			equal(t, "decision", anyone(t).decide(link, tc.outcome), http.StatusOK)
			equal(t, "exit code", demo.Wait(), 0)
			contains(t, demo.Output(), tc.want...)
			lacks(t, demo.Output(), "level=", "\x1b", "\n\n\n")
			left, err := os.ReadDir(scratch)
			check(t, err)
			equal(t, "files left behind", len(left), 0)
		})
		t.Run(guard+" interrupted", func(t *testing.T) {
			t.Parallel()
			demo := startRelay(t, nil, "demo", guard)
			awaitPrintedLink(t, demo)
			demo.Signal(syscall.SIGINT)
			equal(t, "exit code", demo.Wait(), 1)
			contains(t, demo.Output(), "interrupted")
			lacks(t, demo.Output(), "level=", "wardcell heard")
		})
	}
}

func TestDemoPostsToConfiguredChat(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	demo := startRelay(t, s.env, "demo")
	awaitOutput(t, demo, "The card went to slack")
	link := s.slack.link("edit_file")
	readTheCard()
	equal(t, "page", anyone(t).open(link).status, http.StatusOK)
	equal(t, "decision", anyone(t).decide(link, "deny"), http.StatusOK)
	equal(t, "exit code", demo.Wait(), 0)
	contains(t, demo.Output(), "heard: deny")
	contains(t, s.slack.text(), "read-docs", "No longer waiting at Gate")
}

func TestDemoNamesTheFixForBrokenChat(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.env["RELAY_SLACK_TOKEN"] += "-mistyped"
	for _, guard := range []string{"gate", "wardcell"} {
		output := s.run(1, "demo", guard)
		contains(t, output, "invalid_auth", "Bot User OAuth Token")
		lacks(t, output, "The card went to", "level=", `{"`)
	}
}
