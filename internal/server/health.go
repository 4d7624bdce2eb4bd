package server

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"gaterelay/internal/config"
	"gaterelay/internal/httpx"
)

// withHealth answers the probes in this process, where a standby would forward them.
func (s *Server) withHealth(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/healthz":
			_, _ = io.WriteString(w, "ok\n")
		case "/readyz":
			s.ready(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// ready ignores chat: another relay could not reach it either, and rules still decide.
func (s *Server) ready(w http.ResponseWriter) {
	select {
	case <-s.stopping:
		httpx.WriteProblem(w, http.StatusServiceUnavailable, "the relay is stopping")
		return
	default:
	}
	switch {
	case s.engine.Load() != nil:
		_, _ = io.WriteString(w, "active\n")
	case s.standingBy.Load():
		_, _ = io.WriteString(w, "standby\n")
	default:
		httpx.WriteProblem(w, http.StatusServiceUnavailable, "neither active nor standing by; the log says why")
	}
}

// Probe asks the relay that listens on this machine, at the configured address, whether it is up.
func Probe(cfg *config.Config) error {
	if err := cfg.Env.Listen.Err(); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(cfg.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	// The certificate names the public host, and this call carries and learns no secret.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	client := &http.Client{Timeout: 2 * time.Second, Transport: transport}
	response, err := client.Get(scheme(cfg) + "://" + net.JoinHostPort(host, port) + "/healthz")
	if err != nil {
		return fmt.Errorf("no relay at %s: %s", cfg.Listen, httpx.Describe(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", cfg.Listen, response.StatusCode)
	}
	return nil
}
