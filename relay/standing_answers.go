package relay

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"gaterelay/internal/approval"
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
	hashKey approval.HashKey

	list   []*approval.StandingAnswer // oldest first
	expiry schedule.Alarm
}

// standingEvents are the audit events of each kind of standing answer.
var standingEvents = map[approval.StandingKind]struct{ made, used, ended approval.EventKind }{
	Grant: {approval.EventGranted, approval.EventGrantUsed, approval.EventGrantEnded},
	Block: {approval.EventBlocked, approval.EventBlockUsed, approval.EventBlockEnded},
}

func (s *standingAnswers) restore(stored []approval.StandingAnswer, now time.Time) {
	s.expiry.Value = s.prune
	for i := range stored {
		s.list = append(s.list, &stored[i])
	}
	slices.SortStableFunc(s.list, func(a, b *approval.StandingAnswer) int { return a.MadeAt.Compare(b.MadeAt) })
	for _, a := range slices.Clone(s.list) {
		if a.KeyID != s.hashKey.ID() {
			s.rekey(a)
		}
	}
	s.prune(now)
}

// rekey deals with an answer from before a change of the seal key, which would match
// nothing. A block goes on if its agent's name is stored whole; anything else ends.
func (s *standingAnswers) rekey(a *approval.StandingAnswer) {
	if a.Kind == approval.Block && !safetext.Masked(a.Question.Agent) {
		a.Key, a.KeyID = s.hashKey.Agent(&a.Question), s.hashKey.ID()
		s.rt.Journal.SaveAnswer(a)
		return
	}
	s.rt.Log.Warn("the seal key has changed, which ends a "+string(a.Kind), "made_on", a.Question.ID)
	s.end(a, "", "the seal key changed")
}

// add puts an answer in force. It is in the same commit as anything that it answers.
func (s *standingAnswers) add(a *approval.StandingAnswer, origin *entry, now time.Time) {
	a.ID, a.Origin, a.Route, a.MadeAt = rand.Int64(), origin.Seq, origin.Route, now
	a.KeyID = s.hashKey.ID()
	s.list = append(s.list, a)
	s.rt.Journal.SaveAnswer(a)

	reach := "every call of this agent"
	switch {
	case a.RunOnly:
		reach = "the same call in this run"
	case a.Kind == approval.Grant:
		reach = "the same call"
	}
	s.rt.Journal.Audit(origin.Seq, approval.Event{
		Kind: standingEvents[a.Kind].made, Actor: a.Author(), Detail: reach + ", until " + a.Until.UTC().Format(time.RFC3339),
	})
	origin.Made, origin.KeepUntil = new(a.StandingTerms), schedule.Later(origin.KeepUntil, a.Until)
	s.prune(now)
}

// blockOn returns the block, if any, on a question's agent. The question is unmasked.
func (s *standingAnswers) blockOn(q *approval.Question, route *approval.Route, now time.Time) *approval.StandingAnswer {
	var agent approval.CallKey
	for _, a := range s.list {
		if a.Kind != approval.Block || !a.Until.After(now) {
			continue
		}
		if agent == (approval.CallKey{}) {
			agent = s.hashKey.Agent(q)
		}
		if a.Key == agent && a.HoldsOn(route) {
			return a
		}
	}
	return nil
}

// grantFor returns a grant, if any, that covers a request under the policy's present plan for it.
func (s *standingAnswers) grantFor(r *approval.Request, plan approval.Plan, now time.Time) *approval.StandingAnswer {
	for _, a := range s.list {
		if a.Kind == approval.Grant && a.Key == r.Call && a.Until.After(now) && a.Route.SameAuthority(r.Route) &&
			(!a.RunOnly || a.RunKey == s.hashKey.Run(r.Unmasked())) && whyNoGrant(r, plan) == "" {
			return a
		}
	}
	return nil
}

