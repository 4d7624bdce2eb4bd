package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/auditlog"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/internal/wording"
)

// logOptions are what the flags of `relay log` ask for.
type logOptions struct {
	filter history.Filter // its ID may be only the start of one
	search auditlog.Search
	format auditlog.Format
	follow bool
}

func logCommand() *cobra.Command {
	var o logOptions
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Print the audit log",
		Long:  "Prints the audit log in RELAY_DATABASE, oldest first. It is safe beside a running relay.",
		Example: "  relay log --event decided --since 30d\n  relay log --state undelivered --format csv > undelivered.csv\n" +
			"  relay log --format jsonl --follow --after 177260076700042",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.follow && !o.filter.Until.IsZero() {
				return usagef("--follow never ends, so it cannot go with --until")
			}
			return withHistory(cmd.Context(), func(db *store.DB) error { return printLog(cmd, db, o) })
		},
	}
	flags := cmd.Flags()
	addRequestFlags(flags, &o.filter.RequestFilter, &o.search, &o.format)
	flags.StringVar(&o.filter.ID, "id", "", "only this request; the start of its id is enough")
	addPeriodFlags(cmd, &o.filter.Period, "events")
	flags.Func("event", "only these `EVENTS`: "+wording.Commas(approval.EventKinds), addChoices(&o.filter.Kinds, approval.EventKinds))
	flags.Func("outcome", "only events with these `OUTCOMES`: "+wording.Commas(approval.Outcomes), addChoices(&o.filter.Outcomes, approval.Outcomes))
	flags.StringVar(&o.filter.Actor, "actor", "", "only what this person, or rule:NAME, did alone or with others")
	flags.Func("after", "only events after this `EVENT_ID`; 0 is before the first", func(value string) (err error) {
		// An empty value is refused too: a script that has lost its cursor must not send the whole history again.
		o.filter.After, err = strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if err != nil || o.filter.After < 0 {
			return errors.New("it is not an event_id: give the number from the last event read, or 0")
		}
		return nil
	})
	flags.BoolVarP(&o.follow, "follow", "f", false, "go on printing events as they happen")
	return cmd
}

func printLog(cmd *cobra.Command, db *store.DB, o logOptions) (err error) {
	ctx, filter := cmd.Context(), o.filter
	if strings.Contains(filter.Actor, "@") { // an email, which is recorded in lower case
		filter.Actor = strings.ToLower(filter.Actor)
	}
	if filter.ID != "" {
		filter.ID, err = history.ResolveID(ctx, db, filter.ID)
		if err != nil {
			return fmt.Errorf("--id %q: %w", o.filter.ID, err)
		}
	}
	log := auditlog.NewLog(cmd.OutOrStdout(), o.format)
	if !o.follow {
		return log.Print(o.search.Events(history.Events(ctx, db, filter)))
	}
	return auditlog.Follow(ctx, db, filter, o.search, log, func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "relay: waiting for the database:", err) })
}

// addChoices reads a flag that takes several of the choices, separated by commas or one by one.
func addChoices[T ~string](chosen *[]T, choices []T) func(string) error {
	return func(values string) (err error) {
		for value := range strings.FieldsSeq(strings.ReplaceAll(values, ",", " ")) {
			*chosen, err = append(*chosen, T(value)), cmp.Or(err, checkChoice("each", value, wording.Each(choices)))
		}
		return err
	}
}
