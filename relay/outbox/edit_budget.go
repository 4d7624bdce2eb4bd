package outbox

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// The budget's times are in gaps: a gap is the average time between two edits at the
// platform's limit, which on Slack is 1.2 seconds.
const (
	// budgetWindow is how far back the budget looks, and so how many edits it can spend.
	budgetWindow = 50
	// strainedAt is how many of those edits recent messages may need before new ones are slowed.
	strainedAt = 30
	// rushCount messages within longestWait strain it too, for a whole window. That is faster
	// than they can be edited, and than any one channel of Slack can post.
	rushCount = 14
	// editsPerDigest is the most that one message is expected to need, since changes merge.
	editsPerDigest = 3
	// longestWait, in gaps, keeps every request visible within 15 seconds on Slack, for as
	// long as each message can still have one edit.
	longestWait = 11
)

// editBudget keeps messages from being created faster than they can be edited. Every
// card must be edited when its request closes, and a platform allows far fewer edits
// than posts. So when the recent messages have nearly spent the limit, each channel
// waits longer between messages, and puts more into each.
//
// The channels that share an edit limit share a budget.
type editBudget struct {
	recent   []editDebt // oldest first
	owed     int        // the sum of their edits
	busy     int        // the channels with more than one of them
	rushedAt time.Time
}

// editDebt is a recent message, and the edits that it is expected to need.
type editDebt struct {
	at      time.Time
	channel *channel
	edits   int
}

// charge counts a new message, with the edits that it is expected to need.
func (b *editBudget) charge(c *channel, edits int, now time.Time) {
	debt := editDebt{now, c, edits}
	b.recent = append(b.recent, debt)
	b.owed += debt.edits
	c.recentCards++
	if c.recentCards == 2 {
		b.busy++
	}
	gap := c.editGap()
	b.forgetOld(gap, now)
	if n := len(b.recent); n >= rushCount && now.Sub(b.recent[n-rushCount].at) < longestWait*gap {
		b.rushedAt = now
	}
}

func (b *editBudget) forgetOld(gap time.Duration, now time.Time) {
	for len(b.recent) > 0 && now.Sub(b.recent[0].at) >= budgetWindow*gap {
		debt := b.recent[0]
		b.recent = b.recent[1:]
		b.owed -= debt.edits
		debt.channel.recentCards--
		if debt.channel.recentCards == 1 {
			b.busy--
		}
	}
}

// wait is how long each channel should leave between messages that are not full. It is
// zero while there are edits to spare.
func (b *editBudget) wait(gap time.Duration, now time.Time) time.Duration {
	b.forgetOld(gap, now)
	if b.owed < strainedAt && !now.Before(b.rushedAt.Add(budgetWindow*gap)) {
		return 0
	}
	channels := time.Duration(max(b.busy, 1))
	forAllEdits, forOneEdit := channels*editsPerDigest*gap, channels*gap*5/4
	return max(min(forAllEdits, longestWait*gap), forOneEdit)
}

// editSpacer spreads a platform's edits over its limit's period. Used up in a rush, the
// limit would allow no edit at all for the rest of that period.
type editSpacer struct {
	rush schedule.Pacer // the few that may go at once
	even schedule.Pacer // the pace of the rest
}

func newEditSpacer(limit approval.Rate) editSpacer {
	const rushPart = 5
	if limit.N < rushPart {
		return editSpacer{}
	}
	return editSpacer{
		rush: schedule.Pacer{Rate: schedule.Rate{N: limit.N / rushPart, Per: limit.Per}},
		even: schedule.Pacer{Rate: schedule.Rate{N: 1, Per: gapOf(limit)}},
	}
}

func (s *editSpacer) count(now time.Time) {
	s.rush.Count(now)
	s.even.Count(now)
}

func (s *editSpacer) readyAt() time.Time { return schedule.Earlier(s.rush.ReadyAt(), s.even.ReadyAt()) }

// scarce reports whether edits now go one at a time.
func (s *editSpacer) scarce(now time.Time) bool { return s.rush.ReadyAt().After(now) }
