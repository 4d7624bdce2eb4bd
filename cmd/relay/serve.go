package main

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"gaterelay/internal/config"
	"gaterelay/internal/httpx"
	"gaterelay/internal/policy"
	"gaterelay/internal/server"
	"gaterelay/internal/wording"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the relay",
		Long: "Runs the relay, configured by RELAY_ variables (docs/configuration.md).\n" +
			"SIGHUP reloads the policy file and the TLS certificate; SIGTERM drains and stops.",
		Example: "  RELAY_GATE_SECRET_FILE=gate.secret RELAY_GATE_URL=https://agents.example.com \\\n" +
			"  RELAY_SLACK_TOKEN_FILE=slack.token RELAY_SLACK_CHANNEL=C0123ABCD relay serve",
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
	client, clientErr := httpx.NewClient()
	rules, policyErr := policy.NewLive(cfg.Policy, cfg.PolicyEnvironment())
	if err == nil || len(cfg.DefaultTargets()) > 0 || cfg.Policy != "" {
		err = errors.Join(err, policyErr) // otherwise it only repeats that there is no channel
	}
	err = errors.Join(err, clientErr)
	if err != nil {
		return wording.Listed("the configuration has problems", err)
	}
	return server.Serve(cmd.Context(), cfg, server.NewClients(cfg, client), rules, log, reloads)
}

func newLogger(cfg *config.Config) *slog.Logger {
	options := &slog.HandlerOptions{Level: cfg.LogLevel}
	if cfg.LogJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
