package review

import (
	"html/template"
	"slices"
	"strings"

	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

// change words one way in which a page shows the agent's text other than as it was sent.
type change struct {
	kind        safetext.Changes
	Title, Text string // on the request's own page; without a title it is an aside, and no warning
	brief       string // in a list
}

var changes = []change{{
	safetext.EscapedHidden, "Hidden characters",
	"The agent’s text holds invisible or control characters, shown here as highlighted escapes.",
	"Holds hidden characters, shown as highlighted escapes.",
}, {
	safetext.EscapedLookAlike, "Look-alike characters",
	"The agent’s text holds characters that pass for others, shown here as highlighted escapes. A name with one is not the name it resembles.",
	"Holds characters that pass for others, shown as highlighted escapes.",
}, {
	safetext.EscapedImitation, "Imitated marker",
	`The agent’s text pretends that a part of it is masked or cut. That text is really there; its bracket is shown as \x5b.`,
	"Pretends that a part is masked or cut.",
}, {
	safetext.MaskedSecret, "",
	"The relay masked what looks like a credential, and cut nothing.",
	"What looks like a credential is masked.",
}}

func changesIn(texts ...string) []change {
	var made safetext.Changes
	for _, text := range texts {
		made |= safetext.Inspect(text)
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !made.Has(c.kind) })
}

// quote returns the agent's text as HTML.
func quote(text string, layout safetext.Layout) template.HTML {
	var out markupBuilder
	out.quote(text, respell.Span{End: len(text)}, layout)
	return out.HTML()
}

// markupBuilder gathers HTML. Only its methods may add the agent's text, which they escape.
type markupBuilder struct{ strings.Builder }

func (out *markupBuilder) HTML() template.HTML {
	return template.HTML(out.String()) //nolint:gosec // see the type
}

// quote adds a part of the agent's text. The relay's own escapes and masks are highlighted, which
// the agent cannot imitate, and each right-to-left word is isolated, so that it cannot reorder the
// code around it.
func (out *markupBuilder) quote(text string, part respell.Span, layout safetext.Layout) {
	for p := range safetext.Pieces(text, part, layout) {
		var open, end string
		switch {
		case p.Change == safetext.MaskedSecret:
			open, end = `<mark class="mask">`, "</mark>"
		case p.Change != 0:
			open, end = "<mark>", "</mark>"
		case p.RightToLeft:
			open, end = `<bdi dir="rtl">`, "</bdi>"
		}
		out.WriteString(open + template.HTMLEscapeString(p.Text) + end)
	}
}

// pointOut adds a part of a text, with the stretch in which it differs from another set apart.
// The function adds each of the three pieces.
func (out *markupBuilder) pointOut(part, difference respell.Span, add func(respell.Span)) {
	start, end := min(max(difference.Start, part.Start), part.End), min(max(difference.End, part.Start), part.End)
	add(respell.Span{Start: part.Start, End: start})
	out.WriteString(`<div class="differs">`) // not a span, since it may hold a fold
	add(respell.Span{Start: start, End: end})
	out.WriteString("</div>")
	add(respell.Span{Start: end, End: part.End})
}
