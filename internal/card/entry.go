package card

import (
	"slices"
	"strconv"

	"gaterelay/internal/approval"
	"gaterelay/internal/callview"
	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

const (
	// entryField is the bytes that an entry gives each name, under every budget.
	entryField = 48
	// nearby is how many entries on either side a call is told apart from.
	nearby = 4
)

// entry is one line of a digest, a reminder or a notice: requests that are the same call.
type entry struct {
	requests []*approval.Request
	call     callText
}

// callText says in one line what a call is.
type callText struct {
	preview preview // empty if the call has none, or its route is brief
	// context is what is called, by whom, and why the guard asks. It is one span, since Slack
	// charges for every span.
	context safetext.Excerpt
}

// entriesOf puts the requests that belong together in one entry, which must be the same
// call. Rarer entries come first, where the one call that differs from a flood is seen.
// Their calls are left for describe, since not every entry may be shown.
func entriesOf(requests []approval.Request, together func(a, b *approval.Request) bool) []entry {
	entries := make([]entry, 0, len(requests))
	for i := range requests {
		r := &requests[i]
		if at := slices.IndexFunc(entries, func(e entry) bool { return together(e.requests[0], r) }); at >= 0 {
			entries[at].requests = append(entries[at].requests, r)
		} else {
			entries = append(entries, entry{requests: []*approval.Request{r}})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return len(a.requests) - len(b.requests) })
	return entries
}

// describe fills in the entries' calls, unless the message leaves out the agent's text.
func (md Medium) describe(entries []entry, minimal bool) []entry {
	if minimal {
		return entries
	}
	summaries := make([]callview.Summary, len(entries))
	for i, e := range entries {
		summaries[i] = summaryOf(e.requests[0])
	}
	for i, e := range entries {
		var neighbours []callview.Summary
		for j := max(0, i-nearby); j < min(len(entries), i+nearby+1); j++ {
			if j != i && summaries[j].Fields > 0 && entries[j].requests[0].Tool == e.requests[0].Tool {
				neighbours = append(neighbours, summaries[j])
			}
		}
		r := e.requests[0]
		entries[i].call = callText{md.previewAmong(summaries[i], neighbours, md.widestPreview(r)), contextOf(r)}
	}
	return entries
}

// widestCall is as wide as describe can make a request's call.
func (md Medium) widestCall(r *approval.Request) callText {
	return callText{md.widestPreview(r), contextOf(r)}
}

func summaryOf(r *approval.Request) callview.Summary {
	if isBrief(r) {
		return callview.Summary{}
	}
	return callview.Of(r.Tool, r.Preview).Summary()
}

func contextOf(r *approval.Request) safetext.Excerpt {
	about, brief := r.Describe(), isBrief(r)
	parts := make([]safetext.Excerpt, 0, 12)
	if about.Address == nil {
		parts = append(parts, entryName(about.Subject))
	} else {
		parts = append(parts, target(&about, brief, entryField))
	}
	if !brief && about.Address != nil && about.Detail != "" {
		parts = append(parts, verbatim(" "), entryName(about.Detail))
	}
	if !brief && r.Directory != "" {
		parts = append(parts, verbatim(" in "), safetext.Path(r.Directory, respell.Span{}, entryField))
	}

	parts = append(parts, verbatim(separator), entryName(r.Agent))
	for _, fact := range about.Facts {
		if fact.Shown == approval.OnAllCards && fact.Value != "" {
			parts = append(parts, verbatim(separator), entryName(fact.Value))
		}
	}
	if len(r.Findings) > 0 {
		parts = append(parts, verbatim(separator), entryName(r.Findings[0].RuleID))
	}
	if len(r.Findings) > 1 {
		parts = append(parts, verbatim(" +"+strconv.Itoa(len(r.Findings)-1)+" more"))
	}
	return join(parts...)
}

func entryName(text string) safetext.Excerpt {
	if text == "" {
		return verbatim("?")
	}
	return safetext.Code(text, entryField, 1)
}

// call adds what there is of a call, after a count if it is repeated. The preview comes
// first, since that is where neighbours differ.
func (l Line) call(call callText, count int) Line {
	if count > 1 {
		l = l.plain(" " + strconv.Itoa(count) + "×")
	}
	lead := " "
	if len(call.preview.line) > 0 {
		l, lead = l.plain(lead).spans(call.preview.line), " via "
	}
	if call.context.Text != "" {
		l = l.plain(lead).code(call.context)
	}
	return l
}
