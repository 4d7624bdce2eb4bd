package server

import (
	"net/http"

	"github.com/gorilla/mux"

	door "gaterelay/internal/ask/handler"
	"gaterelay/internal/httpx"
	"gaterelay/internal/review"
	"gaterelay/internal/server/standby"
	wardcell "gaterelay/internal/wardcell/handler"
	"gaterelay/webhookin"
)

// routes are what the active relay serves. A guard without a secret is still routed,
// so that its caller is told 401 and not 404. With an empty engine they cannot be served,
// but still tell a standby what each declares.
func (s *Server) routes(engine *engine) *mux.Router {
	cfg, router := s.cfg, NewRouter()
	webhookin.Mount(router, s.metrics.CountWebhooks(&webhookin.Handler{
		Relay:      engine,
		Auth:       s.webhookAuth,
		Allows:     cfg.GateAddresses.Allows,
		OwnPage:    cfg.GateOwnPage,
		Timeout:    cfg.GateTimeout,
		ReceivedAt: standby.ReceivedAt,
		Log:        s.log,
	}))
	wardcell.New(wardcell.Config{
		Relay:      polledEngine{engine.Relay, engine.wardcell},
		Verifier:   s.pluginAuth,
		Timeout:    cfg.WardcellTimeout,
		ReceivedAt: standby.ReceivedAt,
		Log:        s.log,
	}).Mount(router)
	door.New(door.Config{
		Relay:      polledEngine{engine.Relay, engine.door},
		AgentOf:    s.agentOf,
		ReceivedAt: standby.ReceivedAt,
		Log:        s.log,
	}).Mount(router)
	review.NewHandler(review.Config{Relay: engine, PublicURL: cfg.PublicURL, SignIn: s.signIn, Log: s.log}).Mount(router)
	return router
}

// isPoll reports whether a call is one that may be held until its question is answered.
func isPoll(r *http.Request) bool { return wardcell.IsPoll(r) || door.IsPoll(r) }

// NewRouter returns an empty router whose refusals are problem documents. It never
// redirects, not even to clean a path.
func NewRouter() *mux.Router {
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	router.NotFoundHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		httpx.Refuse(w, http.StatusNotFound, "nothing is served here; Gate's WebhookUri ends in /gate, and other agents POST to /ask")
	})
	router.MethodNotAllowedHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		httpx.Refuse(w, http.StatusMethodNotAllowed, "this method is not served here; guards POST")
	})
	return router
}
