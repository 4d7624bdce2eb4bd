package safetext

import "strings"

const (
	digitList  = "0123456789"
	upperList  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerList  = "abcdefghijklmnopqrstuvwxyz"
	letterList = upperList + lowerList
)

var (
	digits        = newCharset(digitList)
	capitals      = newCharset(upperList)
	lowerCase     = newCharset(lowerList)
	letters       = newCharset(letterList)
	alphanumerics = newCharset(letterList + digitList)
	hexDigits     = newCharset(digitList + "abcdefABCDEF")
	base64URL     = newCharset(letterList + digitList + "-_")
	paddedURL     = newCharset(letterList + digitList + "-_=")
	dotted        = newCharset(letterList + digitList + "-_.")
	base64Chars   = newCharset(letterList + digitList + "+/=_%")
	blanks        = newCharset(" \t")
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

// suffix is prefix from the other end.
func (set *charset) suffix(s string) int {
	n := 0
	for n < len(s) && set[s[len(s)-1-n]] {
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

// spells reports whether s is made only of the set's characters.
func (set *charset) spells(s string) bool { return set.prefix(s) == len(s) }

// wordList is a set of words, whatever their case.
type wordList []string

func newWordList(list string) wordList { return strings.Fields(list) }

func (list wordList) has(word string) bool {
	for _, w := range list {
		if len(w) == len(word) && strings.EqualFold(w, word) {
			return true
		}
	}
	return false
}

// byteAt returns 0 outside s.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// window returns at most n bytes of s from offset i.
func window(s string, i, n int) string { return s[min(i, len(s)):min(i+n, len(s))] }

func isOneOf(c byte, list string) bool { return strings.IndexByte(list, c) >= 0 }

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

func lastByte(s string) byte { return byteAt(s, len(s)-1) }
