package report

import (
	"cmp"
	"maps"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/auditlog"
)

const (
	listedCalls  = 10
	maxCallBytes = 160
	// maxCalls is how many different calls are counted at a time.
	maxCalls = 50_000
)

// frequentCalls finds the calls that people were asked about most.
type frequentCalls struct {
	counted map[approval.CallKey]*call
	// lossy is set once rare calls have been forgotten to make room. One that comes back
	// starts afresh, so a count may then be too low.
	lossy bool
}

type call struct {
	asked, approved, refused int
	firstSeq                 int64

	// These are set the second time that it is asked.
	repeated          bool // its requests are known to be the same call
	agent, tool, text string
}

func (f *frequentCalls) add(r *approval.Request, a answer) {
	if f.counted == nil {
		f.counted = map[approval.CallKey]*call{}
	}
	c := f.counted[r.Call]
	if c == nil {
		f.makeRoom()
		c = &call{firstSeq: r.Seq}
		f.counted[r.Call] = c
	}
	c.asked++
	if c.asked == 2 { // what follows is slow, and holds for every request with this key
		if !r.SeenWhole { // an older relay did not store that
			r.Examine()
		}
		c.repeated = r.SameCall(r)
		c.agent, c.tool, c.text = shown(r.Agent, maxNameBytes), shown(r.Subject, maxNameBytes), shown(auditlog.CallText(r), maxCallBytes)
	}
	if a.approved {
		c.approved++
	} else if a.by == byPerson {
		c.refused++
	}
}

// makeRoom forgets the rarest calls once there are too many, until half the room is free.
func (f *frequentCalls) makeRoom() {
	if len(f.counted) < maxCalls {
		return
	}
	f.lossy = true
	for rarest := 1; len(f.counted) > maxCalls/2; rarest++ {
		maps.DeleteFunc(f.counted, func(_ approval.CallKey, c *call) bool { return c.asked <= rarest })
	}
}

// mostAsked returns the most frequent of the repeated calls.
func (f *frequentCalls) mostAsked() []*call {
	calls := slices.DeleteFunc(slices.Collect(maps.Values(f.counted)), func(c *call) bool { return !c.repeated })
	slices.SortFunc(calls, func(a, b *call) int {
		return cmp.Or(cmp.Compare(b.asked, a.asked), cmp.Compare(a.firstSeq, b.firstSeq))
	})
	return calls[:min(len(calls), listedCalls)]
}
