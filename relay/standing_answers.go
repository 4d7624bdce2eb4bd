package relay

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
	"gaterelay/relay/schedule"
)

// standingAnswers holds the grants and blocks that are in force, finds the one that
// answers a request, and records each one's making, uses and end. People make them one
// at a time and they last about an hour, so a list is all the index that they need.
type standingAnswers struct {
	rt      Runtime
	policy  Policy
	hashKey []byte

	list   []*StandingAnswer // oldest first
	expiry schedule.Alarm
}

// standingEvents are the audit events of each kind of standing answer.
var standingEvents = map[StandingKind]struct{ made, used, ended EventKind }{
	Grant: {EventGranted, EventGrantUsed, EventGrantEnded},
	Block: {EventBlocked, EventBlockUsed, EventBlockEnded},
}

func (s *standingAnswers) restore(stored []StandingAnswer, now time.Time) {
	s.expiry.Value = s.prune
	for i := range stored {
		s.list = append(s.list, &stored[i])
	}
	slices.SortStableFunc(s.list, func(a, b *StandingAnswer) int { return a.MadeAt.Compare(b.MadeAt) })
	for _, a := range slices.Clone(s.list) {
		if a.KeyID != keyID(s.hashKey) {
			s.rekey(a)
		}
	}
	s.prune(now)
}

// rekey deals with an answer from before a change of the seal key, which would match
// nothing. A block goes on if its agent's name is stored whole; anything else ends.
func (s *standingAnswers) rekey(a *StandingAnswer) {
	if a.Kind == Block && !safetext.Masked(a.Question.Agent) {
		a.Key, a.KeyID = agentKey(s.hashKey, &a.Question), keyID(s.hashKey)
		s.rt.Journal.saveAnswer(a)
		return
	}
	s.rt.Log.Warn("the seal key has changed, which ends a "+string(a.Kind), "made_on", a.Question.ID)
	s.end(a, "", "the seal key changed")
}

// add puts an answer in force. It is in the same commit as anything that it answers.
func (s *standingAnswers) add(a *StandingAnswer, origin *Held, now time.Time) {
	a.ID, a.Origin, a.Route, a.MadeAt = rand.Int64(), origin.Seq, origin.Route, now
	a.KeyID = keyID(s.hashKey)
	s.list = append(s.list, a)
	s.rt.Journal.saveAnswer(a)

	reach := "every call of this agent"
	switch {
	case a.RunOnly:
		reach = "the same call in this run"
	case a.Kind == Grant:
		reach = "the same call"
	}
	s.rt.Journal.Audit(origin, Event{
		Kind: standingEvents[a.Kind].made, Actor: a.Author(), Detail: reach + ", until " + a.Until.UTC().Format(time.RFC3339),
	})
	origin.Amend(func(status *Status) {
		status.Made, status.KeepUntil = new(a.StandingTerms), schedule.Later(status.KeepUntil, a.Until)
	})
	s.prune(now)
}

// blockOn returns the block, if any, on a question's agent. The question is unmasked.
func (s *standingAnswers) blockOn(q *Question, route *Route, now time.Time) *StandingAnswer {
	var agent CallKey
	for _, a := range s.list {
		if a.Kind != Block || !a.Until.After(now) {
			continue
		}
		if agent == (CallKey{}) {
			agent = agentKey(s.hashKey, q)
		}
		if a.Key == agent && a.holdsOn(route) {
			return a
		}
	}
	return nil
}

// grantFor returns a grant, if any, that covers a request under the policy's present plan for it.
func (s *standingAnswers) grantFor(r *Request, plan Plan, now time.Time) *StandingAnswer {
	for _, a := range s.list {
		if a.Kind == Grant && a.Key == r.Call && a.Until.After(now) && a.Route.SameAuthority(r.Route) &&
			(!a.RunOnly || a.RunKey == runKey(s.hashKey, r.unmasked())) && whyNoGrant(r, plan) == "" {
			return a
		}
	}
	return nil
}

