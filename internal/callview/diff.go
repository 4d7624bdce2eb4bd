package callview

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"gaterelay/internal/arguments"
	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

// DiffLine is one line of a diff. A diff has every line of both texts, changed or not.
type DiffLine struct {
	Op   Op
	Text string // without the Op's sign or a line end
	// Paired is set if the line replaces, or is replaced by, one that is much like it. Changed is
	// then where they differ, and is empty in the line that only lacks something.
	Paired  bool
	Changed respell.Span
}

// Op is what becomes of a line. Its value is the sign that goes before it.
type Op string

// The kinds of line.
const (
	Kept    Op = " "
	Removed Op = "-"
	Added   Op = "+"
	Heading Op = "" // any other line of a patch, such as one that names a file
)

// editKeys name the text that an edit looks for, and what it puts there.
var editKeys = map[string]string{
	"oldstring": "newstring", "oldstr": "newstr", "oldtext": "newtext", "oldcontent": "newcontent", "oldsource": "newsource", "search": "replace",
}

// editIn finds the two members of an object that are an edit. Texts that read the same, as
// they may once masked, have no diff to show.
func editIn(members []arguments.Value) (before, after int, found bool) {
	isText := func(m arguments.Value) bool { return m.Kind == arguments.String && !m.Cut }
	before = slices.IndexFunc(members, func(m arguments.Value) bool { return isText(m) && editKeys[plainName(m.Name)] != "" })
	if before < 0 {
		return 0, 0, false
	}
	wanted := editKeys[plainName(members[before].Name)]
	after = slices.IndexFunc(members, func(m arguments.Value) bool { return isText(m) && plainName(m.Name) == wanted })
	return before, after, after >= 0 && members[before].Text != members[after].Text
}

// diffLines compares two texts. The library gives up its search after a hundred changes, which
// bounds the time: the diff is then still right, but may be longer than it need be.
func diffLines(before, after string) (lines []DiffLine) {
	end := lineEnd(before + after)
	old, now := split(before, end), split(after, end)
	if endsLine(old) && endsLine(now) {
		old, now = old[:max(0, len(old)-1)], now[:max(0, len(now)-1)]
	}
	lines = make([]DiffLine, 0, len(old)+len(now))
	add := func(op Op, texts []string) {
		for _, text := range texts {
			lines = append(lines, DiffLine{Op: op, Text: text})
		}
	}
	done := 0
	for _, change := range lcs.DiffLines(unlikeIfMasked(old), now) {
		add(Kept, old[done:change.Start])
		add(Removed, old[change.Start:change.End])
		add(Added, now[change.ReplStart:change.ReplEnd])
		done = change.End
	}
	add(Kept, old[done:])
	return pair(lines)
}

// endsLine reports whether a text that was split is empty, or has nothing after its last line end.
func endsLine(lines []string) bool { return len(lines) == 0 || lines[len(lines)-1] == "" }

// unlikeIfMasked makes each line that holds a mask equal to no other. Two masks that read the
// same may hide different text, so such a line is never shown as unchanged.
func unlikeIfMasked(lines []string) []string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		if safetext.Masked(line) {
			lines[i] += "\n"
		}
	}
	return lines
}

// lineEnd is Windows' only if every line has it. Any other carriage return stays on show.
func lineEnd(text string) string {
	if n := strings.Count(text, "\r\n"); n > 0 && n == strings.Count(text, "\n") {
		return "\r\n"
	}
	return "\n"
}

func split(text, end string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, end)
}

var patchOpening = regexp.MustCompile(`^\s*(\*\*\* Begin Patch|diff --git |--- .*\n\+\+\+ |@@ )`)

// isPatch reports whether a text is a unified diff, or one in Codex's form. The tool or the key
// must say so too, or else a shell script could have its commands shown as unchanged lines.
func isPatch(tool, key, text string) bool {
	name := plainName(key)
	return (strings.Contains(name, "patch") || strings.Contains(name, "diff") || strings.HasSuffix(plainName(tool), "patch")) && patchOpening.MatchString(text)
}

