package safetext

import "strings"

// This file keeps the promise that a mask does not change what a call appears to do.
// It rests on two rules, which hold whatever cue led to a value:
//
//   - A value ends where it turns into code: at a blank, a comment, a ".." segment,
//     a substitution or the next parameter.
//   - Only the words of a value are hidden, never the symbols between them. After a
//     symbol that could start a command or a path, a word that could be one stays too.

// A value is a stretch of text that may be a secret.
type value struct {
	span
	kind kind
	// quote is the quote that it is written in, as the text spells it.
	quote string
	// isString is set if the quote surely opens a string, so that symbols in it are data.
	isString bool
	// goesOn is set if the value may go on past end, which is as far as it has been read.
	goesOn bool
	// alphabet is set for a token whose characters are known. It ends where they do.
	alphabet *charset
}

// head returns as much of the value as is judged.
func (sc *scanner) head(v value) string { return sc.text[v.start:min(v.end, v.start+maxJudged)] }

// valueAt returns the value that starts at offset i, with or without a quote.
func (sc *scanner) valueAt(i int, k kind) value {
	s := sc.text
	i = min(i, len(s))
	if isOneOf(byteAt(s, i), "NEbr") && quoteLength(s, i+1) > 0 { // a string's prefix in SQL or Python
		i++
	}
	if strings.HasPrefix(s[i:], `"""`) {
		i += 2
	}
	n := quoteLength(s, i)
	sc.quotes.depthAt(s, sc.at) // so that it has little way to look ahead
	v := value{span: span{i + n, i + n}, kind: k, quote: s[i : i+n], isString: n > 0 && sc.quotes.opensAt(s, i)}
	v.readOn(s)
	if v.isString && k == password && byteAt(s, v.end) == ' ' && v.end > v.start {
		v.end = passphraseEnd(s, v)
	}
	return v
}

// passphraseEnd returns the closing quote of a string of several words, or v.end if
// there is more in it than that.
func passphraseEnd(s string, v value) int {
	phrase, _, closed := strings.Cut(window(s, v.start, maxJudged), v.quote)
	if !closed || len(phrase) < v.end-v.start || strings.ContainsAny(phrase, ";|&`$<>()\\\"'\n\r=/") {
		return v.end
	}
	return v.start + len(phrase)
}

// readOn moves the end of the value on by about maxJudged bytes, or to where it really ends.
func (v *value) readOn(s string) {
	limit := v.end + maxJudged
	v.end = v.endFrom(s, v.end, min(len(s), limit))
	v.goesOn = v.end >= limit
}

// endFrom returns where the value ends, reading from offset i as far as limit.
func (v *value) endFrom(s string, i, limit int) int {
	for i < limit {
		if v.alphabet != nil && !v.alphabet[s[i]] {
			break
		}
		if alphanumerics[s[i]] {
			i += alphanumerics.prefix(s[i:])
			continue
		}
		u, rest := unitAt(s, i), s[i:]
		switch {
		case v.quote != "" && strings.HasPrefix(rest, v.quote):
			if !strings.HasPrefix(rest[len(v.quote):], v.quote) || !v.isString {
				return i
			}
			u.width = 2 * len(v.quote) // a doubled quote stands for one
		case u.isSpace(), startsCode(s, i, u), !v.isString && v.endsUnquoted(s, i, u):
			return i
		}
		i += u.width
	}
	return i
}

// startsCode reports whether a substitution or a step up a path starts at i, which no quote makes harmless.
func startsCode(s string, i int, u unit) bool {
	is := func(at int, r rune) (int, bool) {
		if at >= len(s) {
			return at, false
		}
		next := unitAt(s, at)
		return at + next.width, next.r == r
	}
	switch u.r {
	case '$':
		return isOneOf(byteAt(s, i+u.width), "({")
	case '#':
		return byteAt(s, i+u.width) == '{'
	case '/', '\\':
		at, ok := is(i+u.width, '.')
		if _, twice := is(at, '.'); ok && twice {
			return true
		}
	}
	return false
}

// endsUnquoted reports whether the unit at i ends a value that no string encloses.
func (v *value) endsUnquoted(s string, i int, u unit) bool {
	after := window(s, i+u.width, maxJudged)
	next := byteAt(after, 0)
	switch u.r {
	case ';':
		return !u.inURL && (s[v.start] != '{' || s[i-1] == '}') // ODBC quotes with braces
	case '`':
		return !u.inURL
	case '"', '\'':
		return !u.inURL && !alphanumerics[next]
	case '/':
		return next == '*'
	case '-':
		return next == '-' && !alphanumerics[byteAt(after, 1)] && !isOneOf(byteAt(after, 1), "-_")
	case '<':
		return next == '/' || next == '<' || next == '('
	case '|':
		return next == '|'
	case '&', ',':
		n := dotted.prefix(after)
		return !u.inURL && (u.r == '&' && next == '&' || n > 0 && byteAt(after, n) == '=')
	}
	return false
}

