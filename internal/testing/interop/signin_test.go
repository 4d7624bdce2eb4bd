//go:build interop

package interop_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/interop"
	"gaterelay/internal/testing/rig"
)

const (
	clientID     = "gate-relay"
	clientSecret = "client-" + "0123456789abcdef"
	twoPeople    = "routes: [{name: production, approvers: [ana@example.com, %q], quorum: 2}]"
)

// startProvider runs npm's oidc-provider, and returns it with its issuer. As localhost,
// it is on another site than the relay at 127.0.0.1.
func startProvider(t *testing.T, redirectURI string) (*rig.Process, string) {
	t.Helper()
	address := freeAddress(t)
	provider := start(t, node(t, nodeProject(t), "provider.js", portOf(address), redirectURI, clientSecret))
	check(t, provider.AwaitOK("http://"+address+"/.well-known/openid-configuration"))
	return provider, "http://localhost:" + portOf(address)
}

// decideAsTwo takes one request through a quorum of two, with a browser session for each
// person, and returns its review token.
func decideAsTwo(t *testing.T, s *site, h *host, browser *browsertest.Tab) string {
	t.Helper()
	h.escalate("run_sql", "DELETE FROM invoices")
	link := s.awaitCard("run_sql", 1).Links[0]
	for _, person := range []string{"eve", "ana", "ben"} {
		if h.answered("run_sql") {
			t.Fatalf("the request was decided before %s came", person)
		}
		tab := browser.Stranger()
		tab.Open(link)
		status := signIn(tab, person)
		shown := strings.Contains(tab.Text(), "DELETE FROM invoices")
		if approver := person != "eve"; approver != (status == http.StatusOK) || approver != shown {
			t.Fatalf("%s signed in, and got %d:\n%s", person, status, tab.Text())
		} else if approver {
			if status := tab.Choose("approve"); status/100 != 2 {
				t.Fatalf("%s approved, and got %d:\n%s", person, status, tab.Text())
			}
		}
	}
	h.expect("run_sql", verdict{"approve", "ana@example.com, ben@example.com via gate-relay"})
	s.awaitCard("run_sql", 0)
	return tokenOf(link)
}

func TestTwoPeopleDecideThroughAnOpenIDProvider(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := s.addHost(rig.Env{"Gate__RequireInboundSecret": "true"})
	provider, issuer := startProvider(t, s.url+"/review/callback")
	s.env = s.env.With(rig.Env{
		"RELAY_GATE_REVIEW": "relay", "RELAY_PUBLIC_URL": s.url, "RELAY_APPROVERS": "ana@example.com",
		"RELAY_OIDC_ISSUER": issuer, "RELAY_OIDC_CLIENT_ID": clientID, "RELAY_OIDC_CLIENT_SECRET": clientSecret,
	})
	s.setPolicy(fmt.Sprintf(twoPeople, "group:dba"))
	s.serve()
	if doctor := start(t, rig.Command(binaries.Relay, s.env, "doctor")); doctor.Wait() != 0 {
		t.Error("doctor finds fault with a provider that works")
	}

	if token := decideAsTwo(t, s, h, browsertest.New(t)); provider.Said(token) {
		t.Error("the provider was sent the review token")
	}
}

func TestTwoPeopleDecideThroughNginxAndOAuth2Proxy(t *testing.T) {
	t.Parallel()
	s, folder := newSite(t), t.TempDir()
	nginxAddress, proxyAddress := freeAddress(t), freeAddress(t)
	public := "https://" + nginxAddress
	certificate, key := writeCertificate(t, folder)

	// Gate's webhook goes through nginx too, and must not be asked to sign in.
	h := s.addHost(rig.Env{"Gate__RequireInboundSecret": "true", "Gate__WebhookUri": public + "/gate", "SSL_CERT_FILE": certificate})
	provider, issuer := startProvider(t, public+"/oauth2/callback")
	proxy := start(t, rig.Command(interop.Installed(t, "conda/bin/oauth2-proxy"), nil,
		"--reverse-proxy", "--set-xauthrequest", // as deploy/nginx.conf says
		"--http-address="+proxyAddress, "--provider=oidc", "--oidc-issuer-url="+issuer, "--redirect-url="+public+"/oauth2/callback",
		"--client-id="+clientID, "--client-secret="+clientSecret, "--cookie-secret="+strings.Repeat("c", 32),
		"--email-domain=*", "--scope=openid email groups", "--code-challenge-method=S256"))
	check(t, proxy.AwaitOK("http://"+proxyAddress+"/ping"))
	s.env = s.env.With(rig.Env{
		"RELAY_GATE_REVIEW": "relay", "RELAY_PUBLIC_URL": public, "RELAY_APPROVERS": "ana@example.com",
		"RELAY_IDENTITY_HEADER": "X-Auth-Request-Email", "RELAY_TRUSTED_PROXIES": "127.0.0.1/32",
	})
	s.setPolicy(fmt.Sprintf(twoPeople, "ben@example.com"))
	s.serve()
	nginx := startNginx(t, folder, nginxAddress, s.env["RELAY_LISTEN"], proxyAddress, certificate, key)

	browser := browsertest.New(t, chromedp.IgnoreCertErrors) // the certificate is self-signed
	token := decideAsTwo(t, s, h, browser)
	refuseAfterTheSessionEnds(t, s, h, browser)
	for who, log := range map[string]string{
		"the provider": provider.Output(), "oauth2-proxy": proxy.Output(), "nginx": nginx.Output() + readFile(t, folder, "access.log"),
	} {
		if !strings.Contains(log, "/auth") && !strings.Contains(log, "/review/") || strings.Contains(log, token) {
			t.Errorf("the log of %s is empty, or holds the review token:\n%s", who, log)
		}
	}
}

