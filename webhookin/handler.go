// Package webhookin takes Gate's webhook: it verifies it, decodes it, and tells
// Gate with a status what became of it.
package webhookin

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/internal/safetext"
	"gaterelay/relay"
	"gaterelay/signature"
)

// Relay is the part of *relay.Relay that Gate may use.
type Relay interface {
	Submit(ctx context.Context, s relay.Submission) (relay.Receipt, error)
}

// Handler serves the webhook. Nothing is parsed until the secret is proved, and nothing is
// submitted unless its links are Gate's. A 2xx tells Gate to go on waiting, so it is sent
// only once the Relay has taken responsibility for the request. Every exported field but Timeout is required.
type Handler struct {
	Relay Relay
	Auth  *Authenticator
	// Allows reports whether a link lies at one of Gate's addresses.
	Allows func(link string) bool
	// OwnPage is set when people decide on the relay's page, so that every
	// payload must say how to forward a decision.
	OwnPage bool
	// Timeout is how long Gate is expected to wait for an answer, or zero if that is unknown.
	// The payload does not say: its expiresAt is only the link's.
	Timeout time.Duration
	// ReceivedAt says when a call first reached any relay; a standby may have held it.
	ReceivedAt func(*http.Request) time.Time
	Log        *slog.Logger
}

// Mount routes Gate's webhook to h. A trailing slash is served and not redirected,
// because .NET would follow a redirect with a GET.
func Mount(router *mux.Router, h http.Handler) {
	// A webhook that comes twice has one id, and makes one request.
	route := httpx.Route{Handler: h, Repeatable: true, AnswerWithin: relay.DeliveryBudget}
	router.Handle("/gate", route).Methods(http.MethodPost)
	router.Handle("/gate/", route).Methods(http.MethodPost)
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	receivedAt := h.ReceivedAt(r)
	body, proof, ok := h.Auth.Authenticate(w, r)
	if !ok {
		return
	}
	s, err := Decode(body)
	if err == nil && h.OwnPage && len(s.Outcomes) == 0 {
		err = errors.New("the relay's own page needs decisionUrl, token and outcomes, for a POST")
	}
	if err != nil {
		h.refuse(w, s.ID, http.StatusBadRequest, err.Error())
		return
	}
	if cause := h.checkLinks(s.Secrets); cause != "" {
		h.refuse(w, s.ID, http.StatusUnprocessableEntity, cause)
		return
	}

	s.ReceivedAt = receivedAt
	if h.Timeout > 0 {
		s.GivesUpAt = receivedAt.Add(h.Timeout)
	}
	s.Secrets.Inbound = inbound(proof)
	receipt, err := h.Relay.Submit(r.Context(), s)
	if err != nil {
		if errors.Is(err, relay.ErrUnavailable) {
			w.Header().Set("Retry-After", "1")
		}
		h.refuse(w, s.ID, statusOf(err), err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if receipt == relay.ReceiptQueued {
		w.WriteHeader(http.StatusAccepted)
	}
	_, _ = io.WriteString(w, `{"status":"`+string(receipt)+"\"}\n")
}

// inbound says how the webhook proved the secret, so that a decision can send it back the
// same way. An HMAC shows no way in which to send the secret itself.
func inbound(proof signature.Proof) *approval.Inbound {
	way := approval.Inbound{Secret: proof.Secret}
	switch proof.Form {
	case signature.Bare:
		way.Header = proof.Header
	case signature.Bearer:
		way.Header, way.Scheme = proof.Header, "Bearer"
	}
	return &way
}

// statusOf maps the Relay's errors to statuses. Gate retries a 5xx, so an error that
// another try cannot cure gets a 4xx.
func statusOf(err error) int {
	switch {
	case errors.Is(err, relay.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, relay.ErrExpired):
		return http.StatusUnprocessableEntity
	case errors.Is(err, relay.ErrRefused):
		return http.StatusFailedDependency
	}
	return http.StatusServiceUnavailable
}

// checkLinks says which link lies outside Gate's addresses, or returns "" if none does.
func (h *Handler) checkLinks(s approval.Secrets) string {
	var field, link string
	switch {
	case !h.Allows(s.ReviewURL):
		field, link = "reviewUrl", s.ReviewURL
	case s.DecisionURL != "" && !h.Allows(s.DecisionURL):
		field, link = "decisionUrl", s.DecisionURL
	default:
		return ""
	}
	return field + " (at " + Origin(link) + ") is not a plain link under RELAY_GATE_URL, which must list Gate's PublicBaseAddress"
}

// Origin is the part of a link that is safe to print: its scheme and host.
func Origin(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.Host == "" {
		return "no host"
	}
	return safetext.Flat(strings.ToLower(u.Scheme + "://" + u.Host))
}

func (h *Handler) refuse(w http.ResponseWriter, id string, status int, cause string) {
	h.Log.Warn("refused a webhook", "id", id, "status", status, "cause", cause)
	httpx.WriteProblem(w, status, cause)
}
