package relay

import (
	"context"
	"crypto/subtle"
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
func (v Visit) reaches(link *approval.TokenDigest, route *approval.Route) bool {
	if v.Digest == (approval.TokenDigest{}) {
		return route != nil && route.Names(v.Person)
	}
	return link != nil && subtle.ConstantTimeCompare(link[:], v.Digest[:]) == 1
}

// reach returns the open request that a visit leads to, or nil.
func (r *Relay) reach(v Visit) *entry {
	if e := r.requests.open[v.ID]; e != nil && v.reaches(e.Secrets.PageDigest, e.Route) {
		return e
	}
	return nil
}

// authorise is the one check of who may see and decide an open request that they have
// reached. It records those whom it turns away: each try at an outcome, and each
// person's first look.
func (r *Relay) authorise(e *entry, p approval.Person, outcome approval.Outcome, now time.Time) error {
	if !e.ExpiresAt.After(now) { // it stays open only for a decision that is on its way
		return ErrClosed
	}
	if e.Route.MayDecide(p) {
		return nil
	}
	firstLook := len(e.outsiders) < maxOutsiders && !slices.Contains(e.outsiders, p.Name())
	if firstLook {
		e.outsiders = append(e.outsiders, p.Name())
	}
	if firstLook || e.Offers(outcome) {
		event := approval.Event{Kind: approval.EventForbidden, Actor: p.Name(), Detail: e.Route.WhyNotNamed(p)}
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
		if v.reaches(request.PageDigest, request.Route) {
			err := r.attachGuard(&request.Question)
			return request, err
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
	if request.Route.Names(p) {
		return request
	}
	request.Question = approval.Question{ID: request.ID, Source: request.Source, Guard: request.Guard, ExpiresAt: request.ExpiresAt}
	request.Subject, request.Votes = "", nil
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
