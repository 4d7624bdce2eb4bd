package review

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/gorilla/mux"
	"golang.org/x/time/rate"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/internal/review/signin"
	"gaterelay/relay"
	"gaterelay/relay/journal"
)

const decideTimeout = 15 * time.Second

// Relay is the part of the engine that the pages need.
type Relay interface {
	Revisit(ctx context.Context, b relay.Ballot) (relay.View, error)
	Decide(ctx context.Context, b relay.Ballot) (relay.View, error)
	RevisitAll(ctx context.Context, p approval.Person, ids []string, outcome approval.Outcome, reason string) ([]relay.Effect, error)
	DecideAll(ctx context.Context, p approval.Person, ids []string, outcome approval.Outcome, reason string) ([]relay.Effect, error)

	Names(p approval.Person) (person, anyone bool)
	Inbox(p approval.Person, filter relay.InboxFilter) (relay.Inbox, error)
	Recent(ctx context.Context, p approval.Person, before journal.Closing) (relay.History, error)
	Directory(ctx context.Context, p approval.Person) (relay.Directory, error)
	Agent(ctx context.Context, p approval.Person, ref relay.AgentRef, maxRows int) (relay.AgentView, error)
	Block(ctx context.Context, p approval.Person, ref relay.AgentRef, span approval.Span, reason string) (id int64, err error)
	EndStanding(ctx context.Context, p approval.Person, id int64) (relay.StandingView, error)
}

// Config is what a Handler is made from.
type Config struct {
	Relay Relay
	// PublicURL is where people reach the relay. A proxy must strip any path in it.
	// Without one no link leads here, and the pages say only that there is no inbox.
	PublicURL string
	SignIn    SignIn // nil for none
	Log       *slog.Logger
}

// Handler serves the review pages. It leaves it to the engine to say who may see or decide
// what. It is safe for concurrent use.
type Handler struct {
	cfg        Config
	flow       *signin.Flow // cfg.SignIn, if people sign in through the relay and not at a proxy
	sameOrigin *http.CrossOriginProtection
	// logLimit bounds the log lines that people who have proved nothing can cause.
	logLimit rate.Sometimes
	presses  pressMemory
}

// NewHandler returns a Handler, which Mount puts to use.
func NewHandler(cfg Config) *Handler {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	flow, _ := cfg.SignIn.(*signin.Flow)
	return &Handler{
		cfg:        cfg,
		flow:       flow,
		sameOrigin: http.NewCrossOriginProtection(),
		logLimit:   rate.Sometimes{First: 10, Interval: 5 * time.Second},
		presses:    pressMemory{byKey: map[string]press{}},
	}
}

// Mount adds the routes to a router that has UseEncodedPath set.
func (h *Handler) Mount(router *mux.Router) {
	get := func(path string, serve http.HandlerFunc) {
		router.Handle(path, pageRoute(serve)).Methods(http.MethodGet, http.MethodHead)
	}
	// Any other method on "/" is a guard with the wrong address, which the router tells so.
	router.Path("/").MatcherFunc(isGet).Handler(pageRoute(h.showHome))
	get("/review", func(w http.ResponseWriter, _ *http.Request) { Redirect(w, "review/") })
	get("/review/", h.showInbox)
	if h.cfg.PublicURL == "" {
		return
	}
	router.Handle("/review/", h.formRoute(h.pressInInbox)).Methods(http.MethodPost)
	if h.flow != nil {
		h.mountSignIn(router)
	}
	get("/review/{id}", h.showRequest)
	router.Handle("/review/{id}", h.formRoute(h.decide)).Methods(http.MethodPost)
	router.PathPrefix("/review/").MatcherFunc(isGet).Handler(pageRoute(func(w http.ResponseWriter, _ *http.Request) { WriteNotFound(w) }))
}

func isGet(r *http.Request, _ *mux.RouteMatch) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// showHome is for someone who types the relay's bare address.
func (h *Handler) showHome(w http.ResponseWriter, _ *http.Request) {
	page := Result{Notice: Notice{Tone: Neutral, Title: "Agents’ requests are reviewed here", Text: "To answer one, follow its link in chat."}}
	if h.hasInbox() {
		page.Links = []Link{{"Open your inbox", h.returnURL("")}}
	}
	WriteResult(w, http.StatusOK, page)
}

// pageRoute declares a page that changes nothing, which a standby may therefore ask for twice.
func pageRoute(serve http.HandlerFunc) httpx.Route {
	return httpx.Route{Handler: serve, Repeatable: true, Unreadable: unreadableBody, Unavailable: standbyFailure(
		"The relay is not available just now", "Reload this page in a moment.")}
}

// formRoute declares a form that changes something, and reads it for press. A standby never
// sends it twice: the second answer would describe the repeat, and not what the press did.
func (h *Handler) formRoute(press func(http.ResponseWriter, *http.Request, Form)) httpx.Route {
	serve := func(w http.ResponseWriter, r *http.Request) {
		if h.refusedAsCrossOrigin(w, r) {
			return
		}
		if form, ok := ReadForm(w, r); ok {
			press(w, r, form)
		}
	}
	return httpx.Route{Handler: http.HandlerFunc(serve), Unreadable: unreadableBody, Unavailable: standbyFailure(
		"Your choice may or may not have counted",
		"Open the request again in a moment. It will say how it ended, or let you choose again.")}
}

// standbyFailure is the page that a standby shows when the active relay gives it no answer.
func standbyFailure(title, text string) func(http.ResponseWriter, []byte, int, string) {
	return func(w http.ResponseWriter, body []byte, status int, cause string) {
		form, _ := parseForm(string(body)) // only to hand back what was typed
		WriteResult(w, status, Result{Notice: warning(title, text), Facts: []Fact{{Name: "Cause", Value: cause}}, Typed: form.Reason})
	}
}

// deciding returns the context for a press. A closed tab or a second click must not cut
// off a decision on its way to the guard.
func deciding(r *http.Request) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(r.Context()), decideTimeout)
}
