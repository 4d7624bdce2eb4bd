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

// View is a request as one person may see it, with what they can do next.
type View struct {
	approval.Request
	// Approver is set for one of the route's named approvers. The fields below are
	// empty for anyone else, since a link by itself reaches just one request.
	Approver bool

	// Same lists the other open requests that are the same call, and wait for this person.
	Same []string
	// Next is the most urgent other request that waits for this person, and Waiting
	// their number.
	Next    string
	Waiting int

	// Grants and Blocks are those on offer for an open request. NoGrant says why there
	// are no Grants. Two offers may last equally long, where max_grant is short.
	Grants, Blocks []approval.Offer
	NoGrant        string
}

// Ballot is a person's choice.
type Ballot struct {
	Visit
	Outcome approval.Outcome
	Reason  string        // why they refuse, or a note on their approval
	Grant   approval.Span // beside an outcome that allows. Optional.
	Block   approval.Span // beside one that refuses. Optional.

	calls int // how many open requests the press is for
}

// Effect is what a ballot did to one request: the request as it left it, and why it did
// not count, if it did not. Both are as from Decide.
type Effect struct {
	ID      string
	Request approval.Request
	Err     error
}

// Review returns an open request to someone who may decide it, and changes nothing
// about it. With ErrClosed the View says how the request ended, and with ErrNotApprover
// it holds only the Route.
func (r *Relay) Review(ctx context.Context, v Visit) (View, error) {
	effect := Effect{Err: ErrNotFound}
	var recorded *journal.Commit
	err := r.withPlanned(ctx, r.finder([]Visit{v}), func(now time.Time) {
		if e := r.reach(v); e != nil {
			effect = effectOn(e, v.Person, r.authorise(e, v.Person, "", now))
		} else {
			recorded = r.rt.Journal.Latest() // the store must hold a close of a moment ago
		}
	})
	if err != nil {
		return View{}, err
	}
	if errors.Is(effect.Err, ErrNotFound) {
		if err := recorded.Wait(ctx); err != nil {
			return View{}, err
		}
		closed, err := r.reachClosed(ctx, v)
		if err != nil {
			return View{}, err
		}
		effect = Effect{Request: endingFor(v.Person, closed), Err: ErrClosed}
	}
	return r.view(effect.Request, v.Person), effect.Err
}

// finder finds the open requests that some visits are for, whether or not they reach them:
// that may change when they are planned again.
func (r *Relay) finder(visits []Visit) func() []*entry {
	return func() []*entry {
		found := make([]*entry, len(visits))
		for i, v := range visits {
			found[i] = r.requests.open[v.ID]
		}
		return found
	}
}

// Decide counts a person's choice, and returns the request as that leaves it: closed;
// open with the vote counted; or open with a Decision that the guard has not been seen
// to take, which the relay goes on sending. Repeating the choice that stands is no error.
// Any other choice on a closed request gets ErrClosed, and how it ended.
func (r *Relay) Decide(ctx context.Context, b Ballot) (View, error) {
	effects, err := r.cast(ctx, b, []Visit{b.Visit})
	if err != nil {
		return View{}, err
	}
	return r.view(effects[0].Request, b.Person), effects[0].Err
}

// DecideAll is Decide for a named approver and exactly these requests, each with its own
// authorisation and quorum. Approve stands for the narrowest way to allow each. It
// returns one Effect for each distinct id, in order.
func (r *Relay) DecideAll(ctx context.Context, p approval.Person, ids []string, outcome approval.Outcome, reason string) ([]Effect, error) {
	var visits []Visit
	seen := map[string]bool{}
	for _, id := range ids {
		if !seen[id] {
			seen[id], visits = true, append(visits, Visit{ID: id, Person: p})
		}
	}
	return r.cast(ctx, Ballot{Visit: Visit{Person: p}, Outcome: outcome, Reason: reason}, visits)
}