// hide masks the words of a value, one by one. It stops at a word that is surely code, and
// passes over one that could be. The words of a token share one mask with the "-" and "+"
// between them; those of a password get one each, so that its symbols stay on show.
func (sc *scanner) hide(v value) {
	s := sc.text
	var (
		isToken = v.kind != password || v.end-v.start >= 32 && isRandom(sc.head(v))
		symbol  unit // the latest one
		// mayBeCode is set once a symbol may have turned the value into code.
		mayBeCode, isFirst = false, true
		last               = span{-1, -1} // the latest mask
	)
	// Code that goes on and on is left to the scan, which would otherwise read it again for each cue in it.
	for i := v.start; i-max(v.start, last.end) < maxJudged; {
		if v.goesOn && v.end-i < maxJudged {
			v.readOn(s)
		}
		if i >= v.end {
			return
		}
		if u := unitAt(s, i); !u.isWord() {
			if startsCode(s, i, u) {
				return
			}
			mayBeCode = mayBeCode || v.mayStartCode(s, i, u, isToken)
			symbol, i = u, i+u.width
			continue
		}
		w := span{i, wordEnd(s, i, v.end)}
		word := s[w.start:w.end]
		i = w.end
		if n := digits.prefix(word); !v.isString && n > 0 && codeWords.has(word[n:]) { // SQL reads 1234OR as two words
			w.end = w.start + n
		}
		isExpanded := symbol.r == '$' && v.quote != "'"
		if isExpanded && digits[word[0]] { // $1 ends after its digit
			w.start++
		}
		// As in 2>log.
		isDescriptor := !v.isString && isOneOf(byteAt(s, i), "<>") && digits.spells(word) && !isOneOf(byteAt(s, w.start-1), "=:>")
		extendsMask := isToken && w.start == last.end+symbol.width && continuesToken(s, last, symbol)
		isHyphenated := extendsMask && symbol.r == '-' // the "or" of sk-or-v1 is no keyword
		switch {
		case !isHyphenated && codeWords.has(word) && (mayBeCode || !v.isString || symbol.r == ' ' && capitals.spells(word) || isOperator(symbol.r)):
			return
		case mayBeCode && couldBeCode(word, symbol), isExpanded && isVariable(word), isDescriptor, w.start == w.end:
			// It stays on show.
		case extendsMask:
			last.end = w.end
			sc.hidden[len(sc.hidden)-1] = last
		default:
			last = w
			sc.hidden = append(sc.hidden, w)
		}
		if isFirst && !v.isString && digits.spells(word) && isOneOf(byteAt(s, i), "+-*%^=") && !isToken { // arithmetic
			mayBeCode = true
		}
		isFirst, sc.latest = false, span{v.start, last.end}
	}
}

func wordEnd(s string, i, limit int) int {
	for i < limit {
		u := unitAt(s, i)
		if !u.isWord() {
			break
		}
		i += u.width
	}
	return i
}

// continuesToken reports whether a symbol after a mask may be hidden with it. After a
// number or a variable, "-" and "+" are operators.
func continuesToken(s string, mask span, symbol unit) bool {
	return (symbol.r == '-' || symbol.r == '+') && byteAt(s, mask.start-1) != '$' && !digits.spells(s[mask.start:min(mask.end, mask.start+maxJudged)])
}

// isOperator reports whether a shell would run or open the word after r.
func isOperator(r rune) bool { return strings.ContainsRune(";|&`()<>", r) }

// mayStartCode reports whether what follows the symbol at i could be a command, a path, a host or a column.
func (v *value) mayStartCode(s string, i int, u unit, isToken bool) bool {
	switch {
	case u.isQuote(), u.r == '`' && v.quote != "'", u.r == '$' && byteAt(s, i+1) == '(':
		return true
	case v.isString:
		return false
	case u.inURL && !isToken:
		return u.r == '/' || u.r <= ' '
	}
	return isOperator(u.r) || strings.ContainsRune(`/\,`, u.r) || u.r <= ' ' || isToken && strings.ContainsRune(".@:?#", u.r) ||
		u.r == '-' && byteAt(s, i+1) == '-' && !isToken
}

// couldBeCode reports whether a word could be a command, a keyword, a file or an id in a path.
func couldBeCode(word string, after unit) bool {
	switch isLower := !capitals.occursIn(word); {
	case after.r == '/' && isLower, after.r == '<', after.r == '>', after.r == '|':
		return readsAsName(word, len(word)) && isASCII(word)
	case isOperator(after.r) && isLower && len(word) > digits.suffix(word): // rundll32
		return readsAsName(word, 2) && isASCII(word)
	}
	return readsAsName(word, 1) && isASCII(word)
}

// isVariable reports whether a word after "$" is spelled as an environment variable is.
func isVariable(word string) bool {
	return len(word) >= 3 && strings.Trim(word, upperList+"_") == ""
}
