// Package standby lets any relay take any call. The active relay serves it; the
// others pass it on, and hold it while a new one takes over.
package standby

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gorilla/mux"
	"golang.org/x/time/rate"

	"gaterelay/internal/httpx"
	"gaterelay/internal/seal"
	"gaterelay/relay"
	"gaterelay/relay/schedule"
)

const (
	retryEvery = 25 * time.Millisecond
	// outageHold is how long a call waits when no takeover can be under way.
	outageHold = 500 * time.Millisecond

	// Bodies over smallBody share maxHeldBytes, so a flood of them crowds out no ordinary call.
	smallBody    = 16 << 10
	maxHeldBytes = 32 << 20
)

var (
	errNoneActive = errors.New("no relay is active")
	errNoDatabase = errors.New("the relay's database is not available")
)

// Config is what a Handler needs.
type Config struct {
	SealKey        string // the same on every relay
	AdvertiseURL   string // this relay's own
	IdentityHeader string // optional: where an authenticating proxy names the person
	// Leader returns the active relay's URL, or "" during a takeover. It is nil
	// where there can be no other relay.
	Leader func(context.Context) (string, error)
	// Routes are the active relay's routes. They are only matched, never served, to learn
	// what the httpx.Route of a call declares.
	Routes *mux.Router
	HTTP   *http.Client // only its Transport is used
	Log    *slog.Logger
}

// Handler takes every call but the health checks. While this relay is active, it serves
// them with the handler given to Activate. Otherwise it forwards each to the active relay,
// with a signed header that vouches for the caller's address, and tries again for a few
// seconds while there is none. It is safe for concurrent use.
type Handler struct {
	self      string // this relay's advertised URL
	routes    *mux.Router
	leader    *leaderCache // nil without Config.Leader
	signer    signer
	transport http.RoundTripper
	log       *slog.Logger
	warnings  rate.Sometimes

	active    atomic.Pointer[http.Handler]
	heldBytes atomic.Int64 // in the large bodies of calls that are being held
}

// NewHandler returns a Handler that is not active.
func NewHandler(cfg Config) *Handler {
	h := &Handler{
		self:      cfg.AdvertiseURL,
		routes:    cmp.Or(cfg.Routes, mux.NewRouter()),
		signer:    signer{key: seal.Derive(cfg.SealKey, "forwarding"), identityHeader: cfg.IdentityHeader},
		transport: http.DefaultTransport,
		log:       cmp.Or(cfg.Log, slog.New(slog.DiscardHandler)),
		warnings:  rate.Sometimes{Interval: 10 * time.Second},
	}
	if cfg.HTTP != nil && cfg.HTTP.Transport != nil {
		h.transport = cfg.HTTP.Transport
	}
	if cfg.Leader != nil {
		h.leader = newLeaderCache(cfg.Leader)
	}
	return h
}

// Activate serves calls with local from now on, those being held included. An answer
// of 503 with Retry-After tells the Handler that local has stopped, and that the call
// may be repeated.
func (h *Handler) Activate(local http.Handler) { h.active.Store(&local) }

// Deactivate stops new calls from reaching the handler. Those under way go on.
func (h *Handler) Deactivate() { h.active.Store(nil) }

type receivedKey struct{}

// ReceivedAt returns when any relay first had the call. For one that was neither
// held nor forwarded that is now, so ask before reading the body.
func ReceivedAt(r *http.Request) time.Time {
	if at, ok := r.Context().Value(receivedKey{}).(time.Time); ok {
		return at
	}
	return time.Now()
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, forwarded := r.Header[proofHeader]; forwarded {
		h.serveForwarded(w, r)
		return
	}
	local := h.active.Load()
	if local != nil && h.leader == nil {
		(*local).ServeHTTP(w, r)
		return
	}
	received := time.Now()
	if local != nil {
		var answered bool
		r, answered = tryUnread(*local, w, r)
		if answered {
			return
		}
	}
	route := h.declared(r)
	if route.Unreadable == nil {
		route.Unreadable = httpx.WriteProblem
	}
	body, ok := httpx.ReadUnverifiedBody(w, r, route.Unreadable)
	if !ok {
		return
	}
	held := call{Request: r, body: body, received: received, route: route}
	if size := int64(len(body)); size > smallBody {
		inAll := h.heldBytes.Add(size)
		defer h.heldBytes.Add(-size)
		if inAll > maxHeldBytes {
			held.fail(w, http.StatusServiceUnavailable, "too many large calls are waiting for the active relay")
			return
		}
	}
	h.hold(w, held)
}

// declared returns what the route of a request declares, if it has one.
func (h *Handler) declared(r *http.Request) httpx.Route {
	var match mux.RouteMatch
	if !h.routes.Match(r, &match) || match.Route == nil {
		return httpx.Route{}
	}
	route, _ := match.Route.GetHandler().(httpx.Route) // match.Handler may be wrapped in middleware
	return route
}

// hold tries a call again and again, until it is answered or out of time.
func (h *Handler) hold(w http.ResponseWriter, c call) {
	databaseSeen := time.Now()
	for {
		err := h.try(w, c)
		if err == nil {
			return
		} else if !errors.Is(err, errNoDatabase) {
			databaseSeen = time.Now()
		}
		if !schedule.Pause(c.Context(), retryEvery) {
			c.fail(w, http.StatusServiceUnavailable, "the call was cancelled")
			return
		}
		if time.Since(databaseSeen) >= outageHold || time.Since(c.received) >= relay.DeliveryBudget {
			h.warn("gave up on a held call", err.Error())
			c.fail(w, http.StatusServiceUnavailable, err.Error())
			return
		}
	}
}

// try serves a call here, or forwards it. With an error, which is fit to show the caller,
// it has written nothing.
func (h *Handler) try(w http.ResponseWriter, c call) error {
	if local := h.active.Load(); local != nil {
		if h.leader == nil { // no other relay could give a better answer
			(*local).ServeHTTP(w, c.request())
		} else if !tryLocal(*local, w, c.request()) {
			return errNoneActive
		}
		return nil
	}
	switch leader, err := h.leader.get(); {
	case err != nil:
		return errNoDatabase
	case leader == "", leader == h.self:
		return errNoneActive
	default:
		return h.forward(w, c, leader)
	}
}

// serveForwarded never holds or forwards: the relay that took the call does the retrying.
func (h *Handler) serveForwarded(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	refuse := func(err error) {
		h.warn("refused a forwarded call", err.Error())
		httpx.Refuse(w, http.StatusForbidden, err.Error())
	}
	claim, err := h.signer.verify(r)
	if err != nil {
		refuse(err)
		return
	}
	body, ok := httpx.ReadBody(w, r, httpx.MaxBody)
	if !ok {
		return
	}
	if !claim.covers(body) {
		refuse(errBadProof)
		return
	}
	local := h.active.Load()
	if local == nil {
		w.Header().Set("Retry-After", "1")
		httpx.WriteProblem(w, http.StatusServiceUnavailable, "this relay is not the active one")
		return
	}
	original := call{Request: r, body: body, received: arrived.Add(-claim.Held)}.request()
	original.RemoteAddr, original.Host = claim.Peer, claim.Host
	original.Header = r.Header.Clone()
	original.Header.Del(proofHeader)
	(*local).ServeHTTP(w, original)
}

func (h *Handler) warn(what, cause string) {
	h.warnings.Do(func() { h.log.Warn(what, "cause", cause) })
}
