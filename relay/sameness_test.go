package relay_test

import (
	"strings"
	"testing"
	"time"

	"gaterelay/relay"
)

func TestCallsThatWereNotSeenWholeShareAPingAndNothingElse(t *testing.T) {
	t.Parallel()
	for preview, whole := range map[string]bool{
		`{"sql":"DELETE FROM t WHERE id = 1"}`: true,
		`{"sql":"DELETE FROM t WHERE`:          false,
		"build … && echo done":                 false,
		`{"v":"\u003Credacted\u003E"}`:         false,
		"":                                     false,
	} {
		inWorld(t, withTeams, func(w *world) {
			call := inRun("build", "a")
			call.Preview = preview
			for range 4 {
				w.raise(call)
				sleep(time.Second)
			}
			sleep(10 * time.Second)

			messages := w.messages(2) // the first call's card, and a digest of the others
			links, rows := 3, 4
			if whole {
				links, rows = 1, 1
			}
			digest := messages[1]
			if len(digest.Links) != links || strings.Contains(digest.Text, "3×") != whole || len(digest.Pings) > 0 {
				w.Errorf("%q: the digest has %d links and %d pings:\n%s", preview, len(digest.Links), len(digest.Pings), digest.Text)
			}
			for _, when := range []string{"at first", "after a restart"} {
				if got := len(must(w.relay().Inbox(ana, relay.InboxFilter{})).Rows); got != rows {
					w.Errorf("%q: %s the inbox has %d rows, want %d", preview, when, got, rows)
				}
				w.crash(0)
			}
		})
	}
}
