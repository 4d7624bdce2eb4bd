// Package handler is the relay's side of the wardcell plugin's calls. A caller
// can ask and hear the answer, but never sees a review link. Nothing here logs,
// resolves or dials a destination.
package handler

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/internal/longpoll"
	"gaterelay/internal/longpoll/pollserver"
	"gaterelay/internal/wardcell"
	"gaterelay/relay"
	"gaterelay/signature"
)

// shortPoll is the wait for a caller who needs a prompt reply.
const shortPoll = 250 * time.Millisecond

// Relay is the part of the engine that a plugin may use.
type Relay interface {
	pollserver.Engine
	EndRun(ctx context.Context, run string) error
}

// Config is what a Handler needs.
type Config struct {
	Relay    Relay
	Verifier *signature.Verifier
	// Timeout is how long a question may stay unanswered.
	Timeout time.Duration
	// ReceivedAt says when any relay first had a call.
	ReceivedAt func(*http.Request) time.Time
	Log        *slog.Logger
}

// Handler serves the routes under /wardcell/. It keeps no state of its own: a question's
// ID follows from the plugin's ticket, so any call may be repeated, even to another relay.
type Handler struct{ cfg Config }

// New returns a Handler.
func New(cfg Config) *Handler { return &Handler{cfg} }

// Mount adds the plugin's routes to a router.
func (h *Handler) Mount(router *mux.Router) {
	// Each call names its question or run, so one that comes twice does nothing new.
	mount := func(path string, serve http.HandlerFunc) {
		router.Handle(path, httpx.Route{Handler: serve, Repeatable: true}).Methods(http.MethodPost)
	}
	mount(wardcell.PathAsk, verified(h, h.ask))
	mount(wardcell.PathWait, verified(h, h.wait))
	mount(wardcell.PathEnd, verified(h, h.end))
}

// IsPoll reports whether a call may be held, for pollserver.EndPolls.
func IsPoll(r *http.Request) bool { return r.URL.Path == wardcell.PathWait }

// verified wraps a route: it checks the secret, and only then reads the JSON body as a Call.
func verified[Call interface{ HasKey() bool }](h *Handler, serve func(http.ResponseWriter, *http.Request, Call)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, ok := h.cfg.Verifier.Header(r.Header); !ok {
			h.cfg.Log.Debug("wardcell call without the secret", "remote", r.RemoteAddr)
			pollserver.Unauthorised(w, "the Authorization header does not hold RELAY_WARDCELL_SECRET")
			return
		}
		body, ok := httpx.ReadBody(w, r, wardcell.MaxMessage)
		if !ok {
			return
		}
		var call Call
		if json.Unmarshal(body, &call) != nil || !call.HasKey() {
			httpx.WriteProblem(w, http.StatusBadRequest, "the call is unreadable or has no run key; use the wardcell-plugin of this relay's release")
			return
		}
		serve(w, r, call)
	}
}

func (h *Handler) ask(w http.ResponseWriter, r *http.Request, call wardcell.Ask) {
	receivedAt := h.cfg.ReceivedAt(r)
	question, err := newQuestion(call, receivedAt.Add(h.cfg.Timeout))
	if err != nil {
		h.fail(w, r, call.Ticket, err)
		return
	}
	receipt, err := h.cfg.Relay.Submit(r.Context(), relay.Submission{Question: question, ReceivedAt: receivedAt})
	switch {
	case err != nil:
		h.fail(w, r, call.Ticket, err)
	case receipt == relay.ReceiptDecided:
		h.poll(w, r, call.Ticket, shortPoll)
	default:
		pollserver.Reply(w, wardcell.Reply{Waiting: true})
	}
}

func (h *Handler) wait(w http.ResponseWriter, r *http.Request, call wardcell.Wait) {
	limit := longpoll.Hold
	if call.Probe {
		limit = shortPoll
	}
	h.poll(w, r, call.Ticket, limit)
}

func (h *Handler) end(w http.ResponseWriter, r *http.Request, run wardcell.Run) {
	if err := h.cfg.Relay.EndRun(r.Context(), runID(run)); err != nil {
		pollserver.Unavailable(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// poll replies with the answer as soon as there is one, or with "waiting" at the limit.
func (h *Handler) poll(w http.ResponseWriter, r *http.Request, ticket wardcell.Ticket, limit time.Duration) {
	status, err := pollserver.Poll(r, h.cfg.Relay, questionID(ticket), limit)
	switch {
	case errors.Is(err, relay.ErrNotFound):
		h.fail(w, r, ticket, errForgotten)
	case err != nil:
		h.fail(w, r, ticket, err)
	case status.State != approval.Open:
		pollserver.Reply(w, wardcell.Reply{Answer: new(answerFor(status))})
	default:
		pollserver.Reply(w, wardcell.Reply{Waiting: true})
	}
}

var errForgotten = errors.New("the relay no longer knows this question")

// fail answers 503 if calling again could help, and otherwise refuses the question.
func (h *Handler) fail(w http.ResponseWriter, r *http.Request, ticket wardcell.Ticket, cause error) {
	if pollserver.MayPass(r, cause) {
		pollserver.Unavailable(w, cause)
		return
	}
	h.cfg.Log.Warn("refused a wardcell question", "id", questionID(ticket), "cause", cause)
	pollserver.Reply(w, wardcell.Reply{Answer: new(wardcell.Refusal(cause.Error()))})
}
