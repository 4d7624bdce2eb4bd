package safetext

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// The markers that stand for masked and for cut text. Only the relay may write
// them, so where the agent's text holds the like, its bracket is escaped.
const (
	maskOpen  = "[masked "
	maskClose = " chars]"
	cutClose  = " chars cut]"
	// maxMarker is the length of a mask's marker with a count of nine digits.
	maxMarker = len(maskOpen) + 9 + len(maskClose)
)

// EscapedBracket takes the place of the bracket that opens an imitated marker.
const EscapedBracket = `\x5b`

// Marker returns what stands in place of a secret.
func Marker(secret string) string {
	return maskOpen + strconv.Itoa(utf8.RuneCountInString(secret)) + maskClose
}

func cutMarker(chars int) string { return "[" + strconv.Itoa(chars) + cutClose }

// maskLength returns the length of the mask's marker that s starts with, or 0.
func maskLength(s string) int {
	count, ok := strings.CutPrefix(s[:min(len(s), maxMarker)], maskOpen)
	if n := digits.prefix(count); ok && n > 0 && strings.HasPrefix(count[n:], maskClose) {
		return len(maskOpen) + n + len(maskClose)
	}
	return 0
}

// readsAsMask reports whether a bracket followed by s would pass for a mask's
// marker. It is looser than maskLength, as a reader is.
func readsAsMask(s string) bool {
	if !hasPrefixFold(s, "masked") {
		return false
	}
	s = s[len("masked"):]
	return digits.prefix(s[blanks.prefix(s):]) > 0
}

// readsAsCut is readsAsMask for the marker of a cut.
func readsAsCut(s string) bool {
	n := digits.prefix(s)
	return n > 0 && hasPrefixFold(s[n:], strings.TrimSuffix(cutClose, "]"))
}

// isEscapedImitation reports whether s starts with what Mask makes of an imitated marker.
func isEscapedImitation(s string) bool {
	rest, ok := strings.CutPrefix(s, EscapedBracket)
	return ok && readsAsMask(rest)
}

// maskAround returns the marker that a cut at offset i would split, or the empty span at i.
func maskAround(s string, i int) span {
	from := max(0, i-maxMarker)
	if open := strings.LastIndexByte(s[from:i], '['); open >= 0 {
		if start := from + open; start+maskLength(s[start:]) > i {
			return span{start, start + maskLength(s[start:])}
		}
	}
	return span{i, i}
}
