package gatesim

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate"
	"gaterelay/internal/review"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
)

// ServeHTTP shows a review page on GET and decides on POST.
func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, routed := strings.CutPrefix(r.URL.Path, g.route)
	switch {
	case !routed:
		w.WriteHeader(http.StatusNotFound) // ASP.NET Core's own 404 has no body
	case g.cfg.Authorization != "" && !carries(r, "Authorization", g.cfg.Authorization):
		refuse(w, http.StatusUnauthorized, "This Gate requires authorisation.")
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		g.show(w, r, id, r.URL.Query().Get("t"))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, HEAD, POST")
		refuse(w, http.StatusMethodNotAllowed, "Use GET to read and POST to decide.")
	case g.cfg.RequireInboundSecret && !carries(r, g.cfg.SecretHeader, g.secretValue()):
		refuse(w, http.StatusUnauthorized, "RequireInboundSecret is on, and a browser cannot send that secret.")
	default:
		g.decide(w, r, id)
	}
}

func (g *Gate) show(w http.ResponseWriter, r *http.Request, id, token string) {
	a := g.find(id, token)
	switch told, answered := g.toldTo(r, token); {
	case a != nil:
		view := relay.View{Request: approval.Request{Question: a.question}, May: relay.Offers{Outcomes: a.question.Outcomes}}
		review.WritePage(w, http.StatusOK, review.Page{View: view, Token: token})
	case answered:
		review.WriteResult(w, http.StatusOK, told)
	default:
		review.WriteNotFound(w)
	}
}

func (g *Gate) decide(w http.ResponseWriter, r *http.Request, id string) {
	form, ok := review.ReadForm(w, r)
	if !ok {
		return
	}
	a := g.find(id, form.Token)
	if a != nil && !a.question.Offers(form.Outcome) {
		refuse(w, http.StatusBadRequest, "The outcome must be approve, deny or stop_run.")
		return
	}
	taken := a != nil && a.finish(form.Outcome, r.Header.Get(gate.DecidedByHeader), nil)
	if taken && review.IsBrowser(r) {
		g.answered.Store(a.digest, resultOf(a, form.Outcome))
	}
	switch _, answered := g.toldTo(r, form.Token); {
	case answered:
		review.Redirect(w, "?t="+url.QueryEscape(form.Token))
	case taken:
		review.WriteResult(w, http.StatusOK, resultOf(a, form.Outcome))
	default:
		review.WriteNotFound(w)
	}
}

func resultOf(a *Approval, outcome approval.Outcome) review.Result {
	return review.Result{
		Notice: review.Decided(gateguard.Presenter{}.Profile().Choice(outcome), "The stand-in Gate took this decision, and takes no other. You can close this page."),
		Facts:  []review.Fact{{Name: "Request", Value: a.question.Tool}},
	}
}

// toldTo returns the page that a browser gets for a link that a browser has used. In this alone
// the stand-in departs from Gate, whose 404 would have a person doubt that their press counted.
// Any other client, such as the relay, gets that 404.
func (g *Gate) toldTo(r *http.Request, token string) (review.Result, bool) {
	stored, _ := g.answered.Load(review.Digest(token))
	result, found := stored.(review.Result)
	return result, found && review.IsBrowser(r)
}

// find returns the pending approval that a link opens, or nil. It compares the token
// even for an unknown id, so that timing does not reveal which ids exist.
func (g *Gate) find(id, token string) *Approval {
	g.mu.Lock()
	a := g.pending[id]
	g.mu.Unlock()

	var want approval.TokenDigest
	if a != nil {
		want = a.digest
	}
	got := review.Digest(token)
	if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || a == nil || !time.Now().Before(a.question.ExpiresAt) {
		return nil
	}
	return a
}

// carries compares a header with the expected value in constant time.
func carries(r *http.Request, header, value string) bool {
	got, want := review.Digest(r.Header.Get(header)), review.Digest(value)
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func refuse(w http.ResponseWriter, status int, why string) {
	review.WriteResult(w, status, review.Result{Notice: review.Notice{Tone: review.Warning, Title: "Nothing was decided", Text: why}})
}
