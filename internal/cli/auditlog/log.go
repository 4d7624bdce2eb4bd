package auditlog

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/relay/schedule"
)

type record = history.Entry

var (
	timeColumn = column[record]{name: "time", text: func(r *record) string { return shortTime(r.At) }}
	// requestColumns say which request an event belongs to, and eventColumns what happened.
	requestColumns = []column[record]{
		{name: "id", text: func(r *record) string { return r.About.ID }},
		{name: "source", text: func(r *record) string { return string(r.About.Source) }},
		{name: "agent", text: func(r *record) string { return r.About.Agent }},
		{name: "tool", text: func(r *record) string { return r.About.Subject }},
		{name: "state", text: func(r *record) string { return string(r.About.State) }},
	}
	eventColumns = []column[record]{
		{name: "event", text: func(r *record) string { return string(r.Kind) }},
		{name: "actor", text: func(r *record) string { return r.Actor }},
		{name: "outcome", text: func(r *record) string { return string(r.Outcome) }},
		{name: "detail", text: func(r *record) string { return r.Detail }},
	}

	logTable = slices.Concat([]column[record]{timeColumn}, requestColumns, eventColumns, []column[record]{previewColumn(callOfRecord)})
	// Programs depend on the order of logFields, so a new one goes last.
	logFields = slices.Concat(
		[]column[record]{{name: "time", text: func(r *record) string { return exactTime(r.At) }}},
		requestColumns,
		eventColumns,
		[]column[record]{
			{
				name: "event_id",
				text: func(r *record) string { return strconv.FormatInt(r.EventID, 10) },
				json: func(out []byte, r *record) []byte { return strconv.AppendInt(out, r.EventID, 10) },
			},
			{name: "run", text: func(r *record) string { return r.About.Run }},
			{name: "route", text: func(r *record) string { return routeName(r.About) }},
			findingsColumn(callOfRecord),
			previewColumn(callOfRecord),
		})
)

// NewLog returns the printer of `relay log`, which has a row for each event.
func NewLog(out io.Writer, format Format) *Printer[history.Entry] {
	return newPrinter(out, format, logTable, logFields)
}

// pollInterval is how often Follow looks for new events.
const pollInterval = 250 * time.Millisecond

// lasting are the errors that do not pass by themselves.
var lasting = []error{store.ErrDamaged, store.ErrFileGone, store.ErrNewer, store.ErrMigrated}

// Follow prints the events that pass the filter, and then each new one, exactly once,
// until ctx ends. It waits out a database that does not answer, and calls warn once for
// each such outage. It returns an error only if waiting cannot help.
func Follow(ctx context.Context, db *store.DB, filter history.Filter, log *Printer[history.Entry], warn func(error)) error {
	for failing := false; ; {
		var readErr error
		if err := log.Print(func(yield func(history.Entry, error) bool) { readErr = readNew(ctx, db, &filter, yield) }); err != nil {
			return err
		}
		switch {
		case ctx.Err() != nil: // that is how following ends, and no failure
		case slices.ContainsFunc(lasting, func(err error) bool { return errors.Is(readErr, err) }):
			return readErr
		case readErr != nil && !failing:
			warn(readErr)
		}
		failing = readErr != nil
		if !schedule.Pause(ctx, pollInterval) {
			return nil
		}
	}
}

// readNew yields the events after filter.After, and moves that past all that it has
// dealt with, so that no poll searches the same events again.
func readNew(ctx context.Context, db *store.DB, filter *history.Filter, yield func(history.Entry, error) bool) (err error) {
	if err := db.CheckReadable(ctx); err != nil {
		return err
	}
	if filter.Through, err = db.LastEventID(ctx); err != nil || filter.Through <= filter.After {
		return err
	}
	for r, err := range history.Events(ctx, db, *filter) {
		if err != nil || !yield(r, nil) {
			return err
		}
		filter.After = r.EventID
	}
	filter.After = filter.Through
	return nil
}
