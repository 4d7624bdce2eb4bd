package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gaterelay/internal/config"
	"gaterelay/internal/store/backup"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the SQLite database to a new file",
		Long: "Copies the SQLite database in RELAY_DATABASE to a new private file, and verifies the copy.\n" +
			"It is safe beside a running relay. The seal key is not in the copy.",
		Example: "  relay backup /var/backups/relay-$(date +%F).db",
		Args:    oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			database, err := config.LoadDatabase()
			if err != nil {
				return err
			}
			contents, err := backup.Write(cmd.Context(), database, args[0])
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Wrote and verified %s: %s.\n", args[0], contents)
			}
			return err
		},
	}
}

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Replace the SQLite database with a backup",
		Long: "Replaces the SQLite database in RELAY_DATABASE with a verified copy of a backup, and keeps\n" +
			"the old one beside it. Stop the relay first. docs/operations.md says what a restore forgets.",
		Example: "  relay restore /var/backups/relay-2026-03-04.db",
		Args:    oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			database, err := config.LoadDatabase()
			if err != nil {
				return err
			}
			restored, err := backup.Restore(cmd.Context(), database, args[0])
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "Restored %s from %s: %s.\n", database, args[0], restored.Contents)
			if !restored.LastEvent.IsZero() {
				fmt.Fprintf(out, "It knows of nothing after %s: no later request, decision, block or use of a rule's cap.\n",
					restored.LastEvent.Format(time.RFC3339))
			}
			if restored.Kept != "" {
				fmt.Fprintf(out, "The database that it replaced is kept. To go back: relay restore %s\n", restored.Kept)
			}
			return nil
		},
	}
}

// oneFile refuses "-", which elsewhere stands for a stream and here would name a file.
func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && (args[0] == "-" || args[0] == "") {
		return usagef("%s needs the name of a file", cmd.Name())
	}
	return arguments(1, 1)(cmd, args)
}
