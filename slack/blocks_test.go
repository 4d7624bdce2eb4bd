package slack

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	slackgo "github.com/slack-go/slack"

	"gaterelay/internal/card"
)

func TestTheBlocksAreWhatSlackGoWouldSend(t *testing.T) {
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

	var written blocks
	written.writeCard(c)
	tree := func(text []byte) (value any) {
		if err := json.Unmarshal(text, &value); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		return value
	}
	if diff := cmp.Diff(tree(want), tree(written.json)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
