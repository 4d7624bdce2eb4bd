package gateguard

import (
	"time"

	"gaterelay/relay/schedule"
)

const (
	// routineGap is the time between looks at an address with few links.
	routineGap = time.Second
	// longestUnseen is how long a link may go without a look. It leaves half a second of
	// the documented thirty for looks that fall due together.
	longestUnseen = 29500 * time.Millisecond
	// shortestGap holds every address to 50 looks a second, whatever is due.
	shortestGap = time.Second / 50

	// blindLooks is how many looks in a row may show nothing before the relay backs off.
	blindLooks       = 3
	longestBlindWait = 30 * time.Second

	firstBusyWait     = 5 * time.Second
	longestBusyWait   = time.Minute
	longestRetryAfter = 5 * time.Minute
	// slowSpell is how long a host that was busy gets no more than one look in routineGap.
	slowSpell = 30 * time.Minute
)

// pace says when one address may be looked at next. The relay's looks use up the same
// rate limit as the people who review there, so it has three parts:
//
//   - A budget of one look a second, or more if that is too few to see every link in
//     longestUnseen. Routine looks wait for it. The others do not, but are charged to it.
//   - A limit on all looks, of one in shortestGap.
//   - The host's answers. Each 429 or 503 brings a pause, and then a slowSpell, since a
//     faster pace would only use up the next period's permits.
//     Answers that show nothing, such as a 401, bring only a pause.
type pace struct {
	budgetAt time.Time // when the budget next has a look
	lastLook time.Time
	pausedTo time.Time

	blind    int       // looks in a row that showed nothing
	busy     int       // looks in a row that the host was too busy for
	failedAt time.Time // of the latest look counted in either

	slowUntil time.Time // the end of the latest slowSpell
}

// budgetGap is the time between routine looks at an address with so many links.
func budgetGap(links int) time.Duration {
	return max(min(routineGap, longestUnseen/time.Duration(max(links, 1))), shortestGap)
}

// readyAt is when any look may go.
func (p *pace) readyAt() time.Time {
	gap := shortestGap
	if p.lastLook.Before(p.slowUntil) {
		gap = routineGap
	}
	return schedule.Later(p.pausedTo, p.lastLook.Add(gap))
}

// count records a look. The budget goes at most one look into debt, so that a burst of new
// links does not hold up routine looks for long after it.
func (p *pace) count(links int, now time.Time) {
	gap := budgetGap(links)
	p.lastLook = now
	p.budgetAt = schedule.Earlier(schedule.Later(p.budgetAt, now).Add(gap), now.Add(2*gap))
}

// obstructed reports whether the host does not let the relay see its links just now.
func (p *pace) obstructed() bool { return p.blind >= blindLooks || p.busy > 0 }

// trouble is a change for the worse that the operator should hear of.
type trouble int

const (
	noNewTrouble trouble = iota
	wentBlind
	slowedDown
)

// learn takes the host's answer to a look that began at some time.
func (p *pace) learn(s Sighting, began, now time.Time) trouble {
	if s.RetryAfter > 0 {
		p.pause(now, min(s.RetryAfter, longestRetryAfter))
	}
	switch {
	case began.Before(p.failedAt): // looks that were under way together count once
		return noNewTrouble
	case s.Link != LinkHidden:
		p.blind, p.busy = 0, 0
		return noNewTrouble
	}

	p.failedAt = now
	if s.Busy {
		p.busy++
		p.pause(now, schedule.Backoff(p.busy, firstBusyWait, longestBusyWait))
		if p.busy > 1 {
			return noNewTrouble
		}
		p.slowUntil = now.Add(slowSpell)
		return slowedDown
	}
	p.blind++
	if p.obstructed() {
		p.pause(now, schedule.Backoff(p.blind-blindLooks+1, time.Second, longestBlindWait))
	}
	if p.blind == blindLooks {
		return wentBlind
	}
	return noNewTrouble
}

func (p *pace) pause(now time.Time, d time.Duration) {
	p.pausedTo = schedule.Later(p.pausedTo, now.Add(d))
}
