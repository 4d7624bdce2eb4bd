package slack

import (
	"strings"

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
