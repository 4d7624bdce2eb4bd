package review_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/review"
	"gaterelay/internal/review/signin"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
)

// engine knows one request under any id, and gives a scripted answer to whoever has its
// token. It serves the tests of sign-in, and of endings that are hard to bring about.
type engine struct {
	review.Relay // the methods of the inbox, which these tests do not reach

	link, token string
	digest      approval.TokenDigest
	request     approval.Request
	after       approval.Status // what Decide leaves
	err         error           // what Decide returns

	mu      sync.Mutex
	ballots []relay.Ballot
}

func newEngine(publicURL, id string) *engine {
	e := &engine{after: approval.Status{State: approval.Decided, Decision: &approval.Decision{Outcome: approval.Approve, Result: approval.Taken}}}
	e.link, e.digest = review.Issuer(publicURL)(id)
	_, e.token, _ = strings.Cut(e.link, "?t=")
	e.request = approval.Request{Subject: "run_sql", Route: &approval.Route{}, Status: approval.Status{State: approval.Open}, Question: approval.Question{
		ID: id, Source: approval.SourceGate, Guard: gateguard.Presenter{}, Tool: "run_sql", ExpiresAt: time.Now().Add(time.Hour),
		Outcomes: []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun},
	}}
	return e
}

func (e *engine) Names(approval.Person) (person, anyone bool) { return false, false }

func (e *engine) Revisit(_ context.Context, v relay.Ballot) (relay.View, error) {
	if v.ID != e.request.ID || v.Digest != e.digest {
		return relay.View{}, relay.ErrNotFound
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if last := len(e.ballots) - 1; last >= 0 && v.Outcome != "" && v.Person.Name() == e.ballots[last].Person.Name() {
		return e.decided(), nil
	}
	return relay.View{Request: e.request, May: relay.Offers{Outcomes: e.request.Outcomes}}, nil
}

func (e *engine) Decide(ctx context.Context, b relay.Ballot) (relay.View, error) {
	view, err := e.Revisit(ctx, b)
	if err != nil {
		return view, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ballots = append(e.ballots, b)
	return e.decided(), e.err
}

func (e *engine) decided() relay.View {
	view := relay.View{Request: e.request}
	view.Status = e.after
	return view
}

// cast lists the ballots so far, each as "email outcome reason".
func (e *engine) cast() (list []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, b := range e.ballots {
		list = append(list, strings.TrimSpace(fmt.Sprint(b.Person.Email, " ", b.Outcome, " ", b.Reason)))
	}
	return list
}

// behindProxy trusts the address that httptest.NewRequest comes from.
func behindProxy(_ *testing.T, e *engine) http.Handler {
	return mount(e, publicURL, must(signin.NewProxy("X-Email", "192.0.2.1")))
}

// call is Ana's GET, or with a form her POST.
func call(h http.Handler, link, form string, changes ...func(*http.Request)) *httptest.ResponseRecorder {
	var posted *string
	if form != "" {
		posted = &form
	}
	return (&world{pages: h}).call(ana, link, posted, changes...).ResponseRecorder
}
