package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/relay/journal"
)

// attemptPatience is how long a press waits to hear what the guard made of it. It has room
// for an attempt at an approval and then one at a refusal. An attempt may take longer
// behind thousands of others, and one that a halt kept from starting never ends.
const attemptPatience = 10 * time.Second

// Ballot is a person's choice.
type Ballot struct {
	Visit
	Outcome approval.Outcome
	Reason  string        // why they refuse, or a note on their approval
	Grant   approval.Span // beside an outcome that allows. Optional.
	Block   approval.Span // beside one that refuses. Optional.

	ofMany bool // it is from DecideAll
	calls  int  // how many open requests the press is for
}

// Effect is one request after a ballot, and why that did not count, if it did not. Both are as
// from Decide.
type Effect struct {
	ID      string
	Request approval.Request
	Yours   Yours
	Err     error
}

// Review returns an open request to someone who may decide it, and changes nothing
// about it. With ErrClosed the View says how the request ended, and with ErrNotApprover
// it holds only the Route.
func (r *Relay) Review(ctx context.Context, v Visit) (View, error) {
	return r.Revisit(ctx, Ballot{Visit: v})
}

// Revisit is Review for someone who has cast a ballot, and is told what has become of it.
func (r *Relay) Revisit(ctx context.Context, b Ballot) (View, error) {
	effects, err := r.look(ctx, []Ballot{b})
	if err != nil {
		return View{}, err
	}
	return r.view(ctx, effects[0], b), effects[0].Err
}

// RevisitAll is Revisit for the requests of a DecideAll.
func (r *Relay) RevisitAll(ctx context.Context, p approval.Person, ids []string, outcome approval.Outcome, reason string) ([]Effect, error) {
	return r.look(ctx, ballotsFor(p, ids, outcome, reason))
}

// look returns each ballot's request as it stands, and casts none of them.
func (r *Relay) look(ctx context.Context, ballots []Ballot) ([]Effect, error) {
	effects := make([]Effect, len(ballots))
	var recorded *journal.Commit
	err := r.withPlanned(ctx, r.finder(ballots), func(now time.Time) {
		for i, b := range ballots {
			if e := r.reach(b.Visit); e != nil {
				effects[i] = effectOn(&e.Request, b, r.authorise(e, b.Person, "", now))
			} else {
				recorded = r.rt.Journal.Latest() // the store must hold a close of a moment ago
			}
		}
	})
	if err := cmp.Or(err, recorded.Wait(ctx)); err != nil {
		return nil, err
	}
	for i, b := range ballots {
		if effects[i].ID != "" {
			continue
		}
		closed, err := r.reachClosed(ctx, b.Visit)
		effects[i] = effectOn(&closed, b, cmp.Or(err, ErrClosed))
	}
	return effects, nil
}

// finder finds the open requests that some ballots are for, whether or not they reach them:
// that may change when they are planned again.
func (r *Relay) finder(ballots []Ballot) func() []*entry {
	return func() []*entry {
		found := make([]*entry, len(ballots))
		for i, b := range ballots {
			found[i] = r.requests.open[b.ID]
		}
		return found
	}
}

// Decide counts a person's choice, and returns the request as that leaves it: closed;
// open with the vote counted; or open with a Decision that the guard has not been seen
// to take, which the relay goes on sending. Repeating the choice that stands is no error.
// Any other choice on a closed request gets ErrClosed, and how it ended. A block is made
// whatever becomes of the refusal beside it.
func (r *Relay) Decide(ctx context.Context, b Ballot) (View, error) {
	effects, err := r.cast(ctx, []Ballot{b})
	if err != nil {
		return View{}, err
	}
	return r.view(ctx, effects[0], b), effects[0].Err
}

// DecideAll is Decide for a named approver and exactly these requests, each with its own
// authorisation and quorum. Approve stands for the narrowest way to allow each. It
// returns one Effect for each distinct id, in order.
func (r *Relay) DecideAll(ctx context.Context, p approval.Person, ids []string, outcome approval.Outcome, reason string) ([]Effect, error) {
	return r.cast(ctx, ballotsFor(p, ids, outcome, reason))
}

func ballotsFor(p approval.Person, ids []string, outcome approval.Outcome, reason string) (ballots []Ballot) {
	seen := map[string]bool{}
	for _, id := range ids {
		if !seen[id] {
			seen[id], ballots = true, append(ballots, Ballot{Visit: Visit{ID: id, Person: p}, Outcome: outcome, Reason: reason, ofMany: true})
		}
	}
	return ballots
}

