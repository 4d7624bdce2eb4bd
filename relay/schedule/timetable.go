package schedule

import "time"

// Timetable is for very many alarms that call one function, each with its own value, which
// saves a function value for each. They keep time as a Clock's do.
type Timetable[T any] struct {
	clock *Clock
	ring  func(value T, now time.Time)
	slots Queue[T]
	alarm Alarm
}

// NewTimetable returns one that calls ring from a clock.
func NewTimetable[T any](clock *Clock, ring func(value T, now time.Time)) *Timetable[T] {
	t := &Timetable[T]{clock: clock, ring: ring}
	t.alarm.Value = t.tick
	return t
}

// Set moves a slot to a time. Leave takes it out.
func (t *Timetable[T]) Set(s *Slot[T], at time.Time) {
	if t.slots.Put(s, at); !t.alarm.Queued() || Before(at, t.alarm.At()) {
		t.wind(Now())
	}
}

func (t *Timetable[T]) tick(now time.Time) {
	if !t.slots.Earliest().After(now) {
		t.ring(t.slots.Take(), now)
	}
	if t.slots.Len() > 0 {
		t.wind(now)
	}
}

// wind does not set the alarm for the first slot's own time, since a step of the system
// clock may put another slot first.
func (t *Timetable[T]) wind(now time.Time) {
	t.clock.Set(&t.alarm, now.Add(sleepFrom(now, t.slots.Earliest())))
}
