package main

import (
	"os"

	"github.com/spf13/cobra"

	"gaterelay/internal/ask/hook"
)

// hookCommand lets `relay demo agent` work from this one binary. It starts far more slowly than
// relay-ask, so it is not offered to users.
func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "hook claude|codex",
		Short:     "The hook that relay demo agent gives to a coding agent",
		Hidden:    true,
		Args:      cobra.MatchAll(arguments(1, 1), cobra.OnlyValidArgs),
		ValidArgs: []string{string(hook.Claude), string(hook.Codex)},
		RunE: func(cmd *cobra.Command, args []string) error {
			h := hook.Hook{Agent: hook.Agent(args[0]), Getenv: os.Getenv}
			return h.Run(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
