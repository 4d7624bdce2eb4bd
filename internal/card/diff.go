package card

import (
	"fmt"
	"slices"
	"strings"

	"gaterelay/internal/callview"
	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
)

const (
	// maxContext is the most unchanged lines on either side of a change.
	maxContext = 2
	// The most and the fewest bytes to which a line is cut.
	widestRow, narrowestRow = 240, 24
)

// addDiff shows an edit, and returns the text of its block.
func (c *Card) addDiff(f *callview.Field, share room, b budget) safetext.Excerpt {
	l, extent := say(bullet), "a patch"
	if f.Name != "" {
		l = l.quote(f.Name, b.field).plain(separator)
	}
	if removed, added := f.Counts(); removed+added > 0 { // deleting a whole file takes no lines
		extent = fmt.Sprintf("%s out, %d in", wording.Count(removed, "line"), added)
	}
	c.add(l.plain(extent))
	rows := rowsOf(f, share.lines)
	if len(rows) == 0 {
		return safetext.Excerpt{}
	}
	text := diffText(rows, share.bytes)
	c.add(Line{{Style: Block, Text: text.Text, IsDiff: true, changes: text.Changes}})
	if b.bare {
		return text
	}
	c.add(spellOut(f.SmallChanges(), b))
	if files := f.Files(); len(files) > 1 && text.Changes.Has(safetext.CutToFit) { // the cut may hide whole files
		c.add(say("Its files: ").quote(strings.Join(files, "; "), b.sentence))
	}
	return text
}

// A row is a line of a diff, or stands for some that are left out.
type row struct {
	callview.DiffLine
	leftOut int
}

// rowsOf chooses the lines to show. What gives way is first the unchanged lines, then what
// is removed, which matters less than what takes its place, and last the middle.
func rowsOf(f *callview.Field, maxRows int) (rows []row) {
	for context := maxContext; context >= 0; context-- {
		rows = hunkRows(f, context)
		if len(rows) <= maxRows {
			return rows
		}
	}
	rows = foldRemoved(rows)
	if len(rows) <= maxRows {
		return rows
	}
	tail := (maxRows - 1) / 3
	head := maxRows - 1 - tail
	var middle row
	for _, r := range rows[head : len(rows)-tail] {
		middle.leftOut += max(1, r.leftOut)
	}
	return slices.Concat(rows[:head], []row{middle}, rows[len(rows)-tail:])
}

func hunkRows(f *callview.Field, context int) (rows []row) {
	hunks := f.Hunks(context)
	for i, hunk := range hunks {
		if i > 0 {
			rows = append(rows, row{callview.DiffLine{Op: callview.Kept}, hunk.Start - hunks[i-1].End})
		}
		for _, line := range f.Lines[hunk.Start:hunk.End] {
			rows = append(rows, row{DiffLine: line})
		}
	}
	return rows
}

// foldRemoved keeps only the first two lines of each longer run of removed ones.
func foldRemoved(rows []row) (folded []row) {
	run := 0
	for _, r := range rows {
		run++
		if r.Op != callview.Removed {
			run = 0
		}
		if run <= 3 {
			folded = append(folded, r)
		} else {
			folded[len(folded)-1].leftOut = run - 2
		}
	}
	return folded
}

// diffText writes rows, with the longest cut until they all fit, or are as short as can be.
func diffText(rows []row, maxBytes int) safetext.Excerpt {
	for width := widestRow; ; width = max(narrowestRow, width*3/4) {
		var parts []safetext.Excerpt
		for _, r := range rows {
			parts = append(parts, verbatim("\n"), r.text(width))
		}
		if text := join(parts[1:]...); len(text.Text) <= maxBytes || width == narrowestRow {
			return text
		}
	}
}

func (r row) text(maxBytes int) safetext.Excerpt {
	switch {
	case r.leftOut > 0 && r.Op == callview.Kept:
		return verbatim("[" + wording.Count(r.leftOut, "unchanged line") + "]")
	case r.leftOut > 0:
		return safetext.Excerpt{Text: string(r.Op) + "[" + wording.Count(r.leftOut, "line") + " cut]", Changes: safetext.CutToFit}
	}
	text := safetext.Code(r.Text, maxBytes, 2) // the second line is never used, but keeps tabs as they are
	if r.Paired && text.Changes.Has(safetext.CutToFit) {
		text = safetext.Around(r.Text, r.Changed, maxBytes)
	}
	if r.Op == callview.Heading {
		return text
	}
	return join(verbatim(string(r.Op)+" "), text)
}

// spellOut words small changes within lines, since chat cannot mark a part of a line, and a
// missing "!" is easily overlooked.
func spellOut(changes []callview.Change, b budget) (l Line) {
	lead := "Within the lines, it "
	if len(changes) == 1 {
		lead = "Within the line, it "
	}
	for _, change := range changes {
		switch {
		case change.To == "":
			l = l.plain(lead).strong("removes").plain(" ").quote(change.From, b.field)
		case change.From == "":
			l = l.plain(lead).strong("adds").plain(" ").quote(change.To, b.field)
		default:
			l = l.plain(lead).strong("changes").plain(" ").quote(change.From, b.field).plain(" to ").quote(change.To, b.field)
		}
		lead = ", "
	}
	return l
}
