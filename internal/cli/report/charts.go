package report

import (
	"fmt"
	"slices"
	"time"
)

// The charts are drawn in percentages of their room, so that they fit any width while their
// text keeps its size.

// bar is one bar of a chart.
type bar struct {
	Label, Figure string
	Start, Width  float64 // across the chart, for a bar that stands upright
	Parts         []part
}

// part is one colour of a bar.
type part struct {
	Answerer     answerer
	Count        string
	From, Length float64
}

// End is where the part ends.
func (p part) End() float64 { return p.From + p.Length }

// stack returns a bar of counts, which fills its room if they add up to scale.
func stack(label string, counts answerCounts, scale int) bar {
	b, from := bar{Label: label, Figure: number(counts.total())}, 0.0
	for by, n := range counts {
		if n > 0 {
			length := 100 * float64(n) / float64(scale)
			b.Parts = append(b.Parts, part{answerer(by), number(n), from, length})
			from += length
		}
	}
	return b
}

// stacks returns a bar for each label, all on the scale of the longest, and that scale.
func stacks(labels []string, counts []answerCounts) (bars []bar, scale int) {
	for _, c := range counts {
		scale = max(scale, c.total())
	}
	for i, c := range counts {
		bars = append(bars, stack(labels[i], c, scale))
	}
	return bars, scale
}

// timeline is the chart of requests over time.
type timeline struct {
	Step        string // the time that one bar covers
	First, Last string // the labels at the two ends
	Top         string // the count at the top
	Bars        []bar
}

// maxBars is how many upright bars still show on a phone.
const maxBars = 93

func (rep *Report) timeline() timeline {
	first := rep.first.UTC().Truncate(day)
	daysTo := func(t time.Time) int { return int((t.Unix() - first.Unix()) / int64(day/time.Second)) }
	days, step, stepName := daysTo(rep.last)+1, 1, "day"
	if days > maxBars {
		step = 7 * ((days-1)/(7*maxBars) + 1)
		stepName = fmt.Sprint(step, " days")
	}
	counts := make([]answerCounts, (days-1)/step+1)
	for date, ofDay := range rep.days {
		for by, n := range ofDay {
			counts[daysTo(date)/step][by] += n
		}
	}
	labels := make([]string, len(counts))
	for i := range labels {
		labels[i] = first.AddDate(0, 0, i*step).Format("2 Jan 2006")
	}
	bars, top := stacks(labels, counts)
	room := 100 / float64(len(bars))
	for i := range bars {
		bars[i].Start, bars[i].Width = room*(float64(i)+0.1), room*0.8
	}
	return timeline{stepName, labels[0], labels[len(labels)-1], number(top), bars}
}

// waitChart shows how many of people's answers came how soon.
func (rep *Report) waitChart() []bar {
	if rep.all.waits.n == 0 {
		return nil
	}
	ends := []time.Duration{10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour}
	labels := []string{"under 10 s", "10 to 30 s", "30 to 60 s", "1 to 2 min", "2 to 5 min", "5 to 15 min", "15 to 60 min", "an hour or more"}
	counts := make([]answerCounts, len(labels))
	for wait, n := range rep.all.waits.counts {
		i, _ := slices.BinarySearch(ends, wait+1)
		counts[i][byPerson] += n
	}
	bars, _ := stacks(labels, counts)
	return bars
}

// attentionChart shows the agents that asked people most, and what came of that.
func (rep *Report) attentionChart() []bar {
	const agents = 8
	var labels []string
	var counts []answerCounts
	for _, g := range rep.agents.costliestFirst() {
		if asked := g.answerCounts; len(counts) < agents && g.asked() > 0 {
			asked[byRule], asked[byGrant], asked[byBlock] = 0, 0, 0
			labels, counts = append(labels, g.Name), append(counts, asked)
		}
	}
	bars, _ := stacks(labels, counts)
	return bars
}

// legend is the whole period as one bar.
func (rep *Report) legend() []part { return stack("", rep.all.answerCounts, rep.all.total()).Parts }
