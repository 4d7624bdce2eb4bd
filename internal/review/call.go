package review

import (
	"html/template"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/internal/callview"
	"gaterelay/internal/policy"
	"gaterelay/internal/safetext"
)

// What a request's page keeps in view. The rest is folded.
const (
	longSubject    = 260 // characters
	findingsInView = 3
	fieldsInView   = 12
)

// call is all of a question's text, for a page of its own. Nothing of it is cut.
type call struct {
	Guard    *approval.Profile
	Intro    string
	Subject  subject
	Deadline *deadline // nil once the request has closed
	Findings foldedList[approval.Finding]
	Facts    []Fact
	Agent    string // the address of its page, for a named approver
	Unseen   string
	Purpose  string

	Fields foldedList[field]
	Size   string        // of the preview
	AsSent template.HTML // the preview, unless that is what the fields show

	Changes []change // in any of the agent's text
	Doubts  []string // any other reasons why the text may not show what the agent will do
}

// field is one of a call's arguments. Its Name is empty if it needs none.
type field struct {
	Name  string
	Form  string // a class of the style sheet
	Value template.HTML
}

var formClasses = map[callview.Form]string{callview.Inline: "inline", callview.Block: "block", callview.Diff: "diff"}

func fieldOf(f *callview.Field) field {
	if f.Form == callview.Diff {
		return field{f.Name, formClasses[f.Form], diff(f)}
	}
	return field{f.Name, formClasses[f.Form], fold(f.Text, safetext.ManyLines)}
}

// textsOf lists all that the agent wrote in some fields, as its tool will get it.
func textsOf(fields []callview.Field) (texts []string) {
	for _, f := range fields {
		texts = append(texts, f.Name, f.Text)
		for _, line := range f.Lines {
			texts = append(texts, line.Text)
		}
	}
	return texts
}

func callOf(r *approval.Request, forApprover bool) *call {
	about, view := r.Describe(), callview.Of(r.Tool, r.Preview)
	c := &call{
		Guard: r.Profile(), Intro: r.Profile().Intro, Subject: subjectOf(about), Findings: foldList(r.Findings, findingsInView),
		Unseen: about.Unseen, Purpose: r.Purpose, Size: size(r.Preview),
	}
	if forApprover {
		c.Agent = agentLink(&r.Question).URL
	}
	if short := clip(c.Subject.Text, longSubject); short != c.Subject.Text {
		c.Facts, c.Subject = append(c.Facts, Fact{"Whole name", c.Subject.Text}), subject{Text: short}
	}
	// The directory is part of what a command does, so it stays next to the arguments.
	c.Facts = append(c.Facts, Fact{"Directory", r.Directory}, Fact{c.Guard.Asker, r.Agent})
	if r.Route != nil {
		c.Facts = append(c.Facts, Fact{"Owner", r.Route.Owner})
	}
	for _, fact := range about.Facts {
		c.Facts = append(c.Facts, Fact{fact.Name, fact.Value})
	}
	if !slices.Contains(c.Facts, Fact{"Run", r.Run}) {
		c.Facts = append(c.Facts, Fact{"Run", r.Run})
	}
	c.Facts = filled(c.Facts)

	fields := make([]field, len(view.Fields))
	for i := range fields {
		fields[i] = fieldOf(&view.Fields[i])
	}
	c.Fields = foldList(fields, fieldsInView)
	if view.Decoded {
		c.AsSent = quote(r.Preview, safetext.ManyLines)
	}

	texts := append(textsOf(view.Fields), c.Subject.Text, r.Purpose)
	for _, f := range c.Facts {
		texts = append(texts, f.Value)
	}
	for _, f := range r.Findings {
		texts = append(texts, f.RuleID, f.Action, f.Detail)
	}
	c.Changes = changesIn(texts...)
	c.Doubts = doubtsAbout(&r.Question, c.Changes)
	return c
}

// doubtsAbout words, as sentences, each of a question's doubts that a page does not already mark.
func doubtsAbout(q *approval.Question, marked []change) (all []string) {
	if q.Network != nil {
		if doubt := policy.DoubtAboutDestination(q.Network); doubt != "" {
			return []string{capitalise(doubt) + "."}
		}
		return nil
	}
	doubts := q.Warnings() &^ approval.DoubtNoPreview
	if slices.ContainsFunc(marked, func(c change) bool { return c.kind.Has(safetext.EscapedHidden | safetext.EscapedLookAlike) }) {
		doubts &^= approval.MarkedInPlace
	}
	if doubts.Has(approval.DoubtCut) { // which is why it is not well-formed
		doubts &^= approval.DoubtMalformed | approval.DoubtDots
	}
	for doubt := approval.Doubts(1); doubt != 0; doubt <<= 1 {
		if doubts.Has(doubt) {
			all = append(all, capitalise(doubt.Reason())+".")
		}
	}
	return all
}

// Fact is one labelled value.
type Fact struct{ Name, Value string }

func filled(facts []Fact) []Fact {
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}
