package server

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"gaterelay/internal/longpoll/pollserver"
	"gaterelay/internal/server/standby"
	"gaterelay/internal/store"
	"gaterelay/internal/version"
)

const (
	// The steps of a stop fit in the ten seconds that Docker allows, unless all hang.
	drainTimeout    = 5 * time.Second         // for the backlog, while the listener is still open
	answerTimeout   = 4500 * time.Millisecond // for calls under way; a webhook takes 4.4 s at most
	handoverTimeout = 250 * time.Millisecond  // for the backlog, while the next relay may be waiting
)

// Run serves on the listener until ctx ends or something fails for good. It then hands
// over to a standby if there can be one, or else posts its backlog and serves meanwhile.
// Only then does it close the listener, and answer the calls under way.
func (s *Server) Run(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	failures := make(chan error, 3)
	if s.cfg.MetricsListen != "" {
		metricsListener, err := Listen(s.cfg.MetricsListen, &s.cfg.Env.MetricsListen)
		if err != nil {
			return err
		}
		metricsServer := NewHTTPServer(s.metrics.Handler(), nil, 0, s.log)
		defer metricsServer.Close()
		go func() { failures <- metricsServer.Serve(metricsListener) }()
	}

	advertised := s.advertiseURL(listener.Addr().(*net.TCPAddr))
	standbyConfig := standby.Config{
		SealKey: s.sealKey, AdvertiseURL: advertised, IdentityHeader: s.cfg.IdentityHeader, HTTP: s.clients.HTTP, Log: s.log,
		Routes: s.routes(new(engine)),
	}
	shared := store.IsPostgres(s.cfg.Database)
	if shared {
		standbyConfig.Leader = s.db.Leader
	}
	calls := standby.NewHandler(standbyConfig)

	leading, resign := context.WithCancel(context.Background())
	var leader sync.WaitGroup
	stepDown := func() { resign(); leader.Wait() }
	defer stepDown()
	settled := make(chan struct{})
	leader.Go(func() {
		if err := s.lead(leading, calls, advertised, sync.OnceFunc(func() { close(settled) })); err != nil {
			failures <- err
		}
	})
	// Calls wait in the listener's queue until this relay knows whether it is the active one.
	select {
	case <-settled:
	case err := <-failures:
		return err
	}

	maxPolls := 2 * s.cfg.MaxPending // wardcell's and the door's
	server := NewHTTPServer(s.withHealth(pollserver.EndPolls(s.stopping, isPoll, calls)), &s.certificate, maxPolls, s.log)
	go func() { failures <- ServeOn(server, listener) }()
	s.log.Info("listening", "address", listener.Addr().String(), "version", version.String(), "policy", s.policy.Current().Summary())

	var failure error
	select {
	case <-ctx.Done():
	case failure = <-failures:
	}
	s.log.Info("stopping")
	close(s.stopping)
	if shared { // a standby carries on, and calls under way are passed to it
		s.drain(handoverTimeout)
		stepDown()
		// A decision that meets a closing connection cannot be passed on again.
		time.Sleep(standby.Linger)
	} else { // nobody else can take a webhook, and Gate denies a call whose webhook fails
		s.drain(drainTimeout)
	}
	answering, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	if server.Shutdown(answering) != nil {
		_ = server.Close()
	}
	s.drain(handoverTimeout)
	return failure
}

// drain gives the engine, if this relay has one, a while to finish its posts and edits.
func (s *Server) drain(limit time.Duration) {
	if engine := s.engine.Load(); engine != nil {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		engine.Drain(ctx)
	}
}

// advertiseURL defaults to the listening address, or this machine's name.
func (s *Server) advertiseURL(address *net.TCPAddr) string {
	if s.cfg.AdvertiseURL != "" {
		return s.cfg.AdvertiseURL
	}
	host := address.IP.String()
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		host = name
	}
	return scheme(s.cfg) + "://" + net.JoinHostPort(host, fmt.Sprint(address.Port))
}
