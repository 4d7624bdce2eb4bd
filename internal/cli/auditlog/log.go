package auditlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/relay/schedule"
)

type record = history.Entry

func about(r *record) *approval.Request { return r.About }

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
	}
	// peoplesDetail has room for what is a field of its own elsewhere.
	peoplesDetail = column[record]{name: "detail", text: func(r *record) string {
		if r.Calls > 1 {
			return joinWith(": ", fmt.Sprintf("one press for %d calls", r.Calls), r.Detail)
		}
		return r.Detail
	}}
	timelineTable = slices.Concat([]column[record]{timeColumn}, eventColumns, []column[record]{peoplesDetail})

	logTable = slices.Concat([]column[record]{timeColumn}, requestColumns, eventColumns, []column[record]{peoplesDetail, callColumn("preview", about, CallText)})
	// Programs depend on the order of logFields, so a new one goes last.
	logFields = slices.Concat(
		[]column[record]{{name: "time", text: func(r *record) string { return exactTime(r.At) }}},
		requestColumns,
		eventColumns,
		[]column[record]{
			{name: "detail", text: func(r *record) string { return r.Detail }},
			numberColumn("event_id", func(r *record) int64 { return r.EventID }),
			{name: "run", text: func(r *record) string { return r.About.Run }},
			{name: "route", text: func(r *record) string { return routeName(r.About) }},
			findingsColumn(about),
			callColumn("preview", about, preview),
			callColumn("decoded", about, decoded),
			numberColumn("calls", func(r *record) int64 { return int64(r.Calls) }),
		})
)

func numberColumn(name string, of func(*record) int64) column[record] {
	return column[record]{
		name: name,
		text: func(r *record) string { return strconv.FormatInt(of(r), 10) },
		json: func(out []byte, r *record) []byte { return strconv.AppendInt(out, of(r), 10) },
	}
}

// NewLog returns the printer of `relay log`, which has a row for each event.
func NewLog(out io.Writer, format Format) *Printer[history.Entry] {
	return newPrinter(out, format, logTable, logFields)
}

// pollInterval is how often Follow looks for new events.
const pollInterval = 250 * time.Millisecond

// lasting are the errors that do not pass by themselves.
var lasting = []error{store.ErrDamaged, store.ErrFileGone, store.ErrNewer, store.ErrMigrated}

// Follow prints the events that pass the filter and the search, and then each new one, exactly once,
// until ctx ends. It waits out a database that does not answer, and calls warn once for
// each such outage. It returns an error only if waiting cannot help.
func Follow(ctx context.Context, db *store.DB, filter history.Filter, search Search, log *Printer[history.Entry], warn func(error)) error {
	for failing := false; ; {
		var readErr error
		news := func(yield func(history.Entry, error) bool) { readErr = readNew(ctx, db, &filter, yield) }
		if err := log.Print(search.Events(news)); err != nil {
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
	filter.Through, err = db.LastEventID(ctx)
	if err != nil || filter.Through <= filter.After {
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
