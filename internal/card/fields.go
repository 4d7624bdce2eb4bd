package card

import (
	"strings"

	"gaterelay/internal/callview"
	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
)

// bullet starts the line of each field. It stands outside code style, so no value can start
// a field of its own, however the reader's screen wraps it.
const bullet = "• "

// room is what a block may take.
type room struct{ bytes, lines int }

// addFields shows a call's arguments. Its blocks share the preview's budget: each may take
// what the later ones do not need for their first few lines.
func (c *Card) addFields(fields []callview.Field, b budget) {
	shown := fields[:min(len(fields), b.fields)]
	blocks := 0
	for _, f := range shown {
		if f.Form != callview.Inline {
			blocks++
		}
	}
	left := room{b.preview, b.previewLines}
	least := room{max(b.preview/max(blocks, 4), b.detail), min(b.previewLines, 4)}
	for i := range shown {
		f := &shown[i]
		if f.Form == callview.Inline {
			c.add(say(bullet).code(named(f.Name, b.field, safetext.Code(f.Text, b.detail, 1))))
			continue
		}
		blocks--
		share := room{max(least.bytes, left.bytes-blocks*least.bytes), max(least.lines, left.lines-blocks*least.lines)}
		var text safetext.Excerpt
		if f.Form == callview.Diff {
			text = c.addDiff(f, share, b)
		} else {
			text = safetext.Code(f.Text, share.bytes, share.lines)
			if f.Name != "" {
				c.add(say(bullet).quote(f.Name+":", b.field))
			}
			c.add(block(text))
		}
		left = room{left.bytes - len(text.Text), left.lines - strings.Count(text.Text, "\n") - 1}
	}
	c.addOmitted(fields[len(shown):], b)
}

// addOmitted names the fields that had no room, since one of them may be what matters.
func (c *Card) addOmitted(fields []callview.Field, b budget) {
	if len(fields) == 0 {
		return
	}
	names := make([]string, len(fields))
	for i := range fields {
		names[i] = fields[i].Name
	}
	c.add(say(wording.Count(len(fields), "more field")+" on the review page: ").quote(strings.Join(names, ", "), b.detail))
}

// named puts a field's name, if it has one, before its value.
func named(name string, maxBytes int, value safetext.Excerpt) safetext.Excerpt {
	if name == "" {
		return value
	}
	return join(safetext.Code(name, maxBytes, 1), verbatim(": "), value)
}
