package review

import (
	"html/template"
	"slices"
	"strings"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/callview"
	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

// What a row has room for. A call with more is cut, and is approved only on its own page.
var rowRoom = room{characters: 400, lines: 8}

const (
	rowName     = 120 // characters
	rowDetail   = 240
	rowFindings = 4
	// rowItems is how many fields a row shows of a call that does not fit.
	rowItems = 4
	// rowReads is how many bytes of a preview a row looks at, so that a list of huge calls is quick.
	rowReads = 32 << 10
)

func shortName(name string) string { return clip(name, rowName) }

// summary is a call as a list shows it, in a bounded space. Its run is left to the list.
type summary struct {
	Subject    subject
	Agent      Link
	Fields     []field
	MoreFields int
	Lacks      []string // fields that the similar call above has
	Facts      []rowFact
	Findings   []approval.Finding
	// Warnings are the reasons to read the call on its own page. One that has none is
	// wholly on show, and is all that it seems to be.
	Warnings []string
}

type rowFact struct {
	Fact
	Differs bool // from the similar call above
}

// summariser makes the summaries of a list from its top. Each marks where it differs from the
// most similar call above it that has the same subject. The zero value is ready.
type summariser struct{ above map[string][]listedCall }

func (list *summariser) next(q *approval.Question) summary {
	var (
		cut   = len(q.Findings) > rowFindings
		texts []string
		facts []Fact
	)
	// shown clips a text for the row, and notes what the warnings need to know of it.
	shown := func(text string, maxCharacters int) string {
		start := clip(text, maxCharacters)
		cut, texts = cut || start != text, append(texts, start)
		return start
	}

	about := q.Describe()
	s := summary{Subject: subjectOf(about), Agent: agentLink(q)}
	if text := shown(s.Subject.Text, longSubject); text != s.Subject.Text {
		s.Subject = subject{Text: text}
	}
	shown(q.Agent, rowName)
	shown(q.Run, rowName)
	view, method := viewForRow(q, about)
	for _, fact := range about.Facts {
		if !slices.Contains([]string{"", about.Detail, method, q.Run}, fact.Value) {
			facts = append(facts, Fact{fact.Name, shown(fact.Value, rowName)})
		}
	}
	facts = filled(append(facts, Fact{"Directory", shown(q.Directory, rowName)}))
	for _, f := range q.Findings[:min(len(q.Findings), rowFindings)] {
		s.Findings = append(s.Findings, approval.Finding{RuleID: shown(f.RuleID, rowName), Detail: shown(f.Detail, rowDetail)})
	}
	whole := len(q.Preview) <= rowReads && fitsRow(view)
	list.addCall(&s, view, facts, whole)

	marked := changesIn(append(texts, textsOf(view.Fields)...)...)
	for _, change := range marked {
		s.Warnings = append(s.Warnings, change.brief)
	}
	switch {
	case cut || !whole:
		s.Warnings = append(s.Warnings, "Too long to show here in full.")
	case q.Profile().Inspects && strings.TrimSpace(q.Preview) == "":
		s.Warnings = append(s.Warnings, capitalise(q.Profile().Name)+" gave no preview of the arguments.")
	default:
		s.Warnings = append(s.Warnings, doubtsAbout(q, marked)...)
	}
	if s.Subject.Unicode != nil {
		s.Warnings = append(s.Warnings, "An internationalised name, which may imitate another.")
	}
	if about.Caution != "" {
		s.Warnings = append(s.Warnings, about.Caution)
	}
	return s
}

// viewForRow lays out a preview, or else what the guard has in place of one, such as a method and a path.
func viewForRow(q *approval.Question, about approval.Description) (view *callview.View, method string) {
	if q.Preview != "" {
		return callview.Of(q.Tool, q.Preview[:safetext.CutAt(q.Preview, rowReads)]), ""
	}
	detail := about.Detail
	if about.Address != nil && about.Address.Method != "" {
		method, detail = about.Address.Method, about.Address.Method+" "+detail
	}
	if detail == "" {
		return &callview.View{}, method
	}
	return &callview.View{Fields: []callview.Field{{Form: callview.Block, Text: detail}}}, method
}

func fitsRow(view *callview.View) bool {
	var needs room
	for _, f := range view.Fields {
		needs.lines += max(len(f.Lines), 1+strings.Count(f.Text, "\n"))
	}
	for _, text := range textsOf(view.Fields) {
		needs.characters += utf8.RuneCountInString(text)
	}
	return needs.characters <= rowRoom.characters && needs.lines <= rowRoom.lines
}

// addCall adds all of a call that fits whole, and otherwise the start of what tells most.
func (list *summariser) addCall(s *summary, view *callview.View, facts []Fact, whole bool) {
	var (
		own    = listedCall{facts: facts}
		values callview.View
		edits  []field
	)
	for _, f := range view.Fields {
		own.names = append(own.names, f.Name)
		if whole && f.Form == callview.Diff {
			edits = append(edits, fieldOf(&f))
		} else {
			values.Fields = append(values.Fields, f)
		}
	}
	own.values = values.Summary()

	if list.above == nil {
		list.above = map[string][]listedCall{}
	}
	above := list.above[s.Subject.Text]
	similar := own.likest(above)
	list.above[s.Subject.Text] = append(above[max(0, len(above)+1-lookBack):], own)
	for _, fact := range facts {
		s.Facts = append(s.Facts, rowFact{fact, !slices.Contains(similar.facts, fact)})
	}
	if whole {
		s.Lacks = own.lacks(similar)
	}

	items := own.values.Among(similar.values).Items
	each := rowRoom
	if !whole && len(items) > 0 {
		items = items[:min(len(items), rowItems)]
		each, s.MoreFields = room{rowRoom.characters / len(items), rowRoom.lines / len(items)}, own.values.Fields-len(items)
	}
	for _, item := range items {
		form := callview.Inline
		if item.Name == "" || strings.Contains(item.Text, "\n") {
			form = callview.Block
		}
		s.Fields = append(s.Fields, field{clip(item.Name, each.characters), formClasses[form], excerpt(item, each)})
	}
	s.Fields = append(s.Fields, edits...)
}

// excerpt shows as much of a value as fits: its start or, if that would hide it, where it differs.
func excerpt(item callview.Item, r room) template.HTML {
	const leadIn = 20 // bytes
	text := item.Text
	// In a text that has nearly nothing in common with the other, a mark would say nothing.
	differs := item.Differs && !item.Minor && (item.Name != "" && len(text) <= rowName || 3*len(item.Difference.In(text)) <= 2*len(text))
	part := respell.Span{End: r.start(text)}
	var out markupBuilder
	if differs && part.End < len(text) && item.Difference.Start >= part.End {
		part.Start = safetext.CutAt(text, max(0, item.Difference.Start-leadIn))
		part.End = part.Start + r.start(text[part.Start:])
		out.WriteString("…")
	}
	add := func(part respell.Span) { out.quote(text, part, safetext.ManyLines) }
	if differs {
		out.pointOut(part, item.Difference, add)
	} else {
		add(part)
	}
	if part.End < len(text) {
		out.WriteString("…")
	}
	return out.HTML()
}
