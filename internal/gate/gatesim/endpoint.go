package gatesim

import (
	"crypto/subtle"
	"net/http"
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
		g.show(w, id, r.URL.Query().Get("t"))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, HEAD, POST")
		refuse(w, http.StatusMethodNotAllowed, "Use GET to read and POST to decide.")
	case g.cfg.RequireInboundSecret && !carries(r, g.cfg.SecretHeader, g.secretValue()):
		refuse(w, http.StatusUnauthorized, "RequireInboundSecret is on, and a browser cannot send that secret.")
	default:
		g.decide(w, r, id)
	}
}

func (g *Gate) show(w http.ResponseWriter, id, token string) {
	a := g.find(id, token)
	if a == nil {
		review.WriteNotFound(w)
		return
	}
	review.WritePage(w, http.StatusOK, review.Page{View: relay.View{Request: approval.Request{Question: a.question}}, Token: token})
}

func (g *Gate) decide(w http.ResponseWriter, r *http.Request, id string) {
	form, ok := review.ReadForm(w, r)
	if !ok {
		return
	}
	switch a := g.find(id, form.Token); {
	case a != nil && !a.question.Offers(form.Outcome):
		refuse(w, http.StatusBadRequest, "The outcome must be approve, deny or stop_run.")
	case a != nil && a.finish(form.Outcome, r.Header.Get(gate.DecidedByHeader), nil):
		review.WriteResult(w, http.StatusOK, review.Result{
			Notice: review.Decided(gateguard.Presenter{}.Profile().Choice(form.Outcome), "The stand-in Gate took your decision. You can close this page."),
			Facts:  []review.Fact{{Name: "Request", Value: a.question.Tool}},
		})
	default:
		review.WriteNotFound(w)
	}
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
