package slack

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/card"
)

// A message is one rich_text block. Its text elements parse nothing, and an edit may not
// replace it with another kind of block.
// See https://docs.slack.dev/reference/block-kit/blocks/rich-text-block.
//
// A digest has a hundred elements, so they are written straight from the shapes below, which
// lineSize measures too. A test holds the result to slack-go's own types.

// shape is the JSON before and after an element's one string.
type shape struct{ before, after string }

var (
	shapes = [...]shape{
		card.Plain:   {`{"type":"text","text":`, `}`},
		card.Block:   {`{"type":"text","text":`, `}`},
		card.Strong:  {`{"type":"text","text":`, `,"style":{"bold":true}}`},
		card.Code:    {`{"type":"text","text":`, `,"style":{"code":true}}`},
		card.Link:    {`{"type":"link","url":`, `,"text":`}, // then the label
		card.Mention: {`{"type":"usergroup","usergroup_id":`, `}`},
		card.Time:    {`{"type":"date","format":"{date_short_pretty} at {time}","fallback":`, `,"timestamp":`}, // then the number
	}
	userShape      = shape{`{"type":"user","user_id":`, `}`}
	broadcastShape = shape{`{"type":"broadcast","range":`, `}`}
)

const fallbackTime = "2006-01-02 15:04 UTC"

// blocks is the JSON of a message's blocks, while it is written.
type blocks struct {
	json  []byte
	plain string // of an element that is not yet written, since a line break may still join it
}

func (b *blocks) writeCard(c card.Card) {
	b.open(`[{"type":"rich_text","elements":[`)
	for lines := c.Lines; len(lines) > 0; {
		if isBlock(lines[0]) {
			b.open(`{"type":"rich_text_preformatted","border":0,"elements":[`)
			b.writeElement(lines[0][0])
			lines = lines[1:]
		} else {
			b.open(`{"type":"rich_text_section","elements":[`)
			for first := true; len(lines) > 0 && !isBlock(lines[0]); first, lines = false, lines[1:] {
				b.writeLine(lines[0], first)
			}
			b.flushPlain()
		}
		b.json = append(b.json, `]}`...)
	}
	b.json = append(b.json, `]}]`...)
}

func isBlock(line card.Line) bool { return line[0].Style == card.Block }

// writeLine joins plain text across a line break while it is short. Every element adds to
// the message's size, and one holds at most 3,000 characters.
func (b *blocks) writeLine(line card.Line, first bool) {
	const short = 500
	if !first {
		if len(b.plain) >= short {
			b.flushPlain()
		}
		if b.plain += "\n"; line[0].Style == card.Plain {
			b.plain, line = b.plain+line[0].Text, line[1:]
		}
	}
	for _, span := range line {
		if b.flushPlain(); span.Style == card.Plain {
			b.plain = span.Text
		} else {
			b.writeElement(span)
		}
	}
}

func (b *blocks) flushPlain() {
	if b.plain != "" {
		b.writeElement(card.Span{Text: b.plain})
		b.plain = ""
	}
}

func (b *blocks) writeElement(s card.Span) {
	switch shape := shapes[s.Style]; {
	case s.Style == card.Link:
		b.writeShape(shape, s.URL)
		b.json = append(appendString(b.json, s.Text), '}')
	case s.Style == card.Time:
		b.writeShape(shape, time.Unix(s.Unix, 0).UTC().Format(fallbackTime))
		b.json = append(strconv.AppendInt(b.json, s.Unix, 10), '}')
	case s.Style == card.Mention && isBroadcast(s.Text):
		b.writeShape(broadcastShape, s.Text)
	case s.Style == card.Mention && !isGroup(s.Text):
		b.writeShape(userShape, s.Text)
	default:
		b.writeShape(shape, s.Text)
	}
}

func (b *blocks) writeShape(s shape, text string) {
	b.open(s.before)
	b.json = append(appendString(b.json, text), s.after...)
}

// open begins the next item of a list.
func (b *blocks) open(json string) {
	if n := len(b.json); n > 0 && b.json[n-1] != '[' {
		b.json = append(b.json, ',')
	}
	b.json = append(b.json, json...)
}

func appendString(json []byte, text string) []byte {
	json, _ = jsontext.AppendQuote(json, text) // it only reports bytes that are not UTF-8, which it has replaced
	return json
}
