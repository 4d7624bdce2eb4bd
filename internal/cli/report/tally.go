package report

import (
	"maps"
	"slices"
	"time"
)

// answerer is who answered a request, or why nobody is known to have.
type answerer int

const (
	byPerson answerer = iota
	byRule
	byGrant
	byBlock
	byNobody
	unknown
	stillOpen
	answerers // how many there are
)

func (a answerer) String() string {
	return [answerers]string{"person", "rule", "grant", "block", "nobody", "unknown", "open"}[a]
}

// wasAsked reports whether such a request was put to people.
func (a answerer) wasAsked() bool { return a != byRule && a != byGrant && a != byBlock }

// answer is what the report needs of one request, or of one person's part in it.
type answer struct {
	by       answerer
	approved bool

	// The rest matters only for a person's own choice.
	timed bool // took is known
	took  time.Duration
	calls int // how many requests the press answered, or 0 if that is not known
}

// answerCounts counts requests by who answered them.
type answerCounts [answerers]int

func (c *answerCounts) total() int { return c.asked() + c[byRule] + c[byGrant] + c[byBlock] }
func (c *answerCounts) asked() int { return c[byPerson] + c[byNobody] + c[unknown] + c[stillOpen] }

// answered counts the requests whose answer is known.
func (c *answerCounts) answered() int { return c[byPerson] + c[byRule] + c[byGrant] + c[byBlock] }

// tally sums up some answers.
type tally struct {
	answerCounts
	approved, approvedByPeople int
	waits                      durations

	// Of people's approvals, presses counts those whose press was recorded, and inBulk those
	// that shared it with another call. mostAtOnce is the most calls in one such press.
	presses, inBulk, mostAtOnce int
}

func (t *tally) add(a answer) {
	t.answerCounts[a.by]++
	if a.approved {
		t.approved++
	}
	if a.by != byPerson {
		return
	}
	if a.timed {
		t.waits.add(a.took)
	}
	if a.approved {
		t.approvedByPeople++
		t.mostAtOnce = max(t.mostAtOnce, a.calls)
		if a.calls > 0 {
			t.presses++
		}
		if a.calls > 1 {
			t.inBulk++
		}
	}
}

// durations counts how often each duration occurs. It tells them apart no more finely than
// they are printed, which bounds its size and leaves every printed percentile exact.
type durations struct {
	counts map[time.Duration]int
	n      int
}

func (ds *durations) add(d time.Duration) {
	unit := time.Second
	if d >= time.Hour {
		unit = time.Minute
	}
	if ds.counts == nil {
		ds.counts = map[time.Duration]int{}
	}
	ds.counts[max(d, 0).Truncate(unit)]++
	ds.n++
}

// percentile returns the least duration that at least this percentage do not exceed.
func (ds *durations) percentile(percent int) (_ time.Duration, ok bool) {
	seen := 0
	for _, d := range slices.Sorted(maps.Keys(ds.counts)) {
		seen += ds.counts[d]
		if seen*100 >= ds.n*percent {
			return d, true
		}
	}
	return 0, false
}
