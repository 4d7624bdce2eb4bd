package safetext

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line returns s escaped, defanged and on one line of at most maxBytes, which
// must be 24 or more. Longer text keeps its head and its tail around a marker
// such as "[120 chars cut]".
func Line(s string, maxBytes int) string { return Block(s, maxBytes, 1) }

// Block is like Line but keeps up to maxLines lines, the marker's included.
func Block(s string, maxBytes, maxLines int) string {
	// Each piece is defanged after it is cut, since a cut can turn
	// "example.comet" into a host.
	render := func(piece string) string { return defang(escape(piece, maxLines > 1)) }
	if len(s) <= maxBytes && (maxLines <= 1 || strings.Count(s, "\n") < maxLines) {
		if whole := render(s); len(whole) <= maxBytes {
			return whole
		}
	}

	gap, headLines, tailLines := " ", 1, 1
	if maxLines >= 3 {
		gap, tailLines = "\n", max(1, (maxLines-1)/3)
		headLines = maxLines - 1 - tailLines
	}
	if maxLines <= 1 { // newlines are escaped, so only bytes count
		headLines, tailLines = maxBytes, maxBytes
	}
	marker := func(cut int) string { return gap + "[" + strconv.Itoa(cut) + " chars cut]" + gap }
	room := max(0, maxBytes-len(marker(len(s))))

	head, headLen := fit(room-room/3, render, func(n int) string { return headOf(s, n, headLines) })
	rest := s[headLen:]
	tail, tailLen := fit(room-len(head), render, func(n int) string { return tailOf(rest, n, tailLines) })
	return head + marker(utf8.RuneCountInString(rest[:len(rest)-tailLen])) + tail
}

// fit shrinks a piece until its rendering fits in room. It returns the
// rendering and the length of the piece.
func fit(room int, render func(string) string, take func(maxBytes int) string) (string, int) {
	for n := room; ; {
		piece := take(n)
		shown := render(piece)
		if len(shown) <= room {
			return shown, len(piece)
		}
		n = len(piece) * room / len(shown)
	}
}

// headOf never returns all of s, and nor does tailOf: a marker always stands for something.
func headOf(s string, maxBytes, maxLines int) string {
	end := max(0, min(maxBytes, len(s)*2/3))
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	for i := range end {
		if s[i] == '\n' {
			if maxLines--; maxLines == 0 {
				return s[:i]
			}
		}
	}
	return s[:end]
}

func tailOf(s string, maxBytes, maxLines int) string {
	start := min(len(s), max(1, len(s)-maxBytes))
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	for i := len(s) - 1; i >= start; i-- {
		if s[i] == '\n' {
			if maxLines--; maxLines == 0 {
				return s[i+1:]
			}
		}
	}
	return s[start:]
}
