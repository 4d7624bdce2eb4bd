// Package wardcellguard is the engine's guard for the wardcell sandbox. wardcell's
// plugin waits for each answer in a long poll, so a decision is taken when a poll is
// there to collect it, and a question that no plugin waits for is withdrawn.
package wardcellguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
	"gaterelay/relay/journal"
	"gaterelay/relay/schedule"
)

const (
	// pollGrace is how long a plugin may be away between two calls.
	pollGrace = 5 * time.Second
	// nextPoll is how long a decision waits for a plugin that is between two calls, before
	// people are told that it is only recorded.
	nextPoll = time.Second
	// restartGrace outlasts the plugin's own patience with a relay that restarts.
	restartGrace = 35 * time.Second
)

// Config is what a Guard works with.
type Config struct {
	// MaxQuestions caps the open questions. One run may hold a quarter of them.
	MaxQuestions int
	// Stopping is closed when the process begins to shut down. Plugins are then
	// sent away, so their absence no longer withdraws their questions. Optional.
	Stopping <-chan struct{}
}

// Guard implements relay.Guard, and serves the plugin's own calls: Await and EndRun.
// Its state is used under the journal's lock.
type Guard struct {
	Presenter
	cfg      Config
	rt       relay.Runtime
	requests relay.GuardRequests

	startedAt time.Time
	questions map[string]*question                  // the open ones, by ID
	runs      map[string]map[*approval.Request]bool // the same, by run
}

// question is the plugin that waits for an open request.
type question struct {
	request *approval.Request
	polls   int            // calls to Await under way
	absence schedule.Alarm // rings when there has been none for too long
	asking  bool           // its first call is still under way, and will collect an answer
	missed  schedule.Alarm // rings when a decision has waited for nextPoll
	closed  chan struct{}
}

// New returns a guard for one Relay.
func New(cfg Config) *Guard {
	return &Guard{cfg: cfg, questions: map[string]*question{}, runs: map[string]map[*approval.Request]bool{}}
}

// Start implements relay.Guard.
func (g *Guard) Start(rt relay.Runtime, requests relay.GuardRequests) {
	g.rt, g.requests, g.startedAt = rt, requests, schedule.Now()
}

// Admit keeps one run from filling the relay, and all runs from filling its memory.
func (g *Guard) Admit(r *approval.Request) error {
	if len(g.questions) >= g.cfg.MaxQuestions {
		return fmt.Errorf("%w: the relay holds at most %d questions (RELAY_MAX_PENDING)", relay.ErrFull, g.cfg.MaxQuestions)
	}
	if perRun := max(g.cfg.MaxQuestions/4, 1); len(g.runs[r.Run]) >= perRun {
		return fmt.Errorf("%w: one run may hold %d questions, a quarter of RELAY_MAX_PENDING", relay.ErrFull, perRun)
	}
	return nil
}

// Opened starts to wait for the plugin's first poll.
func (g *Guard) Opened(r *approval.Request, now time.Time) {
	q := &question{request: r, closed: make(chan struct{})}
	g.questions[r.ID] = q
	if g.runs[r.Run] == nil {
		g.runs[r.Run] = map[*approval.Request]bool{}
	}
	g.runs[r.Run][r] = true
	q.absence.Value = func(now time.Time) {
		select {
		case <-g.cfg.Stopping:
		default:
			g.requests.End(r, approval.Withdrawn, "the plugin stopped waiting", now)
		}
	}
	q.missed.Value = func(now time.Time) {
		if r.Decision != nil && r.Decision.UnderWay {
			g.requests.Report(r, relay.DeliveryReport{Result: approval.Recorded, Cause: "it has not collected the answer", Next: relay.Retrying}, now)
		}
	}
	grace := restartGrace
	q.asking = !r.ReceivedAt.Before(g.startedAt) && !r.ReceivedAt.After(now) // the second, in case the clock was set back
	if q.asking {
		grace = pollGrace
	}
	g.rt.Clock.Set(&q.absence, now.Add(grace))
}

