package card

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
)

// digest is the card of several requests: a numbered entry for each call, with its links.
// It holds what is the same under every budget.
type digest struct {
	approval.Message
	entries []entry
	// shared is the context of every entry, which is then said once. It is empty if they differ.
	shared    safetext.Excerpt
	undecided []*approval.Request // all that people have yet to answer
	counted   []*approval.Request // those that await a person and have no entry
	hosts     []string            // of the links, which an answer that is being sent still has
	// lookAlikes are the numbers of the entries that cannot be told from another.
	lookAlikes []string
	doubts     []approval.Doubts // of each entry, while it awaits a person
}

var originPrefix = regexp.MustCompile(`^\w+://[^/]+/`)

func (md Medium) newDigest(m approval.Message) *digest {
	listed := len(m.Requests) - m.Counted
	d := &digest{Message: m, entries: md.describe(entriesOf(m.Requests[:listed], (*approval.Request).SameCall), m.Minimal)}
	origin := "" // of the latest link: most share it, and need not be parsed for their host
	for i := range m.Requests {
		if r := &m.Requests[i]; awaitsPerson(r) {
			if r.Decision == nil {
				d.undecided = append(d.undecided, r)
			}
			if i >= listed {
				d.counted = append(d.counted, r)
			}
			if link := r.Secrets.Link; origin == "" || !strings.HasPrefix(link, origin) {
				if host := hostOf(link); !slices.Contains(d.hosts, host) {
					d.hosts = append(d.hosts, host)
				}
				origin = originPrefix.FindString(link)
			}
		}
	}
	d.lookAlikes = lookAlikes(d.entries)
	d.doubts = make([]approval.Doubts, len(d.entries))
	for i, e := range d.entries {
		if awaitsPerson(e.requests[0]) { // a call in doubt is alone in its entry
			d.doubts[i] = doubtsToWarnOf(e.requests[0])
		}
	}
	differs := func(e entry) bool {
		return len(e.call.preview.line) == 0 || e.call.context.Text != d.entries[0].call.context.Text
	}
	if len(d.entries) > 1 && !slices.ContainsFunc(d.entries, differs) {
		d.shared = d.entries[0].call.context
		for i := range d.entries {
			d.shared.Changes |= d.entries[i].call.context.Changes
			d.entries[i].call.context = safetext.Excerpt{}
		}
	}
	return d
}

func (d *digest) compose(b budget) Card {
	c := Card{Lines: make([]Line, 0, len(d.entries)+8)}
	d.addHeading(&c, b)
	if d.shared.Text != "" {
		lead := "All via "
		if d.Counted > 0 { // those without an entry may be any calls at all
			lead = "All listed are via "
		}
		c.add(say(lead).code(d.shared))
	}
	for i := range d.entries {
		c.add(d.entries[i].digestLine(i+1, b))
	}
	d.addCounts(&c, b)
	c.addLegend(b)
	if b.bare {
		return c
	}
	if len(d.lookAlikes) > 0 && len(d.undecided) > 0 {
		c.add(heading(iconCaution, "Entries "+strings.Join(d.lookAlikes, ", ")+" are different calls, though they look alike here."))
	}
	d.addDoubts(&c)
	d.addNotes(&c, b)
	c.addFootnotes(d.Message, b)
	if len(d.undecided) > 0 {
		d.addApprovers(&c, b)
		c.add(earliestDeadline(d.undecided))
	}
	if len(d.hosts) > 0 {
		c.add(d.hostsLine(b))
	}
	return c
}

func (d *digest) addHeading(c *Card, b budget) {
	icon, title, total := iconWaiting, "Approval needed: ", wording.Count(len(d.Requests), "request")
	if d.Escalated {
		icon, title = iconEscalated, "Escalated, still undecided: "
	}
	switch {
	case len(d.hosts) == 0:
		icon, c.Summary = iconClosed, total+", none left to review"
	case len(d.undecided) == 0:
		icon, c.Summary = iconWaiting, total+", with answers still being sent"
	case len(d.undecided) < len(d.Requests):
		c.Summary = title + strconv.Itoa(len(d.undecided)) + " of " + total
	case b.bare || d.Counted > 0 || len(d.entries) == len(d.Requests) || slices.Max(d.doubts) != 0:
		c.Summary = title + total
	case len(d.entries) == 1:
		c.Summary = title + total + ", all the same call"
	default:
		c.Summary = title + total + ", " + strconv.Itoa(len(d.entries)) + " different calls"
	}
	c.add(heading(icon, c.Summary))
}

// addCounts sums up the requests that have no entry, by agent, and links to the inbox.
func (d *digest) addCounts(c *Card, b budget) {
	if d.Counted == 0 {
		return
	}
	more := strconv.Itoa(d.Counted) + " more"
	if len(d.counted) == 0 {
		c.add(say(more + ", none left to review."))
		return
	}
	if len(d.counted) < d.Counted {
		more = strconv.Itoa(len(d.counted)) + " of " + more
	}
	l := say("Not listed: " + more + ", waiting")
	if !b.bare && !d.Minimal {
		l = l.byAgent(d.counted, b)
	}
	c.add(l.plain(". ").link("Open the inbox", d.counted[0].InboxLink()))
}

