//go:build interop

package review_test

import (
	"testing"

	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/interop"
)

// unfold shows what a page keeps for later: its folded parts, and the bar for ticked rows.
const unfold = `document.querySelectorAll("details").forEach(e => e.open = true);
document.querySelectorAll("[type=checkbox]").forEach(e => e.checked = true); scrollTo(0, 0); true`

func TestEveryPagePassesAxeInLightAndDark(t *testing.T) {
	tab, pages := browsertest.New(t), gallery(t)
	base := serveRecorded(t, pages)
	for name := range pages {
		tab.Open(base + name)
		audit := func(state string, height int64) {
			tab.Settle()
			for _, s := range []screen{phone, darkPhone} {
				s.height = height
				s.apply(tab)
				for _, violation := range interop.AccessibilityViolations(t, tab) {
					t.Errorf("%s, %s, %s: %s", name, state, s.name, violation)
				}
			}
		}
		audit("as it opens", phone.height)
		if name == "inbox" || name == "gate" {
			evaluate[bool](tab, unfold)
			// On a shorter screen, the bar lies over whichever row is passing behind it.
			audit("unfolded", evaluate[int64](tab, "document.body.offsetHeight"))
		}
	}
}
