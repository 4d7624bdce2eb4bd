package safetext

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"
)

// Unicode's confusables data (UTS #39) says which characters resemble ASCII. Most of
// those are also somebody's ordinary spelling, so this file decides by the text around them.

const (
	// maxWord is how many bytes to either side of a letter count as its word.
	maxWord = 256
	// maxNearby is how many bytes to either side are searched for ordinary writing in the same script.
	maxNearby = 64

	// typography resembles ASCII, and is everywhere in prose.
	typography = "‘’‚“”„«»‹›′″´…•·×÷°–—−¸˜ˆ‰"
	// livingLatin holds letters of living alphabets, and ordinals, that resemble plain ones.
	livingLatin = "ıæÆœŒĳĲɣƖɩʋƷƐºªǀǁǃ"
)

// twinScripts share many letter shapes with Latin, and no spelling mixes them with it in one word.
var twinScripts = []*unicode.RangeTable{unicode.Cyrillic, unicode.Greek, unicode.Armenian, unicode.Coptic, unicode.Cherokee, unicode.Lisu}

var eastAsian = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Bopomofo}

// escapeSequence matches the likes of \n and %s, whose letters are no part of the word after them.
var escapeSequence = regexp.MustCompile(`^(\\([nrt]|u[[:xdigit:]]{4})|%([sdv]|[[:xdigit:]]{2}))`)

// resemblances caches resembled, by rune. It holds only assigned characters, so it is bounded.
var resemblances sync.Map

// resembled returns the ASCII text that r can pass for, or "".
func resembled(r rune) string {
	if r < utf8.RuneSelf || !unicode.IsGraphic(r) || unicode.In(r, unicode.Han, unicode.Hangul) {
		return ""
	}
	if known, ok := resemblances.Load(r); ok {
		return known.(string)
	}
	ascii := norm.NFKC.String(string(r))
	if !isASCII(ascii) {
		ascii = confusables.Skeleton(string(r))
	}
	if !isASCII(ascii) {
		ascii = ""
	}
	resemblances.Store(r, ascii)
	return ascii
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func isTwinScript(r rune) bool { return r >= 'Ͱ' && unicode.In(r, twinScripts...) }

func isEastAsian(r rune) bool { return unicode.In(r, eastAsian...) }

func isASCIILetter(r rune) bool { return r < utf8.RuneSelf && letters[r] }

func isWordPart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) && !isInvisible(r)
}

// A word is a run of letters and digits, judged as a whole because a letter of a
// twin script is a look-alike in one word and plain spelling in the next.
type word struct {
	span
	latin, twins  int  // how many letters of each it has
	passesAsASCII bool // each of its twin letters resembles ASCII
	// markTwins and markLatin say which of its letters are out of place, if any.
	markTwins, markLatin bool
}

// wordAt judges the word around offset i.
func wordAt(s string, i int) word {
	from, to := max(0, i-maxWord), min(len(s), i+maxWord)
	w := word{passesAsASCII: true}
	w.start = from + len(strings.TrimRightFunc(s[from:i], isWordPart))
	w.end = to - len(strings.TrimLeftFunc(s[i:to], isWordPart))
	if w.start > 0 && (s[w.start-1] == '\\' || s[w.start-1] == '%') {
		w.start += max(0, len(escapeSequence.FindString(s[w.start-1:w.end]))-1)
	}
	for _, r := range s[w.start:w.end] {
		switch {
		case isTwinScript(r):
			w.twins++
			w.passesAsASCII = w.passesAsASCII && resembled(r) != ""
		case unicode.Is(unicode.Latin, r):
			w.latin++
		}
	}
	switch {
	case w.twins == 0:
	case w.latin == 0:
		w.markTwins = w.passesAsASCII && w.standsAmongASCII(s)
	case w.passesAsASCII || w.twins <= w.latin:
		w.markTwins = true
	default:
		w.markLatin = true
	}
	return w
}

// standsAmongASCII tells a wholly Cyrillic "сору" in a command from the Russian "с" in a sentence.
func (w word) standsAmongASCII(s string) bool {
	if first := firstRune(s[w.start:]); w.twins == 1 && first != 'ο' && unicode.Is(unicode.Greek, first) && unicode.IsLower(first) {
		return false // a variable, such as α
	}
	return inHost(s, w.start) || !isNearby(s, w.span, func(r rune) bool { return isTwinScript(r) && resembled(r) == "" })
}

