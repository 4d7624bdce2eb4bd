package relay

import (
	"fmt"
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
		a := &stored[i]
		if a.Kind == approval.Block && safetext.Masked(a.Question.Agent) { // database format 2 has only the Key
			a.Question.AgentKey = a.Key
		}
		s.list = append(s.list, a)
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

// add puts an answer in force. It is in the same commit as anything that it answers. Origin is
// the open request on which it is made, or nil.
func (s *standingAnswers) add(a *approval.StandingAnswer, origin *approval.Request, now time.Time) {
	a.ID, a.MadeAt = rand.Int64(), now
	if origin != nil {
		a.Origin, origin.Made, origin.KeepUntil = origin.Seq, new(a.StandingTerms), schedule.Later(origin.KeepUntil, a.Until)
	}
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
	detail := reach + ", until " + a.Until.UTC().Format(time.RFC3339)
	if reason := a.Votes[0].Note; a.Kind == approval.Block && reason != "" {
		detail += ": " + reason
	}
	s.audit(a, approval.Event{Kind: standingEvents[a.Kind].made, Actor: a.Author(), Detail: detail})
	s.prune(now)
}

// audit records an event under the request on which an answer was made, or else under its agent.
func (s *standingAnswers) audit(a *approval.StandingAnswer, event approval.Event) {
	if a.Origin == 0 {
		event.Source, event.Agent = a.Question.Source, a.Question.Agent
	}
	s.rt.Journal.Audit(a.Origin, event)
}

// blockBy returns a person's latest block that is in force on an agent, or nil.
func (s *standingAnswers) blockBy(p approval.Person, agent *approval.Question, now time.Time) *approval.StandingAnswer {
	for _, a := range slices.Backward(s.list) {
		if a.Kind == approval.Block && a.InForce(now) && a.Votes[0].CastBy(p) && agentOf(&a.Question) == agentOf(agent) {
			return a
		}
	}
	return nil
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
	made := "on " + a.Question.ID
	if a.Origin == 0 {
		made = "at " + a.MadeAt.UTC().Format(time.RFC3339)
	}
	s.rt.Journal.Audit(r.Seq, approval.Event{
		Kind: standingEvents[a.Kind].used, Actor: d.Author(), Outcome: d.Outcome,
		Detail: fmt.Sprintf("use %d of the %s made %s", a.Uses, a.Kind, made),
	})
	if a.Kind == approval.Grant && a.Uses >= approval.MaxGrantUses {
		s.end(a, "", causeUsedUp, now)
	}
}

func (s *standingAnswers) end(a *approval.StandingAnswer, by, cause string, now time.Time) {
	a.End = &approval.StandingEnd{At: schedule.Earlier(now, a.Until), By: by, Cause: cause}
	s.rt.Journal.SaveAnswer(a)
	s.audit(a, approval.Event{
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
