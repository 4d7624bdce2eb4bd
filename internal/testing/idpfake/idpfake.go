// Package idpfake has strict stand-ins for the services that people sign in with: an
// OpenID Connect provider that can take any vendor's shape, Slack and Discord. Each is an
// http.Handler that starts no goroutine, so it works in a synctest bubble too.
package idpfake

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The one client that every fake knows.
const (
	ClientID     = "1100000000000000001"
	ClientSecret = "the-client-secret"
)

// Claims is a JSON object.
type Claims map[string]any

// Person is who signs in, and what the provider says of them.
type Person struct {
	Subject string
	// Token is added to the ID token, in place of any standard claim of the same name.
	Token Claims
	// UserInfo is added to the answer of UserInfo, or of Discord's /users/@me.
	UserInfo Claims
}

// Server is the part that all the fakes share: an OAuth authorisation server. It fails
// the test on any call that a correct client would not make.
type Server struct {
	t           testing.TB
	redirectURI string
	routes      *http.ServeMux

	mu          sync.Mutex // held while any route is served
	next        Person
	interactive bool
	lastQuery   url.Values
	codes       map[string]grant
	tokens      map[string]grant
	failures    map[string]http.HandlerFunc
	calls       []string
	heard       strings.Builder
}

// grant is one person's consent to one authorisation request.
type grant struct {
	Person
	query url.Values
}

func newServer(t testing.TB, redirectURI string) *Server {
	signingKey() // which is slow to make, and must not be made while a client's time limit runs
	return &Server{
		t: t, redirectURI: redirectURI, routes: http.NewServeMux(),
		codes: map[string]grant{}, tokens: map[string]grant{}, failures: map[string]http.HandlerFunc{},
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true) // a body that breaks off fails in the route too
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard.Write(dump)
	s.calls = append(s.calls, r.URL.Path)
	for part, fail := range s.failures {
		if strings.Contains(r.URL.Path, part) {
			fail(w, r)
			return
		}
	}
	s.routes.ServeHTTP(w, r)
}

// Or serves the fake's own paths, and leaves the rest to another handler, such as a
// fake of the same platform's messages.
func (s *Server) Or(other http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := s.routes.Handler(r); pattern == "" {
			other.ServeHTTP(w, r)
		} else {
			s.ServeHTTP(w, r)
		}
	})
}

func (s *Server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// SignInAs says who signs in from now on.
func (s *Server) SignInAs(p Person) { s.locked(func() { s.next = p }) }

// ShowPage makes the fake stop at a page with a link, #continue, where it would have
// redirected at once. A browser's Back button then has somewhere to go.
func (s *Server) ShowPage() { s.locked(func() { s.interactive = true }) }

// Fail answers every path that holds part with a status and a body. Status 0 ends that.
func (s *Server) Fail(part string, status int, body string) {
	s.locked(func() {
		s.failures[part] = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if status == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "30")
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
		if status == 0 {
			delete(s.failures, part)
		}
	})
}

// Asked returns a parameter of the latest authorisation request.
func (s *Server) Asked(name string) (value string) {
	s.locked(func() { value = s.lastQuery.Get(name) })
	return value
}

// Calls counts the calls so far whose path holds part.
func (s *Server) Calls(part string) (n int) {
	s.locked(func() {
		n = len(slices.DeleteFunc(slices.Clone(s.calls), func(path string) bool { return !strings.Contains(path, part) }))
	})
	return n
}

// Heard reports whether any request so far held a text, in its URL, headers or body.
func (s *Server) Heard(text string) (found bool) {
	s.locked(func() { found = strings.Contains(s.heard.String(), text) })
	return found
}

// authorize answers an authorisation request. vet returns an OAuth error code to refuse it with, or "".
func (s *Server) authorize(vet func(query url.Values) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		s.lastQuery = query
		if query.Get("client_id") != ClientID || query.Get("redirect_uri") != s.redirectURI ||
			query.Get("response_type") != "code" || query.Get("state") == "" {
			s.t.Errorf("a bad authorisation request: %s", r.URL)
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		answer := url.Values{"state": {query.Get("state")}}
		if refusal := vet(query); refusal != "" {
			answer.Set("error", refusal)
		} else {
			answer.Set("code", rand.Text())
			s.codes[answer.Get("code")] = grant{s.next, query}
		}
		callback := s.redirectURI + "?" + answer.Encode()
		if s.interactive {
			fmt.Fprintf(w, `<!doctype html><title>Sign in</title><a id="continue" href="%s">Continue</a>`, html.EscapeString(callback))
			return
		}
		http.Redirect(w, r, callback, http.StatusFound)
	}
}

// redeem spends a code, and returns its grant and an access token, or else an OAuth error code.
func (s *Server) redeem(r *http.Request) (g grant, accessToken, refusal string) {
	if r.Header.Get("Content-Type") != "application/x-www-form-urlencoded" || r.PostFormValue("grant_type") != "authorization_code" {
		s.t.Errorf("a bad token request: %s %v", r.Header.Get("Content-Type"), r.PostForm)
		return g, "", "invalid_request"
	}
	id, secret, _ := r.BasicAuth()
	if cmp.Or(id, r.PostFormValue("client_id")) != ClientID || cmp.Or(secret, r.PostFormValue("client_secret")) != ClientSecret {
		return g, "", "invalid_client"
	}
	g, issued := s.codes[r.PostFormValue("code")]
	delete(s.codes, r.PostFormValue("code"))
	proof := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	if challenge := g.query.Get("code_challenge"); !issued || r.PostFormValue("redirect_uri") != s.redirectURI ||
		challenge != "" && challenge != base64.RawURLEncoding.EncodeToString(proof[:]) {
		return g, "", "invalid_grant"
	}
	accessToken = "user-token-" + rand.Text()
	s.tokens[accessToken] = g
	return g, accessToken, ""
}

// bearer returns the grant whose access token a request carries.
func (s *Server) bearer(r *http.Request) (grant, bool) {
	g, ok := s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	return g, ok
}

func writeJSON(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
