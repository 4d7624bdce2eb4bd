package server

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"gaterelay/internal/config"
	"gaterelay/internal/policy"
	"gaterelay/internal/server/heartbeat"
)

// tokenPatience is how long a slow platform may delay the start.
const tokenPatience = time.Second

// Serve runs a relay on the configured address until ctx ends. Each value on reloads
// makes it read the policy file and the TLS certificate again.
func Serve(ctx context.Context, cfg *config.Config, clients Clients, rules *policy.Live, log *slog.Logger, reloads <-chan os.Signal) (err error) {
	// The relay stops if its first heartbeats find every token rejected, even if that is known
	// only after the start. An outage is no reason to stay down.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	monitor := heartbeat.Start(ctx, clients.Platforms, log)
	checked := make(chan struct{})
	go func() {
		defer close(checked)
		monitor.AwaitFirstBeats()
		if monitor.AllRejected() {
			stop(errNoToken)
		}
	}()
	select {
	case <-checked:
	case <-time.After(tokenPatience):
	}
	if ctx.Err() == nil {
		err = serve(ctx, cfg, clients, monitor, rules, log, reloads)
	}
	if errors.Is(context.Cause(ctx), errNoToken) {
		return errNoToken
	}
	return err
}

func serve(ctx context.Context, cfg *config.Config, clients Clients, monitor *heartbeat.Monitor, rules *policy.Live, log *slog.Logger, reloads <-chan os.Signal) error {
	s, err := Open(ctx, cfg, clients, rules, log)
	if err != nil {
		return err
	}
	defer s.Close()
	s.metrics.ReportHeartbeat(monitor)
	listener, err := Listen(cfg.Listen, &cfg.Env.Listen)
	if err != nil {
		return err
	}
	go s.awaitReloads(ctx, reloads)
	return s.Run(ctx, listener)
}

var errNoToken = errors.New("every chat token was rejected; `relay doctor` names the fix")
