// Package report sums up a period's requests, for `relay report`: who answered them, how, and
// how soon. It makes one pass over them, in memory that does not grow with their number.
//
// report.go, tally.go and calls.go count. tables.go words the counts, which text.go prints for a
// terminal, and html.go as a page, with the charts of charts.go.
package report

import (
	"cmp"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/internal/store/history"
)

// Report is the summary of the requests that were received in a period.
type Report struct {
	period      history.Period
	made        time.Time
	first, last time.Time // the earliest and the latest arrival

	all                    tally
	routes, agents, people groups
	days                   map[time.Time]*answerCounts // by midnight in UTC
	calls                  frequentCalls
	ranAnyway              int // refused, but the agent says that its own terminal had allowed them
}

// New reads the requests of a period.
func New(requests iter.Seq2[approval.Request, error], period history.Period, now time.Time) (*Report, error) {
	rep := &Report{period: period, made: now, days: map[time.Time]*answerCounts{}}
	for r, err := range requests {
		if err != nil {
			return nil, err
		}
		rep.add(&r)
	}
	return rep, nil
}

const day = 24 * time.Hour

func (rep *Report) add(r *approval.Request) {
	if rep.first.IsZero() || r.ReceivedAt.Before(rep.first) {
		rep.first = r.ReceivedAt
	}
	if r.ReceivedAt.After(rep.last) {
		rep.last = r.ReceivedAt
	}
	a := answerTo(r)
	rep.all.add(a)
	rep.routes.of(label{Name: cmp.Or(r.Route, &approval.Route{}).Name}).add(a)
	rep.agents.of(label{Name: r.Agent, Source: r.Source}).add(a)
	for name, own := range choicesIn(r) {
		rep.people.of(label{Name: cmp.Or(name, "(not signed in)")}).add(own)
	}
	date := r.ReceivedAt.UTC().Truncate(day)
	if rep.days[date] == nil {
		rep.days[date] = &answerCounts{}
	}
	rep.days[date][a.by]++
	if a.by.wasAsked() {
		rep.calls.add(r, a)
	}
	if r.Terminal == approval.RanAtTerminal && r.Decision != nil && !a.approved {
		rep.ranAnyway++
	}
}

// answerTo says who answered a request. An answer that was given counts, even if the guard
// never took it.
func answerTo(r *approval.Request) answer {
	switch r.Ending() {
	case approval.NotEnded:
		return answer{by: stillOpen}
	case approval.EndUnanswered, approval.EndTooFewVotes, approval.EndTimedOut, approval.EndWithdrawn, approval.EndUndelivered:
		return answer{by: byNobody}
	case approval.EndTaken, approval.EndResultUnknown, approval.EndNotTaken, approval.EndAtTerminal:
		d := r.Decision
		if d == nil { // only the agent's terminal answered, and the relay cannot see who was there
			break
		}
		a := answer{by: authorOf(d), approved: d.Outcome.Allows()}
		if a.by == byPerson {
			var last approval.Vote
			if len(d.Votes) > 0 {
				last = d.Votes[len(d.Votes)-1]
			}
			a.timed, a.took, a.calls = true, cmp.Or(last.At, r.ClosedAt).Sub(r.ReceivedAt), callsAnswered(r, last)
		}
		return a
	}
	return answer{by: unknown}
}

// callsAnswered says how many requests a vote's press answered, or 0 if that is not known.
// wardcell's "always" also answers the open requests that it covers, though the press named one.
func callsAnswered(r *approval.Request, v approval.Vote) int {
	switch d := r.Decision; {
	case d != nil && d.CoveredBy != "":
		return 2 // at least; the request that was pressed has the whole count
	case d != nil && d.Outcome.Saved() && v.Calls > 0:
		return v.Calls + r.AlsoAnswered
	}
	return v.Calls
}

func authorOf(d *approval.Decision) answerer {
	switch {
	case d.Rule != "":
		return byRule
	case d.Standing == approval.Grant:
		return byGrant
	case d.Standing == approval.Block:
		return byBlock
	}
	return byPerson
}

// choicesIn returns, by name, what each person did about a request, themselves or through
// their grant or block. A vote counts whether or not it prevailed.
func choicesIn(r *approval.Request) map[string]answer {
	choices := map[string]answer{}
	note := func(by answerer, v approval.Vote) {
		choices[v.By] = answer{by: by, approved: v.Outcome.Allows(), timed: !v.At.IsZero(), took: v.At.Sub(r.ReceivedAt), calls: callsAnswered(r, v)}
	}
	for _, v := range r.Votes {
		note(byPerson, v)
	}
	// Where a person chose twice, the later in this list stands.
	for _, d := range []*approval.Decision{r.Overruled, r.Objection, r.Decision} {
		if d == nil || d.Rule != "" {
			continue
		}
		votes := d.Votes
		if len(votes) == 0 { // the first release kept none for a person who did not sign in
			votes = []approval.Vote{{Outcome: d.Outcome}}
		}
		for i, v := range votes {
			if i == len(votes)-1 && d == r.Decision { // an older relay timed no vote, but this one closed the request
				v.At = cmp.Or(v.At, r.ClosedAt)
			}
			note(authorOf(d), v)
		}
	}
	return choices
}

// label names a route, an agent or a person.
type label struct {
	Name   string
	Source approval.Source // of an agent
}

// group is the requests with one label.
type group struct {
	label // made safe to show
	tally
}

// An agent chooses its own name, so these bound how many there are, and how long each is.
const maxGroups, maxNameBytes = 5000, 100

// groups holds a group for each label, and past maxGroups one for all the others.
type groups struct{ byHash map[uint64]*group }

var seed = maphash.MakeSeed()

func (gs *groups) of(l label) *group {
	if gs.byHash == nil {
		gs.byHash = map[uint64]*group{}
	}
	key := maphash.Comparable(seed, l)
	if gs.byHash[key] == nil && len(gs.byHash) >= maxGroups {
		key, l = 0, label{Name: "(all others)"}
	}
	if gs.byHash[key] == nil {
		gs.byHash[key] = &group{label: label{shown(l.Name, maxNameBytes), l.Source}}
	}
	return gs.byHash[key]
}

// costliestFirst orders the groups by how often people were asked.
func (gs *groups) costliestFirst() []*group {
	return slices.SortedFunc(maps.Values(gs.byHash), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.asked(), a.asked()), cmp.Compare(b.total(), a.total()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Source, b.Source))
	})
}

// shown makes an agent's text inert, and short enough to keep.
func shown(text string, maxBytes int) string {
	return strings.Clone(safetext.Clip(cmp.Or(text, "-"), maxBytes))
}