// refuseAfterTheSessionEnds ends a session while its page is open. The next click must
// decide nothing and say so, even if the browser names the person in the proxy's header.
func refuseAfterTheSessionEnds(t *testing.T, s *site, h *host, tab *browsertest.Tab) {
	t.Helper()
	h.escalate("send_email", "to all customers")
	tab.Open(s.awaitCard("send_email", 1).Links[0])
	signIn(tab, "ana")
	browsertest.Run(tab, func(ctx context.Context, _ *chromedp.Target) (cdp.Empty, error) {
		claim := network.SetExtraHTTPHeadersParams{Headers: network.Headers{"X-Auth-Request-Email": "ana@example.com"}}
		if _, err := chromedp.Call(ctx, network.SetExtraHTTPHeaders, claim); err != nil {
			return cdp.Empty{}, err
		}
		return chromedp.Call(ctx, network.ClearBrowserCookies, cdp.Empty{})
	})
	if status := tab.Choose("deny"); status != http.StatusUnauthorized || strings.Contains(tab.Text(), "nginx") || h.answered("send_email") {
		t.Errorf("with no session, a click got %d:\n%s", status, tab.Text())
	}
}

// startNginx runs deploy/nginx.conf as it is, but for its addresses and paths.
func startNginx(t *testing.T, folder, address, relay, signIn, certificate, key string) *rig.Process {
	t.Helper()
	server := readFile(t, root, "deploy/nginx.conf")
	for old, replacement := range map[string]string{
		"listen 443 ":                            "listen " + address + " ",
		"server 127.0.0.1:8080;":                 "server " + relay + ";",
		"server 127.0.0.1:4180;":                 "server " + signIn + ";",
		"/etc/ssl/certs/relay.example.com.pem":   certificate,
		"/etc/ssl/private/relay.example.com.key": key,
		"/var/log/nginx/gate-relay.log":          filepath.Join(folder, "access.log"),
	} {
		if !strings.Contains(server, old) {
			t.Fatalf("deploy/nginx.conf no longer has %q", old)
		}
		server = strings.ReplaceAll(server, old, replacement)
	}
	return runNginx(t, folder, address, server)
}

// runNginx adds to a server's configuration only what keeps nginx's files in folder.
func runNginx(t *testing.T, folder, address, server string) *rig.Process {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/nginx"); err != nil { // on Debian, off a user's PATH
			t.Skip("this test needs nginx: run .ci/install")
		}
	}
	for _, buffer := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		server += buffer + "_temp_path " + buffer + ";\n"
	}
	config := writeFile(t, folder, "nginx.conf", "daemon off; master_process off; pid nginx.pid; events {}\nhttp {\naccess_log off;\n"+server+"}\n")
	nginx := start(t, rig.Command(program, nil, "-p", folder, "-e", "stderr", "-c", config))
	await.Until(t, "nginx", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return nginx
}

// writeCertificate saves httptest's self-signed certificate for 127.0.0.1, and its key.
func writeCertificate(t *testing.T, folder string) (certificate, key string) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return writeFile(t, folder, "certificate.pem", encode("CERTIFICATE", server.Certificate().Raw)), writeFile(t, folder, "key.pem", encode("PRIVATE KEY", private))
}
