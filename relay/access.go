package relay

import (
	"context"
	"crypto/subtle"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// maxOutsiders bounds what one link can add to the audit log by being opened.
const maxOutsiders = 100

// Visit is someone coming to one request: by its link, or as a named approver.
type Visit struct {
	ID string
	// Digest is that of the token in the link. It is zero for someone who has no link,
	// as from the inbox.
	Digest approval.TokenDigest
	Person approval.Person
}

// reaches reports whether the visitor may know that a request exists: they have its
// link, or they bring none and are one of its named approvers. A wrong link reaches
// nothing, whoever brings it.
func (v Visit) reaches(link *approval.TokenDigest, request *approval.Request) bool {
	if v.Digest == (approval.TokenDigest{}) {
		return request.Authority().Names(v.Person)
	}
	return link != nil && subtle.ConstantTimeCompare(link[:], v.Digest[:]) == 1
}

// reach returns the open request that a visit leads to, or nil.
func (r *Relay) reach(v Visit) *entry {
	if e := r.requests.open[v.ID]; e != nil && v.reaches(e.Secrets.PageDigest, &e.Request) {
		return e
	}
	return nil
}

// authorise is the one check of who may see and decide an open request that they have
// reached. It records those whom it turns away: each try at an outcome, and each
// person's first look.
func (r *Relay) authorise(e *entry, p approval.Person, outcome approval.Outcome, now time.Time) error {
	if !e.openUntil().After(now) { // it stays open only for a decision that is on its way
		return ErrClosed
	}
	route := e.Authority()
	if route.MayDecide(p) && outcome.Allows() && !route.MayApprove(p) {
		r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventForbidden, Actor: p.Name(), Outcome: outcome, Detail: "the agent's owner"})
		return ErrOwnAgent
	}
	if route.MayDecide(p) {
		return nil
	}
	firstLook := len(e.outsiders) < maxOutsiders && !slices.Contains(e.outsiders, p.Name())
	if firstLook {
		e.outsiders = append(e.outsiders, p.Name())
	}
	if firstLook || e.Offers(outcome) {
		event := approval.Event{Kind: approval.EventForbidden, Actor: p.Name(), Detail: route.WhyNotNamed(p)}
		if e.Offers(outcome) {
			event.Outcome = outcome
		}
		r.rt.Journal.Audit(e.Seq, event)
	}
	return ErrNotApprover
}

// reachClosed returns the closed request that a visit leads to, from the store. Every
// visit that reaches no open request comes here, so an unknown id and a wrong token
// take the same path to the same ErrNotFound.
func (r *Relay) reachClosed(ctx context.Context, v Visit) (approval.Request, error) {
	closed, err := r.store.Closed(ctx, v.ID)
	if err != nil {
		r.rt.Log.Error("could not look up a closed request", "cause", err)
		return approval.Request{}, ErrUnavailable
	}
	for _, request := range closed {
		if v.reaches(request.PageDigest, &request) {
			if r.attachGuard(&request.Question) != nil {
				break
			}
			return request, nil
		}
	}
	return approval.Request{}, ErrNotFound
}

// endingFor returns what a person may know of a request that has ended: how, when and by
// whom. Only a named approver sees the call again, and what people wrote about it.
func endingFor(p approval.Person, request approval.Request) approval.Request {
	request.Secrets = approval.Secrets{}
	if request.State == approval.Open {
		request.State, request.ClosedAt = approval.Expired, request.ExpiresAt
	}
	if request.Authority().Names(p) {
		return request
	}
	request.Question = approval.Question{ID: request.ID, Source: request.Source, Guard: request.Guard, ExpiresAt: request.ExpiresAt}
	request.Subject, request.Votes = "", make([]approval.Vote, len(request.Votes)) // only their number
	for _, d := range []**approval.Decision{&request.Decision, &request.Objection, &request.Overruled} {
		if *d != nil {
			*d = withoutText(**d)
		}
	}
	if request.Made != nil {
		request.Made = new(*request.Made)
		request.Made.Votes = withoutNotes(request.Made.Votes)
	}
	return request
}

func withoutText(d approval.Decision) *approval.Decision {
	d.Reason, d.Votes = "", withoutNotes(d.Votes)
	return &d
}

func withoutNotes(votes []approval.Vote) []approval.Vote {
	votes = slices.Clone(votes)
	for i := range votes {
		votes[i].Note = ""
	}
	return votes
}

// namedBy lists the open requests that a person may decide as a named approver, in no
// particular order. For an outdated one, the policy in force must name them on its route too.
func (r *Relay) namedBy(p approval.Person, now time.Time) (found []*entry) {
	for _, e := range r.requests.open {
		if e.ExpiresAt.After(now) && e.Authority().Names(p) && (!r.outdated(e) || r.stillNames(&e.Request, p)) {
			found = append(found, e)
		}
	}
	return found
}

// stillNames reports whether a request would name the person under the policy in force, had it
// stayed on its route. It runs no rule.
func (r *Relay) stillNames(request *approval.Request, p approval.Person) bool {
	policy, now := r.cfg.Policy(), *request
	if route := policy.Route(request.Route.Name); route != nil {
		now.Route = request.Route.Under(route.OwnedBy(policy.Owner(request.Agent)))
	}
	return now.Authority().Names(p)
}

// Names reports whether the person is a named approver or an owner anywhere, and whether
// anyone is a named approver at all.
func (r *Relay) Names(p approval.Person) (person, anyone bool) {
	routes := r.routesInUse()
	owners := approval.Route{Approvers: r.cfg.Policy().Owners()}
	anyone = slices.ContainsFunc(routes, func(route *approval.Route) bool { return len(route.Approvers) > 0 })
	return anyone && owners.Names(p) || slices.ContainsFunc(routes, namesAtLast(p)), anyone
}

// namesAtLast tests whether a route names the person, at the latest after its escalation.
func namesAtLast(p approval.Person) func(*approval.Route) bool {
	return func(route *approval.Route) bool {
		escalated := approval.Request{Route: route, Status: approval.Status{Escalated: true}}
		return escalated.Authority().Names(p)
	}
}

// Approvers lists the owners, and whom the routes in use name. Sign-in needs it to know which groups to ask about.
func (r *Relay) Approvers() []string {
	approvers := slices.Clone(r.cfg.Policy().Owners())
	for _, route := range r.routesInUse() {
		approvers = append(append(approvers, route.Approvers...), route.EscalateApprovers...)
	}
	slices.Sort(approvers)
	return slices.Compact(approvers)
}

// routesInUse lists the policy's routes and those of the open requests, which keep their
// approvers if a new policy names none. It takes the lock.
func (r *Relay) routesInUse() []*approval.Route {
	routes := map[*approval.Route]bool{}
	for source := range r.guards {
		for _, route := range r.cfg.Policy().RoutesOf(source) {
			routes[route] = true
		}
	}
	r.rt.Journal.Read(func(time.Time) {
		for _, e := range r.requests.open {
			routes[e.Route] = true
		}
	})
	return slices.Collect(maps.Keys(routes))
}
