package schedule

import (
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

// StepNotice is how late an alarm may ring after a step.
const StepNotice = stepNotice

// timeLayout is the start of a time.Time. With the top bit of wall set, its next 33 bits
// are seconds since 1885, the rest nanoseconds, and ext is the monotonic reading.
type timeLayout struct {
	wall uint64
	ext  int64
}

// SteppableClock gives the package a system clock whose date can be stepped while its
// monotonic reading, and every timer, runs on: what settimeofday does. The time package
// cannot make such readings, and synctest's have no monotonic part, so they are forged.
func SteppableClock(t *testing.T) (step func(by time.Duration)) {
	var offset atomic.Int64
	began := time.Now()
	systemClock = func() time.Time {
		elapsed := time.Since(began)
		date := began.Round(0).Add(elapsed + time.Duration(offset.Load()))
		seconds := date.Unix() - time.Date(1885, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
		*(*timeLayout)(unsafe.Pointer(&date)) = timeLayout{1<<63 | uint64(seconds)<<30 | uint64(date.Nanosecond()), int64(elapsed)}
		return date
	}
	unforged := origin.Swap(new(systemClock()))
	t.Cleanup(func() { systemClock = time.Now; origin.Store(unforged) })

	before := Now()
	offset.Store(int64(time.Hour))
	if after := Now(); after.Sub(before) > time.Minute || after.Round(0).Sub(before) < time.Hour {
		t.Fatal("this version of Go lays out a time.Time differently")
	}
	offset.Store(0)
	return func(by time.Duration) { offset.Add(int64(by)) }
}
