package slack

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	slackgo "github.com/slack-go/slack"

	"gaterelay/internal/card"
)

func TestEachStyleBecomesItsElementAndIsMeasuredInFull(t *testing.T) {
	const awkward = `"},{"type":"broadcast","range":"here"}[\<é😀>` + "\n\x00"
	long := strings.Repeat("a", 500)
	c := card.Card{Lines: []card.Line{
		{{Style: card.Strong, Text: awkward}, {Text: "["}, {Style: card.Mention, Text: "here"}, {Style: card.Mention, Text: "S0DBA"}, {Style: card.Mention, Text: "U0ANA"}},
		{{Style: card.Code, Text: awkward}, {Text: "short"}},
		{{Text: long}},
		{{Text: "apart"}},
		{{Style: card.Block, Text: awkward}},
		{{Style: card.Block, Text: "again"}},
		{{Style: card.Time, Unix: 86400}, {Style: card.Link, Text: awkward, URL: "https://gate.example.com/a?t=" + awkward}},
	}}
	text := slackgo.NewRichTextSectionTextElement
	preformatted := func(s string) slackgo.RichTextElement {
		return &slackgo.RichTextPreformatted{Type: slackgo.RTEPreformatted, Elements: []slackgo.RichTextSectionElement{text(s, nil)}}
	}
	want, err := json.Marshal([]slackgo.Block{slackgo.NewRichTextBlock("",
		slackgo.NewRichTextSection(
			text(awkward, &slackgo.RichTextSectionTextStyle{Bold: true}), text("[", nil), slackgo.NewRichTextSectionBroadcastElement("here"),
			slackgo.NewRichTextSectionUserGroupElement("S0DBA"), slackgo.NewRichTextSectionUserElement("U0ANA", nil), text("\n", nil),
			text(awkward, &slackgo.RichTextSectionTextStyle{Code: true}), text("short\n"+long, nil), text("\napart", nil)),
		preformatted(awkward), preformatted("again"),
		slackgo.NewRichTextSection(
			&slackgo.RichTextSectionDateElement{Type: slackgo.RTSEDate, Timestamp: 86400, Format: "{date_short_pretty} at {time}", Fallback: new("1970-01-02 00:00 UTC")},
			slackgo.NewRichTextSectionLinkElement("https://gate.example.com/a?t="+awkward, awkward, nil)),
	)})
	if err != nil {
		t.Fatal(err)
	}

	got, err := json.Marshal([]slackgo.Block{richText(c)})
	if diff := cmp.Diff(string(want), string(got)); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	measured := 10_000 - medium.Limit
	for _, line := range c.Lines {
		measured += lineSize(line)
	}
	if measured < len(got) {
		t.Errorf("%d bytes were measured as %d", len(got), measured)
	}
}

func TestLongPlainTextIsSplitToFitItsElements(t *testing.T) {
	short, long := strings.Repeat("a", 499), strings.Repeat("é", 6000)
	block := richText(card.Card{Lines: []card.Line{{{Text: short}}, {{Text: long}}}})
	var whole strings.Builder
	for _, e := range block.Elements[0].(*slackgo.RichTextSection).Elements {
		text := e.(*slackgo.RichTextSectionTextElement).Text
		if n := len([]rune(text)); n > 3000 {
			t.Errorf("an element has %d characters", n)
		}
		whole.WriteString(text)
	}
	if whole.String() != short+"\n"+long {
		t.Error("the text changed")
	}
}

func TestASpanIsMeasuredAsItIsEncoded(t *testing.T) {
	for style := range card.Mention + 1 {
		for c := range rune(0x2100) {
			span := card.Span{Style: style, Text: "a" + string(c) + "😀\xff", URL: "https://example.com/?a=1&b=" + string(c)}
			if got, want := spanSize(span), encodedSize(span); got != want {
				t.Fatalf("%+v was measured as %d bytes, and takes %d", span, got, want)
			}
		}
	}
}
