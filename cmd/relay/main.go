// Command relay puts an AI agent's approval requests in Slack or Discord.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"gaterelay/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	command, err := rootCommand().ExecuteContextC(ctx)
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "relay:", err)
	if errors.As(err, &usageError{}) {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", command.CommandPath())
		os.Exit(exitUsage)
	}
	os.Exit(exitFailure)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "relay",
		Short: "Puts an AI agent's approval requests in Slack or Discord",
		Long: "Gate Relay puts an AI agent's approval requests in Slack or Discord, each with one\n" +
			"link to its review page. With no command it serves.",
		Example:       "  relay demo\n  relay setup slack\n  relay doctor --post\n  relay serve",
		Version:       version.String(),
		Args:          subcommand,
		RunE:          runServe,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("relay {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(serveCommand(), demoCommand(), setupCommand(), doctorCommand(), policyCommand(), keyCommand(),
		listCommand(), showCommand(), logCommand(), reportCommand(), backupCommand(), restoreCommand(), healthCommand(), hookCommand(),
		&cobra.Command{
			Use:     "version",
			Short:   "Print the version",
			Example: "  relay version",
			Args:    arguments(0, 0),
			Run:     func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "relay", version.String()) },
		})
	alignBuiltins(root)
	return root
}
