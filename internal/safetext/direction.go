package safetext

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"
)

// Left alone, right-to-left letters pull the quotes, operators and numbers between
// them into their own order, so that 'א' < 'ב' is drawn with its sides swapped.
// Each word is therefore isolated: it reads from the right, and the words stay in the
// order in which they run. A sentence is harder to read so, but nothing tells its words
// from the operands of a command such as mv.

const (
	isolateRightToLeft   = "\u2067"
	isolateByFirstLetter = "\u2068"
	endIsolate           = "\u2069"
)

// isRightToLeft includes Arabic digits, which reorder their neighbours as the letters do.
func isRightToLeft(r rune) bool {
	if r < '\u0590' {
		return false
	}
	properties, _ := bidi.LookupRune(r)
	class := properties.Class()
	return (class == bidi.R || class == bidi.AL || class == bidi.AN) && !isInvisible(r)
}

// inRightToLeftWord reports whether r goes on with a right-to-left word. Persian digits are
// not right-to-left themselves.
func inRightToLeftWord(r rune) bool {
	return isRightToLeft(r) || r == nonJoiner || r == joiner || unicode.IsMark(r) || '۰' <= r && r <= '۹'
}

// isolateLines lets each line that holds right-to-left text take the direction of its first letter.
func isolateLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		if strings.ContainsFunc(line, isRightToLeft) {
			lines[i] = isolateByFirstLetter + line + endIsolate
		}
	}
	return strings.Join(lines, "\n")
}
