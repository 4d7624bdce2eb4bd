package card

import (
	"slices"
	"strconv"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
)

// The bytes that an entry gives each name, and the preview. They are the same under
// every budget, so that an entry says the same of its call after an edit.
const (
	entryField   = 48
	entryPreview = 80
)

// entry is one line of a digest, a reminder or a notice: requests that are the same call.
type entry struct {
	requests []*approval.Request
	call     callText
}

// callText says in one line what a call is. Each part is one span, since Slack charges
// for every span.
type callText struct {
	preview safetext.Excerpt // empty if the call has none, or its route is brief
	context safetext.Excerpt // what is called, by whom, and why the guard asks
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
func describe(entries []entry, minimal bool) []entry {
	if !minimal {
		for i := range entries {
			entries[i].call = callOf(entries[i].requests[0])
		}
	}
	return entries
}

func callOf(r *approval.Request) (call callText) {
	about, brief := r.Describe(), isBrief(r)
	parts := make([]safetext.Excerpt, 0, 12)
	if about.Address == nil {
		parts = append(parts, entryName(about.Subject))
	} else {
		parts = append(parts, target(&about, brief, entryField))
	}
	switch {
	case brief || about.Detail == "":
	case about.Address == nil:
		call.preview = safetext.Code(about.Detail, entryPreview, 1)
	default:
		parts = append(parts, verbatim(" "), entryName(about.Detail))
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
	call.context = join(parts...)
	return call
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
	if call.preview.Text != "" {
		l, lead = l.plain(lead).code(call.preview), " via "
	}
	if call.context.Text != "" {
		l = l.plain(lead).code(call.context)
	}
	return l
}
