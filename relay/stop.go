package relay

import (
	"maps"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// run identifies an agent's run, as the guard sent it.
type run struct {
	source     approval.Source
	agent, run string
}

// runOf returns false for a request that names no run, and so shares none.
func runOf(e *entry) (run, bool) {
	id := run{e.Source, e.Agent, e.Run}
	if q := e.Secrets.Unmasked; q != nil {
		id.agent, id.run = q.Agent, q.Run
	}
	return id, id.run != ""
}

func inOneRun(a, b *entry) bool {
	first, named := runOf(a)
	second, _ := runOf(b)
	return named && first == second
}

func (e *entry) canBeStopped() bool { return e.canBeRefused() && e.Offers(approval.StopRun) }

// stopRuns also stops the other open requests of the runs that a person has just stopped,
// where that person is a named approver, and returns them. Each origin counts those of its run.
func (r *Relay) stopRuns(origins map[run]*entry, b Ballot, now time.Time) []*entry {
	others := r.requests.where(func(e *entry) bool {
		id, _ := runOf(e)
		return origins[id] != nil && e.canBeStopped() && e.Authority().Names(b.Person)
	})
	b.calls = 0 // the press did not name them
	for _, e := range others {
		id, _ := runOf(e)
		origins[id].AlsoAnswered++
		r.rt.Journal.Save(&origins[id].Request)
		r.decide(e, approval.DecisionOf([]approval.Vote{b.vote(now)}, b.Reason), now)
	}
	return others
}

// stopMemory is how long a stopped run is remembered, which outlasts any approval that was on
// its way at the time.
const stopMemory = 10 * time.Minute

// stoppedRuns is what the Relay knows of the runs that were stopped lately.
type stoppedRuns struct {
	at map[run]time.Time
	// untold has who stopped each run whose other requests do not say so yet. One pass over the
	// open requests, at the alarm, serves all the stops of a moment.
	untold map[run]string
	alarm  schedule.Alarm
}

func (s *stoppedRuns) forgetOld(now time.Time) {
	maps.DeleteFunc(s.at, func(_ run, at time.Time) bool { return now.Sub(at) > stopMemory })
}

// inStoppedRun reports whether somebody has decided to stop the request's run.
func (r *Relay) inStoppedRun(e *entry) bool {
	id, _ := runOf(e)
	_, stopped := r.stopped.at[id]
	return stopped || e.RunStopped
}

// noteStop ends a run's grants as soon as its stop is decided, whatever the guard makes of that.
func (r *Relay) noteStop(e *entry, by string, now time.Time) {
	if id, named := runOf(e); named {
		r.stopped.at[id] = now
		r.standing.endRun(e.Unmasked(), by, now)
	}
}

// noteStopTaken has the run's other requests told of a stop that the guard has taken.
func (r *Relay) noteStopTaken(e *entry, now time.Time) {
	if id, named := runOf(e); named {
		r.stopped.untold[id] = e.Decision.Author()
		if !r.stopped.alarm.Queued() {
			r.rt.Clock.Set(&r.stopped.alarm, now.Add(100*time.Millisecond))
		}
	}
}

// tellOfStoppedRuns has the requests that are left of a stopped run say so.
func (r *Relay) tellOfStoppedRuns(now time.Time) {
	for _, e := range r.requests.where(func(e *entry) bool { return e.Decision == nil && !e.RunStopped }) {
		id, _ := runOf(e)
		if by, stopped := r.stopped.untold[id]; stopped {
			note := "This run was stopped, through another of its requests."
			if by != "" {
				note = "This run was stopped by " + by + ", through another of its requests."
			}
			e.RunStopped, e.Note = true, note
			r.revise(e, now)
		}
	}
	clear(r.stopped.untold)
}