func patchLines(patch string) []DiffLine {
	end := lineEnd(patch)
	texts := split(strings.TrimSuffix(patch, end), end)
	namesFiles := func(i int) bool {
		return 0 <= i && i+2 < len(texts) &&
			strings.HasPrefix(texts[i], "--- ") && strings.HasPrefix(texts[i+1], "+++ ") && strings.HasPrefix(texts[i+2], "@@")
	}
	var lines []DiffLine
	for i, text := range texts {
		switch op := Op(text[:min(len(text), 1)]); {
		case i == 0 && text == "*** Begin Patch", i == len(texts)-1 && text == "*** End Patch": // which say nothing
		case text == "":
			lines = append(lines, DiffLine{Op: Kept})
		case op == Kept && strings.HasPrefix(strings.TrimSpace(text), "*** "): // Codex obeys an indented "*** Delete File"
			lines = append(lines, DiffLine{Op: Heading, Text: text})
		case (op == Kept || op == Removed || op == Added) && !namesFiles(i) && !namesFiles(i-1):
			lines = append(lines, DiffLine{Op: op, Text: text[1:]})
		default:
			lines = append(lines, DiffLine{Op: Heading, Text: text})
		}
	}
	return pair(lines)
}

// pair marks what changed within lines, where some are replaced by as many others.
func pair(lines []DiffLine) []DiffLine {
	run := func(from int, op Op) (n int) {
		for from+n < len(lines) && lines[from+n].Op == op {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); {
		removed := run(i, Removed)
		if added := run(i+removed, Added); added == removed {
			for j := i; j < i+removed; j++ {
				markChange(&lines[j], &lines[j+removed])
			}
		}
		i += max(1, removed+run(i+removed, Added))
	}
	return lines
}

// markChange pairs two lines if a third or more of the longer is in both.
func markChange(old, now *DiffLine) {
	inOld, inNow := safetext.Difference(old.Text, now.Text)
	if common := len(old.Text) - len(inOld.In(old.Text)); 3*common >= max(len(old.Text), len(now.Text)) && old.Text != now.Text {
		old.Paired, old.Changed, now.Paired, now.Changed = true, inOld, true, inNow
	}
}

// Counts returns how many lines a Diff removes and adds.
func (f *Field) Counts() (removed, added int) {
	for _, line := range f.Lines {
		if line.Op == Removed {
			removed++
		}
		if line.Op == Added {
			added++
		}
	}
	return removed, added
}

// fileHeading matches Codex's "*** Update File: a", git's "diff --git a/a b/a", and "+++ b/a".
var fileHeading = regexp.MustCompile(`^(?:\*\*\* (.+: .+)|diff --git .* b/(.+)|(?:---|\+\+\+) (?:[ab]/)?([^\t]+))`)

// Files returns the files that a patch names, with any that Codex would delete first.
func (f *Field) Files() []string {
	var deleted, others []string
	for _, line := range f.Lines {
		if line.Op != Heading {
			continue
		}
		switch match := fileHeading.FindStringSubmatch(strings.TrimSpace(line.Text)); {
		case match == nil, match[3] == "/dev/null":
		case strings.HasPrefix(match[1], "Delete"):
			deleted = append(deleted, match[1])
		default:
			others = append(others, cmp.Or(match[1:]...))
		}
	}
	return append(deleted, slices.Compact(others)...)
}

// Change is a part of a line, before and after an edit. A part with space at an end is in quotes.
type Change struct{ From, To string }

// The most lines that SmallChanges reports on, and the most bytes in a part of one.
const (
	maxSmallChanges = 3
	smallChange     = 40
)

// SmallChanges returns all that a Diff does, if it only changes a little within a few lines.
func (f *Field) SmallChanges() (changes []Change) {
	parts := map[Op][]string{}
	for _, line := range f.Lines {
		if line.Op != Removed && line.Op != Added {
			continue
		}
		part := line.Changed.In(line.Text)
		if !line.Paired || safetext.Masked(line.Text) || len(part) > smallChange || len(parts[line.Op]) == maxSmallChanges {
			return nil
		}
		if part != strings.TrimSpace(part) {
			part = `"` + part + `"`
		}
		parts[line.Op] = append(parts[line.Op], part)
	}
	for i, from := range parts[Removed] {
		changes = append(changes, Change{from, parts[Added][i]})
	}
	return changes
}

// Hunks returns a Diff's changed lines and headings, with up to context kept lines on either
// side of a change. Between two hunks, and maybe around them all, kept lines are left out.
func (f *Field) Hunks(context int) (hunks []Hunk) {
	for i, line := range f.Lines {
		near := Hunk{max(0, i-context), min(len(f.Lines), i+context+1)}
		if line.Op == Heading {
			near = Hunk{i, i + 1}
		}
		switch last := len(hunks) - 1; {
		case line.Op == Kept:
		case last >= 0 && near.Start <= hunks[last].End+1: // saying that one line is left out would save nothing
			hunks[last].End = max(hunks[last].End, near.End)
		default:
			hunks = append(hunks, near)
		}
	}
	return hunks
}

// Hunk is the range [Start, End) of a Field's Lines.
type Hunk struct{ Start, End int }
