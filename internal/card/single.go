package card

import (
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/callview"
	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
)

const (
	withheld = "Details are left out, because the full message could not be posted."
	idLabel  = "ID "
)

// isInert reports whether a name is one that no markup would parse or link: words of
// ASCII letters and digits, joined by single hyphens or underscores.
func isInert(name string) bool {
	inWord := false
	for _, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
			inWord = true
		case inWord && (c == '-' || c == '_'):
			inWord = false
		default:
			return false
		}
	}
	return inWord
}

// single is the card of one request: its state, what is asked, why, and the link. It holds
// what is the same under every budget.
type single struct {
	approval.Message
	fields []callview.Field // none if the card leaves the arguments out
	doubts approval.Doubts
}

func newSingle(m approval.Message) *single {
	r := &m.Requests[0]
	s := &single{Message: m, doubts: doubtsToWarnOf(r)}
	if !m.Minimal && !isBrief(r) {
		s.fields = callview.Of(r.Tool, r.Preview).Fields
	}
	return s
}

func (m *single) compose(b budget) Card {
	r := &m.Requests[0]
	c := Card{Lines: make([]Line, 0, 12)}
	if m.Escalated && r.State == approval.Open && r.Decision == nil {
		c.Summary = "Escalated, still undecided"
		c.add(heading(iconEscalated, c.Summary))
		c.add(say("Waiting since ").time(r.ReceivedAt))
	} else {
		c.addState(r, b)
	}
	if d := r.Decision; d != nil && d.Reason != "" && !m.Minimal {
		c.addReason(d, b)
	}
	c.addConflict(r, b)
	c.addGrantOrBlock(r, b)
	if m.Minimal {
		c.add(say(withheld))
	} else {
		c.addCall(r, m.fields, b)
	}
	if doubt := c.unmarked(m.doubts).Reason(); doubt != "" {
		c.add(heading(iconCaution, wording.Capitalise(doubt)+"."))
	}
	c.addLegend(b)
	c.addLabelled("Note", r.Note, b)
	if r.Decision == nil {
		c.addVotes(r, b)
	}
	if awaitsPerson(r) && r.Decision == nil {
		c.addInvitation(r, b)
	} else {
		c.add(Line{}.shortID(idLabel, r))
	}
	if awaitsPerson(r) {
		c.add(Line{}.link("Review at "+hostOf(r.Secrets.Link), r.Secrets.Link))
	}
	return c
}

// addState adds the heading, and what more is known of how the request stands.
func (c *Card) addState(r *approval.Request, b budget) {
	d := r.Decision
	if showsDecision(r) {
		p := phraseOf(r)
		c.Summary = p.what + p.rest
		c.add(heading(p.icon, p.what).author(d, b).plain(p.rest))
		switch {
		case r.State != approval.Open || d.Result == approval.Sending || r.Objection != nil:
		case d.Result == approval.Recorded:
			c.add(say("It has no effect until " + r.Profile().Name + " comes for it."))
		case d.Outcome.Allows():
			c.add(say("The relay tries again for some seconds. If that fails, a person must decide again."))
		default:
			c.add(say("The relay keeps trying to deliver it to " + r.Profile().Name + " until the link expires."))
		}
	} else {
		s := stateTextOf(r)
		c.Summary = s.title
		c.add(heading(s.icon, s.title))
		switch {
		case d == nil:
			c.add(say(s.explanation))
		case r.Ending() == approval.EndAtTerminal:
			c.add(say(s.explanation))
			c.add(say(noun(d.Outcome)).author(d, b).plain(" came too late, and had no effect."))
			return
		case d.Result == approval.NotTaken:
			c.add(say(noun(d.Outcome)).author(d, b).plain(": " + r.Profile().Name + " never took it."))
		default:
			p := phraseOf(r)
			c.add(say(p.what).author(d, b).plain(p.rest + "."))
		}
	}
	c.addLabelled("Cause", unconfirmedCause(r), b)
	if r.Ending() == approval.EndWithdrawn { // the cause of an undelivered request is for the operator
		c.addLabelled("Cause", r.Cause, b)
	}
}

// addReason quotes what the reviewer typed, as a block if it has several lines.
func (c *Card) addReason(d *approval.Decision, b budget) {
	label := "Reason given:"
	if d.Outcome.Allows() {
		label = "Approver’s note:"
	}
	if !strings.Contains(d.Reason, "\n") {
		c.add(say(label + " ").code(safetext.Prose(d.Reason, b.reason, 1)))
		return
	}
	c.add(say(label))
	c.add(block(safetext.Prose(d.Reason, b.reason, b.reasonLines)))
}

