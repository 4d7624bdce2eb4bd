//go:build linux

// Bench measures the built relay, side by side with Prometheus Alertmanager and
// then alone, and prints Markdown. Run it inside the module, on an idle machine:
//
//	go run ./internal/testing/bench [-only NAME,...]
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"gaterelay/internal/testing/rig"
)

// measure is some rows of one table.
type measure struct {
	name string
	run  func(*lab)
}

// table is a group of measures, which are taken one after another unless they mostly wait.
type table struct {
	header     string
	sideBySide bool
	measures   []measure
}

var tables = []table{
	{header: versusHeader, sideBySide: true, measures: []measure{
		{"steady", steadyTraffic}, {"burst", burst}, {"repeats", repeatedCall}, {"odd", oddOneOut}, {"fairness", behindAFlood}, {"slow-post", oneSlowPost},
	}},
	{header: versusHeader, measures: []measure{{"quiet", afterAQuietSpell}, {"latency", versusLatency}, {"flood", versusFlood}}},
	{header: doorHeader, measures: []measure{{"hook", hookCost}, {"answer", decisionToAgent}}},
	{header: growthHeader, measures: []measure{{"inbox", inboxPage}, {"press", onePress}, {"restart", restart}, {"history", longHistory}}},
}

// stagger keeps measures that run side by side from starting their bursts together.
const stagger = 3 * time.Second

func main() {
	var names []string
	for _, t := range tables {
		for _, m := range t.measures {
			names = append(names, m.name)
		}
	}
	l := &lab{}
	only := flag.String("only", strings.Join(names, ","), "the measures to take")
	flag.IntVar(&l.shrink, "shrink", 1, "divide every count by this, for a trial whose figures mean nothing")
	flag.Parse()

	chosen := strings.Split(*only, ",")
	unknown := slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(names, name) })
	if unknown || l.shrink < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "bench takes only flags: -shrink is 1 or more, and -only picks from", strings.Join(names, ","))
		os.Exit(2)
	}
	if !l.runAll(chosen) {
		os.Exit(1)
	}
}

// runAll reports whether every measure could be taken. A missed target is not a failure.
func (l *lab) runAll(chosen []string) bool {
	debug.SetGCPercent(400) // this process shares its cores with the contenders
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	// A closed output must not kill this process and leave the contenders running. SIGPIPE is no
	// reason to stop either, since a write to any closed connection raises it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		fmt.Fprintln(os.Stderr, "stopping:", <-interrupted)
		l.unwind(0)
		os.Exit(1)
	}()

	allTaken := true
	return l.attempt("setup", func(l *lab) {
		l.binaries = must(rig.Build(l.folder()))
		describeMachine(l)
		for _, t := range tables {
			t.measures = slices.DeleteFunc(t.measures, func(m measure) bool { return !slices.Contains(chosen, m.name) })
			if len(t.measures) > 0 {
				allTaken = l.printTable(t) && allTaken
			}
		}
	}) && allTaken
}

// printTable takes each measure in a lab of its own, and reports whether all reached their end.
func (l *lab) printTable(t table) bool {
	var (
		running sync.WaitGroup
		labs    = make([]*lab, len(t.measures))
		taken   = make([]bool, len(t.measures))
	)
	for i, m := range t.measures {
		labs[i] = l.branch()
		running.Go(func() {
			began := time.Now()
			taken[i] = labs[i].attempt(m.name, m.run)
			fmt.Fprintf(os.Stderr, "%s took %s\n", m.name, time.Since(began).Round(time.Second))
		})
		if t.sideBySide {
			time.Sleep(stagger)
		} else {
			running.Wait()
		}
	}
	running.Wait()
	fmt.Printf("\n%s\n%s|\n", t.header, strings.Repeat("|---", strings.Count(t.header, "|")-1))
	for _, branch := range labs {
		fmt.Print(branch.rows.String())
	}
	return !slices.Contains(taken, false)
}
