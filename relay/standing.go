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
	policy  func() Policy
	hashKey approval.HashKey

	list   []*approval.StandingAnswer // oldest first, with those that ended in the last day
	expiry schedule.Alarm
}

// endedMemory is how long an answer is kept after its end.
const endedMemory = 24 * time.Hour

// causeUsedUp ends a grant whose last use may still be on its way to the guard.
const causeUsedUp = "it was used up"

// standingEvents are the audit events of each kind of standing answer.
var standingEvents = map[approval.StandingKind]struct{ made, used, ended approval.EventKind }{
	approval.Grant: {approval.EventGranted, approval.EventGrantUsed, approval.EventGrantEnded},
	approval.Block: {approval.EventBlocked, approval.EventBlockUsed, approval.EventBlockEnded},
}

// resume takes up the stored answers. A restored backup cannot know which of its grants people
// have ended or used up since, so they all end. Its blocks stay.
func (s *standingAnswers) resume(stored []approval.StandingAnswer, restored bool, now time.Time) {
	s.expiry.Value = s.prune
	for i := range stored {
		s.list = append(s.list, &stored[i])
	}
	slices.SortStableFunc(s.list, func(a, b *approval.StandingAnswer) int { return a.MadeAt.Compare(b.MadeAt) })
	for _, a := range s.list {
		switch {
		case !a.InForce(now):
		case restored && a.Kind == approval.Grant:
			s.end(a, "", "the database was restored from a backup", now)
		case a.KeyID != s.hashKey.ID():
			s.rekey(a, now)
		}
	}
	s.prune(now)
}

