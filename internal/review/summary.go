package review

import (
	"cmp"
	"slices"
	"strings"

	"gaterelay/relay"
)

// What a row has room for. A call with more is cut, and is approved only on its own page.
const (
	rowPreview      = 400 // characters
	rowPreviewLines = 8
	rowName         = 120
	rowDetail       = 240
	rowFindings     = 4
)

// excerpt is the start of some of the agent's text.
type excerpt struct {
	Text string
	Cut  bool
}

func clip(text string, maxCharacters, maxLines int) excerpt {
	characters, lines := 0, 1
	for i, c := range text {
		if characters++; c == '\n' && maxLines > 1 { // on one line it is shown as an escape
			lines++
		}
		if characters > maxCharacters || lines > maxLines {
			return excerpt{text[:i], true}
		}
	}
	return excerpt{Text: text}
}

func (e excerpt) String() string {
	if e.Cut {
		return e.Text + "…"
	}
	return e.Text
}

// summary is a call as a list shows it, in a bounded space. Its agent and run are left to the list.
type summary struct {
	Subject  subject
	Detail   string // the preview, or a method and a path
	Facts    []Fact
	Findings []relay.Finding
	// Warnings are the reasons to read the call on its own page. One that has none is
	// wholly on show, and is all that it seems to be.
	Warnings []string
}

func summaryOf(q *relay.Question) summary {
	var (
		cut   = len(q.Findings) > rowFindings
		texts []string
	)
	shown := func(text string, maxCharacters, maxLines int) string {
		e := clip(text, maxCharacters, maxLines)
		cut, texts = cut || e.Cut, append(texts, e.Text)
		return e.String()
	}

	about := q.Describe()
	s := summary{Subject: subjectOf(about)}
	if text := shown(s.Subject.Text, longSubject, 1); text != s.Subject.Text {
		s.Subject = subject{Text: text}
	}
	shown(q.Agent, rowName, 1)
	shown(q.Run, rowName, 1)
	address := cmp.Or(about.Address, &relay.Address{})
	if s.Detail = about.Detail; address.Method != "" {
		s.Detail = address.Method + " " + s.Detail
	}
	s.Detail = shown(s.Detail, rowPreview, rowPreviewLines)
	for _, fact := range about.Facts {
		if !slices.Contains([]string{"", about.Detail, address.Method, q.Run}, fact.Value) {
			s.Facts = append(s.Facts, Fact{fact.Name, shown(fact.Value, rowName, 1)})
		}
	}
	for _, f := range q.Findings[:min(len(q.Findings), rowFindings)] {
		s.Findings = append(s.Findings, relay.Finding{RuleID: shown(f.RuleID, rowName, 1), Detail: shown(f.Detail, rowDetail, 1)})
	}

	s.Warnings = changesIn(texts...).warnings()
	switch {
	case cut:
		s.Warnings = append(s.Warnings, "Too long to show here in full.")
	case q.Profile().Inspects && strings.TrimSpace(q.Preview) == "":
		s.Warnings = append(s.Warnings, capitalise(q.Profile().Name)+" gave no preview of the arguments.")
	default:
		s.Warnings = append(s.Warnings, doubtAbout(q))
	}
	if s.Subject.Unicode != nil {
		s.Warnings = append(s.Warnings, "An internationalised name, which may imitate another.")
	}
	s.Warnings = slices.DeleteFunc(append(s.Warnings, about.Caution), func(w string) bool { return w == "" })
	return s
}

// warnings words the changes for a list, where the page's full notices have no room.
func (c changes) warnings() (warnings []string) {
	for _, change := range []struct {
		made bool
		text string
	}{
		{c.Hidden, "Holds hidden characters, shown as highlighted escapes."},
		{c.LookAlike, "Holds characters that pass for others, shown as highlighted escapes."},
		{c.Imitation, "Pretends that a part is masked or cut."},
		{c.Masked, "What looks like a credential is masked."},
	} {
		if change.made {
			warnings = append(warnings, change.text)
		}
	}
	return warnings
}
