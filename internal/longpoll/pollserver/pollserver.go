// Package pollserver is what the handlers for wardcell's plugin and for the HTTP door have in
// common: holding a poll, sending its caller to another relay at a stop, and answering.
package pollserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/relay"
)

// Engine is what every asker that polls needs: the Submit of a *relay.Relay, and the Await of
// its *pollguard.Guard.
type Engine interface {
	Submit(ctx context.Context, s relay.Submission) (relay.Receipt, error)
	Await(ctx context.Context, id string) (approval.Status, error)
}

// Poll returns how a question stands as soon as it has closed, or else after hold.
func Poll(r *http.Request, engine Engine, id string, hold time.Duration) (approval.Status, error) {
	ctx, cancel := context.WithTimeout(r.Context(), hold)
	defer cancel()
	status, err := engine.Await(ctx, id)
	if err == nil && status.Open() && r.Context().Err() != nil {
		return status, fmt.Errorf("%w: it is stopping", relay.ErrUnavailable)
	}
	return status, err
}

// EndPolls cuts the calls for which isPoll holds short once stopping is closed, which sends their
// askers to another relay. It goes in front of any forwarding, where a poll would also hold up a stop.
func EndPolls(stopping <-chan struct{}, isPoll func(*http.Request) bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isPoll(r) {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			go func() {
				select {
				case <-stopping:
					cancel()
				case <-ctx.Done():
				}
			}()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

// MayPass reports whether a call that failed could succeed if it were made again.
func MayPass(r *http.Request, err error) bool {
	return errors.Is(err, relay.ErrUnavailable) || r.Context().Err() != nil
}

// Unavailable tells the asker, or a standby in between, to call again.
func Unavailable(w http.ResponseWriter, cause error) {
	w.Header().Set("Retry-After", "1")
	httpx.WriteProblem(w, http.StatusServiceUnavailable, cause.Error())
}

// Unauthorised refuses a call without reading its body.
func Unauthorised(w http.ResponseWriter, detail string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	httpx.Refuse(w, http.StatusUnauthorized, detail)
}

// Reply answers with JSON, which no cache may give to another caller or a later poll.
func Reply[Body any](w http.ResponseWriter, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(body)
}

// RefusalReason is what the agent hears of why it was refused: what a person typed, or which
// rule it was.
func RefusalReason(d *approval.Decision) string {
	if d.Reason == "" && d.Rule != "" {
		return "refused by the relay's rule " + d.Rule
	}
	return d.Reason
}
