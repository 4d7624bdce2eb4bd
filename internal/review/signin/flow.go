package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/httpx"
	"gaterelay/internal/seal"
)

// CallbackPath follows the public URL in the redirect URI to register with the provider.
const CallbackPath = "/review/callback"

const (
	// readingTime is the least of a session that must be left when a page opens, so that
	// it does not end between reading and deciding.
	readingTime = 15 * time.Minute
	// signedOutCookie makes the next sign-in ask for an account. The provider still knows
	// the person, and would otherwise undo a sign-out without a word.
	signedOutCookie = "relay_signed_out"
	signedOutLife   = 30 * 24 * time.Hour
)

// The ways in which Finish can fail without the provider or the visitor being at fault.
var (
	// ErrOtherBrowser means that the relay cannot tell where the visitor wanted to go.
	ErrOtherBrowser = Refusal("This sign-in began in another browser, or this one blocks cookies. " +
		"A chat app's own browser often hands over to another.")
	// ErrNoAccountChooser asks the caller to Begin again with Reauthenticate.
	ErrNoAccountChooser = errors.New("the provider cannot offer a choice of accounts")
)

// Config is what a Flow needs, whichever provider it uses.
type Config struct {
	ClientID     string
	ClientSecret string
	PublicURL    string
	SealKey      string
	HTTP         *http.Client
	// Approvers lists the approvers of every route in use, in the policy or on an open
	// request. Sign-in looks into no group but those. It is called for every page.
	Approvers func() []string
}

// Flow signs people in by OAuth's authorisation code flow, and remembers them for an
// hour. All its state is sealed in cookies and URLs, so a sign-in that began on one
// relay finishes on any other with the same key. It is safe for concurrent use.
type Flow struct {
	client   *client
	provider provider
	cookies  cookies
	sessions sessions
	attempts attempts
}

// provider is what differs between OpenID Connect, Slack and Discord.
type provider interface {
	// authURL is where the visitor goes to sign in.
	authURL(ctx context.Context, a attempt) (string, error)
	// redeem trades the code that the visitor came back with for their account.
	redeem(ctx context.Context, code string, a attempt) (account, error)
	// confirm checks that a visitor with a session still belongs, and adds their chat groups.
	confirm(ctx context.Context, v *Visitor) error
	// check tries the settings without signing anybody in.
	check(ctx context.Context) error
}

// account is what a provider said of a person. Its Groups are all that they are in.
type account struct {
	Visitor
	groupsNotAsked bool    // no route named a group, so the provider may have more to say
	said           []Claim // for the operator's trial
}

