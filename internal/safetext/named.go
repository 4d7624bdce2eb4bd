package safetext

import "strings"

// Secrets that follow their name: in an assignment, a header, a long option, SQL,
// JSON, YAML or XML.

// nameEnding returns the name that text ends in, but for a number, or nil.
func nameEnding(text string) *secretName {
	text = text[:len(text)-digits.suffix(text)]
	n := len(text)
	candidates := namesByEnd[bucket(byteAt(text, n-3), byteAt(text, n-2), byteAt(text, n-1))]
	for i := range candidates {
		if endsInName(text, candidates[i].text) {
			return &candidates[i]
		}
	}
	return nil
}

// endsInName reports whether text ends in the name, which is in lower case, ignoring separators.
func endsInName(text, name string) bool {
	i := len(text)
	for j := len(name) - 1; j >= 0; j-- {
		i--
		if j < len(name)-1 && isOneOf(byteAt(text, i), "_-.") {
			i--
		}
		if i < 0 || text[i]|0x20 != name[j] || text[i] < 0x20 {
			return false
		}
	}
	before := byteAt(text, i-1)
	return len(name) > 4 || !letters[before] || lowerCase[before] && capitals[text[i]] || byteAt(text, i-2) == '\\'
}

// A setting is the whole of a name such as DB_PASSWORD_PROD, with what it says of its value.
type setting struct {
	span
	kind    kind
	maxOdds odds
}

// settingAt reads the setting around the name that ends at offset end. It reports false
// for one that only says something about a secret, as PASSWORD_FILE does.
func settingAt(s string, k kind, end int) (setting, bool) {
	start := end - dotted.suffix(s[max(0, end-maxJudged):end])
	if byteAt(s, start-1) == '\\' { // the letters of an escape are no part of it
		start = min(start-1+unitAt(s, start-1).width, end-1)
	}
	isOption := s[start] == '-'
	found := setting{span{end - len(strings.TrimLeft(s[start:end], "-")), end}, k, certain}
	if isOneOf(byteAt(s, end), "_-") {
		next := window(s, end+1, maxJudged)
		next = next[:alphanumerics.prefix(next)]
		switch {
		case qualifiers.has(next), digits.spells(next):
		case k <= secret && capitals.spells(next) && !attributes.has(next):
			found.maxOdds = possible
		default:
			return found, false
		}
		found.end += 1 + len(next)
	}
	switch full := s[found.start:found.end]; {
	case isOption && strings.EqualFold(full, "secret"): // far more often the name of one
		found.kind = randomKey
	case strings.EqualFold(full, "key"), strings.EqualFold(full, "session"): // or the id of an object
		found.kind = mixedKey
	case strings.EqualFold(full, "pass") && !isOption && byteAt(s, start-1) != '/': // also a verb, and a count of tests
		found.maxOdds = likely
		if digits[byteAt(s, skipGap(s, skipGap(s, end, false)+1, false))] {
			found.maxOdds = possible
		}
	}
	return found, true
}

// findNamed looks for the value of the name that ends at offset end.
func (sc *scanner) findNamed(k kind, end int) {
	s := sc.text
	name, ok := settingAt(s, k, end)
	if !ok {
		return
	}
	sc.findInserted(name.span, name.kind)
	next := skipGap(s, name.end, true)
	next += quoteLength(s, next)
	for i := range settingRows {
		row := &settingRows[i]
		if !row.terms[0].mayStartWith(byteAt(s, next)) || !row.fitsBefore(s, name.start) {
			continue
		}
		if m := (match{terms: row.terms, at: name.end, kind: name.kind}); sc.advance(&m) {
			m.odds = min(m.odds, name.maxOdds)
			sc.endWithSegment(&m.value, name.start)
			sc.take(&m)
			return
		}
	}
}

// endWithSegment ends a value with the path's segment or the host's label in which its name stands.
func (sc *scanner) endWithSegment(v *value, name int) {
	s, ends := sc.text, "/?"
	if byteAt(s, name-1) != '/' || blanks[byteAt(s, name-2)] || v.quote != "" {
		return
	}
	if byteAt(s, name-2) == '/' {
		ends = "/?."
	}
	if n := strings.IndexAny(sc.head(*v), ends); n >= 0 {
		v.end, v.goesOn = v.start+n, false
	}
}
