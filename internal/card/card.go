// Package card holds the wording of every chat message. It turns an approval.Message
// into lines of styled text, which each platform puts into its own markup.
package card

import (
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
)

// Card is a message, ready for a platform's markup.
type Card struct {
	// Summary is for notifications. It holds nothing that any markup would parse.
	Summary  string
	Lines    []Line
	Mentions []string // those among the Lines that are meant to ping
}

// Line is one line of a card. A Block is alone on its line.
type Line []Span

// Span is a run of text in one style. Text is never empty, but for a Time.
type Span struct {
	Text  string
	URL   string // Link only
	Unix  int64  // Time only, in seconds
	Style Style
	// IsDiff is set on a Block whose lines start with "-" or "+", for a platform that can colour them.
	IsDiff bool
	// changes is how a Code or a Block differs from what was sent. The card's legend names them.
	changes safetext.Changes
}

// Style says how a span is shown. Only Code and Block hold text from outside the
// relay, already escaped, defanged and cut.
type Style uint8

// The styles of a span.
const (
	Plain Style = iota
	Strong
	Code
	Block // code that may have several lines
	Time  // in the reader's zone
	Link
	Mention
)

// Medium is the room that a platform gives a message, in a unit of its choice.
type Medium struct {
	Limit int
	// Frame is the part of Limit that a digest's heading and mentions can take.
	Frame int
	Size  func(Line) int
	// SilentMentions names the platform, if a Mention that is not among a Card's Mentions
	// pings nobody in this medium. People who signed in through it are then shown as mentions.
	SilentMentions string
}

// Render words a message in as much detail as the medium has room for.
func (md Medium) Render(m approval.Message) Card {
	var c Card
	compose := md.composer(m)
	for _, b := range budgets {
		b.mentionOn = md.SilentMentions
		c = compose(b)
		c.addPings(m)
		if md.fits(c) {
			break
		}
	}
	return c
}

// Share is the room that a request needs as an entry, in its longest later state under
// the tightest budget: in a digest while it is open, and in a notice if it has an
// automatic decision or is closed.
func (md Medium) Share(r *approval.Request) approval.Share {
	var size approval.Share
	call := md.widestCall(r)
	if r.State == approval.Open {
		size = md.digestShare(r, call)
	}
	if r.State != approval.Open || r.Decision != nil && r.Decision.Automatic() {
		size.Entry = max(size.Entry, float64(noticeSize(r, call, md.Size)))
	}
	room := float64(md.Limit - md.Frame - md.Size(widestTerseLegend))
	share := approval.Share{Entry: min(1, size.Entry/room), Repeat: min(1, size.Repeat/room), Context: size.Context}
	share.Saving = min(size.Saving/room, share.Entry-share.Repeat)
	return share
}

func (md Medium) fits(c Card) bool {
	size := 0
	for _, l := range c.Lines {
		size += md.Size(l)
	}
	return size <= md.Limit
}

// composer does the work on a message that is the same under every budget, and returns
// the function that does the rest.
func (md Medium) composer(m approval.Message) func(budget) Card {
	switch {
	case m.Kind == approval.BlockNotice:
		return func(b budget) Card { return blockNotice(m, b) }
	case m.Kind == approval.Notice:
		entries := md.describe(entriesOf(m.Requests, (*approval.Request).EndedAlike), m.Minimal)
		return func(b budget) Card { return notice(m, entries, b) }
	case m.Kind == approval.Reminder:
		var entries []entry
		if !m.Minimal {
			entries = entriesOf(m.Requests, (*approval.Request).SameCall)
			entries = md.describe(entries[:min(len(entries), budgets[0].examples)], false)
		}
		return func(b budget) Card { return reminder(m, entries, b) }
	case len(m.Requests) == 1:
		return newSingle(m).compose
	}
	return md.newDigest(m).compose
}

// addPings puts the message's mentions after its heading, while anything in it awaits a
// person. Beside "Approved by", a mention would read as one of the approvers.
func (c *Card) addPings(m approval.Message) {
	anyWaiting := slices.ContainsFunc(m.Requests, func(r approval.Request) bool { return awaitsPerson(&r) })
	if m.Kind != approval.Reminder && (m.Kind != approval.Ask || !anyWaiting) {
		return
	}
	for _, who := range m.Mentions {
		if len(c.Mentions) < approval.MaxMentions && !slices.Contains(c.Mentions, who) {
			c.Mentions = append(c.Mentions, who)
			c.Lines[0] = append(c.Lines[0].plain(" "), Span{Style: Mention, Text: who})
		}
	}
}

// budget is one level of detail: it bounds all that varies in a message.
type budget struct {
	// The most bytes in a name, in a finding's detail or an address, and in one of the relay's sentences.
	field, detail, sentence int
	// The most bytes and lines in a call's preview, and in a reviewer's reason.
	preview, previewLines int
	reason, reasonLines   int
	// The most fields of a call that are shown.
	fields int
	// The most findings on a card, names in a list of people, and lines of counts in a notice.
	findings, names, tallies int
	examples                 int    // of agents and hosts under a digest, and of calls in a reminder
	causes                   int    // of failures, and of notes, under a list
	terse                    bool   // a digest names nobody, and shows no ids
	bare                     bool   // a list has only its heading, its entries and a terse legend
	mentionOn                string // Medium.SilentMentions
}

// budgets go from most detail to least, and Render takes the first that fits. Share measures
// the last, so a digest that was packed by its Shares always fits.
var budgets = []budget{
	{field: 100, detail: 200, sentence: 400, preview: 800, previewLines: 12, fields: 10, reason: 1000, reasonLines: 20, findings: 4, names: 5, tallies: 12, examples: 5, causes: 3},
	{field: 64, detail: 120, sentence: 240, preview: 480, previewLines: 8, fields: 6, reason: 500, reasonLines: 10, findings: 3, names: 1, tallies: 6, examples: 3, causes: 1},
	{field: 48, detail: 64, sentence: 160, preview: 200, previewLines: 4, fields: 3, reason: 160, reasonLines: 4, findings: 2, names: 1, tallies: 4, examples: 2, causes: 1, terse: true},
	{field: 24, detail: 24, sentence: 48, preview: 48, previewLines: 1, fields: 1, reason: 48, reasonLines: 1, findings: 1, names: 1, tallies: 2, examples: 1, terse: true, bare: true},
}

func (c *Card) add(l Line) {
	if len(l) > 0 {
		c.Lines = append(c.Lines, l)
	}
}
