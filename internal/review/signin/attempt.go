package signin

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"gaterelay/internal/seal"
)

const (
	// browserCookie is followed by a few random letters: tabs that open at the same moment
	// each make a cookie, and must not overwrite one another's. Later tabs share one.
	browserCookie = "relay_browser_"
	// attemptLife is how long a person may take at the provider.
	attemptLife = 15 * time.Minute
)

// Prompt says what the provider should ask of someone who is already signed in there.
type Prompt int

// The prompts.
const (
	AnyAccount     Prompt = iota // nothing
	AnotherAccount               // which account to use
	Reauthenticate               // their credentials, where it cannot offer a choice of accounts
)

// attempt is one trip to the provider and back.
type attempt struct {
	Started  time.Time `json:"at"`
	ReturnTo string    `json:"to"`
	Prompt   Prompt    `json:"prompt,omitzero"`

	// The protocol's values. Only the relay can work out the last two from the first.
	state, nonce, verifier string
}

// attempts keeps each attempt in its own OAuth state parameter, so that any number of
// tabs can sign in at once. The state is sealed, and opens only together with a secret
// cookie of the browser that began it. That stops one person's sign-in from being finished
// in another's browser, and keeps the review link in ReturnTo from whoever sees the state.
type attempts struct {
	cookies cookies
	box     *seal.Box
	key     []byte // from which each nonce and verifier is derived
	scope   string // a state made for another relay, provider or client does not open
}

// begin returns a new attempt, and ties it to the browser.
func (s attempts) begin(w http.ResponseWriter, r *http.Request, returnTo string, prompt Prompt) attempt {
	name, secret := browserCookie+rand.Text()[:6], rand.Text()
	if held := s.browserCookies(r); len(held) > 0 {
		name, secret = held[0].Name, held[0].Value
	}
	// It outlasts the attempt, so that someone who comes back late can be led to their link.
	s.cookies.set(w, name, secret, sessionLife)

	a := attempt{Started: time.Now(), ReturnTo: returnTo, Prompt: prompt}
	plain, _ := json.Marshal(a) // returnTo is ASCII
	return s.withState(a, sealText(s.box, plain, s.scope+" "+secret))
}

// resume returns the attempt in a state, however old, if this browser began it.
func (s attempts) resume(r *http.Request, state string) (attempt, bool) {
	for _, cookie := range s.browserCookies(r) {
		var a attempt
		if plain, ok := openText(s.box, state, s.scope+" "+cookie.Value); ok && json.Unmarshal(plain, &a) == nil {
			return s.withState(a, state), true
		}
	}
	return attempt{}, false
}

// abandon makes the browser unable to finish any attempt that it has begun.
func (s attempts) abandon(w http.ResponseWriter, r *http.Request) {
	for _, cookie := range s.browserCookies(r) {
		s.cookies.remove(w, cookie.Name)
	}
}

// withState gives an attempt its state, and the nonce and PKCE verifier that follow from that.
func (s attempts) withState(a attempt, state string) attempt {
	derive := func(purpose string) string {
		return base64.RawURLEncoding.EncodeToString(keyedHash(s.key, purpose+" "+state))
	}
	a.state, a.nonce, a.verifier = state, derive("nonce"), derive("verifier")
	return a
}

// browserCookies returns the browser's secrets, under their names without any "__Host-".
func (s attempts) browserCookies(r *http.Request) (held []http.Cookie) {
	for _, cookie := range r.Cookies() {
		if suffix, ok := strings.CutPrefix(cookie.Name, s.cookies.name(browserCookie)); ok && cookie.Value != "" {
			held = append(held, http.Cookie{Name: browserCookie + suffix, Value: cookie.Value})
		}
	}
	return held
}