// use counts a request that the answer decides.
func (s *standingAnswers) use(a *StandingAnswer, r *Held, d Decision) {
	a.Uses++
	s.rt.Journal.saveAnswer(a)
	s.rt.Journal.Audit(r, Event{
		Kind: standingEvents[a.Kind].used, Actor: d.Author(), Outcome: d.Outcome,
		Detail: fmt.Sprintf("use %d of the %s made on %s", a.Uses, a.Kind, a.Question.ID),
	})
	if a.Kind == Grant && a.Uses >= MaxGrantUses {
		s.end(a, "", "it was used up")
	}
}

func (s *standingAnswers) end(a *StandingAnswer, by, cause string) {
	s.list = slices.DeleteFunc(s.list, func(other *StandingAnswer) bool { return other == a })
	s.rt.Journal.endAnswer(a)
	s.rt.Journal.auditSeq(a.Origin, Event{
		Kind: standingEvents[a.Kind].ended, Actor: by, Detail: cause + ", after " + wording.Count(a.Uses, "use"),
	})
}

// prune ends the answers whose time is up, or for which the policy in force leaves no
// ground, and sets the alarm for the next.
func (s *standingAnswers) prune(now time.Time) {
	next := schedule.Never
	for _, a := range slices.Clone(s.list) {
		route := s.policy.Route(a.Route.Name)
		if a.Kind == Grant && route != nil && a.MadeAt.Add(route.MaxGrant).Before(a.Until) {
			a.Until = a.MadeAt.Add(route.MaxGrant)
			s.rt.Journal.saveAnswer(a)
		}
		switch {
		case a.Kind == Grant && !a.Route.SameAuthority(route):
			s.end(a, "", "a new policy changed its route's approvers or quorum")
		case len(s.routesOf(a)) == 0:
			s.end(a, "", "under a new policy its author is no longer an approver")
		case !a.Until.After(now):
			s.end(a, "", "its time was up")
		default:
			next = schedule.Earlier(next, a.Until)
		}
	}
	s.rt.Clock.Set(&s.expiry, next)
}

// routesOf lists the routes on which an answer is in force, by name.
func (s *standingAnswers) routesOf(a *StandingAnswer) map[string]*Route {
	if a.Kind == Grant {
		return map[string]*Route{a.Route.Name: a.Route}
	}
	routes := map[string]*Route{}
	for _, route := range append(s.policy.RoutesOf(a.Question.Source), s.policy.Route(a.Route.Name)) {
		if route != nil && a.holdsOn(route) {
			routes[route.Name] = route
		}
	}
	return routes
}

// mayBlock reports whether a block that the person made on a request would hold anywhere.
// It would not after a reload that leaves them an approver of open requests only.
func (s *standingAnswers) mayBlock(p Person, r *Held) bool {
	return len(s.routesOf(&StandingAnswer{Question: Question{Source: r.Profile().Source}, Route: r.Route, Blocker: p})) > 0
}

// routesShared splits an answer's routes into those that name the person, and the number of others.
func (s *standingAnswers) routesShared(a *StandingAnswer, p Person) (theirs []string, others int) {
	routes := s.routesOf(a)
	all := len(routes)
	maps.DeleteFunc(routes, func(_ string, route *Route) bool { return !route.Names(p) })
	return slices.Sorted(maps.Keys(routes)), all - len(routes)
}

// endBy ends an answer on the routes where the person is an approver. A block goes on
// elsewhere: one team cannot lift what protects another.
func (s *standingAnswers) endBy(p Person, id int64) (StandingAnswer, error) {
	i := slices.IndexFunc(s.list, func(a *StandingAnswer) bool { return a.ID == id })
	if i < 0 {
		return StandingAnswer{}, ErrNotFound
	}
	a := s.list[i]
	switch theirs, others := s.routesShared(a, p); {
	case len(theirs) == 0:
		return StandingAnswer{}, ErrNotFound
	case others == 0:
		s.end(a, p.Name(), "an approver ended it")
	default:
		a.Lifted = slices.Concat(a.Lifted, theirs)
		s.rt.Journal.saveAnswer(a)
		s.rt.Journal.auditSeq(a.Origin, Event{
			Kind: EventBlockEnded, Actor: p.Name(),
			Detail: fmt.Sprintf("an approver ended it on the routes %q; it goes on for %s", theirs, wording.Count(others, "other route")),
		})
	}
	return *a, nil
}