// cast puts one person's ballot to each request, in one commit, and waits to hear what
// the guards made of the decisions.
func (r *Relay) cast(ctx context.Context, b Ballot, visits []Visit) ([]Effect, error) {
	b.Reason = safetext.Mask(b.Reason)
	var (
		effects  = make([]Effect, len(visits))
		reached  = make([]*entry, len(visits))
		attempts = make([]*attempt, len(visits))
		recorded *journal.Commit
	)
	err := r.withPlanned(ctx, r.finder(visits), func(now time.Time) {
		// All are reached first, since deciding one may close another.
		for i, v := range visits {
			reached[i] = r.reach(v)
			if reached[i] != nil {
				b.calls++
			}
		}
		stopped := map[run]*entry{}
		for i, e := range reached {
			if e == nil {
				continue
			}
			attempts[i], effects[i].Err = r.vote(e, b.forOutcomes(e.Outcomes), now)
			if id, named := runOf(e); effects[i].Err == nil && b.Outcome == approval.StopRun && named {
				stopped[id] = e
			}
		}
		if len(stopped) > 0 {
			r.stopRuns(stopped, b, now)
		}
		recorded = r.rt.Journal.Latest()
	})
	if err := cmp.Or(err, recorded.Wait(ctx)); err != nil {
		return nil, err
	}

	// A Relay that is stopping still records the attempts under way, so a halt does not end the wait.
	patience, stopWaiting := context.WithTimeout(ctx, attemptPatience)
	defer stopWaiting()
	for i, a := range attempts {
		if a != nil {
			select {
			case <-a.ended:
				effects[i].Err = a.failure
			case <-patience.Done(): // the request then shows that its decision is being sent
			}
		}
	}
	r.rt.Journal.Read(func(time.Time) {
		for i, e := range reached {
			if e != nil {
				effects[i] = effectOn(e, b.Person, effects[i].Err)
			}
		}
		recorded = r.rt.Journal.Latest()
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DeliveryBudget)
	defer cancel()
	if err := recorded.Wait(ctx); err != nil {
		return nil, err
	}

	for i, v := range visits {
		if reached[i] == nil {
			effects[i] = r.castLate(ctx, b, v)
		}
		effects[i].ID = v.ID
	}
	return effects, nil
}

// castLate answers a ballot that reached no open request.
func (r *Relay) castLate(ctx context.Context, b Ballot, v Visit) Effect {
	closed, err := r.reachClosed(ctx, v)
	if err != nil {
		return Effect{Err: err}
	}
	if halted := r.rt.Journal.Change(func(time.Time) { err = r.voteLate(&closed, b.forOutcomes(closed.Outcomes)) }); halted != nil {
		return Effect{Err: halted}
	}
	if err == nil && closed.Authority().Names(b.Person) {
		return Effect{Request: closed}
	}
	return Effect{Request: endingFor(b.Person, closed), Err: err}
}

// forOutcomes reads a ballot for several requests, whose guards may differ, for one that offers these.
func (b Ballot) forOutcomes(offered []approval.Outcome) Ballot {
	if b.ID == "" && b.Outcome == approval.Approve && slices.Contains(offered, approval.Once) {
		b.Outcome = approval.Once
	}
	return b
}

// effectOn leaves out of an effect what its error says that the person may not see.
func effectOn(e *entry, p approval.Person, err error) Effect {
	switch {
	case errors.Is(err, ErrNotApprover):
		return Effect{Request: approval.Request{Route: e.Route}, Err: err}
	case errors.Is(err, ErrClosed):
		return Effect{Request: endingFor(p, e.Request), Err: err}
	}
	request := e.Request
	request.Secrets = approval.Secrets{}
	return Effect{Request: request, Err: err}
}

// view adds what only a named approver is offered. It takes the lock.
func (r *Relay) view(request approval.Request, p approval.Person) View {
	v := View{Request: request, Approver: request.Route != nil && request.Authority().Names(p)}
	if !v.Approver {
		return v
	}
	r.rt.Journal.Read(func(now time.Time) {
		var next *entry
		for _, e := range r.namedBy(p, now) {
			switch {
			case e.Seq == request.Seq:
				v.Grants, v.NoGrant = r.grantOffers(e)
				if r.standing.mayBlock(p, e) {
					v.Blocks = blockOffers
				}
			case e.WaitsFor(p):
				if v.Waiting++; next == nil || moreUrgent(e, next) < 0 {
					next, v.Next = e, e.ID
				}
				if e.SameCall(&request) {
					v.Same = append(v.Same, e.ID)
				}
			}
		}
	})
	return v
}
