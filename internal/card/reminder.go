package card

import (
	"strconv"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// reminder says what is waiting. It is never edited, so it speaks only of the moment it
// was sent. Entries are the first of its calls, or none if it is Minimal.
func reminder(m approval.Message, entries []entry, b budget) Card {
	n := len(m.Requests)
	c := Card{Summary: "Reminder: " + wording.Count(n, "approval request")}
	c.add(heading(iconReminder, c.Summary))
	if len(entries) == 1 {
		c.nameInSummary(entries[0].requests[0].Describe())
	}

	unlisted := n
	for _, e := range entries[:min(len(entries), b.examples)] {
		l := say("•").call(e.call, len(e.requests))
		if len(e.requests) == 1 {
			l = l.shortID(separator+idLabel, e.requests[0])
		}
		c.add(l)
		unlisted -= len(e.requests)
	}
	if unlisted > 0 && unlisted < n {
		c.add(say("• and " + strconv.Itoa(unlisted) + " more"))
	}
	c.addLegend(b)

	subject, was, links := "They", "were", " The links are on their cards, above."
	if n == 1 {
		subject, was, links = "It", "was", " The link is on its card, above."
	}
	if m.Unsure {
		c.add(say(subject + " may already be answered: the relay could not check." + links))
	} else {
		c.add(say(subject + " " + was + " still waiting when this reminder was sent." + links))
	}
	waiting := make([]*approval.Request, n)
	for i := range waiting {
		waiting[i] = &m.Requests[i]
	}
	c.add(earliestDeadline(waiting))
	return c
}
