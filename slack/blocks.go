package slack

import (
	"slices"
	"time"

	slackgo "github.com/slack-go/slack"

	"gaterelay/internal/card"
)

const (
	// maxText is the most characters in one element.
	maxText = 3000
	// shortText is the size under which plain text takes in the next line's, to save an element.
	shortText = 500
)

// richText makes a card one rich_text block. Its text elements parse nothing, and an edit
// may not replace it with another kind of block.
// See https://docs.slack.dev/reference/block-kit/blocks/rich-text-block.
func richText(c card.Card) *slackgo.RichTextBlock {
	block := slackgo.NewRichTextBlock("")
	var section *slackgo.RichTextSection // holds the lines since the last preformatted one
	for _, line := range c.Lines {
		line = splitLongText(line)
		switch {
		case line[0].Style == card.Block:
			section = nil
			block.Elements = append(block.Elements, &slackgo.RichTextPreformatted{Type: slackgo.RTEPreformatted, Elements: elements(line)})
		case section == nil:
			section = slackgo.NewRichTextSection(elements(line)...)
			block.Elements = append(block.Elements, section)
		default:
			appendLine(section, line)
		}
	}
	return block
}

// splitLongText cuts plain text, such as the legend of a varied digest, into pieces that fit
// in an element even after a short text and a line break.
func splitLongText(line card.Line) card.Line {
	const longest = maxText - shortText
	tooLong := func(span card.Span) bool { return span.Style == card.Plain && len(span.Text) > longest }
	if !slices.ContainsFunc(line, tooLong) {
		return line
	}
	var split card.Line
	for _, span := range line {
		if !tooLong(span) {
			split = append(split, span)
			continue
		}
		for piece := range slices.Chunk([]rune(span.Text), longest) {
			split = append(split, card.Span{Text: string(piece)})
		}
	}
	return split
}

// appendLine starts a new line in a section. The line break joins the plain text on either
// side, since every element adds to the message's size.
func appendLine(section *slackgo.RichTextSection, line card.Line) {
	lineBreak := "\n"
	if line[0].Style == card.Plain {
		lineBreak, line = lineBreak+line[0].Text, line[1:]
	}
	last, isText := section.Elements[len(section.Elements)-1].(*slackgo.RichTextSectionTextElement)
	if isText && last.Style == nil && len(last.Text) < shortText {
		last.Text += lineBreak
	} else {
		section.Elements = append(section.Elements, element(card.Span{Text: lineBreak}))
	}
	section.Elements = append(section.Elements, elements(line)...)
}

func elements(line card.Line) []slackgo.RichTextSectionElement {
	all := make([]slackgo.RichTextSectionElement, len(line))
	for i, span := range line {
		all[i] = element(span)
	}
	return all
}

func element(s card.Span) slackgo.RichTextSectionElement {
	switch s.Style {
	case card.Strong:
		return slackgo.NewRichTextSectionTextElement(s.Text, &slackgo.RichTextSectionTextStyle{Bold: true})
	case card.Code:
		return slackgo.NewRichTextSectionTextElement(s.Text, &slackgo.RichTextSectionTextStyle{Code: true})
	case card.Link:
		return slackgo.NewRichTextSectionLinkElement(s.URL, s.Text, nil)
	case card.Mention:
		return mention(s.Text)
	case card.Time:
		return &slackgo.RichTextSectionDateElement{
			Type: slackgo.RTSEDate, Timestamp: slackgo.JSONTime(s.Unix), Format: "{date_short_pretty} at {time}",
			Fallback: new(time.Unix(s.Unix, 0).UTC().Format("2006-01-02 15:04 UTC")),
		}
	default:
		return slackgo.NewRichTextSectionTextElement(s.Text, nil)
	}
}

func mention(who string) slackgo.RichTextSectionElement {
	switch {
	case isBroadcast(who):
		return slackgo.NewRichTextSectionBroadcastElement(who)
	case isGroup(who):
		return slackgo.NewRichTextSectionUserGroupElement(who)
	}
	return slackgo.NewRichTextSectionUserElement(who, nil)
}
