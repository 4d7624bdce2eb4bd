// Package auditlog prints the history in the database, for `relay log`, `relay list`
// and `relay show`. In every format the agent's text is inert: it cannot drive a
// terminal, forge a line or run in a spreadsheet.
package auditlog

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"strings"

	"gaterelay/internal/safetext"
)

// Format is a way to print rows.
type Format string

// The formats.
const (
	Table Format = "table"
	JSONL Format = "jsonl"
	CSV   Format = "csv"
)

// column is one named value of a T.
type column[T any] struct {
	name string
	// text returns the value as it is stored. The format makes it inert.
	text func(*T) string
	// json appends the value in JSON. Where it is nil, the value is text as a string.
	json func(out []byte, item *T) []byte
	// clipped is set where a table may shorten a long value.
	clipped bool
}

// writeSize is how much output gathers before it is written.
const writeSize = 64 << 10

// Printer prints rows as they come, in constant memory. It writes only whole lines,
// so output that is cut short still ends with a row.
type Printer[T any] struct {
	out     io.Writer
	format  Format
	columns []column[T]
	lines   bytes.Buffer // not yet written to out
	table   table
	csv     *csv.Writer
}

// newPrinter takes the columns for people, which a table has, and those for programs.
func newPrinter[T any](out io.Writer, format Format, forPeople, forPrograms []column[T]) *Printer[T] {
	p := &Printer[T]{out: out, format: format, columns: forPrograms}
	switch format {
	case Table:
		p.columns = forPeople
		p.table = table{lines: &p.lines, widths: make([]int, len(forPeople))}
		p.table.add(p.cells(func(c column[T]) string { return strings.ToUpper(c.name) }))
	case CSV:
		p.lines.WriteString("\ufeff") // without a byte order mark, Excel does not take the file for UTF-8
		p.csv = csv.NewWriter(&p.lines)
		p.addCSV(p.cells(func(c column[T]) string { return c.name }))
	}
	return p
}

// Print prints the items, after a heading the first time. If reading them fails, it
// prints those before the failure and returns the error.
func (p *Printer[T]) Print(items iter.Seq2[T, error]) (err error) {
	var item T
	for item, err = range items {
		if err != nil {
			break
		}
		p.add(&item)
		if p.lines.Len() >= writeSize {
			if err := p.write(); err != nil {
				return err
			}
		}
	}
	p.table.flush()
	return cmp.Or(p.write(), err)
}

func (p *Printer[T]) write() error {
	_, err := p.lines.WriteTo(p.out)
	return err
}

func (p *Printer[T]) add(item *T) {
	switch p.format {
	case Table:
		p.table.add(p.cells(func(c column[T]) string {
			text := cmp.Or(c.text(item), "-")
			if c.clipped {
				return safetext.Clip(text, clipBytes)
			}
			return safetext.Flat(text)
		}))
	case CSV:
		p.addCSV(p.cells(func(c column[T]) string { return safetext.Cell(c.text(item)) }))
	case JSONL:
		p.lines.Write(appendObject(p.lines.AvailableBuffer(), p.columns, item))
	}
}

func (p *Printer[T]) cells(of func(column[T]) string) []string {
	cells := make([]string, len(p.columns))
	for i, c := range p.columns {
		cells[i] = of(c)
	}
	return cells
}

func (p *Printer[T]) addCSV(cells []string) {
	_ = p.csv.Write(cells) // a buffer takes everything
	p.csv.Flush()
}
