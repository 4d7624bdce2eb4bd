package relay

import "time"

// never is later than any deadline that a guard can state.
var never = time.Date(20000, 1, 1, 0, 0, 0, 0, time.UTC)

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// alarm runs its value, with the mutex held, when its time comes.
type alarm = slot[func(now time.Time)]

// clock serves every alarm from one timer.
type clock struct {
	alarms queue[func(now time.Time)]
	tick   func()
	timer  *time.Timer
	setFor time.Time // zero while the timer is not set
}

// set moves an alarm to a time, or turns it off for never.
func (c *clock) set(a *alarm, at time.Time) {
	if at.Equal(never) {
		a.leave()
		return
	}
	c.alarms.put(a, at)
	c.wakeBy(at)
}

func (c *clock) wakeBy(at time.Time) {
	if !c.setFor.IsZero() && !at.Before(c.setFor) {
		return
	}
	c.setFor = at
	if c.timer == nil {
		c.timer = time.AfterFunc(time.Until(at), c.tick)
	} else {
		c.timer.Reset(time.Until(at))
	}
}

func (c *clock) stop() { c.timer.Stop() }

// alarmsPerTick keeps a mass expiry from holding up webhooks.
const alarmsPerTick = 500

func (r *Relay) tick() {
	if r.lock() != nil {
		return
	}
	defer r.unlock()
	c, now := &r.clock, time.Now()
	for rung := 0; rung < alarmsPerTick && !c.alarms.earliest().After(now); rung++ {
		c.alarms.take()(now)
	}
	c.setFor = time.Time{}
	c.wakeBy(c.alarms.earliest())
}

// backoff is the pause after some failures in a row.
func backoff(failures int, first, longest time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 16), longest)
}
