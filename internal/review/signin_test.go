package review_test

import (
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/review"
	"gaterelay/internal/review/signin"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/idpfake"
)

// signInSite is one request's page behind a provider, which is on another site.
type signInSite struct {
	*engine
	handler http.Handler
	public  string
	idp     *idpfake.Server
}

func newSignInSite(t *testing.T, shape idpfake.Shape) *signInSite {
	server, provider := httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)
	s := &signInSite{public: "http://" + strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1) + "/prefix"}
	shape.Issuer = "http://" + provider.Listener.Addr().String()
	s.engine, s.idp = newEngine(s.public, "a/b c"), idpfake.NewOIDC(t, s.public+signin.CallbackPath, shape)
	flow, err := signin.NewOIDC(signin.Config{
		ClientID: idpfake.ClientID, ClientSecret: idpfake.ClientSecret, PublicURL: s.public, SealKey: strings.Repeat("k", 32),
		Approvers: func() []string { return nil },
	}, signin.OIDC{Issuer: shape.Issuer})
	if err != nil {
		t.Fatal(err)
	}
	s.handler = http.StripPrefix("/prefix", mount(s.engine, s.public, flow))
	server.Config.Handler, provider.Config.Handler = s.handler, s.idp
	for _, each := range []*httptest.Server{server, provider} {
		each.Start()
		t.Cleanup(each.Close)
	}
	s.idp.SignInAs(verified("1", ana))
	return s
}

func verified(subject, email string) idpfake.Person {
	return idpfake.Person{Subject: subject, Token: idpfake.Claims{"email": email, "email_verified": true}}
}

func wantPage(t *testing.T, tab *browsertest.Tab, status, wantStatus int, text string) {
	t.Helper()
	if status != wantStatus || !strings.Contains(tab.Text(), text) {
		t.Fatalf("want %d with %q, got %d:\n%s", wantStatus, text, status, tab.Text())
	}
}

func TestSigningInHasNoDeadEnds(t *testing.T) {
	tab := browsertest.New(t)
	s := newSignInSite(t, idpfake.Shape{NoChooser: true})
	s.idp.ShowPage()
	tab.Open(s.link)
	callback := browsertest.Run(tab, chromedp.Evaluate[string](`document.querySelector("#continue").href`))

	// A phone may hand the callback to another browser, which must not learn the link.
	other := tab.Stranger()
	wantPage(t, other, other.Open(callback), http.StatusForbidden, "began in another browser")
	if browsertest.Run(other, chromedp.Evaluate[string](`document.querySelector(".ways a").href`)) != s.public+"/review/" {
		t.Error("starting again does not lead to the inbox")
	}

	wantPage(t, tab, tab.Click("#continue"), http.StatusOK, "Signed in as "+ana)
	wantPage(t, tab, tab.Open(callback), http.StatusOK, "run_sql") // as Back and Continue would

	s.idp.SignInAs(verified("2", "ben@example.com"))
	tab.Click(".visitor a")
	tab.Click("#continue") // the provider refuses to offer a choice, and is asked for a new login
	wantPage(t, tab, tab.Click("#continue"), http.StatusOK, "Signed in as ben@example.com")

	wantPage(t, tab, tab.Click(".visitor button"), http.StatusOK, "You are signed out")
	tab.Click(".ways a")
	if !strings.Contains(tab.Text(), "Continue") || s.idp.Heard(s.token) {
		t.Errorf("still signed in, or the provider was sent the token:\n%s", tab.Text())
	}
}

// cookiesOf returns a change for call that sends back the cookies of some responses.
func cookiesOf(responses ...*httptest.ResponseRecorder) func(*http.Request) {
	return func(r *http.Request) {
		for _, w := range responses {
			for _, cookie := range w.Result().Cookies() {
				r.AddCookie(cookie)
			}
		}
	}
}

// throughProvider opens a link that starts a sign-in, and returns the answer to its callback.
func (s *signInSite) throughProvider(link string) (begun, finished *httptest.ResponseRecorder) {
	begun = call(s.handler, link, "")
	callback := call(s.idp, begun.Header().Get("Location"), "").Header().Get("Location")
	return begun, call(s.handler, callback, "", cookiesOf(begun))
}

func firstWayOn(w *httptest.ResponseRecorder) string {
	return html.UnescapeString(regexp.MustCompile(`(?:class="ways"><a href="([^"]*)"|$)`).FindStringSubmatch(w.Body.String())[1])
}

