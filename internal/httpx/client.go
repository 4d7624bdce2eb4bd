package httpx

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"gaterelay/internal/config/envvalue"
)

// NewClient returns a client that honours HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE
// and follows no redirect, since our requests carry secrets. It has no overall
// timeout: callers bound each call with a context.
func NewClient() (*http.Client, error) {
	roots, err := trustedRoots()
	err = errors.Join(err, checkProxy())
	if err != nil {
		return nil, err
	}
	return WithoutRedirects(&http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: 5 * time.Second,
			ForceAttemptHTTP2:   true,
			// Without pings, every call would hang on an HTTP/2 connection that died silently.
			HTTP2:                 &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
			ExpectContinueTimeout: 3 * time.Second, // with none, "Expect: 100-continue" holds no body back
			MaxIdleConnsPerHost:   64,
			IdleConnTimeout:       50 * time.Second,
		},
	}), nil
}

// WithoutRedirects returns a copy of a client, or of the plain one for nil, that
// follows no redirect.
func WithoutRedirects(client *http.Client) *http.Client {
	copied := *cmp.Or(client, &http.Client{})
	copied.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &copied
}

const maxResponse = 1 << 20

// Response is an answer whose body has been read.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Fetch makes a call and reads its answer, up to 1 MiB.
func Fetch(client *http.Client, req *http.Request) (Response, error) {
	resp, err := client.Do(req)
	if err != nil {
		return Response{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	return Response{Status: resp.StatusCode, Header: resp.Header, Body: body}, err
}

// checkProxy refuses a proxy's address with a comment, a placeholder or quotes. Go would
// ignore it in silence, and go around the proxy.
func checkProxy() error {
	text := cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy"))
	value, err := envvalue.Clean(text)
	switch {
	case err != nil:
		return fmt.Errorf("HTTPS_PROXY: %w", err)
	case value != text && value != "":
		return errors.New("HTTPS_PROXY: must have no quotes or white space around it")
	}
	return nil
}

// trustedRoots adds SSL_CERT_FILE to the system's roots. Go reads that variable
// itself only on some systems, and ignores a bad file in silence.
func trustedRoots() (*x509.CertPool, error) {
	path := os.Getenv("SSL_CERT_FILE")
	if path == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificates: %w", err)
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("SSL_CERT_FILE: %s holds no PEM certificate", path)
	}
	return roots, nil
}

// Describe says why a call failed without its URL, which may hold a token. Errors
// of unknown kinds are not quoted, because they can echo what the server sent.
func Describe(err error) string {
	var (
		netErr  *net.OpError
		certErr *tls.CertificateVerificationError
		urlErr  *url.Error
	)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &urlErr) && urlErr.Timeout():
		return "no answer in time"
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	case errors.As(err, &certErr):
		return certErr.Error() + " (SSL_CERT_FILE adds a private authority)"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the server speaks plain http on an https address"
	case errors.As(err, &netErr):
		return netErr.Error()
	}
	return "the connection ended without a readable answer"
}

// NeverSent reports whether a call failed before the server could have read it.
func NeverSent(err error) bool {
	var netErr *net.OpError
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) ||
		errors.As(err, &netErr) && (netErr.Op == "dial" || netErr.Op == "proxyconnect")
}

// IsLoopback reports whether a URL's host name is this machine, where plain http is safe.
func IsLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
