package safetext

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Providers' tokens, which are known by their own spelling wherever they stand.

type prefixRow struct {
	provider, prefixes string
	body               *charset
	minBody            int
}

type shapeRow struct {
	provider, clues string
	pattern         func() *regexp.Regexp
}

// lazily compiles a pattern when it is first needed. Most of the shapes never are, and
// their counted repeats make them large.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

const (
	// minRandomWord is how many letters and digits in a row have a stretch checked against shapes.
	minRandomWord = 10
	// minShape is the length of the shortest of the shapes.
	minShape = 36
)

// stretchChars are those of tokens and of the URLs that hold them.
var stretchChars = newCharset(letterList + digitList + "-_.~+/=:@")

// findPrefixed hides the token whose prefix lies between start and body.
func (sc *scanner) findPrefixed(row *prefixRow, start, body int) {
	s := sc.text
	judged := window(s, body, max(maxJudged, row.minBody))
	judged = judged[:row.body.prefix(judged)]
	if len(judged) < row.minBody {
		return
	}
	// A short prefix also starts ordinary names: sk-prod-eu-west-1, re_create_all_indexes.
	isDistinct := body-start > 3 || digits.occursIn(judged)
	if !isRandom(judged) && (!isDistinct || longestWord(judged) < minRandomWord+2) {
		return
	}
	if !base64URL.spells(s[start:body]) { // its dot stays on show, so the prefix may as well
		start = body
	}
	sc.hide(value{span: span{start, body}, kind: randomKey, alphabet: row.body, goesOn: true})
}

// findShapes checks the stretch of token characters around offset i against shapes.
func (sc *scanner) findShapes(i int) {
	s := sc.text
	isPart := func(u unit) bool { return u.r < utf8.RuneSelf && stretchChars[u.r] && !u.inURL }
	start, end := i, i
	for start > sc.shapesEnd && isPart(unitBefore(s, start)) {
		start -= unitBefore(s, start).width
	}
	for end < len(s) && isPart(unitAt(s, end)) {
		end += unitAt(s, end).width
	}
	sc.shapesEnd = end
	if end-start < minShape {
		return
	}
	for _, row := range shapes {
		for clue := range strings.FieldsSeq(row.clues) {
			if !strings.Contains(s[start:end], clue) {
				continue
			}
			for _, at := range row.pattern().FindAllStringSubmatchIndex(s[start:end], -1) {
				sc.hide(value{span: span{start + at[2], start + at[3]}, kind: randomKey})
			}
			break
		}
	}
}
