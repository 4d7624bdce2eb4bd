package relay

import (
	"context"
	"crypto/subtle"
	"slices"
	"time"
)

// maxOutsiders bounds what one link can add to the audit log by being opened.
const maxOutsiders = 100

// Visit is someone coming to one request: by its link, or as a named approver.
type Visit struct {
	ID string
	// Digest is that of the token in the link. It is zero for someone who has no link,
	// as from the inbox.
	Digest TokenDigest
	Person Person
}

// reaches reports whether the visitor may know that a request exists: they have its
// link, or they bring none and are one of its named approvers. A wrong link reaches
// nothing, whoever brings it.
func (v Visit) reaches(link *TokenDigest, route *Route) bool {
	if v.Digest == (TokenDigest{}) {
		return route != nil && route.Names(v.Person)
	}
	return link != nil && subtle.ConstantTimeCompare(link[:], v.Digest[:]) == 1
}

// reach returns the open request that a visit leads to, or nil.
func (r *Relay) reach(v Visit) *Held {
	if h := r.requests.open[v.ID]; h != nil && v.reaches(h.extras.pageDigest, h.Route) {
		return h
	}
	return nil
}

// mayDecide reports whether someone who has reached a request may decide it.
func (route *Route) mayDecide(p Person) bool { return len(route.Approvers) == 0 || route.Names(p) }

// authorise is the one check of who may see and decide an open request that they have
// reached. It records those whom it turns away: each try at an outcome, and each
// person's first look.
func (r *Relay) authorise(h *Held, p Person, outcome Outcome, now time.Time) error {
	if !h.ExpiresAt.After(now) { // it stays open only for a decision that is on its way
		return ErrClosed
	}
	if h.Route.mayDecide(p) {
		return nil
	}
	outsiders := &h.visited().outsiders
	firstLook := len(*outsiders) < maxOutsiders && !slices.Contains(*outsiders, p.Name())
	if firstLook {
		*outsiders = append(*outsiders, p.Name())
	}
	if firstLook || h.offers(outcome) {
		event := Event{Kind: EventForbidden, Actor: p.Name(), Detail: h.Route.whyNotNamed(p)}
		if h.offers(outcome) {
			event.Outcome = outcome
		}
		r.rt.Journal.Audit(h, event)
	}
	return ErrNotApprover
}

// reachClosed returns the closed request that a visit leads to, from the store. Every
// visit that reaches no open request comes here, so an unknown id and a wrong token
// take the same path to the same ErrNotFound.
func (r *Relay) reachClosed(ctx context.Context, v Visit) (Request, error) {
	closed, err := r.store.Closed(ctx, v.ID)
	if err != nil {
		r.rt.Log.Error("could not look up a closed request", "cause", err)
		return Request{}, ErrUnavailable
	}
	for _, request := range closed {
		if v.reaches(request.PageDigest, request.Route) {
			err := r.attachGuard(&request.Question)
			return request, err
		}
	}
	return Request{}, ErrNotFound
}

// endingFor returns what a person may know of a request that has ended: how, when and by
// whom. Only a named approver sees the call again, and what people wrote about it.
func endingFor(p Person, request Request) Request {
	request.Secrets = Secrets{}
	if request.State == Open {
		request.State, request.ClosedAt = Expired, request.ExpiresAt
	}
	if request.Route.Names(p) {
		return request
	}
	request.Question = Question{ID: request.ID, Source: request.Source, Guard: request.Guard, ExpiresAt: request.ExpiresAt}
	request.Subject, request.Votes = "", nil
	for _, d := range []**Decision{&request.Decision, &request.Objection, &request.Overruled} {
		if *d != nil {
			*d = (*d).withoutText()
		}
	}
	if request.Made != nil {
		request.Made = new(*request.Made)
		request.Made.Votes = withoutNotes(request.Made.Votes)
	}
	return request
}

func (d Decision) withoutText() *Decision {
	d.Reason, d.Votes = "", withoutNotes(d.Votes)
	return &d
}

func withoutNotes(votes []Vote) []Vote {
	votes = slices.Clone(votes)
	for i := range votes {
		votes[i].Note = ""
	}
	return votes
}
