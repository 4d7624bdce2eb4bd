package callview

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

// maxItems is how many of a call's fields are weighed for its summary.
const maxItems = 32

// namedValue matches the start of what reads as an item with its name.
var namedValue = regexp.MustCompile(`^(\S*\s*:|\()`)

// Item is a field, for a line of a list. Its Text may be of any length.
type Item struct {
	// Name is empty for what the call runs, such as a command, which needs no label.
	Name, Text string
	// Minor is set for an id or for prose, which is not worth showing in part.
	Minor bool
	// IsPath is set for a file's path, whose end says most.
	IsPath bool
	// Abridged is set for a diff, whose Name counts its lines and whose Text is its gist.
	Abridged bool
	// Differs is set if a neighbour has another value here, or none. Difference is then the part
	// of Text that differs from the likest of those, and is empty if Text only lacks something.
	Differs    bool
	Difference respell.Span

	field string
	role  role
}

// Summary is a call's fields, for a line of a list. It is small, so a list can keep one for each
// of its calls.
type Summary struct {
	// Items are in the order to show them, for as long as there is room.
	Items []Item
	// Fields is how many fields the call has, which may be more than Items.
	Fields int
}

// Summary returns the call's fields with what decides first, and ids and prose last.
func (v *View) Summary() Summary {
	items := make([]Item, len(v.Fields))
	for i := range v.Fields {
		items[i] = itemOf(&v.Fields[i])
	}
	slices.SortStableFunc(items, func(a, b Item) int { return int(a.role) - int(b.role) })
	items = slices.Clone(items[:min(len(items), maxItems)])
	// Only one item goes without its name, and not one that could then pass for a named one.
	if len(items) > 0 && items[0].role == roleAction && plainKey.MatchString(items[0].Name) && !namedValue.MatchString(items[0].Text) {
		items[0].Name = ""
	}
	return Summary{Items: items, Fields: len(v.Fields)}
}

func itemOf(f *Field) Item {
	item := Item{Name: f.Name, Text: f.Text, Minor: f.role >= roleID, IsPath: f.isPath, field: f.Name, role: f.role}
	if f.Form != Diff {
		return item
	}
	item.Name, item.Text, item.Abridged = "(patch)", gist(f), true
	if removed, added := f.Counts(); removed+added > 0 { // deleting a whole file takes no lines
		item.Name = fmt.Sprintf("(-%d +%d lines)", removed, added)
	}
	return item
}

// gist is the files that a patch names, or an edit's one small change, or else its first new line.
func gist(f *Field) string {
	if files := f.Files(); len(files) > 0 {
		return strings.Join(files, "; ")
	}
	if changes := f.SmallChanges(); len(changes) == 1 {
		return cmp.Or(changes[0].From, `""`) + " → " + cmp.Or(changes[0].To, `""`)
	}
	for _, op := range []Op{Added, Removed} {
		if i := slices.IndexFunc(f.Lines, func(l DiffLine) bool { return l.Op == op }); i >= 0 {
			return string(op) + " " + strings.TrimSpace(f.Lines[i].Text)
		}
	}
	return ""
}

// Among returns the summary for a list in which it stands with others, which should be the few
// nearest calls to the same tool. What the call runs stays first. Then come the values that
// differ from a neighbour's, and the rest. An id or prose moves up only if nothing else
// tells the call from some neighbour.
func (s Summary) Among(neighbours ...Summary) Summary {
	s.Items = slices.Clone(s.Items)
	for _, other := range neighbours {
		toldApart := false
		for i := range s.Items { // which are in order, so a minor one is the last resort
			differs := s.Items[i].compare(other)
			if differs && !toldApart {
				s.Items[i].Minor, toldApart = false, true
			}
		}
	}
	tier := func(item Item) int {
		switch {
		case item.role == roleAction:
			return 0
		case item.Minor:
			return 3
		case item.Differs:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(s.Items, func(a, b Item) int { return tier(a) - tier(b) })
	return s
}

// compare reports whether the item differs from a neighbour's, and notes how, if that is less
// than from any before.
func (item *Item) compare(neighbour Summary) bool {
	difference := respell.Span{End: len(item.Text)}
	if i := slices.IndexFunc(neighbour.Items, func(other Item) bool { return other.field == item.field }); i >= 0 {
		if neighbour.Items[i].Text == item.Text {
			return false
		}
		difference, _ = safetext.Difference(item.Text, neighbour.Items[i].Text)
	}
	if !item.Differs || len(difference.In(item.Text)) < len(item.Difference.In(item.Text)) {
		item.Differs, item.Difference = true, difference
	}
	return true
}
