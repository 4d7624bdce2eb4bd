// Package pollguard is the engine's guard for an asker that comes for its answers: wardcell's
// plugin, or an agent at the HTTP door. A decision is taken when a poll is there to collect it,
// and a question that has gone without a poll for its lease is withdrawn.
package pollguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
	"gaterelay/relay/journal"
	"gaterelay/relay/schedule"
)

const (
	// firstPoll is the least that a new question waits for a poll. It outlasts the call that asks it.
	firstPoll = 5 * time.Second
	// nextPoll is how long a decision waits for an asker that is between two calls, before
	// people are told that it is only recorded.
	nextPoll = time.Second
	// restartGrace outlasts an asker's own patience with a relay that restarts.
	restartGrace = 35 * time.Second
)

const causeRevoked = "the key that asked it was revoked"

// Asker is all that differs between those who poll: Wardcell or Door.
type Asker interface {
	approval.Presenter
	terms(r *approval.Request) terms
	// revoked reports whether what an open request was asked with is no longer good.
	revoked(r *approval.Request) bool
}

// terms are those on which a question is held.
type terms struct {
	holder     string        // whose share of MaxQuestions it takes up
	holderKind string        // what that is: "run"
	lease      time.Duration // how long it may go without a poll; 0 for as long as it is open
	gone       string        // the cause of its withdrawal after that
}

// Config is what a Guard works with.
type Config struct {
	// MaxQuestions caps the open questions. One run of a sandbox, or one agent at the door, may
	// hold a quarter of them.
	MaxQuestions int
	// Stopping is closed when the process begins to shut down. Askers are then
	// sent away, so their absence no longer withdraws their questions. Optional.
	Stopping <-chan struct{}
}

// Guard implements relay.Guard, and serves its asker's own calls, such as Await.
// Its state is used under the journal's lock.
type Guard struct {
	Asker
	cfg      Config
	rt       relay.Runtime
	requests relay.GuardRequests

	startedAt time.Time
	questions map[string]*question                  // the open ones, by ID
	holders   map[string]map[*approval.Request]bool // the same, by holder
}

// question is the asker's wait for an open request.
type question struct {
	terms
	request *approval.Request
	polls   int            // calls to Await under way
	absence schedule.Alarm // rings when there has been none for too long
	asking  bool           // its first call is still under way, and will collect an answer
	closed  chan struct{}
}

// New returns a guard for one Relay.
func New(asker Asker, cfg Config) *Guard {
	return &Guard{Asker: asker, cfg: cfg, questions: map[string]*question{}, holders: map[string]map[*approval.Request]bool{}}
}

// Start implements relay.Guard.
func (g *Guard) Start(rt relay.Runtime, requests relay.GuardRequests) {
	g.rt, g.requests, g.startedAt = rt, requests, schedule.Now()
}

// Admit keeps one holder from filling the relay, and all of them from filling its memory.
func (g *Guard) Admit(r *approval.Request) error {
	if g.revoked(r) { // since its handler looked; without keys, the policy need not even name approvers
		return errors.New(causeRevoked)
	}
	if len(g.questions) >= g.cfg.MaxQuestions {
		return fmt.Errorf("%w: the relay holds at most %d questions (RELAY_MAX_PENDING)", relay.ErrFull, g.cfg.MaxQuestions)
	}
	if t, share := g.terms(r), max(g.cfg.MaxQuestions/4, 1); len(g.holders[t.holder]) >= share {
		return fmt.Errorf("%w: one %s may hold %d questions, a quarter of RELAY_MAX_PENDING", relay.ErrFull, t.holderKind, share)
	}
	return nil
}

// Opened starts to wait for the asker's first poll.
func (g *Guard) Opened(r *approval.Request, now time.Time) {
	q := &question{terms: g.terms(r), request: r, closed: make(chan struct{})}
	g.questions[r.ID] = q
	if g.holders[q.holder] == nil {
		g.holders[q.holder] = map[*approval.Request]bool{}
	}
	g.holders[q.holder][r] = true
	q.absence.Value = func(now time.Time) {
		if !schedule.IsClosed(g.cfg.Stopping) {
			g.requests.End(r, approval.Withdrawn, q.gone, now)
		}
	}
	grace := restartGrace
	q.asking = !r.ReceivedAt.Before(g.startedAt) && !r.ReceivedAt.After(now) // the second, in case the clock was set back
	if q.asking {
		grace = firstPoll
	}
	g.expectPoll(q, grace, now)
}

