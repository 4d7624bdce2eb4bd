//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"
)

const (
	latencyRounds = 20
	roundSamples  = 250
	floodSize     = 20_000
	floodRounds   = 3
	burstSize     = 256 // as many as Gate keeps pending
)

// entrants start the contenders, in the order of the table's columns.
var entrants = []func(*lab, *stage) *contender{(*lab).startRelay, (*lab).startPeer}

// versusLatency lets the contenders take turns, so that drift hits both alike. The one
// that waits is suspended, or its background work would be charged to the other.
func versusLatency(l *lab) {
	var contenders []*contender
	for _, start := range entrants {
		c := start(l, l.lightStage())
		l.oneAtATime(c, l.count(roundSamples)) // to warm up
		c.Signal(syscall.SIGSTOP)
		contenders = append(contenders, c)
	}
	samples := make([][]time.Duration, len(contenders))
	for round := range latencyRounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			c := contenders[i]
			c.Signal(syscall.SIGCONT)
			samples[i] = append(samples[i], l.oneAtATime(c, l.count(roundSamples))...)
			c.Signal(syscall.SIGSTOP)
		}
	}
	for _, p := range []int{50, 99} {
		label := fmt.Sprintf("sent until chat has it, %s one at a time, p%d", number(len(samples[0])), p)
		printVersus(l, label, timesPeerAtMost(1), samples, func(s []time.Duration) figure { return elapsed(percentile(s, p)) })
	}
}

// versusFlood reports each contender's median run, and the faults of all its runs.
func versusFlood(l *lab) {
	n := l.count(floodSize)
	runs := make([][]flooded, len(entrants))
	for range floodRounds {
		for i, start := range entrants {
			end := l.scope()
			runs[i] = append(runs[i], l.flood(start(l, l.lightStage()), n))
			end()
		}
	}
	var medians []flooded
	for _, own := range runs {
		slices.SortFunc(own, func(a, b flooded) int { return cmp.Compare(a.rate(), b.rate()) })
		medians = append(medians, own[len(own)/2])
	}
	label := fmt.Sprintf("%s over %d connections, delivered a second (median of %d runs)", number(n), floodConnections, floodRounds)
	printVersus(l, label, timesPeerAtLeast(1), medians, func(f flooded) figure { return f.rate() })
	printVersus(l, "peak memory in that run", timesPeerAtMost(1), medians, func(f flooded) figure { return f.peak })
	printVersus(l, "lost or doubled in any run", atMost(number(0)), runs, func(own []flooded) figure { return faults(own...) })
}

func faults(runs ...flooded) (total number) {
	for _, f := range runs {
		total += number(f.sent - f.requests + f.doubled)
	}
	return total
}
