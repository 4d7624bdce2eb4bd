package approval

import (
	"maps"
	"slices"
	"strings"
)

// This file says who may decide a request.

// Authority returns the route that says who may decide the request now: its own, with the
// approvers that its escalation has added.
func (r *Request) Authority() *Route {
	if r.Escalated {
		return r.Route.escalated()
	}
	return r.Route
}

// escalated leaves a route that names nobody open to anyone with the link.
func (route *Route) escalated() *Route {
	if len(route.EscalateApprovers) == 0 || len(route.Approvers) == 0 {
		return route
	}
	wider := *route
	wider.Approvers = slices.Concat(route.Approvers, route.EscalateApprovers)
	return &wider
}

// Names reports whether the person is one of the route's named approvers, or the agent's
// owner. A route without approvers names nobody, however they signed in.
func (route *Route) Names(p Person) bool {
	return len(route.Approvers) > 0 && (p.is(route.Owner) || slices.ContainsFunc(route.Approvers, p.is))
}

// MayDecide reports whether someone who has reached a request may see it and refuse it.
func (route *Route) MayDecide(p Person) bool { return len(route.Approvers) == 0 || route.Names(p) }

// MayApprove reports whether the approval of someone who has reached a request counts.
func (route *Route) MayApprove(p Person) bool {
	if slices.Contains(route.Approvers, OwnerWord) {
		return route.Names(p)
	}
	return route.MayDecide(p) && !route.mayBeOwner(p)
}

// mayBeOwner is true in doubt too: of an unverified address, and of groups that could not be read.
func (route *Route) mayBeOwner(p Person) bool {
	return route.Owner != "" &&
		(p.is(route.Owner) || foldEmail(p.Alias) == route.Owner || p.GroupsIncomplete && IsGroup(route.Owner))
}

// is reports whether the person is an approver, or is in one that is a group.
func (p Person) is(approver string) bool {
	if p.Subject == "" && p.Email == "" || approver == "" {
		return false
	}
	if group, ok := strings.CutPrefix(approver, GroupPrefix); ok {
		return slices.Contains(p.Groups, group)
	}
	return approver == p.Subject || approver == foldEmail(p.Email) || slices.Contains(p.ChatGroups, approver)
}

// GroupsOf lists the groups that the route names and the person is in.
func (route *Route) GroupsOf(p Person) (groups []string) {
	for _, approver := range append(slices.Clip(route.Approvers), route.Owner) {
		if IsGroup(approver) && p.is(approver) {
			groups = append(groups, approver)
		}
	}
	return groups
}

// Counts reports whether an approval that was given earlier would count on this route.
func (route *Route) Counts(v Vote) bool {
	voter := Person{Subject: v.Subject, Email: v.By, ChatGroups: v.Groups, GroupsIncomplete: v.Owner != route.Owner}
	for _, group := range v.Groups {
		if name, ok := strings.CutPrefix(group, GroupPrefix); ok {
			voter.Groups = append(voter.Groups, name)
		}
	}
	return route.MayApprove(voter)
}

// Approvable reports whether enough people could approve a request on the route, at the
// latest after its escalation. A group is taken to have enough members.
func (route *Route) Approvable() bool {
	approvers := route.escalated().Approvers
	people := map[string]bool{}
	for _, approver := range approvers {
		switch approver {
		case OwnerWord:
			people[route.Owner] = true
		case route.Owner:
		default:
			people[approver] = true
		}
	}
	delete(people, "")
	return len(approvers) == 0 || len(people) >= max(route.Quorum, 1) || slices.ContainsFunc(slices.Collect(maps.Keys(people)), IsGroup)
}

// OwnedBy returns the route as it is for an agent with this owner.
func (route *Route) OwnedBy(owner string) *Route {
	if route == nil || route.Owner == owner {
		return route
	}
	owned := *route
	owned.Owner = owner
	return &owned
}

// SameAuthority reports whether two routes leave a decision to the same people.
func (route *Route) SameAuthority(other *Route) bool {
	same := func(a, b []string) bool {
		return slices.Equal(a, b) || slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return other != nil && route.Name == other.Name && max(route.Quorum, 1) == max(other.Quorum, 1) && route.Owner == other.Owner &&
		same(route.Approvers, other.Approvers) && same(route.EscalateApprovers, other.EscalateApprovers)
}

// Under returns an open request's route once a new policy has planned another for it. The
// request keeps its channels and times, and takes the new approvers. It never comes to need
// fewer approvals, and a link alone never becomes enough to decide it.
func (route *Route) Under(planned *Route) *Route {
	next := *route
	next.Owner, next.Quorum, next.MaxGrant = planned.Owner, max(route.Quorum, planned.Quorum), planned.MaxGrant
	if len(planned.Approvers) > 0 || len(route.Approvers) == 0 {
		next.Name, next.Approvers, next.EscalateApprovers = planned.Name, planned.Approvers, planned.EscalateApprovers
	}
	if planned.EscalateAfter > route.EscalateAfter { // its own escalation would bring them in too soon
		next.EscalateApprovers = nil
	}
	return &next
}
