// Package respell rewrites a text and remembers where each part came from, so that what is
// found in the rewriting, such as a secret, can be found in the original too.
package respell

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
)

// Span is the range [Start, End) of a text's bytes.
type Span struct{ Start, End int }

// In returns the span's part of a text.
func (s Span) In(text string) string { return text[s.Start:s.End] }

// Shift returns the span moved on by n bytes.
func (s Span) Shift(n int) Span { return Span{s.Start + n, s.End + n} }

// Merge puts spans in order, and joins those that overlap or touch. It reuses their memory.
func Merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := spans[:0]
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, next.End)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// Text is a text that was made from another. It is not safe for concurrent use.
type Text struct {
	text         string
	replacements iter.Seq2[Span, string]
	// edits are worked out only when Source needs them. It seldom does, and they may take many
	// times the memory of the text.
	edits []edit
}

// edit says that a span of the original became a span of the new text.
type edit struct{ from, to Span }

// Replace returns a text with some of its spans replaced. They come in order, do not overlap,
// and are the same each time that they are read.
func Replace(original string, replacements iter.Seq2[Span, string]) *Text {
	var out strings.Builder
	done, changed := 0, false
	for span, with := range replacements {
		out.WriteString(original[done:span.Start])
		out.WriteString(with)
		done, changed = span.End, true
	}
	if !changed {
		return &Text{text: original}
	}
	out.WriteString(original[done:])
	return &Text{text: out.String(), replacements: replacements}
}

func (t *Text) String() string { return t.text }

// Source returns the span of the original that a span of the text, which is not empty, came
// from. It never splits what was replaced.
func (t *Text) Source(s Span) Span {
	if t.edits == nil && t.replacements != nil {
		growth := 0
		for span, with := range t.replacements {
			t.edits = append(t.edits, edit{from: span, to: Span{End: len(with)}.Shift(span.Start + growth)})
			growth += len(with) - (span.End - span.Start)
		}
	}
	return Span{t.sourceOfByte(s.Start).Start, t.sourceOfByte(s.End - 1).End}
}

func (t *Text) sourceOfByte(i int) Span {
	later := sort.Search(len(t.edits), func(n int) bool { return t.edits[n].to.Start > i })
	if later == 0 {
		return Span{i, i + 1}
	}
	last := t.edits[later-1]
	if i < last.to.End {
		return last.from
	}
	return Span{i, i + 1}.Shift(last.from.End - last.to.End)
}
