package card

import (
	"slices"
	"strconv"
	"strings"

	"gaterelay/internal/approval"
)

// Room is measured for numbers as wide as these: an entry's own, its count of repeats, and
// the label of a repeat's link.
const (
	widestNumber = "99"
	widestCount  = 1000
	widestLabel  = "#" + widestNumber + ".1000"
)

// digestLine is the entry in a digest: its number, call, state, links and id.
func (e *entry) digestLine(number int, b budget) Line {
	l := say(strconv.Itoa(number)+".").call(e.call, len(e.requests))
	if b.bare {
		l = l.plain(e.shortestState())
	} else {
		l = e.addStates(l, b)
	}
	l = e.addLinks(l, number)
	if len(e.requests) == 1 && !b.terse {
		l = l.shortID(separator+idLabel, e.requests[0])
	}
	return l
}

// addLinks links to each request that awaits a person, or to only one where that one's page
// offers its repeats too.
func (e *entry) addLinks(l Line, number int) Line {
	verb, label := "Review ", "#"+strconv.Itoa(number)
	for i, r := range e.requests {
		switch {
		case !awaitsPerson(r):
		case len(e.requests) == 1 || r.InboxLink() != "":
			return l.plain(" ").link(verb+label, r.Secrets.Link)
		default:
			l, verb = l.plain(" ").link(verb+label+"."+strconv.Itoa(i+1), r.Secrets.Link), ""
		}
	}
	return l
}

// addStates says how the entry's requests stand, apart from those that simply wait.
func (e *entry) addStates(l Line, b budget) Line {
	var (
		states []Line
		counts []int
	)
	for _, r := range e.requests {
		state := entryState(r, b)
		switch i := slices.IndexFunc(states, func(other Line) bool { return slices.Equal(other, state) }); {
		case len(state) == 0:
		case i >= 0:
			counts[i]++
		default:
			states, counts = append(states, state), append(counts, 1)
		}
	}
	for i, state := range states {
		l = l.plain(" ").spans(state)
		if counts[i] < len(e.requests) {
			l = l.plain(" (" + strconv.Itoa(counts[i]) + "×)")
		}
	}
	return l
}

// shortestState is for a digest with no room to spare. It is no wider than widestShortState.
func (e *entry) shortestState() string {
	state, left := shortState(e.requests[0]), 0
	alike := true
	for _, r := range e.requests {
		alike = alike && shortState(r) == state
		if awaitsPerson(r) {
			left++
		}
	}
	if !alike {
		state = strconv.Itoa(left) + " left"
	}
	return strings.TrimSuffix(" "+state, " ")
}

// digestShare returns the most that the request will ever take under the last budget, in
// the medium's unit.
func (md Medium) digestShare(r *approval.Request, call callText) (share approval.Share) {
	size := func(call callText) float64 {
		l := say(widestNumber+".").call(call, widestCount)
		return float64(md.Size(l.plain(" "+widestShortState+" ").link("Review "+widestLabel, r.Secrets.Link)))
	}
	share.Entry = size(call)
	if len(call.preview.line) > 0 {
		share.Context, share.Saving = call.context.Text, share.Entry-size(callText{preview: call.preview})
	}
	if r.InboxLink() == "" {
		share.Repeat = float64(md.Size(say(" ").link(widestLabel, r.Secrets.Link)))
	}
	return share
}
