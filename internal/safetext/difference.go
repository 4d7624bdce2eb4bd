package safetext

import (
	"strings"
	"unicode/utf8"

	"gaterelay/internal/respell"
)

// shortWord is the most bytes by which a difference grows at either end, to take in a whole word.
const shortWord = 20

// Difference returns the parts of two texts that lie between their common start and their
// common end. One is empty where the other text only adds to it. They split no character,
// marker or short word, so that 9800 differs from 9700 as a whole.
func Difference(a, b string) (inA, inB respell.Span) {
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	if a != b {
		head = min(unbrokenAt(a, head).start, unbrokenAt(b, head).start)
		tail = min(len(a)-unbrokenAt(a, len(a)-tail).end, len(b)-unbrokenAt(b, len(b)-tail).end)
	}
	return respell.Span{Start: head, End: len(a) - tail}, respell.Span{Start: head, End: len(b) - tail}
}

// unbrokenAt returns the marker, short word or character that a cut at offset i would split,
// or the empty span at i.
func unbrokenAt(s string, i int) span {
	if marker := maskAround(s, i); marker.start < i {
		return marker
	}
	char := span{i, i}
	for char.start > max(0, i-utf8.UTFMax) && char.start < len(s) && !utf8.RuneStart(s[char.start]) {
		char.start--
	}
	for char.end < min(len(s), i+utf8.UTFMax) && !utf8.RuneStart(s[char.end]) {
		char.end++
	}
	from, to := max(0, char.start-shortWord), min(len(s), char.end+shortWord)
	word := span{
		from + len(strings.TrimRightFunc(s[from:char.start], isWordPart)),
		to - len(strings.TrimLeftFunc(s[char.end:to], isWordPart)),
	}
	if word.start < i && i < word.end && word.end-word.start <= shortWord {
		return word
	}
	return char
}

// CutAt returns the nearest offset, at or before i, where s can be cut without splitting a
// character, a marker or a short word.
func CutAt(s string, i int) int {
	if i >= len(s) {
		return len(s)
	}
	return unbrokenAt(s, i).start
}