// byAgent names the agents with the most requests.
func (l Line) byAgent(requests []*approval.Request, b budget) Line {
	counts := map[string]int{}
	for _, r := range requests {
		counts[r.Agent]++
	}
	agents := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	lead, rest := ": ", len(requests)
	for i, agent := range agents {
		if i == b.examples {
			return l.plain(lead + strconv.Itoa(rest) + " from " + wording.Count(len(agents)-i, "other agent"))
		}
		l = l.plain(lead + strconv.Itoa(counts[agent]) + " from ").code(entryName(agent))
		lead, rest = ", ", rest-counts[agent]
	}
	return l
}

// lookAlikes numbers the entries that read the same only because of what is left out or masked. Having
// reviewed one of them, a person would otherwise take the others for its repeats.
func lookAlikes(entries []entry) (numbers []string) {
	for i := range entries {
		e := &entries[i]
		if !e.call.preview.partial && !e.call.context.Changes.Has(safetext.CutToFit|safetext.MaskedSecret) {
			continue
		}
		for j := range entries {
			other := &entries[j]
			alike := other.call.context == e.call.context && slices.Equal(other.call.preview.line, e.call.preview.line)
			if alike && other.requests[0].Call != e.requests[0].Call {
				numbers = append(numbers, strconv.Itoa(i+1))
				break
			}
		}
	}
	return numbers
}

// addDoubts says which entries cannot be taken at face value, and why.
func (d *digest) addDoubts(c *Card) {
	var reasons []string
	numbers := map[string][]string{}
	for i, doubts := range d.doubts {
		reason := c.unmarked(doubts).Reason()
		if reason == "" {
			continue
		}
		if numbers[reason] == nil {
			reasons = append(reasons, reason)
		}
		numbers[reason] = append(numbers[reason], strconv.Itoa(i+1))
	}
	for _, reason := range reasons {
		which := strings.Join(numbers[reason], ", ")
		if len(numbers[reason]) == len(d.entries) {
			which = "each"
		}
		c.add(heading(iconCaution, "In "+which+", "+reason+"."))
	}
}

// addNotes says which entries a rule did not decide, and why. The review page at Gate cannot.
func (d *digest) addNotes(c *Card, b budget) {
	var notes []string
	for _, e := range d.entries {
		for _, r := range e.requests {
			if r.Note != "" && !slices.Contains(notes, r.Note) {
				notes = append(notes, r.Note)
			}
		}
	}
	for i, note := range notes {
		if i == b.causes {
			c.add(say(wording.Count(len(notes)-i, "more note") + ": see the audit log."))
			return
		}
		c.addLabelled("Note on "+d.entriesWith(note), note, b)
	}
}

// entriesWith says which entries have a note: "1, part of 3", or "all".
func (d *digest) entriesWith(note string) string {
	has := func(r *approval.Request) bool { return r.Note == note }
	lacks := func(r *approval.Request) bool { return r.Note != note }
	var numbers []string
	all := d.Counted == 0
	for i, e := range d.entries {
		if !slices.ContainsFunc(e.requests, lacks) {
			numbers = append(numbers, strconv.Itoa(i+1))
			continue
		}
		all = false
		if slices.ContainsFunc(e.requests, has) {
			numbers = append(numbers, "part of "+strconv.Itoa(i+1))
		}
	}
	if all {
		return "all"
	}
	return strings.Join(numbers, ", ")
}

// addApprovers names them, and the agents' owner, only where it can speak for every entry.
func (d *digest) addApprovers(c *Card, b budget) {
	first := d.undecided[0]
	differs := func(r *approval.Request) bool {
		return !slices.Equal(approversOf(r), approversOf(first)) || ownerOf(r) != ownerOf(first)
	}
	switch {
	case b.terse:
	case slices.ContainsFunc(d.undecided, differs):
		c.add(say("Who may approve differs from one request to another."))
	default:
		if owner := ownerOf(first); owner != "" {
			c.add(append(say("Owner: "), approverSpan(owner, b)))
		}
		if len(approversOf(first)) > 0 {
			c.add(Line{}.approvers(first.Authority(), b))
		}
	}
}

// hostsLine says once where the links lead, since their labels do not. A host is in code
// style, so that no client makes a link of it.
func (d *digest) hostsLine(b budget) Line {
	return say("Links go to ").list(len(d.hosts), b.examples, func(i int) Span { return codeSpan(verbatim(d.hosts[i])) })
}

// addFootnotes says once, under a list, why decisions were not confirmed and why details are missing.
func (c *Card) addFootnotes(m approval.Message, b budget) {
	var causes []string
	for i := range m.Requests {
		cause := unconfirmedCause(&m.Requests[i])
		if cause != "" && len(causes) < b.causes && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
			c.addLabelled("Cause", cause, b)
		}
	}
	if m.Minimal {
		c.add(say(withheld))
	}
}
