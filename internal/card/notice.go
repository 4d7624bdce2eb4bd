package card

import (
	"slices"
	"strconv"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// notice reports what rules, grants and blocks decided.
func notice(m approval.Message, entries []entry, b budget) Card {
	total := len(m.Requests)
	for _, t := range m.More {
		total += t.Count
	}
	c := Card{Summary: noticeTitle(m, total)}
	c.add(Line{}.strong(c.Summary))
	for _, e := range entries {
		c.add(noticeLine(e.requests[0], e.call, len(e.requests), b))
	}
	untold := total - len(m.Requests)
	for _, t := range m.More[:min(len(m.More), b.tallies)] {
		c.add(automaticDecision(decisionPhrase(t.Outcome, t.Result), t.Decision(), b).plain(": " + strconv.Itoa(t.Count) + " more"))
		untold -= t.Count
	}
	if untold > 0 {
		c.add(say(wording.Count(untold, "other decision") + ": see the audit log."))
	}
	c.addLegend(b)
	if !b.bare {
		c.addFootnotes(m, b)
	}
	return c
}

// noticeTitle names the kinds of author: "Rules and grants answered 5 requests".
func noticeTitle(m approval.Message, total int) string {
	var authors []string
	note := func(d *approval.Decision) {
		if d != nil && d.Automatic() && !slices.Contains(authors, automaticAuthor(d)) {
			authors = append(authors, automaticAuthor(d))
		}
	}
	for i := range m.Requests {
		note(m.Requests[i].Decision)
	}
	for _, t := range m.More {
		note(t.Decision())
	}
	switch last := len(authors) - 1; {
	case last < 0:
		return "Automatic answers to " + wording.Count(total, "request")
	case total == 1:
		return "A " + authors[0] + " answered 1 request"
	case last > 0:
		authors = []string{strings.Join(authors[:last], "s, ") + "s and " + authors[last]}
	}
	return wording.Capitalise(authors[0]) + "s answered " + wording.Count(total, "request")
}

const (
	askedInstead = iconTrouble + " An automatic answer was not confirmed, so a person was asked"
	overruled    = iconTrouble + " An automatic answer was not confirmed, and a person refused"
)

// noticeLine says how a call was answered automatically, and what has come of that since.
func noticeLine(r *approval.Request, call callText, count int, b budget) Line {
	d := r.Decision
	automatic := d != nil && d.Automatic()
	var l Line
	switch {
	case automatic:
		l = automaticDecision(phraseOf(r), d, b)
	case r.Overruled != nil && r.Overruled.Automatic():
		l = say(overruled)
	default:
		l = say(askedInstead)
	}
	if call.context.Text != "" || count > 1 {
		l = l.plain(":").call(call, count)
	}
	switch {
	case !automatic || r.State == approval.Decided:
		return l
	case r.State != approval.Open && b.bare:
		return l.plain(" " + shortState(r))
	case r.State != approval.Open:
		s := stateTextOf(r)
		return l.plain(" " + s.icon + " " + s.title)
	case b.bare || d.Result == approval.Sending:
		return l
	case d.Outcome.Allows():
		return l.plain(" (tried again for some seconds)")
	}
	return l.plain(" (the relay keeps trying)")
}

// automaticDecision words an automatic decision. With no room to spare it names only the kind of author.
func automaticDecision(p phrase, d *approval.Decision, b budget) Line {
	l := say(p.icon + " " + p.what)
	if b.bare {
		return l.plain(byKind(d) + p.rest)
	}
	b.field, b.names = entryField, 1
	return l.author(d, b).plain(p.rest)
}

// noticeSize is the room for a request's line in a notice: enough to name its author
// now, and for any later state under the last budget.
func noticeSize(r *approval.Request, call callText, size func(Line) int) int {
	named := size(noticeLine(r, call, widestCount, budgets[0]))
	if r.State != approval.Open {
		return max(named, size(noticeLine(r, call, widestCount, budgets[len(budgets)-1])))
	}
	return max(named, size(say(askedInstead+":").call(call, widestCount).plain(" "+widestShortState)))
}

// blockNotice announces a block. It is never edited, so it speaks only of what was done.
func blockNotice(m approval.Message, b budget) Card {
	block := m.Block
	if block == nil { // database format 2 stored only the request
		r := &m.Requests[0]
		block = &approval.BlockNews{StandingTerms: *r.Made, Asker: r.Profile().Asker, Agent: r.Agent}
	}
	asker := strings.ToLower(block.Asker)
	c := Card{Summary: wording.Capitalise(asker) + " blocked"}
	c.add(heading(iconBlocked, c.Summary).plain(" by ").people(block.Votes, b))
	l := say("Everything from the " + asker)
	if !m.Minimal {
		l = l.plain(" ").quote(block.Agent, b.field)
	}
	c.add(l.plain(" is refused without asking, on the routes where that person is an approver."))
	c.addLegend(b)
	c.add(say("Until ").time(block.Until).plain(", unless an approver ends it sooner in the inbox."))
	if len(m.Requests) > 0 {
		c.add(Line{}.shortID("Made on request ", &m.Requests[0]))
	}
	return c
}