// expectPoll starts a question's lease, if it has one, and lets it last for atLeast.
func (g *Guard) expectPoll(q *question, atLeast time.Duration, now time.Time) {
	if q.lease > 0 {
		g.rt.Clock.Set(&q.absence, now.Add(max(q.lease, atLeast)))
	}
}

// Acknowledged ends the asker's first call. From now on its polls show that it waits.
func (g *Guard) Acknowledged(r *approval.Request, _ time.Time) { g.questions[r.ID].asking = false }

// Deliver needs no call: a poll returns when the close is recorded. With no poll there, the
// asker may have given up, so the decision waits to be collected.
func (g *Guard) Deliver(r *approval.Request, now time.Time) {
	switch q := g.questions[r.ID]; {
	case q.polls > 0 || q.asking:
		g.collect(r, now)
	case g.rt.Workers.Halted():
		g.requests.Report(r, uncollected, now)
	default:
		g.rt.Workers.Go(func() { g.reportIfUncollected(q) })
	}
}

var uncollected = relay.DeliveryReport{Result: approval.Recorded, Cause: relay.CauseUncollected, Next: relay.Retrying}

// reportIfUncollected gives the asker a moment to poll. It is no alarm, because those stop with the
// relay, and whoever decided would then wait for a result that never comes.
func (g *Guard) reportIfUncollected(q *question) {
	select {
	case <-q.closed:
		return
	case <-time.After(nextPoll):
	case <-g.rt.Workers.Running.Done():
	}
	g.rt.Journal.Conclude(func(now time.Time) {
		if r := q.request; r.Open() && r.Decision != nil && r.Decision.UnderWay {
			g.requests.Report(r, uncollected, now)
		}
	})
}

func (g *Guard) collect(r *approval.Request, now time.Time) {
	g.endIfRevoked(r, now) // a reload may not have come to it yet
	if r.Open() {
		g.requests.Report(r, relay.DeliveryReport{Result: approval.Taken, Next: relay.Finished}, now)
	}
}

// StillWaiting is true of every open question, since nothing else can answer it without its asker's saying so.
func (g *Guard) StillWaiting(*approval.Request) bool { return true }

// Closed ends the polls that wait for the question.
func (g *Guard) Closed(r *approval.Request) {
	q := g.questions[r.ID]
	q.absence.Leave()
	close(q.closed)
	delete(g.questions, r.ID)
	delete(g.holders[q.holder], r)
	if len(g.holders[q.holder]) == 0 {
		delete(g.holders, q.holder)
	}
}

// Await returns the status of a question once its close is recorded, or an open one
// when ctx ends. It finds a closed one for as long as the store has it.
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
		case q != nil: // or else it was asked during this poll
			q.polls--
			if q.polls == 0 {
				g.expectPoll(q, 0, now)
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
		return g.requests.Stored(ctx, id)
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

// EndRun withdraws the open questions of a sandbox's run.
func (g *Guard) EndRun(ctx context.Context, run string) error {
	return g.rt.Journal.Record(ctx, func(now time.Time) {
		for _, r := range inOrder(maps.Keys(g.holders[run])) {
			g.requests.End(r, approval.Withdrawn, "the run ended", now)
		}
	})
}

// WithdrawRevoked withdraws the questions that were asked with a key which the policy no longer has.
// Call it after a reload. A key is usually revoked because it got out, so they may be a thief's.
func (g *Guard) WithdrawRevoked(ctx context.Context) error {
	return g.rt.Journal.Record(ctx, func(now time.Time) {
		for _, held := range g.holders {
			for _, r := range inOrder(maps.Keys(held)) {
				g.endIfRevoked(r, now)
			}
		}
	})
}

func (g *Guard) endIfRevoked(r *approval.Request, now time.Time) {
	if g.revoked(r) {
		g.requests.End(r, approval.Withdrawn, causeRevoked, now)
	}
}

func inOrder(requests iter.Seq[*approval.Request]) []*approval.Request {
	return slices.SortedFunc(requests, func(a, b *approval.Request) int { return cmp.Compare(a.Seq, b.Seq) })
}
