package relay

import (
	"maps"
	"slices"
	"time"
)

// entry is a request in memory. Only the Request is stored.
type entry struct {
	Request
	alarm alarm

	stored, unsaved bool
	recorded        *transaction  // holds its latest change
	answered        chan struct{} // non-nil while the guard cannot be told yet

	told       bool // a call to Submit has succeeded
	shown      bool // it has had a card
	deliveries []*delivery
	notices    []*posting
	watch      *watch   // while its link at Gate is watched
	sender     *sender  // while it has a Decision that Gate has not taken
	asker      *asker   // for wardcell
	outsiders  []string // who has already been recorded for looking
}

// tombstone is what stays of a closed request: enough to answer a repeat.
type tombstone struct {
	fingerprint Fingerprint
	state       State
	refused     bool
	cause       string
	decision    *Decision
	keepUntil   time.Time
	recorded    *transaction
}

// find returns the request with an ID. A closed one has only its status.
func (r *Relay) find(id string) *entry {
	if e := r.open[id]; e != nil {
		return e
	}
	t := r.closed[id]
	if t == nil {
		return nil
	}
	status := Status{State: t.state, Refused: t.refused, Cause: t.cause, Decision: t.decision}
	return &entry{Request: Request{Fingerprint: t.fingerprint, Status: status}, recorded: t.recorded}
}

// track enters an open request in the indexes. A wardcell question is withdrawn
// at askerDue unless its plugin calls.
func (r *Relay) track(e *entry, askerDue time.Time) {
	r.open[e.ID] = e
	r.openText += e.textSize()
	e.alarm.value = func(now time.Time) { r.advance(e, now) }
	if !e.Acknowledged {
		e.answered = make(chan struct{})
	}
	if e.Source == SourceWardcell {
		e.asker = &asker{due: askerDue, closed: make(chan struct{})}
		r.runs[e.Run] = append(r.runs[e.Run], e)
		r.questions++
	}
}

func (r *Relay) untrack(e *entry) {
	delete(r.open, e.ID)
	r.openText -= e.textSize()
	e.alarm.leave()
	e.release()
	e.unwatch()
	if e.asker != nil {
		close(e.asker.closed)
		r.questions--
		if r.runs[e.Run] = without(r.runs[e.Run], e); len(r.runs[e.Run]) == 0 {
			delete(r.runs, e.Run)
		}
	}
}

func (r *Relay) bury(e *entry) {
	r.closed[e.ID] = &tombstone{
		fingerprint: e.Fingerprint,
		state:       e.State,
		refused:     e.Refused,
		cause:       e.Cause,
		decision:    e.Decision,
		keepUntil:   e.KeepUntil,
		recorded:    e.recorded,
	}
}

// sweep forgets what is no longer needed, once a minute.
func (r *Relay) sweep(now time.Time) {
	maps.DeleteFunc(r.closed, func(_ string, t *tombstone) bool { return t.keepUntil.Before(now) })
	maps.DeleteFunc(r.watchers, func(_ string, w *watcher) bool { return w.unused(now) })
	for rule := range r.caps {
		r.caps.forget(rule, now)
	}
	r.clock.set(&r.sweeper, now.Add(time.Minute))
}

func (q *Question) textSize() int {
	size := len(q.Agent) + len(q.Run) + len(q.Tool) + len(q.Preview)
	for _, f := range q.Findings {
		const headers = 48
		size += headers + len(f.RuleID) + len(f.Action) + len(f.Detail)
	}
	return size
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
