package main

import (
	"time"

	"github.com/spf13/cobra"

	"gaterelay/internal/cli/report"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
)

func reportCommand() *cobra.Command {
	var period history.Period
	var format string
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Sum up who answered, how, and how soon",
		Long: "Sums up the requests in RELAY_DATABASE that were received in a period, by route, agent and\n" +
			"person, and lists the calls that people were asked about most. It is safe beside a running relay.",
		Example: "  relay report --since 7d\n  relay report --since 2026-03-01 --until 2026-04-01 --format html > march.html",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withHistory(cmd.Context(), func(db *store.DB) error {
				summary, err := report.New(history.Requests(cmd.Context(), db, history.RequestFilter{}, period), period, time.Now())
				if err != nil {
					return err
				}
				if format == "html" {
					return summary.WriteHTML(cmd.OutOrStdout())
				}
				return summary.WriteText(cmd.OutOrStdout())
			})
		},
	}
	addPeriodFlags(cmd, &period, "requests received")
	addFormatFlag(cmd.Flags(), &format, "table", "html")
	return cmd
}
