package review_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/oauth2-proxy/mockoidc"

	"gaterelay/internal/review/signin"
	"gaterelay/internal/testing/browsertest"
)

// startProvider runs an identity provider that fails the test if it is ever sent the secret.
func startProvider(t *testing.T, secret string) *mockoidc.MockOIDC {
	idp, err := mockoidc.NewServer(nil)
	if err != nil {
		t.Fatal(err)
	}
	_ = idp.AddMiddleware(func(next http.Handler) http.Handler { // fails only once started
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if seen, _ := httputil.DumpRequest(r, true); strings.Contains(string(seen), secret) {
				t.Errorf("the provider was sent the token:\n%s", seen)
			}
			next.ServeHTTP(w, r)
		})
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if err := idp.Start(listener, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = idp.Server.Close() })
	return idp
}

func TestSignInAndCrossSitePostsInABrowser(t *testing.T) {
	tab := browsertest.New(t)
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	// As localhost, the relay is on another site than the provider at 127.0.0.1.
	public := strings.Replace(server.URL, "127.0.0.1", "localhost", 1) + "/prefix"
	e := newEngine(public, "callback") // the one id that shares a path with the sign-in
	idp := startProvider(t, e.token)
	oidc, err := signin.NewOIDC(signin.Config{
		Approvers: func() []string { return nil },
		ClientID:  idp.ClientID, ClientSecret: idp.ClientSecret,
		PublicURL: public, SealKey: strings.Repeat("k", 32), HTTP: &http.Client{},
	}, signin.OIDC{Issuer: idp.Issuer()})
	if err != nil {
		t.Fatal(err)
	}
	h := mount(e, public, oidc)
	routes.Handle("/prefix/", http.StripPrefix("/prefix", h))
	if w := call(h, "/review/callback", "outcome=approve&token="+e.token); w.Code != http.StatusUnauthorized {
		t.Errorf("a POST with no session gave %d", w.Code)
	}

	idp.QueueUser(&mockoidc.MockUser{Subject: "1", Email: ana, EmailVerified: true})
	if status := tab.Open(e.link); status != http.StatusOK || !strings.Contains(tab.Text(), "Signed in as "+ana) {
		t.Fatalf("signing in gave %d:\n%s", status, tab.Text())
	}

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Referrer-Policy", "no-referrer") // so that it sends the same Origin as the real form
		fmt.Fprintf(w, `<!doctype html><form method=post action=%q><input type=hidden name=token value=%q><button name=outcome value=approve>Go</button></form>`, e.link, e.token)
	}))
	t.Cleanup(other.Close)
	for name, site := range map[string]string{"cross-site": other.URL, "same-site": strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		tab.Open(site)
		if status := tab.Choose("approve"); status != http.StatusForbidden || !strings.Contains(tab.Text(), "another site") {
			t.Errorf("a %s POST gave %d:\n%s", name, status, tab.Text())
		}
	}

	tab.Open(e.link)
	tab.Type("#reason", "not\ntoday")
	if status := tab.Choose("deny"); status != http.StatusOK {
		t.Errorf("the page's own form gave %d:\n%s", status, tab.Text())
	}
	if diff := cmp.Diff([]string{ana + " deny not\ntoday"}, e.cast()); diff != "" {
		t.Errorf("only the click may decide, and Enter may not:\n%s", diff)
	}
}