// use counts a request that the answer decides.
func (s *standingAnswers) use(a *approval.StandingAnswer, r *entry, d approval.Decision) {
	a.Uses++
	s.rt.Journal.SaveAnswer(a)
	s.rt.Journal.Audit(r.Seq, approval.Event{
		Kind: standingEvents[a.Kind].used, Actor: d.Author(), Outcome: d.Outcome,
		Detail: fmt.Sprintf("use %d of the %s made on %s", a.Uses, a.Kind, a.Question.ID),
	})
	if a.Kind == approval.Grant && a.Uses >= approval.MaxGrantUses {
		s.end(a, "", "it was used up")
	}
}

func (s *standingAnswers) end(a *approval.StandingAnswer, by, cause string) {
	s.list = slices.DeleteFunc(s.list, func(other *approval.StandingAnswer) bool { return other == a })
	s.rt.Journal.EndAnswer(a)
	s.rt.Journal.Audit(a.Origin, approval.Event{
		Kind: standingEvents[a.Kind].ended, Actor: by, Detail: cause + ", after " + wording.Count(a.Uses, "use"),
	})
}

// prune ends the answers whose time is up, or for which the policy in force leaves no
// ground, and sets the alarm for the next.
func (s *standingAnswers) prune(now time.Time) {
	next := schedule.Never
	for _, a := range slices.Clone(s.list) {
		route := s.policy.Route(a.Route.Name)
		if a.Kind == approval.Grant && route != nil && a.MadeAt.Add(route.MaxGrant).Before(a.Until) {
			a.Until = a.MadeAt.Add(route.MaxGrant)
			s.rt.Journal.SaveAnswer(a)
		}
		switch {
		case a.Kind == approval.Grant && !a.Route.SameAuthority(route):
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
func (s *standingAnswers) routesOf(a *approval.StandingAnswer) map[string]*approval.Route {
	if a.Kind == approval.Grant {
		return map[string]*approval.Route{a.Route.Name: a.Route}
	}
	routes := map[string]*approval.Route{}
	for _, route := range append(s.policy.RoutesOf(a.Question.Source), s.policy.Route(a.Route.Name)) {
		if route != nil && a.HoldsOn(route) {
			routes[route.Name] = route
		}
	}
	return routes
}

// mayBlock reports whether a block that the person made on a request would hold anywhere.
// It would not after a reload that leaves them an approver of open requests only.
func (s *standingAnswers) mayBlock(p approval.Person, r *entry) bool {
	return len(s.routesOf(&approval.StandingAnswer{Question: approval.Question{Source: r.Source}, Route: r.Route, Blocker: p})) > 0
}

// routesShared splits an answer's routes into those that name the person, and the number of others.
func (s *standingAnswers) routesShared(a *approval.StandingAnswer, p approval.Person) (theirs []string, others int) {
	routes := s.routesOf(a)
	all := len(routes)
	maps.DeleteFunc(routes, func(_ string, route *approval.Route) bool { return !route.Names(p) })
	return slices.Sorted(maps.Keys(routes)), all - len(routes)
}

// endBy ends an answer on the routes where the person is an approver. A block goes on
// elsewhere: one team cannot lift what protects another.
func (s *standingAnswers) endBy(p approval.Person, id int64) (approval.StandingAnswer, error) {
	i := slices.IndexFunc(s.list, func(a *approval.StandingAnswer) bool { return a.ID == id })
	if i < 0 {
		return approval.StandingAnswer{}, ErrNotFound
	}
	a := s.list[i]
	switch theirs, others := s.routesShared(a, p); {
	case len(theirs) == 0:
		return approval.StandingAnswer{}, ErrNotFound
	case others == 0:
		s.end(a, p.Name(), "an approver ended it")
	default:
		a.Lifted = slices.Concat(a.Lifted, theirs)
		s.rt.Journal.SaveAnswer(a)
		s.rt.Journal.Audit(a.Origin, approval.Event{
			Kind: approval.EventBlockEnded, Actor: p.Name(),
			Detail: fmt.Sprintf("an approver ended it on the routes %q; it goes on for %s", theirs, wording.Count(others, "other route")),
		})
	}
	return *a, nil
}
