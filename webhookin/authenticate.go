package webhookin

import (
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"gaterelay/internal/httpx"
	"gaterelay/signature"
)

// Authenticator accepts only the webhooks that prove the shared secret. It reads a body
// before that proof only where a header could be the body's HMAC. Since anybody can
// cause a refusal, it logs refusals at a bounded rate. It is safe for concurrent use.
type Authenticator struct {
	verifier      *signature.Verifier
	log           *slog.Logger
	refusalLog    *rate.Limiter
	logFirstProof sync.Once
}

// NewAuthenticator returns an Authenticator. It logs the header of the first proof,
// which is how an operator learns the name that Gate uses.
func NewAuthenticator(verifier *signature.Verifier, log *slog.Logger) *Authenticator {
	return &Authenticator{verifier: verifier, log: log, refusalLog: rate.NewLimiter(rate.Every(10*time.Second), 5)}
}

// Authenticate returns the body of a verified webhook. Otherwise it has answered the
// request, and reports false.
func (a *Authenticator) Authenticate(w http.ResponseWriter, r *http.Request) (body []byte, proof signature.Proof, ok bool) {
	proof, proved := a.verifier.Header(r.Header)
	switch {
	case proved:
		if body, ok = httpx.ReadBody(w, r, httpx.MaxBody); !ok {
			return nil, proof, false
		}
	case a.verifier.MaybeSigned(r.Header):
		if body, ok = httpx.ReadUnverifiedBody(w, r, httpx.WriteProblem); !ok {
			return nil, proof, false
		}
		proof, proved = a.verifier.Body(r.Header, body)
	}
	if !proved {
		a.refuse(w, r)
		return nil, proof, false
	}
	a.logFirstProof.Do(func() { a.log.Info("Gate's secret verified", "header", proof.Header) })
	return body, proof, true
}

func (a *Authenticator) refuse(w http.ResponseWriter, r *http.Request) {
	if a.refusalLog.Allow() {
		a.log.Warn("refused a webhook without proof of the shared secret", "from", r.RemoteAddr, "headers", HeaderNames(r.Header))
	}
	httpx.Refuse(w, http.StatusUnauthorized, "no header proves the shared secret: Gate's SharedSecret must equal RELAY_GATE_SECRET")
}

// HeaderNames lists a request's headers for a log: never a value, and of bounded size.
func HeaderNames(h http.Header) []string {
	const most, longest = 40, 60
	names := slices.Sorted(maps.Keys(h))
	names = names[:min(len(names), most)]
	for i, name := range names {
		names[i] = name[:min(len(name), longest)]
	}
	return names
}