// rekey deals with an answer from before a change of the seal key, which would match
// nothing. A block goes on if its agent's name is stored whole; anything else ends.
func (s *standingAnswers) rekey(a *approval.StandingAnswer, now time.Time) {
	if a.Kind == approval.Block && !safetext.Masked(a.Question.Agent) {
		a.Key, a.KeyID = s.hashKey.Agent(&a.Question), s.hashKey.ID()
		s.rt.Journal.SaveAnswer(a)
		return
	}
	s.rt.Log.Warn("the seal key has changed, which ends a "+string(a.Kind), "made_on", a.Question.ID)
	s.end(a, "", "the seal key changed", now)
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
		if a.Kind != approval.Block || !a.InForce(now) {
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

// grantFor returns a grant, if any, that covers a request that is not outdated.
func (s *standingAnswers) grantFor(e *entry, now time.Time) *approval.StandingAnswer {
	for _, a := range s.list {
		if a.Kind == approval.Grant && a.InForce(now) && s.covers(a, e, now) {
			return a
		}
	}
	return nil
}

// stillGrants reports whether the grant that approved a request has not been taken back since.
func (s *standingAnswers) stillGrants(e *entry, now time.Time) bool {
	return slices.ContainsFunc(s.list, func(a *approval.StandingAnswer) bool {
		return a.ID == e.Decision.StandingID && (a.InForce(now) || a.End != nil && a.End.Cause == causeUsedUp) && s.covers(a, e, now)
	})
}

func (s *standingAnswers) covers(grant *approval.StandingAnswer, e *entry, now time.Time) bool {
	return grant.Key == e.Call && grant.Route.SameAuthority(e.Route) && grant.MadeAt.Add(e.plan.Route.MaxGrant).After(now) &&
		(!grant.RunOnly || grant.RunKey == s.hashKey.Run(e.Unmasked())) && whyNoGrant(e) == ""
}

// endRun ends the grants that were made for the rest of an unmasked question's run.
func (s *standingAnswers) endRun(q *approval.Question, by string, now time.Time) {
	for _, a := range s.list {
		if a.RunOnly && a.End == nil && a.RunKey == s.hashKey.Run(q) {
			s.end(a, by, "its run was stopped", now)
		}
	}
}

// use counts a request that the answer decides.
func (s *standingAnswers) use(a *approval.StandingAnswer, r *entry, d approval.Decision, now time.Time) {
	a.Uses++
	s.rt.Journal.SaveAnswer(a)
	s.rt.Journal.Audit(r.Seq, approval.Event{
		Kind: standingEvents[a.Kind].used, Actor: d.Author(), Outcome: d.Outcome,
		Detail: fmt.Sprintf("use %d of the %s made on %s", a.Uses, a.Kind, a.Question.ID),
	})
	if a.Kind == approval.Grant && a.Uses >= approval.MaxGrantUses {
		s.end(a, "", causeUsedUp, now)
	}
}

func (s *standingAnswers) end(a *approval.StandingAnswer, by, cause string, now time.Time) {
	a.End = &approval.StandingEnd{At: schedule.Earlier(now, a.Until), By: by, Cause: cause}
	s.rt.Journal.SaveAnswer(a)
	s.rt.Journal.Audit(a.Origin, approval.Event{
		Kind: standingEvents[a.Kind].ended, Actor: by, Detail: cause + ", after " + wording.Count(a.Uses, "use"),
	})
}

// prune ends the answers whose time is up, or for which the policy in force leaves no
// ground, forgets those that ended long ago, and sets the alarm for the next.
func (s *standingAnswers) prune(now time.Time) {
	next := schedule.Never
	var kept []*approval.StandingAnswer
	for _, a := range s.list {
		if a.End == nil {
			s.check(a, now)
		}
		due := a.Until
		if a.End != nil {
			due = a.End.At.Add(endedMemory)
		}
		if due.After(now) {
			kept, next = append(kept, a), schedule.Earlier(next, due)
		} else {
			s.rt.Journal.DeleteAnswer(a)
		}
	}
	s.list = kept
	s.rt.Clock.Set(&s.expiry, next)
}

// check shortens or ends an answer, as the time and the policy in force require.
func (s *standingAnswers) check(a *approval.StandingAnswer, now time.Time) {
	policy := s.policy()
	route := policy.Route(a.Route.Name).OwnedBy(policy.Owner(a.Question.Agent))
	switch {
	case !a.Until.After(now):
		s.end(a, "", "its time was up", now)
	case a.Kind == approval.Block:
		if len(s.routesOf(a)) == 0 {
			s.end(a, "", "under a new policy its author is no longer an approver", now)
		}
	case !a.Route.SameAuthority(route):
		s.end(a, "", "a new policy changed its route's approvers or quorum", now)
	case !a.MadeAt.Add(route.MaxGrant).After(now):
		s.end(a, "", "a new policy shortened its route's max_grant", now)
	case a.MadeAt.Add(route.MaxGrant).Before(a.Until):
		a.Until = a.MadeAt.Add(route.MaxGrant)
		s.rt.Journal.SaveAnswer(a)
	}
}

// routesOf lists the routes on which an answer is in force, by name.
func (s *standingAnswers) routesOf(a *approval.StandingAnswer) map[string]*approval.Route {
	if a.Kind == approval.Grant {
		return map[string]*approval.Route{a.Route.Name: a.Route}
	}
	routes := map[string]*approval.Route{}
	policy := s.policy()
	for _, route := range append(slices.Clip(policy.RoutesOf(a.Question.Source)), policy.Route(a.Route.Name)) {
		route = route.OwnedBy(policy.Owner(a.Question.Agent))
		if route != nil && a.HoldsOn(route) {
			routes[route.Name] = route
		}
	}
	return routes
}

// mayBlock reports whether a block that the person made on a request would hold anywhere.
// It would not after a reload that leaves them an approver of open requests only.
func (s *standingAnswers) mayBlock(p approval.Person, r *entry) bool {
	return len(s.routesOf(&approval.StandingAnswer{Question: r.Question, Route: r.Route, Blocker: p})) > 0
}

// routesShared splits an answer's routes into those that name the person, and the number of others.
func (s *standingAnswers) routesShared(a *approval.StandingAnswer, p approval.Person) (theirs []string, others int) {
	routes := s.routesOf(a)
	all := len(routes)
	// To lift another's block helps the agent, so it takes someone whose approval counts.
	helpsAgent := a.Kind == approval.Block && !a.Votes[0].CastBy(p)
	maps.DeleteFunc(routes, func(_ string, route *approval.Route) bool {
		return !route.Names(p) || helpsAgent && !route.MayApprove(p)
	})
	return slices.Sorted(maps.Keys(routes)), all - len(routes)
}

// endBy ends an answer on the routes where the person is an approver. A block goes on
// elsewhere: one team cannot lift what protects another.
func (s *standingAnswers) endBy(p approval.Person, id int64, now time.Time) (approval.StandingAnswer, error) {
	i := slices.IndexFunc(s.list, func(a *approval.StandingAnswer) bool { return a.ID == id && a.End == nil })
	if i < 0 {
		return approval.StandingAnswer{}, ErrNotFound
	}
	a := s.list[i]
	switch theirs, others := s.routesShared(a, p); {
	case len(theirs) == 0:
		return approval.StandingAnswer{}, ErrNotFound
	case others == 0:
		s.end(a, p.Name(), "an approver ended it", now)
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
