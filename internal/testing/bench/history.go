//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/testing/rig"
	"gaterelay/relay/journal"
	"gaterelay/slack"
	"gaterelay/webhookin"
)

const (
	eventsPerRequest = 3
	requestInterval  = 10 * time.Second
)

// longHistory times the commands that read a history in SQLite.
func longHistory(l *lab) {
	l.grow(l.count(100_000), "events", func(events int) []reading {
		env := rig.Env{"RELAY_DATABASE": filepath.Join(l.folder(), "relay.db")}
		requests := (events + eventsPerRequest - 1) / eventsPerRequest
		last, lastEvent := fillHistory(env["RELAY_DATABASE"], requests)

		var readings []reading
		for _, c := range []struct {
			label    string
			args     []string
			minLines int
		}{
			{"`relay show`", []string{"show", last.ID[:16]}, eventsPerRequest},
			{"`relay log --after`, the last 100", []string{"log", "--format=jsonl", fmt.Sprint("--after=", lastEvent-100)}, 100},
			{"`relay log --since 1h`", []string{"log", "--since=1h"}, eventsPerRequest},
			{"`relay log --agent`, one of 100", []string{"log", "--agent", last.Agent}, eventsPerRequest},
			{"`relay log`, everything", []string{"log"}, events},
			{"`relay log --search`, for one call", []string{"log", "--search", last.Preview}, eventsPerRequest},
			{"`relay report`, of everything", []string{"report", "--since=2000-01-01"}, 1},
			{"`relay policy replay`, 10 rules", []string{"policy", "replay", l.file("policy.yaml", policyOf(10))}, 1},
			{"`relay policy suggest`", []string{"policy", "suggest"}, 1},
		} {
			run := l.command(env, c.args...)
			if run.lines < c.minLines {
				check(fmt.Errorf("%s printed %d lines, fewer than %d", c.label, run.lines, c.minLines))
			}
			readings = append(readings, reading{c.label, elapsed(run.took)}, reading{"its peak memory", run.peak})
		}
		backup := l.command(env, "backup", filepath.Join(l.folder(), "backup.db"))
		readings = append(readings, reading{"`relay backup`, written and verified", elapsed(backup.took)}, reading{"its peak memory", backup.peak})
		return readings
	})
}

// fillHistory stores requests that people have answered, up to now, and returns the last
// with the id of its last event.
func fillHistory(database string, requests int) (last approval.Request, lastEvent int64) {
	ctx := context.Background()
	db := must(store.Open(ctx, database, strings.Repeat("bench", 8)))
	defer db.Close()
	session := must(db.Lead(ctx, ""))
	defer session.Close()

	source, now, batch := newPayloads("https://gate.example.com"), time.Now(), &journal.Batch{}
	to := approval.Destination{Platform: slack.Platform, Channel: slackChannel}
	route := &approval.Route{Name: "default", To: []approval.Target{{Destination: to}}}
	for i := range requests {
		seq, at := int64(i+1), now.Add(-time.Duration(requests-i)*requestInterval)
		closed := at.Add(requestInterval / 2)
		decision := &approval.Decision{Outcome: approval.Approve, Votes: []approval.Vote{{By: "ana@example.com"}}, Result: approval.Taken}
		if i%10 == 0 {
			decision.Outcome = approval.Deny
		}
		last = approval.Request{
			Seq: seq, Question: must(webhookin.Decode(source.next().JSON())).Question, ReceivedAt: at, Route: route,
			Status: approval.Status{State: approval.Decided, ClosedAt: closed, KeepUntil: closed, Decision: decision, Admission: approval.Acknowledged},
		}
		last.Subject = last.Tool
		batch.Added = append(batch.Added, last)
		batch.Events = append(batch.Events,
			approval.Event{Request: seq, At: at, Kind: approval.EventReceived},
			approval.Event{Request: seq, At: at, Kind: approval.EventPosted, Detail: to.String()},
			approval.Event{Request: seq, At: closed, Kind: approval.EventDecided, Actor: decision.Author(), Outcome: decision.Outcome})
		if len(batch.Added) == 5000 || i == requests-1 {
			check(session.Commit(ctx, batch))
			batch = &journal.Batch{}
		}
	}
	return last, must(db.LastEventID(ctx))
}

// finished is a command that has run.
type finished struct {
	took  time.Duration
	peak  mebibytes
	lines int
}

// Write counts lines of output.
func (f *finished) Write(output []byte) (int, error) {
	f.lines += bytes.Count(output, []byte("\n"))
	return len(output), nil
}

// command runs the relay's CLI. Memory is read while it runs, because the peak that
// Linux reports at an exit includes the parent's.
func (l *lab) command(env rig.Env, args ...string) finished {
	defer l.scope()()
	var f finished
	cmd := rig.Command(l.binaries.Relay, env, args...)
	cmd.Stdout = &f
	began := time.Now()
	process := must(rig.Start(cmd))
	l.cleanup(process.Kill)
	for {
		if peak, err := peakMemory(process.PID()); err == nil {
			f.peak = peak
		}
		select {
		case <-process.Exited():
			f.took = time.Since(began)
			if process.Wait() != 0 {
				check(fmt.Errorf("relay %s: %s", strings.Join(args, " "), process.Output()))
			}
			return f
		case <-time.After(min(time.Since(began)/10, 20*time.Millisecond)):
		}
	}
}
