package safetext

import "strings"

// A match is a row of the table on its way through a text. Its value is judged only
// once the whole row has fitted, since the slot may come first, as in "echo … | sudo -S".
type match struct {
	terms []term // those that are left
	at    int    // the offset in the text at which they must fit
	// depth is how many quotes were open where it began to wait.
	depth int
	// slot is set once the row's slot has been passed, with what stood there.
	slot  *slot
	value value
	kind  kind
	odds  odds
}

// advance reports whether the rest of a row fits the text. At a "..." it leaves the row waiting.
func (sc *scanner) advance(m *match) bool {
	s := sc.text
	for j := range m.terms {
		t, end := &m.terms[j], m.at
		if t.slot.role == sqlSlot || t.slot.role == blockSlot {
			m.at = skipSpace(s, end)
		} else if t.afterGap {
			m.at = skipGap(s, end, t.form == literal || t.slot.needsQuotes)
		}
		fits := true
		switch t.form {
		case literal:
			m.at, fits = t.literalEnd(s, m.at)
		case anyArgument:
			m.at, fits = argumentEnd(s, m.at)
		case endOfLine:
			fits = m.at == len(s) || unitAt(s, m.at).r == '\n' || unitAt(s, m.at).r == '\r'
		case anyName:
			fits = m.readName(s)
		case restOfCommand:
			if m.at > end || !alphanumerics[s[end-1]] { // the program is no scheme or folder
				m.terms = m.terms[j+1:]
				sc.wait(*m)
			}
			return false
		case valueSlot:
			fits = sc.fill(m, t, end)
			if j+1 < len(m.terms) {
				m.at = m.value.end + len(m.value.quote)
			}
		}
		if !fits || m.at > len(s) {
			return false
		}
	}
	return true
}

// readName passes over a secret's name, and takes its kind.
func (m *match) readName(s string) bool {
	m.at += quoteLength(s, m.at)
	m.at += nameChars.prefix(window(s, m.at, maxJudged))
	name := nameEnding(s[:m.at])
	if name == nil || name.kind == noSecret {
		return false
	}
	m.kind = name.kind
	return true
}

// nameChars include the ":" of a section in .NET, as in Db:Password.
var nameChars = newCharset(letterList + digitList + "-_.:/")

// fill reads the value for a slot, and reports whether the text has one there. The term before it ended at offset previous.
func (sc *scanner) fill(m *match, t *term, previous int) bool {
	s, slot := sc.text, &t.slot
	m.slot, m.odds = slot, slot.odds
	if slot.role >= operandsSlot { // it only marks a place
		return !t.afterGap || m.at > previous
	}
	if slot.kind != noSecret {
		m.kind = slot.kind
	}
	// Where the row has a space and the text has none, only an option or SQL's quote has a value.
	isTouching := t.afterGap && m.at == previous && alphanumerics[byteAt(s, previous-1)]
	switch {
	case !isTouching, slot.role == sqlSlot:
	case !t.afterOption, slot.role == noneSlot:
		return false
	case byteAt(s, m.at) == '=':
		m.at++
	default:
		m.odds = min(m.odds, likely) // -pX may be a longer option, such as -port
	}
	if m.at >= len(s) || !t.afterGap && unitAt(s, m.at).isSpace() {
		return false
	}

	m.value = sc.valueAt(m.at, m.kind)
	text, quote := sc.head(m.value), m.value.quote
	// A quoted value is no variable, so the row's doubt about that falls away.
	if isAssigned := byteAt(s, previous-1) == '='; quote != "" && !slot.needsQuotes && (m.odds == likely || isAssigned) {
		m.odds = certain
	}
	switch {
	case slot.role == sqlSlot:
		return quote != "" && unitAt(quote, 0).r == '\'' && (!isTouching || m.value.isString)
	case slot.role == wordSlot:
		return m.kind == password && !capitals.occursIn(text) && lastByte(text) != ','
	case slot.needsQuotes:
		return quote != ""
	}
	// After a space, the next option is no value, and neither is a port.
	isOption := byteAt(text, 0) == '-' && readsAsName(text, 8)
	return !t.afterGap || !isOption && (!t.afterOption || !isPort(text))
}

// isPort reports whether s is a port or a mapping of ports, which -p means to other programs.
func isPort(s string) bool {
	s = strings.TrimSuffix(strings.TrimSuffix(s, "/tcp"), "/udp")
	host, port, isMapping := strings.Cut(s, ":")
	return len(s) <= 5 && digits.spells(s) || isMapping && strings.Trim(port, digitList+":") == "" && (strings.Trim(host, digitList+".") == "" || host[0] == '$')
}

// literalEnd returns the end of whichever of the term's words stands whole at offset i.
func (t *term) literalEnd(s string, i int) (int, bool) {
	if t.afterGap {
		i += quoteLength(s, i)
	}
	for _, word := range t.words {
		end := spelledAt(s, i, word)
		switch isShortOption := len(word) == 2 && word[0] == '-'; {
		case strings.HasPrefix(word, "-*"): // an option that may end a cluster, as u does in -sSu
			cluster := window(s, i+1, 6)
			n := strings.IndexByte(cluster[:letters.prefix(cluster)], word[2])
			end = i + n + 2
			if byteAt(s, i) == '-' && (n == 0 || n > 0 && byteAt(s, end) == ' ') {
				return end, true
			}
			continue
		case end < 0, isShortOption && !strings.HasPrefix(s[i:], word):
			continue
		case isShortOption && t.beforeValue: // it may be attached
			return end, true
		case hasPrefixFold(s[end:], ".exe"):
			end += len(".exe")
		}
		if !t.beforeGap || !alphanumerics[lastByte(word)] || !dotted[byteAt(s, end)] {
			return end, true
		}
	}
	return i, false
}

// skipGap returns the offset after what separates two terms at i: the end of a quoted
// name, the comma of a list, blanks and a continued line. If the gap is wide, it also
// takes any comma and any line break, which must never come before a bare value.
func skipGap(s string, i int, isWide bool) int {
	if alphanumerics[byteAt(s, i-1)] {
		end := max(i+quoteLength(s, i), spelledAt(s, i, "`"))
		if isOneOf(byteAt(s, end), ",:=] \r\n") {
			i = end
		}
		if byteAt(s, i) == ']' {
			i++
		}
	}
	if byteAt(s, i) == ',' && (isWide || unitBefore(s, i).isQuote()) {
		return skipSpace(s, i+1)
	}
	if isWide {
		i = skipSpace(s, i)
	}
	i += blanks.prefix(window(s, i, maxJudged))
	if isOneOf(byteAt(s, i), continuers) && blanks[byteAt(s, i-1)] {
		if end := i + unitAt(s, i).width; max(spelledAt(s, end, "\n"), spelledAt(s, end, "\r\n")) > 0 {
			return skipSpace(s, end)
		}
	}
	return i
}

// argumentEnd returns the end of the argument that starts at offset i, if there is a short one.
func argumentEnd(s string, i int) (int, bool) {
	var quote rune
	for end := i; end < min(len(s), i+maxJudged); {
		switch u := unitAt(s, end); {
		case u.isQuote() && quote == 0:
			quote = u.r
		case u.r == quote:
			quote = 0
		case quote == 0 && !u.inURL && (u.isSpace() || isOperator(u.r) || u.r == ','):
			return end, end > i
		}
		end += unitAt(s, end).width
	}
	return i, false
}
