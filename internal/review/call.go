package review

import (
	"slices"
	"strings"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/wording"
)

// Text past these sizes goes in a box that scrolls, so that the buttons stay near.
const (
	longText     = 700 // characters
	longLines    = 14
	longSubject  = 260
	manyFindings = 4
)

// call is all of a question's text, for a page of its own. Nothing of it is cut.
type call struct {
	Guard    *approval.Profile
	Intro    string
	Subject  subject
	Deadline *deadline // nil once the request has closed
	Facts    []Fact
	Findings []approval.Finding
	Preview  string
	Size     string // of the preview
	Tail     string // of a long preview, where the end would otherwise be furthest from view
	Unseen   string

	Changes []change // in any of the agent's text
	Doubt   string   // any other reason why the text may not show what the agent will do

	LongSubject, LongDetails, LongPreview bool
}

func callOf(q *approval.Question) *call {
	about := q.Describe()
	c := &call{
		Guard: q.Profile(), Intro: q.Profile().Intro, Subject: subjectOf(about),
		Findings: q.Findings, Preview: q.Preview, Size: size(q.Preview), Unseen: about.Unseen,
	}
	c.Facts = append(c.Facts, Fact{c.Guard.Asker, q.Agent})
	for _, fact := range about.Facts {
		c.Facts = append(c.Facts, Fact{fact.Name, fact.Value})
	}
	c.Facts = filled(c.Facts)

	var details []string
	for _, f := range c.Facts {
		details = append(details, f.Value)
	}
	for _, f := range q.Findings {
		details = append(details, f.RuleID, f.Action, f.Detail)
	}
	c.LongSubject = len(c.Subject.Text) > longSubject
	c.LongDetails = len(q.Findings) > manyFindings || utf8.RuneCountInString(strings.Join(details, "")) > longText
	c.LongPreview = strings.Count(q.Preview, "\n") >= longLines || utf8.RuneCountInString(q.Preview) > longText
	if c.LongPreview {
		c.Tail = tail(q.Preview)
	}
	c.Changes, c.Doubt = changesIn(append(details, c.Subject.Text, q.Preview)...), doubtAbout(q)
	return c
}

// doubtAbout is policy.Doubt as a sentence.
func doubtAbout(q *approval.Question) string {
	if doubt := policy.Doubt(q); doubt != "" {
		return wording.Capitalise(doubt) + "."
	}
	return ""
}

// tail returns the last few lines of a text, without the blank ones that could hide them.
func tail(text string) string {
	const maxLines, maxCharacters = 3, 100
	text = strings.TrimSpace(text)
	start := len(text)
	for lines, characters := 1, 0; start > 0 && characters < maxCharacters; characters++ {
		c, size := utf8.DecodeLastRuneInString(text[:start])
		if c == '\n' {
			if lines++; lines > maxLines {
				break
			}
		}
		start -= size
	}
	return text[start:]
}

// size tells the reader how much there is, in case blank lines push some out of sight.
func size(preview string) string {
	characters := count(utf8.RuneCountInString(preview), "character")
	if breaks := strings.Count(preview, "\n"); breaks > 0 {
		return count(breaks+1, "line") + ", " + characters
	}
	return characters
}

// Fact is one labelled value.
type Fact struct{ Name, Value string }

func filled(facts []Fact) []Fact {
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}
