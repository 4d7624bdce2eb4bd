package relay_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/review"
	"gaterelay/relay"
)

// pipelineGuard is a guard that the relay knows nothing of: a deployment pipeline, which
// hears its answers on a channel.
type pipelineGuard struct {
	requests relay.GuardRequests
	answers  chan<- approval.Decision
}

var pipelineProfile = approval.Profile{
	Source: "pipeline", Name: "the pipeline", Title: "Deployment waiting", Asker: "Job", Verb: "deploy",
	Intro: "A job wants to deploy", Taken: "The pipeline has the answer.", WaitsForRelay: true,
	Choices: []approval.Choice{
		{Outcome: approval.Approve, Label: "Ship it", Effect: "This build goes live.", Done: "Shipped"},
		{Outcome: approval.Deny, Label: "Hold it", Effect: "The job fails.", Done: "Held"},
	},
}

func (*pipelineGuard) Profile() *approval.Profile { return &pipelineProfile }

func (*pipelineGuard) Describe(q *approval.Question) approval.Description {
	return approval.Description{Subject: q.Tool, Facts: []approval.Fact{{Name: "Build", Value: q.Run, Shown: approval.OnAllCards}}}
}

func (g *pipelineGuard) Start(_ relay.Runtime, requests relay.GuardRequests) { g.requests = requests }
func (*pipelineGuard) Admit(*approval.Request) error                         { return nil }
func (*pipelineGuard) Opened(*approval.Request, time.Time)                   {}
func (*pipelineGuard) Acknowledged(*approval.Request, time.Time)             {}
func (*pipelineGuard) StillWaiting(*approval.Request) bool                   { return true }
func (*pipelineGuard) Closed(*approval.Request)                              {}

func (g *pipelineGuard) Deliver(r *approval.Request, now time.Time) {
	g.answers <- *r.Decision
	g.requests.Report(r, relay.DeliveryReport{Result: approval.Taken, Next: relay.Finished}, now)
}

func TestAThirdGuardNeedsNoChangeElsewhere(t *testing.T) {
	t.Parallel()
	answers := make(chan approval.Decision, 1)
	inWorld(t, setup{extraGuards: func() []relay.Guard { return []relay.Guard{&pipelineGuard{answers: answers}} }}, func(w *world) {
		must(w.relay().Submit(w.Context(), relay.Submission{ReceivedAt: time.Now(), Question: approval.Question{
			ID: "job-1", Source: "pipeline", Agent: "nightly", Tool: "billing-api", Run: "build-417",
			Outcomes: []approval.Outcome{approval.Approve, approval.Deny}, ExpiresAt: time.Now().Add(time.Hour),
		}}))
		w.crash(time.Second)
		serve := func(h http.Handler, method, target string, form url.Values) string {
			request, response := httptest.NewRequest(method, target, strings.NewReader(form.Encode())), httptest.NewRecorder()
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			if h.ServeHTTP(response, request); response.Code != http.StatusOK {
				w.Errorf("%s %s: %d", method, target, response.Code)
			}
			return response.Body.String()
		}
		ownWords := func(text string, phrases ...string) {
			w.Helper()
			if w.contains(text, phrases...); strings.Contains(text, "Gate") || strings.Contains(text, "andbox") {
				w.Errorf("another guard is named in:\n%s", text)
			}
		}
		pages := mux.NewRouter().UseEncodedPath()
		review.NewHandler(review.Config{Relay: w.relay(), PublicURL: relayURL}).Mount(pages)

		card := w.only()
		w.shows(card, 1)
		ownWords(card.Text, "Deployment waiting", "Job nightly wants to deploy billing-api", "Build build-417")
		link := must(url.Parse(card.Links[0]))
		ownWords(serve(pages, http.MethodGet, link.String(), nil), "A job wants to deploy", "billing-api", "build-417", "Ship it", "Hold it")
		w.contains(serve(w.metrics.Handler(), http.MethodGet, "/", nil), `relay_open_requests{source="pipeline"} 1`, `relay_open_requests{source="gate"} 0`)

		form := url.Values{"token": {link.Query().Get("t")}, "outcome": {"approve"}}
		ownWords(serve(pages, http.MethodPost, relayURL+link.Path, form), "Shipped", "The pipeline has the answer.")
		if answer := <-answers; answer.Outcome != approval.Approve {
			w.Errorf("the pipeline heard %+v", answer)
		}
		sleep(time.Minute)
		w.shows(w.only(), 0, "Approved")
		w.audited("job-1", "received", "posted", "decided")
		if stored := w.stored("job-1"); stored.Source != "pipeline" || stored.Subject != "billing-api" {
			w.Errorf("stored as %s, %s", stored.Source, stored.Subject)
		}
		w.contains(serve(w.metrics.Handler(), http.MethodGet, "/", nil), `relay_closed_total{source="pipeline",state="decided"} 1`)
	})
}

func TestAThirdGuardHasRoutesRulesAndBlocks(t *testing.T) {
	t.Parallel()
	const file = `
routes:
  - {name: live, match: {source: pipeline, tool: billing-api}, to: [default], approvers: [ana@example.com, ben@example.com]}
  - {name: staging, match: {source: pipeline}, to: [default], approvers: [ana@example.com]}
rules:
  - {name: the-others, match: {source: [gate, wardcell]}, decide: deny}
  - {name: frozen, match: {source: pipeline, tool: ledger}, decide: deny}
`
	answers := make(chan approval.Decision, 10)
	s := withPolicy(file)
	s.extraGuards = func() []relay.Guard { return []relay.Guard{&pipelineGuard{answers: answers}} }
	inWorld(t, s, func(w *world) {
		jobs := 0
		deploy := func(service string) (id, by string) {
			jobs++
			id = fmt.Sprint("job-", jobs)
			must(w.relay().Submit(w.Context(), relay.Submission{ReceivedAt: time.Now(), Question: approval.Question{
				ID: id, Source: "pipeline", Agent: "nightly", Tool: service,
				Outcomes: []approval.Outcome{approval.Approve, approval.Deny}, ExpiresAt: time.Now().Add(time.Hour),
			}}))
			if d := w.stored(id).Decision; d != nil {
				by = d.Author()
			}
			return id, by
		}
		answeredBy := func(service, want string) {
			w.Helper()
			if _, got := deploy(service); got != want {
				w.Errorf("%s was answered by %q, want %q", service, got, want)
			}
		}
		answeredBy("ledger", "rule:frozen")
		id, by := deploy("billing-api")
		if route := w.stored(id).Route.Name; by != "" || route != "live (pipeline)" {
			w.Fatalf("it took the route %q, and was answered by %q", route, by)
		}

		w.press(id, ana, blocking(approval.SpanHour), nil)
		w.crash(time.Second)
		must(w.relay().EndStanding(w.Context(), ben, w.standing(ben, 1)[0].ID))
		answeredBy("billing-api", "")
		answeredBy("search", "block:"+ana.Email) // Ben is no approver there
	})
}
