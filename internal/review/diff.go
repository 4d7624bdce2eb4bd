package review

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"gaterelay/internal/callview"
	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

const (
	// A diff keeps in view its changes, with this many unchanged lines around each. Of many
	// changes it keeps the first and the last, up to these numbers of lines.
	diffContext        = 2
	diffStart, diffEnd = 24, 8
	// maxDrawnLines is the longest fold whose lines each get their own colour. A browser would
	// take many seconds over a mebibyte of short ones.
	maxDrawnLines = 2000
)

var lineClasses = map[callview.Op]string{callview.Kept: "kept", callview.Removed: "removed", callview.Added: "added", callview.Heading: "heading"}

// diff returns every line of an edit.
func diff(f *callview.Field) template.HTML {
	var inView []int
	for _, hunk := range f.Hunks(diffContext) {
		for i := hunk.Start; i < hunk.End; i++ {
			inView = append(inView, i)
		}
	}
	if len(inView) > diffStart+2*diffEnd {
		inView = slices.Delete(inView, diffStart, len(inView)-diffEnd)
	}

	var out markupBuilder
	next := 0
	for _, i := range inView {
		out.foldedLines(f.Lines[next:i])
		out.line(f.Lines[i])
		next = i + 1
	}
	out.foldedLines(f.Lines[next:])
	return out.HTML()
}

func (out *markupBuilder) foldedLines(lines []callview.DiffLine) {
	if len(lines) <= diffContext { // a fold would take as much room
		out.lines(lines)
		return
	}
	what := count(len(lines), "unchanged line")
	if slices.ContainsFunc(lines, func(l callview.DiffLine) bool { return l.Op != callview.Kept }) {
		removed, added := (&callview.Field{Lines: lines}).Counts()
		what = fmt.Sprintf("%s, %s removed and %s added", count(len(lines), "line"), number(removed), number(added))
	}
	out.folded(what, func() { out.lines(lines) })
}

func (out *markupBuilder) lines(lines []callview.DiffLine) {
	if len(lines) <= maxDrawnLines {
		for _, line := range lines {
			out.line(line)
		}
		return
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(string(line.Op) + line.Text + "\n")
	}
	out.quote(text.String(), respell.Span{End: text.Len()}, safetext.ManyLines)
}

// line has its sign in a column of its own, so that a line that wraps cannot pass for two.
func (out *markupBuilder) line(line callview.DiffLine) {
	out.WriteString(`<div class="line ` + lineClasses[line.Op] + `"><b>` + string(line.Op) + `</b><div>`)
	whole, add := respell.Span{End: len(line.Text)}, func(part respell.Span) { out.fold(line.Text, part, safetext.ManyLines) }
	if line.Paired {
		out.pointOut(whole, line.Changed, add)
	} else {
		add(whole)
	}
	out.WriteString("</div></div>")
}
