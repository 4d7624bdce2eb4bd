package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"gaterelay/internal/config"
	"gaterelay/internal/policy"
	"gaterelay/relay"
)

const (
	checkTimeout = 5 * time.Second
	// tokenPatience is how long a slow platform may delay the start.
	tokenPatience = time.Second
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the relay",
		Long: "Runs the relay, configured by RELAY_ variables (docs/configuration.md).\n" +
			"SIGHUP reloads the policy file and the TLS certificate; SIGTERM drains and stops.",
		Example: "  RELAY_GATE_SECRET_FILE=gate.secret RELAY_GATE_URL=https://agents.example.com \\\n" +
			"  RELAY_SLACK_TOKEN_FILE=slack.token RELAY_SLACK_CHANNEL='#approvals' relay serve",
		Args: arguments(0, 0),
		RunE: runServe,
	}
}

func runServe(cmd *cobra.Command, _ []string) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)

	cfg, err := config.Load()
	log := newLogger(cfg)
	for _, unknown := range config.Unknown() {
		log.Warn(unknown)
	}
	rules, policyErr := policy.NewLive(cfg.PolicyPath, cfg.PolicyEnvironment())
	if err == nil || len(cfg.PolicyEnvironment().Default) > 0 || cfg.PolicyPath != "" {
		err = errors.Join(err, policyErr) // otherwise it only repeats that there is no channel
	}
	if err != nil {
		return listed("the configuration has problems", err)
	}

	ctx, stop := context.WithCancelCause(cmd.Context())
	defer stop(nil)
	checked := make(chan struct{})
	go func() {
		defer close(checked)
		if err := checkTokens(ctx, cfg.Chats, log); err != nil {
			stop(err)
		}
	}()
	select {
	case <-checked:
	case <-time.After(tokenPatience):
	}
	if ctx.Err() == nil {
		err = serve(ctx, cfg, rules, log, reloads)
	}
	if errors.Is(context.Cause(ctx), errNoToken) {
		return errNoToken
	}
	return err
}

func serve(ctx context.Context, cfg *config.Config, rules *policy.Live, log *slog.Logger, reloads <-chan os.Signal) error {
	s, err := openService(ctx, cfg, rules, log)
	if err != nil {
		return err
	}
	defer s.close()
	listener, err := listen("RELAY_LISTEN", cfg.Listen)
	if err != nil {
		return err
	}
	go func() {
		for range reloads {
			s.reload()
		}
	}()
	return s.run(ctx, listener)
}

func listen(variable, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return listener, nil
}

func newLogger(cfg *config.Config) *slog.Logger {
	options := &slog.HandlerOptions{Level: cfg.LogLevel}
	if cfg.LogJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

var errNoToken = errors.New("every chat token was rejected; `relay doctor` names the fix")

// checkTokens fails only if every token is rejected: an outage is no reason to stay down.
func checkTokens(ctx context.Context, chats []config.Chat, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var (
		checks   sync.WaitGroup
		rejected atomic.Int32
	)
	for _, chat := range chats {
		checks.Go(func() {
			who, err := chat.Client.(config.Checker).Identify(ctx)
			var failure *relay.ChatError
			switch {
			case err == nil:
				log.Info("token accepted", "platform", chat.Platform, "as", who)
			case errors.As(err, &failure) && failure.Class == relay.ClassCredentials:
				rejected.Add(1)
				log.Error("token rejected", "platform", chat.Platform, "cause", failure.Cause, "fix", failure.Fix)
			default:
				log.Error("token could not be checked", "platform", chat.Platform, "cause", err)
			}
		})
	}
	checks.Wait()
	if int(rejected.Load()) == len(chats) {
		return errNoToken
	}
	return nil
}
