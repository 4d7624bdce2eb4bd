package slack

import (
	"strings"
	"time"
	"unicode/utf8"

	slackgo "github.com/slack-go/slack"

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

const dateFormat = "{date_short_pretty} at {time}"

var (
	bold = &slackgo.RichTextSectionTextStyle{Bold: true}
	code = &slackgo.RichTextSectionTextStyle{Code: true}
)

// richText is the one block of a message. Its text elements parse nothing, and an
// edit may not replace it with another kind of block.
// See https://docs.slack.dev/reference/block-kit/blocks/rich-text-block.
func (d *draft) richText(c card.Card) *slackgo.RichTextBlock {
	block := slackgo.NewRichTextBlock("")
	for lines := c.Lines; len(lines) > 0; {
		start := len(d.elements)
		if lines[0][0].Style == card.Block {
			d.elements, lines = append(d.elements, d.element(lines[0][0])), lines[1:]
			block.Elements = append(block.Elements, &slackgo.RichTextPreformatted{Type: slackgo.RTEPreformatted, Elements: d.elements[start:]})
			continue
		}
		for ; len(lines) > 0 && lines[0][0].Style != card.Block; lines = lines[1:] {
			d.addLine(lines[0], len(d.elements) > start)
		}
		block.Elements = append(block.Elements, slackgo.NewRichTextSection(d.elements[start:]...))
	}
	return block
}

func (d *draft) addLine(line card.Line, afterAnother bool) {
	if afterAnother {
		lead := "\n"
		if line[0].Style == card.Plain {
			lead, line = lead+line[0].Text, line[1:]
		}
		d.addPlain(lead)
	}
	for _, span := range line {
		d.elements = append(d.elements, d.element(span))
	}
}

// addPlain adds text to the last element if that is plain too, and short. Every
// element costs time to encode, and one holds at most 3,000 characters.
func (d *draft) addPlain(text string) {
	const short = 500
	last, isText := d.elements[len(d.elements)-1].(*slackgo.RichTextSectionTextElement)
	if isText && last.Style == nil && len(last.Text) < short {
		last.Text += text
	} else {
		d.elements = append(d.elements, d.element(card.Span{Text: text}))
	}
}

func (d *draft) element(s card.Span) slackgo.RichTextSectionElement {
	switch s.Style {
	case card.Strong:
		return d.text(s.Text, bold)
	case card.Code:
		return d.text(s.Text, code)
	case card.Link:
		return d.link(s.URL, s.Text)
	case card.Time:
		fallback := time.Unix(s.Unix, 0).UTC().Format("2006-01-02 15:04 UTC")
		return &slackgo.RichTextSectionDateElement{
			Type: slackgo.RTSEDate, Timestamp: slackgo.JSONTime(s.Unix), Format: dateFormat, Fallback: &fallback,
		}
	case card.Mention:
		switch {
		case isBroadcast(s.Text):
			return slackgo.NewRichTextSectionBroadcastElement(s.Text)
		case isGroup(s.Text):
			return slackgo.NewRichTextSectionUserGroupElement(s.Text)
		}
		return slackgo.NewRichTextSectionUserElement(s.Text, nil)
	}
	return d.text(s.Text, nil)
}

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
var elementSize = [...]int{
	card.Plain:   len(`{"type":"text","text":""},`),
	card.Block:   len(`{"type":"text","text":""},`),
	card.Strong:  len(`{"type":"text","text":"","style":{"bold":true}},`),
	card.Code:    len(`{"type":"text","text":"","style":{"code":true}},`),
	card.Link:    len(`{"type":"link","url":"","text":""},`),
	card.Mention: len(`{"type":"usergroup","usergroup_id":""},`),
	card.Time:    len(`{"type":"date","timestamp":253402300799,"format":"` + dateFormat + `","fallback":"2006-01-02 15:04 UTC"},`),
}

// lineSize is at least what richText makes of a line, without encoding it.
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

// escapeSize is what encoding/json adds to each ASCII character.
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