func TestEveryFailureOffersAnotherTry(t *testing.T) {
	s := newSignInSite(t, idpfake.Shape{})
	s.idp.Fail("/.well-known", http.StatusInternalServerError, "")
	down := call(s.handler, s.link, "")
	s.idp.Fail("/.well-known", 0, "")
	s.idp.Fail("/token", http.StatusUnauthorized, `{"error":"invalid_client"}`)
	_, misconfigured := s.throughProvider(s.link)
	s.idp.Fail("/token", http.StatusBadRequest, `{"error":"invalid_grant"}`)
	_, spent := s.throughProvider(s.link)
	ended := call(s.handler, s.link, "outcome=deny&reason=not+today&token="+s.token)
	e := newEngine(publicURL, "a")
	unnamed := call(behindProxy(t, e), e.link, "outcome=deny&reason=not+today&token="+e.token, func(r *http.Request) { r.Header.Del("X-Email") })

	for _, tc := range []struct {
		w          *httptest.ResponseRecorder
		status     int
		text, link string
	}{
		{down, 502, "could not check", s.link}, {misconfigured, 502, "could not check", s.link}, {spent, 403, "already used", s.link},
		{ended, 401, "not today", s.link}, {unnamed, 403, "not today", e.link},
	} {
		if body := tc.w.Body.String(); tc.w.Code != tc.status || !strings.Contains(body, tc.text) || firstWayOn(tc.w) != tc.link || strings.Contains(body, "RELAY_") {
			t.Errorf("want %d %q, got %d:\n%s", tc.status, tc.text, tc.w.Code, body[strings.Index(body, "<body>"):])
		}
	}
}

func TestSignInComesBackOnlyToTheRelaysPages(t *testing.T) {
	s := newSignInSite(t, idpfake.Shape{})
	for to, want := range map[string]string{
		"a?t=b": "a?t=b", "?agent=a+b&run=1": "?agent=a+b&run=1",
		"https://example.com": "", "//example.com": "", "../../admin": "", `\example.com`: "", "a\r\nb": "", strings.Repeat("a", 600): "",
	} {
		begun, finished := s.throughProvider(s.public + "/review/account/switch?to=" + url.QueryEscape(to))
		if got := finished.Header().Get("Location"); got != s.public+"/review/"+want {
			t.Errorf("%.40q led to %.80s", to, got)
		}
		for _, w := range []*httptest.ResponseRecorder{begun, finished} {
			if w.Header().Get("Referrer-Policy") != "no-referrer" || w.Header().Get("Cache-Control") != "no-store" {
				t.Fatalf("a redirect has the headers %v", w.Header())
			}
		}
	}
}

func TestAnotherSiteCannotSignAnyoneOut(t *testing.T) {
	s := newSignInSite(t, idpfake.Shape{})
	_, session := s.throughProvider(s.link)
	crossSite := func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") }
	for _, form := range []string{"", "a=b"} {
		if w := call(s.handler, s.public+"/review/account/sign-out", form, cookiesOf(session), crossSite); w.Code < 400 || w.Header().Get("Set-Cookie") != "" {
			t.Errorf("got %d, %v", w.Code, w.Header())
		}
	}
}

// withCaveat signs everybody in as Ana, with a caveat.
type withCaveat signin.Caveat

func (c withCaveat) Identify(*http.Request) (signin.Visitor, error) {
	return signin.Visitor{Person: approval.Person{Email: ana}, Caveats: []signin.Caveat{signin.Caveat(c)}}, nil
}

func TestTheOperatorIsToldWhenGroupsCannotBeRead(t *testing.T) {
	for caveat, logged := range map[signin.Caveat]bool{
		signin.GroupOverage: true, signin.UnreadableGroups: true, signin.GroupsUnchecked: true, signin.RolesUnchecked: true, signin.NoEmail: false,
	} {
		var log strings.Builder
		e, router := newEngine(publicURL, "a"), mux.NewRouter().UseEncodedPath()
		review.NewHandler(review.Config{Relay: e, PublicURL: publicURL, SignIn: withCaveat(caveat), Log: slog.New(slog.NewTextHandler(&log, nil))}).Mount(router)
		if call(router, e.link, ""); strings.Contains(log.String(), string(caveat)) != logged {
			t.Errorf("%s: the log has %q", caveat, log.String())
		}
	}
}
