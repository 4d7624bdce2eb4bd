package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/auditlog"
	"gaterelay/internal/config"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/internal/wording"
)

func showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Print one request whole",
		Long: "Prints a request in RELAY_DATABASE: the call, its route and approvers, and its timeline.\n" +
			"The start of an id is enough, such as the short id on a card.",
		Example: "  relay show 7f3c2a9e",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHistory(cmd.Context(), func(db *store.DB) error {
				if err := auditlog.Show(cmd.Context(), cmd.OutOrStdout(), db, args[0], time.Now()); err != nil {
					return fmt.Errorf("%q: %w", args[0], err)
				}
				return nil
			})
		},
	}
}

func listCommand() *cobra.Command {
	var (
		filter history.RequestFilter
		period history.Period
		search auditlog.Search
		format auditlog.Format
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Print the open requests, one line each",
		Long: "Prints the requests in RELAY_DATABASE, oldest first. Unless --state says otherwise, it prints\n" +
			"the open ones, or with --search, --since or --until all that are found.",
		Example: "  relay list\n  relay list --state all --agent billing-agent\n  relay list --since 30d --search 'Acme GmbH'",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("state") && search == "" && period == (history.Period{}) {
				filter.State = approval.Open
			}
			list := auditlog.NewList(cmd.OutOrStdout(), format, time.Now(), filter.State == approval.Open)
			return withHistory(cmd.Context(), func(db *store.DB) error {
				return list.Print(search.Requests(history.Requests(cmd.Context(), db, filter, period)))
			})
		},
	}
	addRequestFlags(cmd.Flags(), &filter, &search, &format)
	addPeriodFlags(cmd, &period, "requests received")
	return cmd
}

// addPeriodFlags adds --since and --until, which select these things.
func addPeriodFlags(cmd *cobra.Command, period *history.Period, things string) {
	cmd.Flags().Func("since", "only "+things+" from this `TIME`: RFC 3339, a date (UTC), or an age such as 90m or 7d", setTime(&period.Since))
	cmd.Flags().Func("until", "only "+things+" before this `TIME`", setTime(&period.Until))
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !period.Until.IsZero() && !period.Since.Before(period.Until) {
			return usagef("--until must be later than --since; a date is its first moment, so to include a day, give the next")
		}
		return nil
	}
}

// setTime reads a flag that takes a time. An empty value sets none.
func setTime(at *time.Time) func(string) error {
	return func(value string) (err error) {
		if value != "" {
			*at, err = auditlog.ParseTime(value, time.Now())
		}
		return err
	}
}

// addRequestFlags adds the flags that `relay list` and `relay log` share.
func addRequestFlags(flags *pflag.FlagSet, filter *history.RequestFilter, search *auditlog.Search, format *auditlog.Format) {
	flags.StringVar(&filter.Agent, "agent", "", "only this agent, or wardcell sandbox")
	flags.StringVar(&filter.Subject, "tool", "", "only this tool, or wardcell host")
	flags.StringVar(&filter.Run, "run", "", "only this run")
	flags.StringVar((*string)(search), "search", "", "only calls with this `TEXT` anywhere in them, decoded and in any letter case")
	flags.Func("state", "only requests now in this `STATE`: "+wording.Commas(approval.States)+", or all", func(value string) error {
		filter.State = approval.State(value)
		if value == "all" {
			filter.State = ""
		}
		return checkChoice("it", value, append(wording.Each(approval.States), "all"))
	})
	addFormatFlag(flags, format, auditlog.Table, auditlog.JSONL, auditlog.CSV)
}

// addFormatFlag adds --format, whose default is the first of the choices.
func addFormatFlag[T ~string](flags *pflag.FlagSet, format *T, choices ...T) {
	*format = choices[0]
	flags.Func("format", "the `FORMAT` to print: "+wording.Commas(choices)+" (default "+string(*format)+")", func(value string) error {
		*format = cmp.Or(T(strings.ToLower(strings.TrimSpace(value))), choices[0])
		return checkChoice("it", string(*format), wording.Each(choices))
	})
}

// withHistory opens RELAY_DATABASE for reading, which is safe beside a running relay.
func withHistory(ctx context.Context, read func(*store.DB) error) error {
	database, err := config.LoadDatabase()
	if err != nil {
		return err
	}
	db, err := store.OpenReader(ctx, database)
	if err != nil {
		return err
	}
	defer db.Close()
	return read(db)
}
