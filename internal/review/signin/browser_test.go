package signin_test

import (
	"errors"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"gaterelay/internal/review/signin"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/idpfake"
)

const (
	publicURL   = "https://relay.example.com/prefix"
	redirectURI = publicURL + "/review/callback"
	issuer      = "https://login.example.com"
	ana         = "ana@example.com"
)

type claims = idpfake.Claims

var verifiedAna = idpfake.Person{Subject: "1", Token: claims{"email": "Ana@Example.com", "email_verified": true}}

// browser carries cookies between a Flow and a fake provider. All calls stay in memory,
// whatever host they name.
type browser struct {
	t         testing.TB
	idp       *idpfake.Server
	cfg       signin.Config
	flow      *signin.Flow
	jar       http.CookieJar
	approvers []string
}

func newBrowser(t testing.TB, idp *idpfake.Server, approvers ...string) *browser {
	b := &browser{t: t, idp: idp, approvers: approvers}
	b.jar, _ = cookiejar.New(nil)
	b.cfg = signin.Config{
		ClientID: idpfake.ClientID, ClientSecret: idpfake.ClientSecret, PublicURL: publicURL, SealKey: strings.Repeat("k", 32),
		HTTP: chatfake.Client(idp), Approvers: func() []string { return b.approvers },
	}
	return b
}

// withOIDC returns a browser at a relay that signs in with a provider of the given shape.
func withOIDC(t testing.TB, shape idpfake.Shape, settings signin.OIDC, approvers ...string) *browser {
	if shape.Issuer == "" {
		shape.Issuer = issuer
	}
	settings.Issuer = shape.Issuer
	b := newBrowser(t, idpfake.NewOIDC(t, redirectURI, shape), approvers...)
	b.use(signin.NewOIDC(b.cfg, settings))
	return b
}

func plainOIDC(t testing.TB, approvers ...string) *browser {
	return withOIDC(t, idpfake.Shape{}, signin.OIDC{}, approvers...)
}

func (b *browser) use(flow *signin.Flow, err error) {
	b.t.Helper()
	b.flow = flow
	if err != nil {
		b.t.Fatal(err)
	}
}

// another returns a browser with no cookies, at the same relay.
func (b *browser) another() *browser {
	other := *b
	other.jar, _ = cookiejar.New(nil)
	return &other
}

func (b *browser) request(method, link string) *http.Request {
	r := httptest.NewRequest(method, link, nil)
	for _, c := range b.jar.Cookies(r.URL) {
		r.AddCookie(c)
	}
	return r
}

func (b *browser) keep(w *httptest.ResponseRecorder) {
	cookies := w.Result().Cookies()
	for _, c := range cookies {
		if !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(c.Name, "__Host-") || len(c.String()) > 3000 {
			b.t.Errorf("the cookie %s is weak, or too long at %d bytes", c.Name, len(c.String()))
		}
	}
	u, _ := url.Parse(publicURL)
	b.jar.SetCookies(u, cookies)
}

// begin returns the provider's URL.
func (b *browser) begin(returnTo string, prompt signin.Prompt) string {
	b.t.Helper()
	w := httptest.NewRecorder()
	to, err := b.flow.Begin(w, b.request(http.MethodGet, publicURL), returnTo, prompt)
	if err != nil {
		b.t.Fatal(err)
	}
	b.keep(w)
	return to
}

// consent signs in at the provider, and returns the callback that it sends the person to.
func (b *browser) consent(p idpfake.Person, authURL string) string {
	b.idp.SignInAs(p)
	w := httptest.NewRecorder()
	b.idp.ServeHTTP(w, httptest.NewRequest(http.MethodGet, authURL, nil))
	return w.Header().Get("Location")
}

func (b *browser) finish(callback string) (string, error) {
	w := httptest.NewRecorder()
	defer b.keep(w)
	return b.flow.Finish(w, b.request(http.MethodGet, callback))
}

func (b *browser) who() (signin.Visitor, error) {
	return b.flow.Identify(b.request(http.MethodGet, publicURL))
}

// signIn goes the whole way, and returns who the next page is told is there.
func (b *browser) signIn(p idpfake.Person) (signin.Visitor, error) {
	b.t.Helper()
	if _, err := b.finish(b.consent(p, b.begin("a link", signin.AnyAccount))); err != nil {
		return signin.Visitor{}, err
	}
	return b.who()
}

func (b *browser) mustSignIn(p idpfake.Person) signin.Visitor {
	b.t.Helper()
	v, err := b.signIn(p)
	if err != nil {
		b.t.Fatal(err)
	}
	return v
}

func (b *browser) signedOut() bool {
	_, err := b.who()
	return errors.Is(err, signin.ErrSignedOut)
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}
