// Package handler is the relay's side of the HTTP door. An agent's shell can read its key, so a
// key can only ask, reaches only its own agent's questions, and never sees a review link.
package handler

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/httpx"
	"gaterelay/internal/longpoll"
	"gaterelay/internal/longpoll/pollserver"
	"gaterelay/relay"
)

// Relay is the part of the engine that a key may use.
type Relay interface {
	pollserver.Engine
	Withdraw(ctx context.Context, id string, terminal approval.Terminal) error
}

// Config is what a Handler needs.
type Config struct {
	Relay Relay
	// AgentOf names the agent that has a key under the policy in force, or returns "".
	AgentOf func(keyHash approval.TokenDigest) string
	// ReceivedAt says when any relay first had a call.
	ReceivedAt func(*http.Request) time.Time
	Log        *slog.Logger
}

// Handler serves /ask. It keeps no state of its own: a question's ID in the engine follows from
// the agent and its own id, so a call may be repeated, even to another relay.
type Handler struct{ cfg Config }

// New returns a Handler.
func New(cfg Config) *Handler { return &Handler{cfg} }

// Mount adds the door's routes to a router.
func (h *Handler) Mount(router *mux.Router) {
	const question = ask.Path + "/{id}"
	// A standby may send any call again. At worst a question that brings no id is asked twice, as it
	// would be if its caller got an error and tried again.
	mount := func(method, path string, serve func(http.ResponseWriter, *http.Request, caller)) {
		router.Handle(path, httpx.Route{Handler: h.verified(serve), Repeatable: true}).Methods(method)
	}
	mount(http.MethodGet, ask.Path, h.identify)
	mount(http.MethodPost, ask.Path, h.post)
	mount(http.MethodGet, question, h.get)
	mount(http.MethodDelete, question, h.withdraw)
}

// IsPoll reports whether a call may be held, for pollserver.EndPolls.
func IsPoll(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, ask.Path+"/")
}

// caller is an agent that has proved its key.
type caller struct {
	agent, key string
	keyHash    approval.TokenDigest
}

// requestID is the engine's ID for one of the caller's own, which no other agent can name.
func (c caller) requestID(id string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", c.agent, id))
	return "q-" + hex.EncodeToString(sum[:12])
}

const noKey = "the Authorization header must be Bearer and a key that the relay's policy knows"

// verified wraps a route, which gets to read nothing before the key is checked.
func (h *Handler) verified(serve func(http.ResponseWriter, *http.Request, caller)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var c caller
		if scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			c.key = strings.TrimSpace(key)
			c.keyHash = sha256.Sum256([]byte(c.key))
			c.agent = h.cfg.AgentOf(c.keyHash)
		}
		if c.key == "" || c.agent == "" {
			h.cfg.Log.Debug("call to /ask without a known key", "remote", r.RemoteAddr)
			pollserver.Unauthorised(w, noKey)
			return
		}
		serve(w, r, c)
	}
}

func (h *Handler) identify(w http.ResponseWriter, _ *http.Request, c caller) {
	pollserver.Reply(w, ask.Identity{Agent: c.agent})
}

func (h *Handler) post(w http.ResponseWriter, r *http.Request, c caller) {
	receivedAt := h.cfg.ReceivedAt(r)
	body, ok := httpx.ReadBody(w, r, httpx.MaxBody)
	if !ok {
		return
	}
	asked, err := decode(body)
	if err != nil {
		httpx.WriteProblem(w, http.StatusBadRequest, err.Error())
		return
	}
	named := asked.ID != ""
	if !named {
		asked.ID = rand.Text()
	}
	submission := c.submission(asked, receivedAt)
	submission.NamedByAgent = named
	if _, err := h.cfg.Relay.Submit(r.Context(), submission); err != nil {
		h.fail(w, r, c, err)
		return
	}
	status, err := pollserver.Poll(r, h.cfg.Relay, submission.ID, 0)
	switch {
	case err != nil && named:
		h.fail(w, r, c, err)
		return
	case err != nil: // the question is stored, and its caller could not repeat it without the id
		status = approval.Status{State: approval.Open}
	}
	h.answer(w, c, asked.ID, status)
}

func (h *Handler) get(w http.ResponseWriter, r *http.Request, c caller) {
	hold := longpoll.Hold
	if query := r.URL.Query(); query.Has("wait") {
		seconds, err := strconv.ParseUint(query.Get("wait"), 10, 32)
		if err != nil {
			httpx.WriteProblem(w, http.StatusBadRequest, "wait must be a whole number of seconds, from 0 to 20")
			return
		}
		hold = min(hold, time.Duration(seconds)*time.Second)
	}
	h.poll(w, r, c, hold)
}

// terminals are what each cause says of the agent's own prompt.
var terminals = map[ask.Cause]approval.Terminal{
	ask.AnsweredAtTerminal: approval.AnsweredAtTerminal,
	ask.RanAtTerminal:      approval.RanAtTerminal,
}

func (h *Handler) withdraw(w http.ResponseWriter, r *http.Request, c caller) {
	cause := ask.Cause(r.URL.Query().Get("cause"))
	if cause != "" && !slices.Contains(ask.Causes, cause) {
		httpx.WriteProblem(w, http.StatusBadRequest, fmt.Sprintf("cause must be one of %q", ask.Causes))
		return
	}
	if err := h.cfg.Relay.Withdraw(r.Context(), c.requestID(pathID(r)), terminals[cause]); err != nil {
		h.fail(w, r, c, err)
		return
	}
	h.poll(w, r, c, 0)
}

// pathID returns the id in a call's path. One that is badly escaped names no question.
func pathID(r *http.Request) string {
	id, _ := url.PathUnescape(mux.Vars(r)["id"])
	return id
}

func (h *Handler) poll(w http.ResponseWriter, r *http.Request, c caller, hold time.Duration) {
	id := pathID(r)
	status, err := pollserver.Poll(r, h.cfg.Relay, c.requestID(id), hold)
	if err != nil {
		h.fail(w, r, c, err)
		return
	}
	h.answer(w, c, id, status)
}

// answer tells nothing to a key that was revoked while its call was held.
func (h *Handler) answer(w http.ResponseWriter, c caller, id string, status approval.Status) {
	if h.cfg.AgentOf(c.keyHash) != c.agent {
		pollserver.Unauthorised(w, noKey)
		return
	}
	pollserver.Reply(w, answerFor(id, status))
}

func (h *Handler) fail(w http.ResponseWriter, r *http.Request, c caller, err error) {
	status, detail := http.StatusFailedDependency, err.Error()+"; nobody was asked, and asking again takes a new id"
	switch {
	case pollserver.MayPass(r, err):
		pollserver.Unavailable(w, err)
		return
	case errors.Is(err, relay.ErrNotFound):
		httpx.WriteProblem(w, http.StatusNotFound, "this agent has no question with that id")
		return
	case errors.Is(err, relay.ErrConflict), errors.Is(err, relay.ErrSpent):
		status, detail = http.StatusConflict, err.Error()+"; give each call an id of its own"
	case errors.Is(err, relay.ErrFull):
		status, detail = http.StatusTooManyRequests, err.Error()
	}
	h.cfg.Log.Warn("refused a question at /ask", "agent", c.agent, "cause", err)
	httpx.WriteProblem(w, status, detail)
}
