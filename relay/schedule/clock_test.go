package schedule_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/relay/schedule"
)

// Alarms of both kinds are set while the system clock is stepped back and forth.
func TestAlarmsRingOnTimeWhateverTheSystemClockDoes(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			step, random := schedule.SteppableClock(t), rand.New(rand.NewPCG(seed, 0))
			var mu sync.Mutex
			locked := func(change func(now time.Time)) error {
				mu.Lock()
				defer mu.Unlock()
				change(schedule.Now())
				return nil
			}
			clock, waiting, rung := schedule.NewClock(locked), map[*schedule.Alarm]bool{}, 0
			defer clock.Stop()
			set := func(at time.Time) {
				alarm := &schedule.Alarm{}
				alarm.Value = func(now time.Time) {
					if now.Before(at) {
						t.Errorf("seed %d: an alarm rang %s early", seed, at.Sub(now))
					}
					delete(waiting, alarm)
					rung++
				}
				waiting[alarm] = true
				clock.Set(alarm, at)
			}

			for range 200 {
				_ = locked(func(now time.Time) {
					switch ahead := time.Duration(random.Int64N(int64(30 * time.Minute))); random.IntN(5) {
					case 0:
						step(time.Duration(random.IntN(121)-60) * time.Minute)
					case 1, 2:
						set(now.Round(0).Add(ahead))
					default:
						set(now.Add(ahead / 30))
					}
				})
				time.Sleep(schedule.StepNotice + time.Duration(random.IntN(20))*time.Second)
				synctest.Wait()
				_ = locked(func(now time.Time) {
					for alarm := range waiting {
						if !alarm.At().After(now) {
							t.Fatalf("seed %d: an alarm is %s late", seed, now.Sub(alarm.At()))
						}
					}
				})
			}
			if rung < 80 {
				t.Errorf("seed %d: only %d alarms rang", seed, rung)
			}
		})
	}
}

func TestTimesOfBothKindsAreComparedAsTheClockNowStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		step, now := schedule.SteppableClock(t), schedule.Now()
		pause, expiry := now.Add(time.Minute), now.Round(0).Add(30*time.Minute)
		var queue schedule.Queue[string]
		queue.Put(&schedule.Slot[string]{Value: "pause"}, pause)
		queue.Put(&schedule.Slot[string]{Value: "expiry"}, expiry)

		for _, test := range []struct {
			step          time.Duration
			name          string
			first, second time.Time
		}{
			{0, "pause", pause, expiry},
			{time.Hour, "expiry", expiry, pause},
			{-2 * time.Hour, "pause", pause, expiry},
		} {
			step(test.step)
			schedule.Now() // as the engine does whenever it takes its lock
			if !schedule.Earlier(pause, expiry).Equal(test.first) || !schedule.Later(pause, expiry).Equal(test.second) {
				t.Errorf("after a step of %s the %s should be the earlier", test.step, test.name)
			}
			if !queue.Earliest().Equal(test.first) || queue.First() != test.name {
				t.Errorf("after a step of %s the queue begins with the %s", test.step, queue.First())
			}
		}
	})
}
