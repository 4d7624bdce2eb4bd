package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"gaterelay/internal/config"
	"gaterelay/internal/httpx"
)

// maxConnections does not count those of waiting plugins and agents.
const maxConnections = 4096

// Listen listens at an address, and names the variable that gave it if it cannot.
func Listen(address string, from *config.Variable) (net.Listener, error) {
	if err := from.Err(); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", from.Name, err)
	}
	return listener, nil
}

// NewHTTPServer returns a server with the relay's limits on slow and idle callers. It
// speaks TLS if cert holds a certificate.
func NewHTTPServer(handler http.Handler, cert *Certificate, extraConnections int, log *slog.Logger) *http.Server {
	server := &http.Server{
		Handler:           httpx.LingerAfterRefusal(handler),
		ReadHeaderTimeout: 3 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      40 * time.Second, // outlasts a plugin's long poll
		IdleTimeout:       2 * time.Minute,  // outlasts .NET's and ours, so that the client closes first
		MaxHeaderBytes:    32 << 10,
		ConnState:         httpx.LimitConnections(maxConnections + extraConnections),
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	if cert != nil && cert.Load() != nil {
		server.TLSConfig = &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return cert.Load(), nil },
		}
	}
	return server
}

// ServeOn serves with or without TLS, as NewHTTPServer decided.
func ServeOn(server *http.Server, listener net.Listener) error {
	if server.TLSConfig != nil {
		return server.ServeTLS(listener, "", "")
	}
	return server.Serve(listener)
}

func scheme(cfg *config.Config) string {
	if cfg.TLSCertFile != "" {
		return "https"
	}
	return "http"
}

// Certificate is the one that the relay serves, if any. It can be replaced while serving.
type Certificate struct {
	atomic.Pointer[tls.Certificate]
}

// Read loads the configured files, and keeps the certificate in use if they are bad.
func (c *Certificate) Read(cfg *config.Config) error {
	if cfg.TLSCertFile == "" {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(cfg.TLSCertFile, cfg.TLSKeyFile)
	if err != nil {
		return fmt.Errorf("%s and %s: %w", cfg.Env.TLSCertFile.Name, cfg.Env.TLSKeyFile.Name, err)
	}
	c.Store(&pair)
	return nil
}
