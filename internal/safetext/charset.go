package safetext

import "strings"

const (
	digitList  = "0123456789"
	upperList  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letterList = upperList + "abcdefghijklmnopqrstuvwxyz"
)

// No set of a credential's characters holds a space, a quote or what ends a
// command in a shell or in SQL, so a mask cannot cover a statement.
var (
	digits        = newCharset(digitList)
	capitals      = newCharset(upperList)
	letters       = newCharset(letterList)
	alphanumerics = newCharset(letterList + digitList)
	keyChars      = newCharset(letterList + digitList + "-_")
	dottedChars   = newCharset(letterList + digitList + "-_.")
	base64Chars   = newCharset(letterList + digitList + "+/")
	tokenChars    = newCharset(letterList + digitList + "-_.~+/")
	passwordChars = newCharset(letterList + digitList + "-_.~+=%!*^")
	blanks        = newCharset(" \t")
	quoting       = newCharset(" \t\"'\\")
)

// charset is a set of ASCII characters.
type charset [256]bool

func newCharset(list string) *charset {
	var set charset
	for i := range len(list) {
		set[list[i]] = true
	}
	return &set
}

// prefix returns the length of the longest prefix of s made of the set's characters.
func (set *charset) prefix(s string) int {
	n := 0
	for n < len(s) && set[s[n]] {
		n++
	}
	return n
}

// padded is prefix, with the "=" signs that end base64.
func (set *charset) padded(s string) int {
	n := set.prefix(s)
	for limit := min(n+2, len(s)); n < limit && s[n] == '='; {
		n++
	}
	return n
}

func (set *charset) occursIn(s string) bool {
	for i := range len(s) {
		if set[s[i]] {
			return true
		}
	}
	return false
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}
