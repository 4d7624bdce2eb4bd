package safetext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A unit is one character of a text, and its width in bytes. JSON or a URL may spell it as
// an escape, so the scanner reads units where it would otherwise read bytes.
type unit struct {
	r     rune
	width int
	// inURL is set for the likes of %3B, which ends nothing where it stands.
	inURL bool
}

// unitAt returns the unit that starts at offset i, which must be within s.
func unitAt(s string, i int) unit {
	switch c, next := s[i], byteAt(s, i+1); {
	case c == '\\' && next == 'u' && hexDigits.prefix(window(s, i+2, 4)) == 4: // a control character
		code, _ := strconv.ParseUint(s[i+2:i+6], 16, 16) // four hex digits always parse
		return unit{r: rune(code), width: 6}
	case c == '\\' && next == '\\' && strings.HasPrefix(s[i+2:], "u00") && hexDigits.prefix(window(s, i+5, 2)) == 2: // JSON in JSON
		return unit{r: unitAt(s, i+1).r, width: 7}
	case c == '\\' && isOneOf(next, "nrt"):
		return unit{r: rune("\n\r\t"[strings.IndexByte("nrt", next)]), width: 2}
	case c == '\\' && isOneOf(next, `"'/\`):
		return unit{r: rune(next), width: 2}
	case c == '%' && hexDigits.prefix(window(s, i+1, 2)) == 2:
		if code, _ := strconv.ParseUint(s[i+1:i+3], 16, 8); code < utf8.RuneSelf && !alphanumerics[code] {
			return unit{r: rune(code), width: 3, inURL: true}
		}
	}
	r, width := utf8.DecodeRuneInString(s[i:])
	return unit{r: r, width: width}
}

// unitBefore returns the unit that ends at offset i, or none.
func unitBefore(s string, i int) unit {
	for _, width := range [...]int{len(`\u0000`), len(`\n`)} {
		if byteAt(s, i-width) == '\\' && unitAt(s, i-width).width == width {
			return unitAt(s, i-width)
		}
	}
	return unit{r: rune(byteAt(s, i-1)), width: min(i, 1)}
}

// spelledAt returns the end of word if it stands at offset i, in any case and with any
// of JSON's escapes, or -1.
func spelledAt(s string, i int, word string) int {
	for j := range len(word) {
		u := unit{r: rune(byteAt(s, i)), width: 1}
		if u.r == '\\' {
			u = unitAt(s, i)
		}
		if c := rune(word[j]); u.r != c && (!letters[c] || u.r != c^0x20) {
			return -1
		}
		i += u.width
	}
	return i
}

// isWord reports whether the unit is syntax in no language that a call is written in.
func (u unit) isWord() bool {
	if u.r < utf8.RuneSelf {
		return alphanumerics[u.r] || u.r == '_' && !u.inURL
	}
	return isWordPart(u.r) && !isInvisible(u.r)
}

func (u unit) isQuote() bool { return !u.inURL && (u.r == '"' || u.r == '\'') }

func (u unit) isSpace() bool { return !u.inURL && (unicode.IsSpace(u.r) || unicode.IsControl(u.r)) }

// quoteLength returns the length of the quote at offset i, however deeply it is escaped, or 0.
func quoteLength(s string, i int) int {
	n := 0
	for n < 6 && strings.HasPrefix(s[min(i+n, len(s)):], `\\`) {
		n += 2
	}
	if i+n < len(s) {
		if u := unitAt(s, i+n); u.isQuote() && (n == 0 || u.width > 1) {
			return n + u.width
		}
	}
	return 0
}

// skipSpace returns the offset after the white space at i.
func skipSpace(s string, i int) int {
	for limit := min(len(s), i+maxJudged); i < limit; {
		u := unitAt(s, i)
		if !u.isSpace() {
			break
		}
		i += u.width
	}
	return i
}

// A quoteTracker follows a text's quotes as a shell does, and one level inside them,
// to tell a quote that opens a value from one that closes a string. It only moves
// forward: asked about an earlier offset, it answers for where it is.
type quoteTracker struct {
	at           int
	outer, inner rune
	// isUnsure is set once the text may have a quote that its reader does not count: one in a
	// comment or a here-document, which is left open at the line's end, or in a substitution.
	isUnsure bool
}

var quoteSyntax = newCharset("\"'\\\n$`/")

// depthAt returns how many quotes are open at offset i.
func (q *quoteTracker) depthAt(s string, i int) int {
	for q.at < i {
		if !quoteSyntax[s[q.at]] {
			q.at++
			continue
		}
		u := unitAt(s, q.at)
		q.isUnsure = q.isUnsure || q.isMisledBy(s[q.at:], u)
		if q.outer == '\'' && u.r == '\'' && u.width == 2 { // no escape holds in single quotes
			u = unit{r: '\\', width: 1}
		}
		q.at += u.width
		switch {
		case !u.isQuote():
		case u.width == 1 && q.outer == 0:
			q.outer, q.inner = u.r, 0
		case u.width == 1 && q.outer == u.r:
			q.outer, q.inner = 0, 0
		case q.inner == u.r:
			q.inner = 0
		case q.inner == 0 && q.outer != 0:
			q.inner = u.r
		}
	}
	switch {
	case q.inner != 0:
		return 2
	case q.outer != 0:
		return 1
	}
	return 0
}

// isMisledBy reports whether quotes may pair otherwise after u, which s starts with.
func (q *quoteTracker) isMisledBy(s string, u unit) bool {
	switch {
	case u.r == '\n':
		return q.inner != 0 || q.outer != 0 && u.width == 1
	case u.r == '`', strings.HasPrefix(s, "$("):
		return q.outer == '"'
	case strings.HasPrefix(s, "/*"):
		comment, _, isClosed := strings.Cut(window(s, 0, maxJudged), "*/")
		return isClosed && strings.ContainsAny(comment, `'"\`) || !isClosed && q.outer == 0
	case u.r == '\\' && q.inner == '\'':
		return quoteLength(s, u.width) > 0
	}
	return strings.HasPrefix(s, `\'`) && q.outer == '\'' // an escape to MySQL, and in $'…'
}

// opensAt reports whether the quote at offset i surely opens a string. It leaves the tracker where it is.
func (q *quoteTracker) opensAt(s string, i int) bool {
	if q.at > i {
		return false
	}
	ahead := *q
	before := ahead.depthAt(s, i)
	return ahead.depthAt(s, i+quoteLength(s, i)) > before && !ahead.isUnsure
}
