package review

import (
	"slices"

	"gaterelay/internal/callview"
	"gaterelay/internal/safetext"
)

// lookBack is how many of the calls above it, with the same subject, a row is compared with.
const lookBack = 16

// listedCall is what a list keeps of a call, to compare those below it with.
type listedCall struct {
	values callview.Summary
	names  []string // of all its fields
	facts  []Fact
}

// action is what the call runs, such as a command, or "" if it has only named values.
func (c listedCall) action() string {
	if items := c.values.Items; len(items) > 0 && items[0].Name == "" {
		return items[0].Text
	}
	return ""
}

// likest picks the call whose action has most in common with this one's, and the nearest of equals.
// Agents' calls interleave, so that is often not the row just above. With none above, it returns
// the call itself, from which nothing differs.
func (c listedCall) likest(above []listedCall) listedCall {
	best, least := c, len(c.action())
	for _, other := range above {
		differs, _ := safetext.Difference(c.action(), other.action())
		if size := differs.End - differs.Start; size <= least {
			best, least = other, size
		}
	}
	return best
}

// lacks names the other call's fields that this one does not have. Leaving out "where" or "dry_run"
// changes a call as much as any value does.
func (c listedCall) lacks(other listedCall) (names []string) {
	for _, name := range other.names {
		if name != "" && len(names) < rowItems && !slices.Contains(c.names, name) {
			names = append(names, shortName(name))
		}
	}
	return names
}
