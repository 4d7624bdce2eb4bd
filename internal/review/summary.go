package review

import (
	"cmp"
	"slices"
	"strings"

	"gaterelay/internal/approval"
)

// What a row has room for. A call with more is cut, and is approved only on its own page.
const (
	rowPreview      = 400 // characters
	rowPreviewLines = 8
	rowName         = 120
	rowDetail       = 240
	rowFindings     = 4
)

// clip returns the start of some of the agent's text, and "…" if there is more.
func clip(text string, maxCharacters, maxLines int) string {
	characters, lines := 0, 1
	for i, c := range text {
		if characters++; c == '\n' && maxLines > 1 { // on one line it is shown as an escape
			lines++
		}
		if characters > maxCharacters || lines > maxLines {
			return text[:i] + "…"
		}
	}
	return text
}

func shortName(name string) string { return clip(name, rowName, 1) }

// summary is a call as a list shows it, in a bounded space. Its run is left to the list.
type summary struct {
	Subject  subject
	Agent    string
	Detail   string // the preview, or a method and a path
	Facts    []Fact
	Findings []approval.Finding
	// Warnings are the reasons to read the call on its own page. One that has none is
	// wholly on show, and is all that it seems to be.
	Warnings []string
}

func summaryOf(q *approval.Question) summary {
	var (
		cut   = len(q.Findings) > rowFindings
		texts []string
	)
	// shown clips a text for the row, and notes what the warnings need to know of it.
	shown := func(text string, maxCharacters, maxLines int) string {
		start := clip(text, maxCharacters, maxLines)
		cut, texts = cut || start != text, append(texts, start)
		return start
	}

	about := q.Describe()
	s := summary{Subject: subjectOf(about)}
	if text := shown(s.Subject.Text, longSubject, 1); text != s.Subject.Text {
		s.Subject = subject{Text: text}
	}
	s.Agent = shown(q.Agent, rowName, 1)
	shown(q.Run, rowName, 1)
	address := cmp.Or(about.Address, &approval.Address{})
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
		s.Findings = append(s.Findings, approval.Finding{RuleID: shown(f.RuleID, rowName, 1), Detail: shown(f.Detail, rowDetail, 1)})
	}

	for _, change := range changesIn(texts...) {
		s.Warnings = append(s.Warnings, change.brief)
	}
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
