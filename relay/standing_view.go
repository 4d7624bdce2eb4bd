package relay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
)

// This file says where a grant or block holds, who may see it, and who may end it.

// StandingView is a grant or block as it stands for one person. A block that has been lifted on
// all of their routes has that as its End, though it may go on elsewhere.
type StandingView struct {
	approval.StandingAnswer
	Routes []string // the person's own, on which it is in force
	// OtherRoutes is how many more a block covers. It goes on there if this person ends it.
	OtherRoutes int
	GoesOn      bool // on those, though it has been lifted on the person's own
	MayEnd      bool
	// Overruled is set on a grant that is in force, while a block keeps it from answering.
	Overruled bool
}

func (v StandingView) isBlock() bool { return v.Kind == approval.Block }

// routesOfAgent lists the routes that an agent's requests can take under the policy in force.
// Known, if not nil, is one that a request of its has taken.
func (s *standingAnswers) routesOfAgent(agent *approval.Question, known *approval.Route) (routes []*approval.Route) {
	policy := s.policy()
	if known != nil && safetext.Masked(agent.Agent) { // the policy would not know it by this name
		for _, route := range policy.RoutesOf(agent.Source) {
			routes = append(routes, route.OwnedBy(known.Owner))
		}
	} else {
		routes = policy.RoutesOfAgent(agent.Source, agent.Agent)
	}
	if known == nil || policy.Route(known.Name) == nil || slices.ContainsFunc(routes, func(r *approval.Route) bool { return r.Name == known.Name }) {
		return routes
	}
	return append(slices.Clip(routes), policy.Route(known.Name).OwnedBy(known.Owner))
}

// routesOf lists the routes on which a block holds.
func (s *standingAnswers) routesOf(block *approval.StandingAnswer) []*approval.Route {
	return slices.DeleteFunc(slices.Clone(s.routesOfAgent(&block.Question, block.Route)), func(r *approval.Route) bool { return !block.HoldsOn(r) })
}

// viewFor reports false unless the policy in force names the person on a route that the answer
// is about. It also returns the routes on which they may end it.
func (s *standingAnswers) viewFor(p approval.Person, a *approval.StandingAnswer, now time.Time) (v StandingView, endable []string, visible bool) {
	v.StandingAnswer = *a
	isGrant := a.Kind == approval.Grant
	for _, route := range s.routesOfAgent(&a.Question, a.Route) {
		isOrigin := route.Name == a.Route.Name
		holds := isGrant && isOrigin || !isGrant && a.HoldsOn(route)
		lift, lifted := a.LiftOn(route.Name)
		switch {
		case !route.Names(p):
			if holds {
				v.OtherRoutes++
			}
		case a.End != nil:
			visible = visible || holds || lifted || isOrigin
		case holds:
			visible, v.Routes = true, append(v.Routes, route.Name)
			// To lift another's block helps the agent, so it takes someone whose approval counts.
			if isGrant || a.Votes[0].CastBy(p) || route.MayApprove(p) {
				endable = append(endable, route.Name)
			}
		case lifted:
			visible, v.End = true, &lift
		}
	}
	v.GoesOn = a.End == nil && len(v.Routes) == 0
	if len(v.Routes) > 0 {
		v.End, v.MayEnd = nil, len(endable) > 0
		v.Overruled = isGrant && slices.ContainsFunc(s.list, func(block *approval.StandingAnswer) bool {
			return block.Kind == approval.Block && block.InForce(now) && agentOf(&block.Question) == agentOf(&a.Question) && block.HoldsOn(a.Route)
		})
	}
	return v, endable, visible
}

// viewsFor lists, oldest first, the answers that pass a test and that the person may see.
func (s *standingAnswers) viewsFor(p approval.Person, test func(*approval.StandingAnswer) bool, now time.Time) (views []StandingView) {
	for _, a := range s.list {
		if !test(a) {
			continue
		}
		if view, _, visible := s.viewFor(p, a, now); visible {
			views = append(views, view)
		}
	}
	return views
}

// EndStanding ends a grant or block on the routes where the person is an approver, and returns
// it as it then stands for them. A block goes on elsewhere: one team cannot lift what protects
// another. The error is ErrNotFound if there is nothing that they can end.
func (r *Relay) EndStanding(ctx context.Context, p approval.Person, id int64) (ended StandingView, err error) {
	if failed := r.rt.Journal.Record(ctx, func(now time.Time) { ended, err = r.standing.endBy(p, id, now) }); failed != nil {
		return StandingView{}, failed
	}
	return ended, err
}

func (s *standingAnswers) endBy(p approval.Person, id int64, now time.Time) (StandingView, error) {
	i := slices.IndexFunc(s.list, func(a *approval.StandingAnswer) bool { return a.ID == id })
	if i < 0 {
		return StandingView{}, ErrNotFound
	}
	a := s.list[i]
	view, endable, _ := s.viewFor(p, a, now)
	switch left := view.OtherRoutes + len(view.Routes) - len(endable); {
	case len(endable) == 0:
		return StandingView{}, ErrNotFound
	case left == 0:
		s.end(a, p.Name(), approval.EndedByApprover, now)
	default:
		a.Lift(endable, p.Name(), now)
		s.rt.Journal.SaveAnswer(a)
		s.audit(a, approval.Event{
			Kind: approval.EventBlockEnded, Actor: p.Name(),
			Detail: fmt.Sprintf("%s on the routes %q; it goes on for %s", approval.EndedByApprover, endable, wording.Count(left, "other route")),
		})
	}
	view, _, _ = s.viewFor(p, a, now)
	return view, nil
}
