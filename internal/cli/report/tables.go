package report

import (
	"fmt"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"gaterelay/internal/wording"
)

// table is one part of the report, in words. Every cell is inert in a terminal.
type table struct {
	Title   string
	Note    string // what its columns mean, or why it has no rows
	Columns []column
	Rows    [][]string
}

type column struct {
	Heading string
	IsText  bool // and not a figure
}

// field is a column, and how to fill it from a T.
type field[T any] struct {
	column
	of func(T) string
}

func text[T any](heading string, of func(T) string) field[T] {
	return field[T]{column{heading, true}, of}
}
func figure[T any](heading string, of func(T) string) field[T] {
	return field[T]{column{heading, false}, of}
}

func newTable[T any](title, note string, items []T, fields ...field[T]) table {
	t := table{Title: title, Note: note, Rows: make([][]string, len(items))}
	for _, f := range fields {
		t.Columns = append(t.Columns, f.column)
		for i, item := range items {
			t.Rows[i] = append(t.Rows[i], f.of(item))
		}
	}
	return t
}

func (rep *Report) tables() []table {
	name := func(g *group) string { return g.Name }
	answeredBy := func(heading string, by answerer) field[*group] {
		return figure(heading, func(g *group) string { return number(g.answerCounts[by]) })
	}
	times := []field[*group]{
		figure("Median", func(g *group) string { return g.wait(50) }),
		figure("90th", func(g *group) string { return g.wait(90) }),
	}
	figures := []field[*group]{figure("Requests", func(g *group) string { return number(g.total()) })}
	for by := range answerers {
		figures = append(figures, answeredBy(wording.Capitalise(by.String()), by))
	}
	figures = slices.Concat(figures, []field[*group]{
		figure("Approved", func(g *group) string { return percent(g.approved, g.answered()) }),
		figure("By people", (*group).peopleApproved),
	}, times)

	return []table{
		newTable("By route", "Person, Rule, Grant, Block and Nobody count who answered. Approved is the share of all answers that were approvals. "+
			"By people is that share of people's own answers. Half of those came within the Median, and 9 in 10 within the 90th.",
			rep.routes.costliestFirst(), append([]field[*group]{text("Route", name)}, figures...)...),
		newTable("By agent", "Those that asked people most come first.", rep.agents.costliestFirst(),
			append([]field[*group]{text("Agent", name), text("Source", func(g *group) string { return string(g.Source) })}, figures...)...),
		newTable("By person", "Answered counts their own choices, votes in a quorum included. In bulk is the share of their approvals "+
			"that were given several to one press. Grant and Block count the requests that their grants and blocks answered.",
			rep.people.costliestFirst(), slices.Concat(
				[]field[*group]{text("Person", name), answeredBy("Answered", byPerson), figure("Approved", (*group).peopleApproved)},
				times,
				[]field[*group]{
					figure("In bulk", func(g *group) string { return percent(g.inBulk, g.presses) }),
					figure("Most at once", func(g *group) string { return numberOrDash(g.mostAtOnce) }),
					answeredBy("Grant", byGrant), answeredBy("Block", byBlock),
				})...),
		rep.calls.table(),
	}
}

func (f *frequentCalls) table() table {
	calls, note := f.mostAsked(), "A rule could take over those that people always answer alike."
	if len(calls) == 0 {
		note = "People were not asked about the same call twice."
	}
	note += " A call that was cut or redacted is not known to be the same as another."
	if f.lossy {
		note += " There were too many different calls to count all, so these counts may be low."
	}
	return newTable("Calls that people were asked about most", note, calls,
		figure("Asked", func(c *call) string { return number(c.asked) }),
		figure("Approved", func(c *call) string { return number(c.approved) }),
		figure("Refused", func(c *call) string { return number(c.refused) }),
		text("Agent", func(c *call) string { return c.agent }),
		text("Tool", func(c *call) string { return c.tool }),
		text("Call", func(c *call) string { return c.text }))
}

// headline is one of the few figures that come first.
type headline struct{ Figure, Meaning string }

func (rep *Report) headlines() []headline {
	all := &rep.all
	unanswered := percent(all.answerCounts[byNobody], all.asked())
	lines := []headline{
		{number(all.total()), fmt.Sprintf("received; people were asked about %s", number(all.asked()))},
		{number(all.answerCounts[byNobody]), fmt.Sprintf("are known to have gone unanswered: %s of what people were asked", unanswered)},
	}
	if n := all.answerCounts[unknown]; n > 0 {
		lines = append(lines, headline{number(n), "had an outcome that is unknown, as when decided on Gate's own page or at an agent's terminal"})
	}
	if rep.ranAnyway > 0 {
		lines = append(lines, headline{number(rep.ranAnyway), "ran in spite of a refusal, allowed at the agent's terminal"})
	}
	if all.answerCounts[byPerson] > 0 {
		lines = append(lines,
			headline{all.wait(50), "is the median time that people took; 9 in 10 took at most " + all.wait(90)},
			headline{all.peopleApproved(), "of people's answers were approvals"})
	}
	if all.presses > 0 {
		lines = append(lines, headline{percent(all.inBulk, all.presses), "of their approvals were given in bulk, several calls to one press"})
	}
	return lines
}

// span says which requests the report covers.
func (rep *Report) span() string {
	const layout = "2 Jan 2006 15:04"
	since, until := rep.period.Since, rep.period.Until
	if until.IsZero() {
		until = rep.made
	}
	if since.IsZero() && rep.first.IsZero() {
		return "No request was received before " + until.UTC().Format(layout) + " UTC."
	}
	if since.IsZero() {
		since = rep.first
	}
	subject := "Requests"
	if rep.first.IsZero() {
		subject = "No request was"
	}
	return fmt.Sprintf("%s received from %s until %s UTC.", subject, since.UTC().Format(layout), until.UTC().Format(layout))
}

func (t *tally) peopleApproved() string { return percent(t.approvedByPeople, t.answerCounts[byPerson]) }

func (t *tally) wait(percentile int) string {
	d, ok := t.waits.percentile(percentile)
	if !ok {
		return "-"
	}
	return wording.Roughly(d)
}

var english = message.NewPrinter(language.English)

func number(n int) string { return english.Sprint(n) }

func numberOrDash(n int) string {
	if n == 0 {
		return "-"
	}
	return number(n)
}

// percent says 0% only of none, and 100% only of all.
func percent(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	switch rounded := (200*part + whole) / (2 * whole); {
	case rounded == 0 && part > 0:
		return "<1%"
	case rounded == 100 && part < whole:
		return ">99%"
	default:
		return fmt.Sprint(rounded, "%")
	}
}