// addConflict tells of a refusal that came while an approval was being sent. The request's Note says what
// became of an approval that was overruled.
func (c *Card) addConflict(r *approval.Request, b budget) {
	if d := r.Overruled; d != nil && !b.bare {
		c.add(say("The refusal ended the sending of an approval").author(d, b).plain("."))
	}
	if d := r.Objection; d != nil {
		fate := " came too late, and did not count."
		if r.State == approval.Open {
			fate = " is recorded. It is sent next, unless " + r.Profile().Name + " has taken the approval."
		}
		c.add(say(iconTrouble+" "+noun(d.Outcome)).author(d, b).plain(fate))
	}
}

// addGrantOrBlock tells of a grant or block. The card is not edited when that ends, so it
// states only how long it can last.
func (c *Card) addGrantOrBlock(r *approval.Request, b budget) {
	made := r.Made
	if made == nil {
		return
	}
	reach := "repeats of this call are allowed"
	if made.Kind == approval.Block {
		reach = "everything from this " + strings.ToLower(r.Profile().Asker) + " is refused on their routes"
	} else if made.RunOnly {
		reach += " in this run"
	}
	l := say(wording.Capitalise(string(made.Kind)))
	if !b.bare {
		l = l.plain(" by ").people(made.Votes, b)
	}
	c.add(l.plain(": " + reach + ", at most until ").time(made.Until))
}

// addLabelled adds a sentence of the relay's own after a label, if there is one to add.
func (c *Card) addLabelled(label, sentence string, b budget) {
	if sentence != "" {
		c.add(say(label + ": " + safetext.Line(sentence, b.sentence)))
	}
}

// addCall says who wants what, and why the guard asks.
func (c *Card) addCall(r *approval.Request, fields []callview.Field, b budget) {
	guard, about, brief := r.Profile(), r.Describe(), isBrief(r)
	wants := " asked to "
	if r.State == approval.Open {
		wants = " wants to "
	}
	l := say(guard.Asker+" ").quote(r.Agent, b.field)
	if owner := ownerOf(r); owner != "" && !b.bare {
		l = append(l.plain(", owned by "), approverSpan(owner, b)).plain(",")
	}
	l = l.plain(wants + guard.Verb + " ")
	if about.Address != nil {
		c.add(l.code(target(&about, brief, b.detail)))
	} else {
		c.add(l.quote(about.Subject, b.field))
		c.nameInSummary(about)
	}
	c.addFields(fields, b)
	if !brief && r.Directory != "" {
		c.add(say("In ").quote(r.Directory, b.detail))
	}
	if !brief && r.Purpose != "" && !b.bare {
		c.add(say("The agent claims: ").code(safetext.Prose(r.Purpose, b.detail, 1)))
	}
	c.addFindings(r, b)
	for _, fact := range about.Facts {
		switch {
		case fact.Value == "":
		case fact.Shown == approval.OnAllCards:
			c.add(say(fact.Name+" ").quote(fact.Value, b.field))
		case fact.Shown == approval.OnFullCards && !brief:
			c.add(say(fact.Name+" ").quote(fact.Value, b.detail))
		}
	}
	c.add(say(about.Caution))
	if about.Address != nil && brief && awaitsPerson(r) {
		c.add(say("Only the domain is shown here. The review page has the full address."))
	}
}

// nameInSummary adds a tool's name to the notification, if no markup could parse it.
func (c *Card) nameInSummary(about approval.Description) {
	if about.Address == nil && len(about.Subject) <= 40 && isInert(about.Subject) {
		c.Summary += ": " + about.Subject
	}
}

func (c *Card) addFindings(r *approval.Request, b budget) {
	if guard := r.Profile(); guard.Inspects && len(r.Findings) == 0 {
		c.add(say(wording.Capitalise(guard.Name) + " listed no findings."))
	}
	shown := r.Findings[:min(len(r.Findings), b.findings)]
	for _, f := range shown {
		l := say("Finding ").quote(f.RuleID, b.field)
		if !isBrief(r) && f.Detail != "" {
			l = l.plain(": ").quote(f.Detail, b.detail)
		}
		c.add(l)
	}
	if rest := len(r.Findings) - len(shown); rest > 0 {
		c.add(say(wording.Count(rest, "more finding") + " not shown."))
	}
}

// addVotes says how near a request is to its quorum, or how near it came.
func (c *Card) addVotes(r *approval.Request, b budget) {
	switch count := progress(r); {
	case count == "":
	case len(r.Votes) > 0:
		c.add(say(count+": ").people(r.Votes, b))
	case r.State == approval.Open:
		c.add(say(count))
	}
}

// addInvitation says who may approve an undecided request, and by when.
func (c *Card) addInvitation(r *approval.Request, b budget) {
	l := Line{}.shortID(idLabel, r)
	if len(l) > 0 && !b.bare {
		l = l.plain(separator)
	}
	switch {
	case b.bare:
	case len(approversOf(r)) > 0:
		l = l.approvers(r.Authority(), b)
	default:
		l = l.plain("Whoever can open the link may approve")
	}
	c.add(l)
	c.add(deadline(r))
}
