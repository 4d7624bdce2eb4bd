package arguments

import (
	"iter"
	"strings"

	"gaterelay/internal/respell"
)

// Decoded returns the preview as it was sent, but with every escape resolved. It need not
// be JSON any more, since a quote in a string is then a plain quote.
func (a *Arguments) Decoded() string {
	if a == nil {
		return ""
	}
	return respell.Decoded(a.sent).String()
}

// Texts yields every key and value, decoded, and those of JSON inside a string. It goes on
// through Rest, so a flaw hides nothing from it.
func (a *Arguments) Texts(yield func(string) bool) {
	if a != nil {
		walk(a.sent, maxInner, func(string) bool { return true }, yield)
	}
}

// Readings yields all that a refusing rule should be tried on, beside the preview as sent:
// Decoded; the same in JSON's two usual layouts, `{"a":1,"b":2}` and `{"a": 1, "b": 2}`; and
// each of Texts. But for the first, they are the same however the call was spelled.
func (a *Arguments) Readings(yield func(string) bool) {
	if a == nil || !yield(a.Decoded()) {
		return
	}
	walk(a.sent, maxInner, func(json string) bool {
		return yield(respell.Decoded(laidOut(json, compact).String()).String()) &&
			yield(respell.Decoded(laidOut(json, spaced).String()).String())
	}, yield)
}

// walk visits a JSON text, each of its leaves, and likewise the JSON in any of those, until
// a visit returns false.
func walk(json string, innerLeft int, visitJSON, visitLeaf func(string) bool) bool {
	if !visitJSON(json) {
		return false
	}
	for leaf := range leaves(json) {
		text := respell.Decoded(leaf.In(json)).String()
		if !visitLeaf(text) || innerLeft > 0 && isJSON(text) && !walk(text, innerLeft-1, visitJSON, visitLeaf) {
			return false
		}
	}
	return true
}

// A leaf is the inside of a string, or a bare word such as a number.
type leaf struct {
	respell.Span
	quoted bool
}

const punctuation = `{}[]:,"`

// leaves yields the leaves of a text in order. Between them are only punctuation and white
// space. It heeds no grammar, so it reads on where a parser must stop.
func leaves(json string) iter.Seq[leaf] {
	return func(yield func(leaf) bool) {
		for at := len(json) - len(strings.TrimPrefix(json, byteOrderMark)); at < len(json); {
			var next leaf
			switch {
			case json[at] == '"':
				next = leaf{respell.Span{End: closingQuote(json[at+1:])}.Shift(at + 1), true}
				at = next.End + 1
			case strings.IndexByte(punctuation+whiteSpace, json[at]) >= 0:
				at++
				continue
			default:
				word := json[at:]
				if end := strings.IndexAny(word, punctuation); end >= 0 {
					word = word[:end]
				}
				next.Span = respell.Span{End: len(strings.TrimRight(word, whiteSpace))}.Shift(at)
				at += len(word)
			}
			if !yield(next) {
				return
			}
		}
	}
}

// closingQuote returns the offset of the first quote that is not escaped, or the length of s.
func closingQuote(s string) int {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return len(s)
}

// The layouts rewrite what stands between two leaves.
var (
	compact = strings.NewReplacer(byteOrderMark, "", " ", "", "\t", "", "\r", "", "\n", "")
	spaced  = strings.NewReplacer(byteOrderMark, "", " ", "", "\t", "", "\r", "", "\n", "", ":", ": ", ",", ", ")
)

// laidOut returns a JSON text with the white space of a layout in place of its own.
func laidOut(json string, layout *strings.Replacer) *respell.Text {
	return respell.Replace(json, func(yield func(respell.Span, string) bool) {
		rewrite := func(gap respell.Span) bool {
			with := layout.Replace(gap.In(json))
			return with == gap.In(json) || yield(gap, with)
		}
		done := 0
		for leaf := range leaves(json) {
			if !rewrite(respell.Span{Start: done, End: leaf.Start}) {
				return
			}
			done = leaf.End
		}
		rewrite(respell.Span{Start: done, End: len(json)})
	})
}
