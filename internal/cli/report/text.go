package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// WriteText prints the report for a terminal.
func (rep *Report) WriteText(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintln(&out, rep.span())
	if rep.all.total() > 0 {
		fmt.Fprintln(&out)
		for _, h := range rep.headlines() {
			fmt.Fprintf(&out, "%9s %s\n", h.Figure, h.Meaning)
		}
		for _, t := range rep.tables() {
			fmt.Fprintf(&out, "\n%s\n%s\n", strings.ToUpper(t.Title), strings.ReplaceAll(t.Note, ". ", ".\n"))
			t.writeRows(&out)
		}
	}
	_, err := out.WriteTo(w)
	return err
}

// maxWidth keeps one long name from widening its column. It is still printed. An email address fits.
const maxWidth = 64

// writeRows aligns text to the left, and figures to the right.
func (t table) writeRows(out *bytes.Buffer) {
	if len(t.Rows) == 0 {
		return
	}
	headings, widths := make([]string, len(t.Columns)), make([]int, len(t.Columns))
	for i, c := range t.Columns {
		headings[i] = c.Heading
	}
	rows := append([][]string{headings}, t.Rows...)
	for _, row := range rows {
		for i, cell := range row {
			if width := utf8.RuneCountInString(cell); width <= maxWidth {
				widths[i] = max(widths[i], width)
			}
		}
	}
	fmt.Fprintln(out)
	for _, row := range rows {
		var line string
		for i, cell := range row {
			if t.Columns[i].IsText {
				line += fmt.Sprintf("  %-*s", widths[i], cell)
			} else {
				line += fmt.Sprintf("  %*s", widths[i], cell)
			}
		}
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
}