// isLookAlike reports whether the letter or digit r, at offset i in the word, passes for another.
func (w word) isLookAlike(s string, i int, r rune) bool {
	switch {
	case i < w.start:
		return false
	case r < utf8.RuneSelf:
		return w.markLatin && letters[r]
	case isTwinScript(r): // the Greek of μs and Δt resembles nothing
		return w.markTwins && (resembled(r) != "" || !unicode.Is(unicode.Greek, r) || isAmidASCII(s, i, r))
	case resembled(r) == "" || isPictograph(r):
		return false
	case unicode.Is(unicode.Lm, r) || strings.ContainsRune(livingLatin, r):
		return inHost(s, i)
	}
	previous, next := lastRune(s[:i]), firstRune(s[i+utf8.RuneLen(r):])
	touchesASCII := isASCIILetter(previous) || isASCIILetter(next)
	if unicode.In(r, unicode.Latin, unicode.Common) { // full-width and mathematical forms, ligatures, phonetic letters
		return touchesASCII || !isNearby(s, span{i, i}, isEastAsian)
	}
	isForeign := func(r rune) bool { return r >= utf8.RuneSelf && isWordPart(r) && resembled(r) == "" }
	return touchesASCII && !isForeign(previous) && !isForeign(next)
}

// isLookAlikeSign reports whether the space, punctuation or symbol r, at offset i, passes for ASCII.
func isLookAlikeSign(s string, i int, r rune) bool {
	here := span{i, i + utf8.RuneLen(r)}
	previous, next := lastRune(s[:i]), firstRune(s[here.end:])
	switch {
	case r == '\u3000': // the ideographic space
		return previous < utf8.RuneSelf && next < utf8.RuneSelf || !isNearby(s, here, isEastAsian)
	case unicode.Is(unicode.Zs, r):
		return true
	case strings.ContainsRune("–—−", r): // in place of an option's hyphen
		return (previous == ' ' || previous == '-') && (isASCIILetter(next) && r != '—' || next == '-') || inHost(s, i) && isAmidASCII(s, i, r)
	case r == '‘' || r == '“':
		return seemsToQuoteCode(s[here.end:])
	case strings.ContainsRune(typography, r), '─' <= r && r <= '╿', unicode.Is(unicode.No, r): // box drawing; ² and ①
		return false
	}
	ascii := resembled(r)
	switch {
	case len(ascii) != 1 || isPictograph(r):
		return false
	case alphanumerics[ascii[0]] && r != '∣' && r != '￨': // the data lists a vertical bar under the letter l
		return isASCIILetter(previous) || isASCIILetter(next)
	case r >= '\u3000': // East Asian punctuation
		return inHost(s, i) && isAmidASCII(s, i, r) || !isNearby(s, here, isEastAsian)
	}
	// After a foreign word, it is that script's own punctuation.
	return previous < utf8.RuneSelf || !isWordPart(previous) || unicode.Is(unicode.Latin, previous)
}

// seemsToQuoteCode reports whether a curly quote before s encloses what a shell,
// to which it is no quote, would run.
func seemsToQuoteCode(s string) bool {
	s = s[:min(len(s), maxWord)]
	if end := strings.IndexAny(s, "’”‘“\n"); end >= 0 {
		s = s[:end]
	}
	return strings.ContainsAny(s, ";|`") || strings.Contains(s, "&&") || strings.Contains(s, "$(")
}

func isAmidASCII(s string, i int, r rune) bool {
	return isASCIILetter(lastRune(s[:i])) && isASCIILetter(firstRune(s[i+utf8.RuneLen(r):]))
}

// inHost reports whether offset i is in the host of a URL or of an email address.
func inHost(s string, i int) bool {
	before := s[max(0, i-maxNearby):i]
	before = strings.TrimRightFunc(before, func(r rune) bool { return r == '.' || r == '-' || isWordPart(r) })
	return strings.HasSuffix(before, "://") || strings.HasSuffix(before, "@")
}

// isNearby reports whether a character for which is holds stands close to either side of a span.
func isNearby(s string, around span, is func(rune) bool) bool {
	return strings.ContainsFunc(s[around.end:min(len(s), around.end+maxNearby)], is) ||
		strings.ContainsFunc(s[max(0, around.start-maxNearby):around.start], is)
}
