package slack

import (
	"strings"
	"unicode/utf8"

	"gaterelay/internal/card"
)

// medium measures a message as the bytes of its blocks in JSON. Slack's cap on that
// is unpublished; refusals have been reported from 11,341 characters.
var medium = card.Medium{
	Limit: 10_000 - 200, // less the block and sections around the lines
	Frame: 1000,
	Size:  lineSize,
}

// editMedium is the medium of an edit, which notifies nobody. A post would ping whomever it mentions.
var editMedium = card.Medium{Limit: medium.Limit, Frame: medium.Frame, Size: medium.Size, SilentMentions: Platform}

// notification is the top-level text, which Slack parses. It repeats the mentions,
// since a push notification is made from it.
func notification(c card.Card) string {
	var text strings.Builder
	text.WriteString(c.Summary)
	for _, who := range c.Mentions {
		switch {
		case isBroadcast(who):
			text.WriteString(" <!" + who + ">")
		case isGroup(who):
			text.WriteString(" <!subteam^" + who + ">")
		default:
			text.WriteString(" <@" + who + ">")
		}
	}
	return text.String()
}

// elementSize is the JSON around a span's own text, by style.
var elementSize = func() (sizes [len(shapes)]int) {
	for style, s := range shapes {
		sizes[style] = len(s.before + `""` + s.after + `,`)
	}
	sizes[card.Link] += len(`""}`)
	sizes[card.Time] += len(fallbackTime + `253402300799}`)
	return sizes
}()

// lineSize is at least what writeLine makes of a line, without encoding it.
func lineSize(line card.Line) int {
	size := len(`\n`)
	if line[0].Style != card.Plain {
		size += elementSize[card.Plain]
	}
	for _, s := range line {
		size += elementSize[s.Style] + jsonSize(s.Text) + jsonSize(s.URL)
	}
	return size
}

// escapeSize is the most that a JSON encoder adds to each ASCII character. Slack does not
// say in which form it measures a message.
var escapeSize = func() (sizes [256]uint8) {
	for c := range sizes {
		switch {
		case c == '"', c == '\\', c == '\n', c == '\t':
			sizes[c] = 1
		case c < ' ', c == '<', c == '>', c == '&':
			sizes[c] = uint8(len(`\u0000`) - 1)
		}
	}
	return sizes
}()

func jsonSize(text string) int {
	size := len(text)
	var bits byte
	for _, b := range []byte(text) {
		size, bits = size+int(escapeSize[b]), bits|b
	}
	if bits < utf8.RuneSelf {
		return size
	}
	for _, r := range text {
		if r == '\u2028' || r == '\u2029' || r == '\ufffd' {
			size += len(`\u0000`) - 1
		}
	}
	return size
}