// newFlow returns a Flow that lacks only its provider. issuer tells providers apart, and
// settings is how the names of the client's settings begin.
func newFlow(cfg Config, issuer, settings string) (*Flow, error) {
	cfg.PublicURL = strings.TrimRight(cfg.PublicURL, "/")
	var problems []error
	if !isSecureURL(cfg.PublicURL) {
		problems = append(problems, errors.New("sign-in needs RELAY_PUBLIC_URL: an https URL, or http on loopback"))
	}
	if cfg.ClientID == "" || cfg.ClientSecret == "" {
		problems = append(problems, fmt.Errorf("sign-in needs both %[1]s_CLIENT_ID and %[1]s_CLIENT_SECRET", settings))
	}
	if len(cfg.SealKey) < seal.MinKeyLength {
		problems = append(problems, fmt.Errorf("sign-in needs a RELAY_SEAL_KEY of %d characters or more", seal.MinKeyLength))
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	cfg.HTTP = httpx.WithoutRedirects(cfg.HTTP)
	cfg.HTTP.Timeout = providerTimeout // go-oidc fetches keys without our context

	jar := cookies{secure: strings.HasPrefix(strings.ToLower(cfg.PublicURL), "https:")}
	scope := cfg.PublicURL + " " + issuer + " " + cfg.ClientID
	return &Flow{
		client:   &client{Config: cfg, settings: settings},
		cookies:  jar,
		sessions: sessions{jar, seal.New(cfg.SealKey, "sign-in session"), seal.Derive(cfg.SealKey, "sign-in groups"), scope},
		attempts: attempts{jar, seal.New(cfg.SealKey, "sign-in state"), seal.Derive(cfg.SealKey, "sign-in proofs"), scope},
	}, nil
}

// Identify returns who is signed in, or ErrSignedOut. With any other error the Visitor
// says whose session it is, and must not be let in: they have left the workspace or
// server, or the relay cannot tell.
func (f *Flow) Identify(r *http.Request) (Visitor, error) {
	s, ok := f.sessions.get(r)
	if !ok {
		return Visitor{}, ErrSignedOut
	}
	named := f.client.namedGroups()
	// A session that is about to end, or that lacks a group which a route now names, is
	// renewed on a GET, where the person hardly notices. On a POST that would lose a decision.
	if r.Method != http.MethodPost && (time.Since(s.Started) > sessionLife-readingTime || !f.sessions.covers(s, named)) {
		return Visitor{}, ErrSignedOut
	}
	v := f.sessions.visitor(s, named)
	err := f.provider.confirm(r.Context(), &v)
	v.GroupsIncomplete = !f.sessions.covers(s, named) || slices.ContainsFunc(v.Caveats, Caveat.HidesGroups)
	return v, err
}

// Begin returns the provider's URL to send the visitor to. Finish gives returnTo back,
// which must be ASCII and which the provider cannot read.
func (f *Flow) Begin(w http.ResponseWriter, r *http.Request, returnTo string, prompt Prompt) (string, error) {
	if prompt == AnyAccount && f.cookies.get(r, signedOutCookie) != "" {
		prompt = AnotherAccount
	}
	if s, _ := f.sessions.get(r); prompt == AnotherAccount && s.SameAgain {
		prompt = Reauthenticate // this provider seems to ignore the gentler prompt
	}
	return f.provider.authURL(r.Context(), f.attempts.begin(w, r, returnTo, prompt))
}

// Finish handles the provider's redirect to CallbackPath, and starts a session. It returns
// Begin's returnTo even with an error, or "" if this browser did not begin the sign-in.
func (f *Flow) Finish(w http.ResponseWriter, r *http.Request) (returnTo string, err error) {
	callback := r.URL.Query()
	if strings.HasPrefix(callback.Get("state"), trialPrefix) {
		return "", ErrTrial
	}
	current, signedIn := f.sessions.get(r)
	a, ours := f.attempts.resume(r, callback.Get("state"))
	switch {
	case !ours && signedIn:
		return "", nil
	case !ours:
		return "", ErrOtherBrowser
	}

	found, err := f.redeem(r.Context(), callback, a)
	switch {
	case err == nil:
		sameAgain := a.Prompt != AnyAccount && found.Subject == current.Subject
		f.sessions.start(w, found, f.client.namedGroups(), sameAgain)
		if f.cookies.get(r, signedOutCookie) != "" {
			f.cookies.remove(w, signedOutCookie)
		}
	case signedIn && !current.Started.Before(a.Started):
		// The browser has signed in since: this is Back, a reload or a slower tab.
		err = nil
	}
	return a.ReturnTo, err
}

// redeem turns the provider's callback into an account, or says why it holds none.
func (f *Flow) redeem(ctx context.Context, callback url.Values, a attempt) (account, error) {
	switch code := callback.Get("error"); {
	case time.Since(a.Started) > attemptLife:
		return account{}, Refusal("This sign-in took too long.")
	case a.Prompt == AnotherAccount && (code == "invalid_request" || code == "account_selection_required"):
		return account{}, ErrNoAccountChooser
	case code == "invalid_scope":
		return account{}, fmt.Errorf("%w: it answered invalid_scope; allow the client the scopes that it asks for, or list others in RELAY_OIDC_SCOPES", ErrProvider)
	case callback.Has("error") || callback.Get("code") == "":
		return account{}, Refusal("The provider did not sign you in (" + errorCode(code) + ").")
	}
	return f.provider.redeem(ctx, callback.Get("code"), a)
}

// SignOut ends the browser's session at the relay, though not the one at the provider.
func (f *Flow) SignOut(w http.ResponseWriter, r *http.Request) {
	f.sessions.end(w)
	f.attempts.abandon(w, r)
	f.cookies.set(w, signedOutCookie, "1", signedOutLife)
}

// Check tries the client's id and secret with a made-up code, and whatever else sign-in
// depends on that can be tried without a person.
func (f *Flow) Check(ctx context.Context) error { return f.provider.check(ctx) }

// RedirectURI is the address to register with the provider.
func (f *Flow) RedirectURI() string { return f.client.PublicURL + CallbackPath }
