package safetext

import (
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gaterelay/internal/respell"
)

// Piece is a stretch of text as it is shown.
type Piece struct {
	Text string
	// Change says what Text stands for, if it is an escape or a marker.
	Change Changes
	// RightToLeft is set on a word that must be isolated from what is around it.
	RightToLeft bool
}

// Layout says what becomes of line breaks and tabs.
type Layout bool

// The layouts.
const (
	OneLine   Layout = false // they are shown as \n and \t
	ManyLines Layout = true  // they are kept
)

// Pieces returns a part of s for a page, which can set the escapes and markers apart. The rest
// of s is context, so a look-alike is still seen for one.
func Pieces(s string, part respell.Span, layout Layout) iter.Seq[Piece] {
	return pieces(s, span{part.Start, part.End}, layout)
}

// Inspect returns the changes that Pieces would show.
func Inspect(s string) Changes {
	var all Changes
	for found := range alterations(s, span{0, len(s)}, ManyLines) {
		all |= found.change
	}
	return all
}

// Hidden reports whether s holds a hidden character or a look-alike, which Escape would reveal.
func Hidden(s string) bool { return Inspect(s).Has(EscapedHidden | EscapedLookAlike) }

// Deceptive reports whether s could be taken for another text. It is for a decision
// that no person checks, so it is stricter than Hidden: a joiner, a selector or a
// carriage return counts even in ordinary spelling. It lets pass only newlines, tabs
// and the selector that gives a symbol such as ❤ its colour.
func Deceptive(s string) bool {
	for i, r := range s {
		isPlain := ' ' <= r && r <= '~' || r == '\n' || r == '\t'
		if !isPlain && isInvisible(r) && (r != emojiStyle || !unicode.Is(unicode.So, lastRune(s[:i]))) {
			return true
		}
	}
	return Hidden(s)
}

// Escape replaces hidden characters, look-alikes and invalid UTF-8 with escapes
// such as \x1b and \u202e. It keeps line breaks and tabs.
func Escape(s string) string { return escape(s, ManyLines) }

// Flat is Escape for a single line: it escapes line breaks and tabs too.
func Flat(s string) string { return escape(s, OneLine) }

// formulaStart also looks after a semicolon, where many spreadsheets start a new cell.
var formulaStart = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@＝＋－＠])`)

// Cell is Flat for a spreadsheet, which would run a leading =, +, - or @ as a formula.
func Cell(s string) string {
	s = Flat(s)
	if s == "" || alphanumerics[s[0]] && !strings.Contains(s, ";") {
		return s
	}
	return formulaStart.ReplaceAllString(s, "$1'$2")
}

func escape(s string, layout Layout) string {
	var out strings.Builder
	done := 0
	for found := range alterations(s, span{0, len(s)}, layout) {
		if !found.change.Has(MaskedSecret | EscapedImitation) {
			out.WriteString(s[done:found.start])
			out.WriteString(found.shown)
			done = found.end
		}
	}
	if done == 0 {
		return s
	}
	return out.String() + s[done:]
}

// pieces shows a part of s. The rest of s is context, so a cut turns no spelling into hidden text.
func pieces(s string, part span, layout Layout) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		done := part.start
		// unaltered yields the text up to an offset, with each right-to-left word apart.
		unaltered := func(to int) bool {
			for done < to {
				start, end := to, to
				if i := strings.IndexFunc(s[done:to], isRightToLeft); i >= 0 {
					start = done + i
					end = to - len(strings.TrimLeftFunc(s[start:to], inRightToLeftWord))
				}
				if done < start && !yield(Piece{Text: s[done:start]}) || start < end && !yield(Piece{Text: s[start:end], RightToLeft: true}) {
					return false
				}
				done = end
			}
			return true
		}
		for found := range alterations(s, part, layout) {
			if !unaltered(found.start) || !yield(Piece{Text: found.shown, Change: found.change}) {
				return
			}
			done = found.end
		}
		unaltered(part.end)
	}
}

// An alteration is a span of the text that is shown as an escape, or is a marker.
type alteration struct {
	span
	shown  string
	change Changes // none for a line break or a tab that is escaped only to keep to one line
}

// unremarkable holds the ASCII that can start no alteration outside a word of mixed scripts.
var unremarkable = newCharset(letterList + digitList + " !\"#$%&'()*+,-./:;<=>?@]^_`{|}~")

// alterations finds, in order, what is shown differently in a part of s.
func alterations(s string, part span, layout Layout) iter.Seq[alteration] {
	return func(yield func(alteration) bool) {
		var current word
		for i := part.start; i < part.end; {
			if i >= current.end {
				plain := s[i : i+unremarkable.prefix(s[i:part.end])]
				i += len(plain)
				if i == part.end {
					return
				}
				if r := firstRune(s[i:]); r >= utf8.RuneSelf && isWordPart(r) {
					current = wordAt(s, i)
					i = max(i-len(plain), min(i, current.start)) // back to its start, since its ASCII letters may be the odd ones
				}
			}
			found := alterationAt(s, i, &current, layout)
			if found.shown != "" && !yield(found) {
				return
			}
			i = found.end
		}
	}
}

// alterationAt looks at the character at offset i. If that is shown as it is, the result has only a span.
func alterationAt(s string, i int, current *word, layout Layout) alteration {
	r, size := utf8.DecodeRuneInString(s[i:])
	here := span{i, i + size}
	escaped := func(change Changes) alteration { return alteration{here, escapeOf(r), change} }
	switch {
	case r == utf8.RuneError && size == 1:
		return alteration{here, fmt.Sprintf(`\x%02x`, s[i]), EscapedHidden}
	case r == '[':
		if n := maskLength(s[i:]); n > 0 {
			return alteration{span{i, i + n}, s[i : i+n], MaskedSecret}
		}
		if readsAsCut(s[here.end:]) {
			return alteration{here, EscapedBracket, EscapedImitation}
		}
	case r == '\\':
		if isEscapedImitation(s[i:]) {
			return alteration{span{i, i + len(EscapedBracket)}, EscapedBracket, EscapedImitation}
		}
	case r == '\n', r == '\t', r == '\r' && isSpelling(s, i, r):
		if layout == OneLine {
			return escaped(0)
		}
	case isInvisible(r):
		if !isSpelling(s, i, r) {
			return escaped(EscapedHidden)
		}
	case i < current.end:
		if current.isLookAlike(s, i, r) {
			return escaped(EscapedLookAlike)
		}
	case r >= utf8.RuneSelf && isLookAlikeSign(s, i, r):
		return escaped(EscapedLookAlike)
	}
	return alteration{span: here}
}

func escapeOf(r rune) string {
	if isASCIILetter(r) {
		return fmt.Sprintf(`\u%04x`, r)
	}
	quoted := strconv.QuoteRuneToASCII(r)
	return quoted[1 : len(quoted)-1]
}