// Acknowledged ends the plugin's first call. From now on its polls show that it waits.
func (g *Guard) Acknowledged(r *approval.Request, _ time.Time) { g.questions[r.ID].asking = false }

// Deliver needs no call: a poll returns when the close is recorded. With no poll there, the
// plugin may have given up, so the decision waits to be collected.
func (g *Guard) Deliver(r *approval.Request, now time.Time) {
	if q := g.questions[r.ID]; q.polls > 0 || q.asking {
		g.collect(r, now)
	} else {
		g.rt.Clock.Set(&q.missed, now.Add(nextPoll))
	}
}

func (g *Guard) collect(r *approval.Request, now time.Time) {
	g.requests.Report(r, relay.DeliveryReport{Result: approval.Taken, Next: relay.Finished}, now)
}

// StillWaiting is true of every open question, since one without a plugin is withdrawn.
func (g *Guard) StillWaiting(*approval.Request) bool { return true }

// Closed ends the polls that wait for the question.
func (g *Guard) Closed(r *approval.Request) {
	q := g.questions[r.ID]
	q.absence.Leave()
	q.missed.Leave()
	close(q.closed)
	delete(g.questions, r.ID)
	delete(g.runs[r.Run], r)
	if len(g.runs[r.Run]) == 0 {
		delete(g.runs, r.Run)
	}
}

// Await returns the status of a question once its close is recorded, or an open one
// when ctx ends.
func (g *Guard) Await(ctx context.Context, id string) (approval.Status, error) {
	q, err := g.beginPoll(id)
	if err != nil {
		return approval.Status{}, err
	}
	if q != nil {
		select {
		case <-q.closed:
		case <-ctx.Done():
		case <-g.rt.Workers.Running.Done():
		}
	}

	var (
		status   approval.Status
		found    bool
		recorded *journal.Commit
	)
	halted := g.rt.Journal.Change(func(now time.Time) {
		status, found = g.requests.Status(id)
		switch {
		case !status.Open():
			recorded = g.rt.Journal.Latest()
		case q == nil: // it was asked during this poll
			found = false
		default:
			q.polls--
			if q.polls == 0 {
				g.rt.Clock.Set(&q.absence, now.Add(pollGrace))
			}
		}
	})
	// The end of the caller's wait must not lose an answer that is moments away.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relay.DeliveryBudget)
	defer cancel()
	if err := errors.Join(halted, recorded.Wait(ctx)); err != nil {
		return approval.Status{}, err
	}
	if !found {
		return approval.Status{}, relay.ErrNotFound
	}
	return status, nil
}

// beginPoll counts a poll for an open question, and collects any decision that waits for it.
// It returns nil if the question is not open.
func (g *Guard) beginPoll(id string) (q *question, err error) {
	var waiting bool
	err = g.rt.Journal.Change(func(time.Time) {
		q = g.questions[id]
		if q != nil {
			q.polls++
			q.absence.Leave()
			waiting = q.request.Decision != nil
		}
	})
	if err != nil || !waiting || !g.requests.Cleared(q.request) {
		return q, err
	}
	return q, g.rt.Journal.Change(func(now time.Time) {
		if q.request.Open() && q.request.Decision != nil {
			g.collect(q.request, now)
		}
	})
}

// EndRun withdraws a run's open questions.
func (g *Guard) EndRun(ctx context.Context, run string) error {
	return g.rt.Journal.Record(ctx, func(now time.Time) {
		for _, r := range g.openIn(run) {
			g.requests.End(r, approval.Withdrawn, "the run ended", now)
		}
	})
}

// openIn lists a run's open questions, in order of arrival.
func (g *Guard) openIn(run string) []*approval.Request {
	return slices.SortedFunc(maps.Keys(g.runs[run]), func(a, b *approval.Request) int { return cmp.Compare(a.Seq, b.Seq) })
}