// cast puts the ballots of one press to their requests, in one commit, and waits to hear what
// the guards made of the decisions.
func (r *Relay) cast(ctx context.Context, ballots []Ballot) ([]Effect, error) {
	var (
		effects  = make([]Effect, len(ballots))
		reached  = make([]*entry, len(ballots))
		attempts = make([]*attempt, len(ballots))
		recorded *journal.Commit
	)
	err := r.withPlanned(ctx, r.finder(ballots), func(now time.Time) {
		calls := 0
		for i, b := range ballots { // all are reached first, since deciding one may close another
			reached[i] = r.reach(b.Visit)
			if reached[i] != nil {
				calls++
			}
		}
		var stop Ballot
		stopped := map[run]*entry{}
		for i, e := range reached {
			if e == nil {
				continue
			}
			b := ballots[i].on(&e.Request)
			b.calls = calls
			attempts[i], effects[i].Err = r.vote(e, b, now)
			if id, named := runOf(e); effects[i].Err == nil && b.Outcome == approval.StopRun && named {
				stop, stopped[id] = b, e
			}
		}
		if len(stopped) > 0 {
			attempts = append(attempts, attemptsAt(r.stopRuns(stopped, stop, now))...)
		}
		recorded = r.rt.Journal.Latest()
	})
	if err := cmp.Or(err, recorded.Wait(ctx)); err != nil {
		return nil, err
	}

	awaitAttempts(ctx, attempts)
	r.rt.Journal.Read(func(time.Time) {
		for i, e := range reached {
			if a := attempts[i]; a != nil {
				effects[i].Err = a.failure // none while it is under way, which the request then shows
			}
			if e != nil {
				effects[i] = effectOn(&e.Request, ballots[i], effects[i].Err)
			}
		}
		recorded = r.rt.Journal.Latest()
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DeliveryBudget)
	defer cancel()
	if err := recorded.Wait(ctx); err != nil {
		return nil, err
	}

	for i, b := range ballots {
		if reached[i] == nil {
			effects[i] = r.castLate(ctx, b)
		}
	}
	return effects, nil
}

// attemptsAt joins the attempts that are under way at some requests' latest decisions.
func attemptsAt(entries []*entry) (attempts []*attempt) {
	for _, e := range entries {
		attempts = append(attempts, e.joinLatest())
	}
	return attempts
}

// awaitAttempts skips nils. A Relay that is stopping still records the attempts under way, so a
// halt does not end the wait.
func awaitAttempts(ctx context.Context, attempts []*attempt) {
	patience, stopWaiting := context.WithTimeout(ctx, attemptPatience)
	defer stopWaiting()
	for _, a := range attempts {
		if a != nil {
			select {
			case <-a.ended:
			case <-patience.Done():
			}
		}
	}
}

// castLate answers a ballot that reached no open request.
func (r *Relay) castLate(ctx context.Context, b Ballot) Effect {
	closed, err := r.reachClosed(ctx, b.Visit)
	if err != nil {
		return Effect{ID: b.ID, Err: err}
	}
	record := func(now time.Time) { err = r.voteLate(&closed, b.on(&closed), now) }
	var failed error
	if b.Block != "" {
		failed = r.rt.Journal.Record(ctx, record)
	} else { // it changes nothing, and a press may have thousands
		failed = r.rt.Journal.Change(record)
	}
	return effectOn(&closed, b, cmp.Or(failed, err))
}

// on reads a ballot for one request. Its reason is masked, and if it is one of many, whose guards
// may differ, it approves in the narrowest way that this one offers.
func (b Ballot) on(request *approval.Request) Ballot {
	b.Reason = safetext.Mask(b.Reason)
	if b.ofMany && b.Outcome == approval.Approve && slices.Contains(request.Outcomes, approval.Once) {
		b.Outcome = approval.Once
	}
	return b
}

// effectOn leaves out of an effect what the person may not see.
func effectOn(request *approval.Request, b Ballot, err error) Effect {
	effect := Effect{ID: b.ID, Err: err}
	switch {
	case errors.Is(err, ErrNotFound), errors.Is(err, ErrUnavailable):
		return effect
	case errors.Is(err, ErrNotApprover):
		effect.Request.Route = request.Route
		return effect
	case errors.Is(err, ErrClosed) || !request.Open():
		effect.Request = endingFor(b.Person, *request)
	default:
		effect.Request = *request
		effect.Request.Secrets = approval.Secrets{}
	}
	whole := *request
	whole.State = effect.Request.State // one that has expired counts as closed
	effect.Yours = yoursOn(&whole, b.on(request))
	return effect
}
