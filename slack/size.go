package slack

import (
	"encoding/json"
	"unicode/utf8"

	"gaterelay/internal/card"
)

// lineSize is at least what a line adds to a message. Slack does not say in which form it
// measures one, so this is slack-go's, which escapes the most.
func lineSize(line card.Line) int {
	size := len("[") + len(`{"type":"text","text":"\n"}`)
	if line[0].Style == card.Plain { // which takes the line break in
		size = len("[") + len(`\n`)
	}
	for _, span := range splitLongText(line) {
		size += spanSize(span) + len(",")
	}
	return size
}

// spanSize is the length of a span's element in JSON. It counts text in place of encoding it,
// because a request is measured in several layouts before it is posted.
func spanSize(s card.Span) int {
	switch s.Style {
	case card.Mention, card.Time:
		return encodedSize(s)
	case card.Link:
		return wrapperSize[s.Style] + escapedSize(s.Text) + escapedSize(s.URL)
	default:
		return wrapperSize[s.Style] + escapedSize(s.Text)
	}
}

// wrapperSize is what an element of each style takes besides its text and its URL.
var wrapperSize = func() (sizes [card.Link + 1]int) {
	for style := range card.Link + 1 {
		sizes[style] = encodedSize(card.Span{Style: style, Text: "."}) - len(".")
	}
	return sizes
}()

func encodedSize(s card.Span) int {
	encoded, _ := json.Marshal(element(s)) // strings and numbers always encode
	return len(encoded)
}

// escapedSize is the length of a text as encoding/json writes it, without the quotes.
func escapedSize(text string) (size int) {
	for _, c := range text {
		switch c {
		case '"', '\\', '\b', '\f', '\n', '\r', '\t':
			size += len(`\n`)
		case '<', '>', '&', '\u2028', '\u2029', utf8.RuneError:
			size += len(`\u003c`)
		default:
			if c < ' ' {
				size += len(`\u0000`)
			} else {
				size += utf8.RuneLen(c)
			}
		}
	}
	return size
}
