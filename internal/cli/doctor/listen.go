package doctor

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"gaterelay/internal/config"
	"gaterelay/internal/server"
)

// checkAddresses listens for a moment where serve will. An address that is taken is no
// fault while this relay is running there.
func (d *doctor) checkAddresses() {
	running := sync.OnceValue(func() bool { return server.Probe(d.cfg) == nil })
	var held []net.Listener // together, in case the two addresses overlap
	try := func(address string, from *config.Variable) {
		if address == "" { // unset, or already reported
			return
		}
		listener, err := server.Listen(address, from)
		switch {
		case err == nil:
			held = append(held, listener)
			d.pass("address", address+" is free")
		case len(held) == 0 && running():
			d.skip("address", address+" is in use, and a relay is running")
		default:
			d.fail("address", err.Error(), "choose a free port, on an address of this machine, that this user may listen on")
		}
	}
	try(d.cfg.Listen, &d.cfg.Env.Listen)
	try(d.cfg.MetricsListen, &d.cfg.Env.MetricsListen)
	for _, listener := range held {
		_ = listener.Close()
	}
}

const stopTheRelay = "stop the relay while the doctor waits in its place"

// standIn serves handler where the relay would listen, until stop is called.
func (d *doctor) standIn(handler http.Handler) (at net.Addr, stop func(), err error) {
	listener, err := server.Listen(d.cfg.Listen, &d.cfg.Env.Listen)
	if err != nil {
		return nil, nil, err
	}
	var cert server.Certificate
	_ = cert.Read(d.cfg) // already reported
	receiver := server.NewHTTPServer(handler, &cert, 0, slog.New(slog.DiscardHandler))
	go func() { _ = server.ServeOn(receiver, listener) }()
	return listener.Addr(), func() {
		ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
		defer cancel()
		_ = receiver.Shutdown(ctx)
	}, nil
}
