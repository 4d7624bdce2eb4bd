package card

import (
	"strconv"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
	"gaterelay/internal/callview"
	"gaterelay/internal/safetext"
)

// What an entry shows of a call's arguments. It is the same under every budget, so that an
// entry says the same of its call after an edit.
const (
	entryPreview = 80  // bytes, for one field or a plain preview
	entryFields  = 110 // bytes, for several fields together
	entryItems   = 3   // fields; Slack charges for each
	entryKey     = 32  // bytes in a field's name
	leastItem    = 40  // bytes in which a part of a field is worth showing
)

// maxMeasured is the most bytes in a call that is laid out to see what room it needs. That is
// done under the engine's lock, and a call of 1 MiB can take over 100 ms.
const maxMeasured = 4 << 10

// preview is a call's arguments on one line.
type preview struct {
	// line has a span for each field, so that no value can pass for another.
	line    Line
	partial bool // something is left out, cut or masked
}

func bytesFor(s callview.Summary) int {
	if s.Fields > 1 {
		return entryFields
	}
	return entryPreview
}

// previewOf shows a summary's first items in about maxBytes, and counts the others.
func previewOf(s callview.Summary, maxBytes int) (p preview) {
	items := s.Items[:min(len(s.Items), entryItems)]
	length := func(item callview.Item) int { return min(len(item.Name), entryKey) + len(": ") + len(item.Text) }
	omitted := s.Fields
	for i, item := range items {
		share := maxBytes
		for _, later := range items[i+1:] {
			if !later.Minor {
				share -= min(length(later), leastItem)
			}
		}
		share = max(share, maxBytes/2)
		if i > 0 && length(item) > share && (item.Minor || share < leastItem) {
			continue
		}
		if item.Name != "" {
			share -= length(item) - len(item.Text)
		}
		excerpt := safetext.Around
		if item.IsPath {
			excerpt = safetext.Path
		}
		text := named(item.Name, entryKey, excerpt(item.Text, item.Difference, max(share, 24)))
		if i > 0 {
			p.line = p.line.plain(", ")
		}
		p.line = p.line.code(text)
		p.partial = p.partial || text.Changes.Has(safetext.CutToFit|safetext.MaskedSecret) || item.Abridged
		maxBytes, omitted = maxBytes-len(text.Text), omitted-1
	}
	if omitted > 0 {
		p.line, p.partial = p.line.plain(" +"+strconv.Itoa(omitted)+" more"), true
	}
	return p
}

// widestPreview is the room that is kept for a call, whose neighbours are not yet known. If it
// cannot be shown whole, they decide which parts are.
func (md Medium) widestPreview(r *approval.Request) preview {
	if len(r.Preview) > maxMeasured && !isBrief(r) {
		return fullPreview(arguments.MaxValues)
	}
	s := summaryOf(r)
	alone := previewOf(s, bytesFor(s))
	if !alone.partial {
		return alone
	}
	if full := fullPreview(s.Fields); md.previewSize(full) > md.previewSize(alone) {
		return full
	}
	return alone
}

// fullPreview takes all the bytes that a call with so many fields may have.
func fullPreview(fields int) preview {
	s, shown := callview.Summary{Fields: fields}, min(fields, entryItems)
	for range shown {
		s.Items = append(s.Items, callview.Item{Text: strings.Repeat("x", bytesFor(s)/shown)})
	}
	return previewOf(s, 2*bytesFor(s))
}

// previewAmong shows what tells a call from its neighbours, in no more room than was kept for it.
func (md Medium) previewAmong(s callview.Summary, neighbours []callview.Summary, kept preview) preview {
	for _, s := range []callview.Summary{s.Among(neighbours...), s} {
		for maxBytes := bytesFor(s); maxBytes > leastItem; maxBytes -= 8 {
			if p := previewOf(s, maxBytes); md.previewSize(p) <= md.previewSize(kept) {
				return p
			}
		}
	}
	return preview{line: say("(too long to show here)"), partial: true}
}

// previewSize measures a preview as it stands in an entry, between plain texts.
func (md Medium) previewSize(p preview) int { return md.Size(say(" ").spans(p.line).plain(" ")) }
