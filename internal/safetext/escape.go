// Package safetext makes text that an agent wrote safe to show to a person: it
// masks credentials, reveals hidden characters, defangs links and cuts to size.
// Whatever it leaves out, it says how much.
package safetext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	emojiStyle   = '\uFE0F'
	brailleBlank = '\u2800'
)

// invisible holds the characters that draw nothing or move the text around them.
var invisible = []*unicode.RangeTable{
	unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp,
	unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point,
}

// Hidden reports whether s holds a character that Escape would reveal.
func Hidden(s string) bool { return indexHidden(s, true) >= 0 }

// Escape replaces hidden characters and invalid UTF-8 with escapes such as
// \x1b and \u202e. It keeps newlines and tabs.
func Escape(s string) string { return escape(s, true) }

// Flat is Escape for a single line: it escapes newlines and tabs too.
func Flat(s string) string { return escape(s, false) }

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

func escape(s string, keepLayout bool) string {
	i := indexHidden(s, keepLayout)
	if i < 0 {
		return s
	}
	out := make([]byte, 0, len(s)+16)
	for ; i >= 0; i = indexHidden(s, keepLayout) {
		out = append(out, s[:i]...)
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError {
			out = fmt.Appendf(out, `\x%02x`, s[i])
		} else {
			quoted := strconv.QuoteRuneToASCII(r)
			out = append(out, quoted[1:len(quoted)-1]...)
		}
		s = s[i+size:]
	}
	return string(append(out, s...))
}

func indexHidden(s string, keepLayout bool) int {
	for i := 0; i < len(s); {
		c := s[i]
		if ' ' <= c && c <= '~' || keepLayout && (c == '\n' || c == '\t') {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || hiddenAfter(s[:i], r) {
			return i
		}
		i += size
	}
	return -1
}

func hiddenAfter(before string, r rune) bool {
	switch {
	case r == emojiStyle: // an ordinary part of emoji such as the red heart
		symbol, _ := utf8.DecodeLastRuneInString(before)
		return symbol == utf8.RuneError || symbol == brailleBlank || !unicode.Is(unicode.So, symbol)
	case r == brailleBlank, '\u2000' <= r && r <= '\u200A': // blanks, down to a hair's width
		return true
	}
	return unicode.In(r, invisible...)
}
