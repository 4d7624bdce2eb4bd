package respell

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Decoded returns a text with each of JSON's escapes replaced by its character. A backslash
// that starts no escape stays, so the text may be cut anywhere, or be no JSON at all.
func Decoded(s string) *Text {
	if !strings.Contains(s, `\`) {
		return &Text{text: s}
	}
	return Replace(s, escapes(s))
}

// Plainest is Decoded for all but the characters that JSON must escape, each of which gets one
// spelling. So every spelling of a JSON string gives the same text, which is still JSON.
func Plainest(json string) *Text {
	return plainest(json, func(string) bool { return true })
}

// PlainestQuoted is Plainest for a text that may only quote JSON. It leaves a backslash and a
// letter alone, as in C:\files.
func PlainestQuoted(s string) *Text {
	return plainest(s, func(escape string) bool { return escape[1] == 'u' || escape[1] == '/' })
}

var needed = map[string]string{`"`: `\"`, `\`: `\\`, "\n": `\n`, "\r": `\r`, "\t": `\t`}

func plainest(s string, counts func(escape string) bool) *Text {
	if !strings.Contains(s, `\`) {
		return &Text{text: s}
	}
	return Replace(s, func(yield func(Span, string) bool) {
		for span, char := range escapes(s) {
			if escape, ok := needed[char]; ok {
				char = escape
			} else if char < " " {
				char = fmt.Sprintf(`\u%04x`, char[0])
			}
			if counts(span.In(s)) && !yield(span, char) {
				return
			}
		}
	})
}

// escapes yields each escape in s with its character.
func escapes(s string) iter.Seq2[Span, string] {
	return func(yield func(Span, string) bool) {
		for at := 0; ; {
			i := strings.IndexByte(s[at:], '\\')
			if i < 0 {
				return
			}
			at += i
			char, length := escapeAt(s[at:])
			if length > 0 && !yield(Span{at, at + length}, char) {
				return
			}
			at += max(length, 1)
		}
	}
}

// escapeAt reads the escape that s starts with. The length is 0 if there is none. Half of a
// surrogate pair gives U+FFFD.
func escapeAt(s string) (char string, length int) {
	unquote := func(n int) (char string, valid bool) {
		var in, out [16]byte
		decoded, err := jsontext.AppendUnquote(out[:0], append(append(append(in[:0], '"'), s[:min(n, len(s))]...), '"'))
		return string(decoded), err == nil && n <= len(s) && utf8.RuneCount(decoded) == 1
	}
	length = len(`\n`)
	if strings.HasPrefix(s, `\u`) {
		length = len(`\u00e6`)
	}
	char, valid := unquote(length)
	switch {
	case valid:
		return char, length
	case char != string(utf8.RuneError):
		return "", 0
	}
	if pair, valid := unquote(2 * length); valid {
		return pair, 2 * length
	}
	return char, length
}
