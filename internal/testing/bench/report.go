//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

const (
	versusHeader = "| Measure | Gate Relay | Alertmanager | Relay ÷ Alertmanager | Target | Met |"
	doorHeader   = "| Measure | Gate Relay | curl | Relay ÷ curl | Target | Met |"
	growthHeader = "| Measure | Sizes | Smaller | Larger | Growth |"
)

// figure is a quantity that prints with its unit.
type figure interface {
	fmt.Stringer
	amount() float64
}

type (
	elapsed   time.Duration
	mebibytes float64
	perSecond float64
	number    int
)

func (e elapsed) amount() float64   { return float64(e) }
func (m mebibytes) amount() float64 { return float64(m) }
func (p perSecond) amount() float64 { return float64(p) }
func (n number) amount() float64    { return float64(n) }

func (e elapsed) String() string {
	seconds := time.Duration(e).Seconds()
	if seconds >= 0.9995 { // which would round to 1e+03 ms
		return fmt.Sprintf("%.1f s", seconds)
	}
	return fmt.Sprintf("%.3g ms", seconds*1000)
}

func (m mebibytes) String() string { return fmt.Sprintf("%.0f MiB", float64(m)) }
func (p perSecond) String() string { return number(p).String() }

func (n number) String() string {
	if n < 1000 {
		return fmt.Sprint(int(n))
	}
	return fmt.Sprintf("%s,%03d", n/1000, int(n%1000))
}

func (l *lab) printRow(cells ...string) { fmt.Fprintln(&l.rows, "|", strings.Join(cells, " | "), "|") }

// target judges the relay's figure, given its ratio to the peer's. The zero value is none.
type target struct {
	text string
	met  func(own, ratio float64) bool
}

func timesPeerAtMost(limit float64) target {
	return target{fmt.Sprintf("≤ %g×", limit), func(_, ratio float64) bool { return ratio <= limit }}
}

func timesPeerAtLeast(limit float64) target {
	return target{fmt.Sprintf("≥ %g×", limit), func(_, ratio float64) bool { return ratio >= limit }}
}

func atMost(limit figure) target {
	return target{"≤ " + limit.String(), func(own, _ float64) bool { return own <= limit.amount() }}
}

// printVersus prints one figure of each result: the relay's, then the peer's if it ran.
func printVersus[R any](l *lab, label string, goal target, results []R, pick func(R) figure) {
	var cells [2]string
	for i, result := range results {
		cells[i] = pick(result).String()
	}
	own, ratio, ratioText, met := pick(results[0]).amount(), 0.0, "", ""
	if len(results) > 1 && pick(results[1]).amount() > 0 {
		ratio = own / pick(results[1]).amount()
		ratioText = fmt.Sprintf("%.3g×", ratio)
	}
	if goal.met != nil {
		met = yesOrNo(goal.met(own, ratio))
	}
	l.printRow(label, cells[0], cells[1], ratioText, goal.text, met)
}

func yesOrNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// reading is one labelled figure of the relay alone.
type reading struct {
	label string
	figure
}

func spread(label string, samples []time.Duration) []reading {
	return []reading{{label + ", p50", elapsed(percentile(samples, 50))}, {label + ", p99", elapsed(percentile(samples, 99))}}
}

// grow takes the same readings at a usual size and at ten times that, and prints them.
func (l *lab) grow(usual int, unit string, take func(size int) []reading) {
	l.compare(usual, 10*usual, unit, take)
}

// compare takes the same readings at two sizes, and prints them.
func (l *lab) compare(smaller, larger int, unit string, take func(size int) []reading) {
	at := func(size int) []reading {
		defer l.scope()()
		return take(size)
	}
	l.printGrowth(smaller, larger, unit, at(smaller), at(larger))
}

func (l *lab) printGrowth(smaller, larger int, unit string, small, large []reading) {
	sizes := fmt.Sprintf("%s and %s %s", number(smaller), number(larger), unit)
	for i, r := range small {
		growth := ""
		if r.amount() > 0 {
			growth = fmt.Sprintf("%.1f×", large[i].amount()/r.amount())
		}
		l.printRow(r.label, sizes, r.String(), large[i].String(), growth)
	}
}
