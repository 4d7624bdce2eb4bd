//go:build linux

package main

import (
	"time"
)

func restart(l *lab) {
	l.grow(l.count(1000), "open requests", func(n int) []reading {
		s := l.lightStage()
		env := l.relayEnv(s)
		c := l.startRelayWith(s, env)
		check(l.flood(c, n).verify(n))
		var starts []time.Duration
		for range 5 {
			c.Kill()
			starts = append(starts, timeEach(1, func() { c = l.startRelayWith(s, env) })...)
		}
		time.Sleep(stragglers)
		check(s.posts.read().verify(n))
		return []reading{
			{"start after kill -9 until ready, median of 5", elapsed(percentile(starts, 50))},
			{"peak memory after that start", must(peakMemory(c.PID()))},
		}
	})
}
