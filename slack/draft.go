package slack

import (
	"sync"

	slackgo "github.com/slack-go/slack"

	"gaterelay/relay"
)

// draft is the memory in which one call's message is put together. A digest has a hundred
// elements, so it is reused.
type draft struct {
	texts    []slackgo.RichTextSectionTextElement
	links    []slackgo.RichTextSectionLinkElement
	elements []slackgo.RichTextSectionElement // of all the sections, one after another
	form     form
}

var spareDrafts = sync.Pool{New: func() any { return new(draft) }}

// recycle is only for a draft that Slack has accepted. After any other answer, net/http
// may still be sending its form.
func (d *draft) recycle() {
	clear(d.form) // it holds the token and review links
	*d = draft{relay.Emptied(d.texts), relay.Emptied(d.links), relay.Emptied(d.elements), d.form[:0]}
	spareDrafts.Put(d)
}

func (d *draft) text(text string, style *slackgo.RichTextSectionTextStyle) slackgo.RichTextSectionElement {
	d.texts = append(d.texts, *slackgo.NewRichTextSectionTextElement(text, style))
	return &d.texts[len(d.texts)-1]
}

func (d *draft) link(url, label string) slackgo.RichTextSectionElement {
	d.links = append(d.links, *slackgo.NewRichTextSectionLinkElement(url, label, nil))
	return &d.links[len(d.links)-1]
}
