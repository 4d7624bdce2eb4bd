package schedule

import (
	"cmp"
	"sync/atomic"
	"time"
)

// The engine has two kinds of time, which part when the system clock is stepped.
//
// A time that comes from Now, such as the end of a pause, carries a monotonic reading:
// it is so far ahead whatever the clock is set to. A date from a guard or the store, such
// as a link's expiry, has none, and moves with the clock. Go compares either kind rightly
// with the present. It compares one kind with the other by the date that the first had
// when it was made, which a step leaves wrong. So compare two times that may differ in
// kind with Compare, Before, Earlier or Later, and sleep for SleepFor.

const (
	// stepNotice is the longest sleep, and so the longest that a step goes unnoticed.
	stepNotice = 5 * time.Second
	// smallestStep is the least disagreement between the two clocks that counts as a step.
	smallestStep = 100 * time.Millisecond
)

// Never is later than any deadline that a guard can state.
var Never = time.Date(20000, 1, 1, 0, 0, 0, 0, time.UTC)

// systemClock is a variable because no test may step the real clock.
var systemClock = time.Now

// origin is the moment at which the process started, dated by the clock as it has stood
// since its latest step. Both kinds of time are rightly ordered by their distance from it,
// which saves reading the clock for each pair.
var origin atomic.Pointer[time.Time]

func init() { origin.Store(new(time.Now())) }

// Now returns the present, with a monotonic reading. It is also what notices a step.
func Now() time.Time {
	now := systemClock()
	if from := *origin.Load(); steppedBetween(from, now) {
		origin.Store(new(now.Add(from.Sub(now))))
	}
	return now
}

// Compare orders two times by when they will come, as the system clock stood at the latest Now.
func Compare(a, b time.Time) int {
	if isDate(a) == isDate(b) {
		return a.Compare(b)
	}
	from := *origin.Load()
	return cmp.Compare(a.Sub(from), b.Sub(from))
}

// Before reports whether a will come before b.
func Before(a, b time.Time) bool { return Compare(a, b) < 0 }

// isDate reports whether a time has no monotonic reading.
func isDate(t time.Time) bool { return t == t.Round(0) } //nolint:staticcheck // Equal would ignore the difference

// steppedBetween reports whether the system clock was stepped between two readings of it.
func steppedBetween(earlier, later time.Time) bool {
	return (later.Round(0).Sub(earlier) - later.Sub(earlier)).Abs() >= smallestStep
}

// SleepFor returns how long to sleep on the way to a time. That may fall short of it,
// since a step could bring it nearer: the sleeper must look again when it wakes.
func SleepFor(at time.Time) time.Duration { return sleepFrom(Now(), at) }

func sleepFrom(now, at time.Time) time.Duration { return min(at.Sub(now), stepNotice) }

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if Before(b, a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if Before(a, b) {
		return b
	}
	return a
}

// If returns at when the condition holds, and otherwise Never.
func If(condition bool, at time.Time) time.Time {
	if condition {
		return at
	}
	return Never
}

// Backoff is the pause after some failures in a row. It doubles from first up to longest.
func Backoff(failures int, first, longest time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 16), longest)
}
