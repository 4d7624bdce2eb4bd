package auditlog

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	// tableBlock is how many rows are measured before they are printed.
	tableBlock = 200
	// maxWidth keeps one long value from widening its column. It is still printed whole.
	maxWidth = 40
	// clipBytes is the room for a value in a column that may be clipped.
	clipBytes = 120
)

// table writes aligned columns for a terminal. It works in blocks of rows, so that it
// streams: a column can widen from one block to the next, but never narrows.
type table struct {
	lines  *bytes.Buffer
	widths []int
	rows   [][]string // held back until the block is full
	size   int        // the bytes in rows
}

func (t *table) add(cells []string) {
	for i, cell := range cells {
		if width := utf8.RuneCountInString(cell); width <= maxWidth {
			t.widths[i] = max(t.widths[i], width)
		}
		t.size += len(cell)
	}
	t.rows = append(t.rows, cells)
	if len(t.rows) >= tableBlock || t.size >= writeSize {
		t.flush()
	}
}

func (t *table) flush() {
	const gap = 2
	for _, cells := range t.rows {
		last := len(cells) - 1
		for i, cell := range cells[:last] {
			t.lines.WriteString(cell)
			t.lines.WriteString(strings.Repeat(" ", max(t.widths[i]-utf8.RuneCountInString(cell), 0)+gap))
		}
		t.lines.WriteString(cells[last] + "\n")
	}
	t.rows, t.size = t.rows[:0], 0
}
