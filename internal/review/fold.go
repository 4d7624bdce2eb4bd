package review

import (
	"html/template"
	"strings"
	"unicode"
	"unicode/utf8"

	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

// Whatever is long shows its start and its end, and the rest opens in place, at full length. So
// the buttons stay near, and nothing is read through a box that scrolls.

// room is an amount of text.
type room struct{ characters, lines int }

// foldRooms are what a long text keeps in view at its start. It keeps half as much at its end.
var foldRooms = map[safetext.Layout]room{safetext.ManyLines: {400, 8}, safetext.OneLine: {140, 140}}

// start returns the length of as much of a text's start as fits.
func (r room) start(text string) int {
	characters, lines := 0, 1
	for i, c := range text {
		characters++
		if c == '\n' {
			lines++
		}
		if characters > r.characters || lines > r.lines {
			return safetext.CutAt(text, i)
		}
	}
	return len(text)
}

// end returns the offset from which the rest of a text fits.
func (r room) end(text string) int {
	at, lines := len(text), 1
	for characters := 0; at > 0 && characters < r.characters; characters++ {
		c, size := utf8.DecodeLastRuneInString(text[:at])
		if c == '\n' {
			lines++
		}
		if lines > r.lines {
			break
		}
		at -= size
	}
	return safetext.CutAt(text, at)
}

// clip returns the start of some of the agent's text, for one line, and "…" if there is more.
func clip(text string, maxCharacters int) string {
	if n := (room{maxCharacters, maxCharacters + 1}).start(text); n < len(text) {
		return text[:n] + "…"
	}
	return text
}

// fold returns all of some of the agent's text, as HTML that is not for a paragraph or a heading.
func fold(text string, layout safetext.Layout) template.HTML {
	var out markupBuilder
	out.fold(text, respell.Span{End: len(text)}, layout)
	return out.HTML()
}

func (out *markupBuilder) fold(text string, part respell.Span, layout safetext.Layout) {
	shown, r := part.In(text), foldRooms[layout]
	if (room{2 * r.characters, 2 * r.lines}).start(shown) == len(shown) {
		out.quote(text, part, layout)
		return
	}
	// Blank lines at the end must not take the place of the last words.
	if words := len(strings.TrimRightFunc(shown, unicode.IsSpace)); words > 0 && len(shown)-words > 2 {
		out.fold(text, respell.Span{Start: part.Start, End: part.Start + words}, layout)
		out.fold(text, respell.Span{Start: part.Start + words, End: part.End}, layout)
		return
	}
	rest := respell.Span{Start: part.Start + r.start(shown), End: part.Start + room{r.characters / 2, r.lines / 2}.end(shown)}
	out.quote(text, respell.Span{Start: part.Start, End: rest.Start}, layout)
	out.folded(size(strings.TrimPrefix(strings.TrimSuffix(rest.In(text), "\n"), "\n")), func() { out.quote(text, rest, layout) })
	out.quote(text, respell.Span{Start: rest.End, End: part.End}, layout)
}

// folded adds something that opens at a tap. What names it is the relay's own text.
func (out *markupBuilder) folded(what string, add func()) {
	out.WriteString(`<details class="fold"><summary><span>Not shown: </span>` + what + `</summary>`)
	add()
	out.WriteString("</details>")
}

// size tells the reader how much there is, in case blank lines push some out of sight.
func size(text string) string {
	characters := count(utf8.RuneCountInString(text), "character")
	if breaks := strings.Count(text, "\n"); breaks > 0 {
		return count(breaks+1, "line") + ", " + characters
	}
	return characters
}

// foldedList is a list whose Rest opens at a tap.
type foldedList[T any] struct{ Start, Rest, End []T }

// foldList keeps a number of items in view at the start of a long list, and its last.
func foldList[T any](items []T, start int) foldedList[T] {
	if len(items) <= start+2 {
		return foldedList[T]{Start: items}
	}
	return foldedList[T]{items[:start], items[start : len(items)-1], items[len(items)-1:]}
}
