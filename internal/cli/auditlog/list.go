package auditlog

import (
	"cmp"
	"io"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// timeLeft says when the guard stops waiting. It is empty for a closed request.
func timeLeft(r *approval.Request, now time.Time) string {
	if r.State != approval.Open {
		return ""
	}
	about := ""
	if r.DeadlineIsEstimate() {
		about = "about "
	}
	if left := r.Deadline().Sub(now); left >= 0 {
		return "in " + about + wording.Roughly(left)
	}
	return about + wording.Roughly(now.Sub(r.Deadline())) + " ago"
}

func routeName(r *approval.Request) string { return cmp.Or(r.Route, &approval.Route{}).Name }

// NewList returns the printer of `relay list`, which has a row for each request. With
// onlyOpen, its table leaves out the columns that say how a request ended.
func NewList(out io.Writer, format Format, now time.Time, onlyOpen bool) *Printer[approval.Request] {
	type request = approval.Request
	text := func(name string, value func(*request) string) column[request] {
		return column[request]{name: name, text: value}
	}
	// A decision that the guard has not taken is no outcome.
	decided := func(part func(*approval.Decision) string) func(*request) string {
		return func(r *request) string {
			if r.Ending() != approval.EndTaken {
				return ""
			}
			return part(r.Decision)
		}
	}
	closed := func(spell func(time.Time) string) column[request] {
		return text("closed", func(r *request) string {
			if r.State == approval.Open {
				return ""
			}
			return spell(r.ClosedAt)
		})
	}
	itself := func(r *request) *request { return r }
	var (
		id     = text("id", func(r *request) string { return r.ID })
		agent  = text("agent", func(r *request) string { return r.Agent })
		tool   = text("tool", func(r *request) string { return r.Subject })
		ending = []column[request]{
			text("state", func(r *request) string { return string(r.State) }),
			text("actor", decided((*approval.Decision).Author)),
			text("outcome", decided(func(d *approval.Decision) string { return string(d.Outcome) })),
		}
	)
	table := []column[request]{
		id, agent, tool,
		text("age", func(r *request) string { return wording.Roughly(now.Sub(r.ReceivedAt)) }),
		text("deadline", func(r *request) string { return timeLeft(r, now) }),
	}
	if !onlyOpen {
		table = append(append(table, closed(shortTime)), ending...)
	}
	return newPrinter(out, format, append(table, callColumn("preview", itself, CallText)), slices.Concat(
		[]column[request]{id, text("source", func(r *request) string { return string(r.Source) }), agent, tool},
		ending,
		[]column[request]{
			text("received", func(r *request) string { return exactTime(r.ReceivedAt) }),
			text("deadline", func(r *request) string { return exactTime(r.Deadline()) }),
			text("run", func(r *request) string { return r.Run }),
			text("route", routeName),
			findingsColumn(itself),
			callColumn("preview", itself, preview),
			callColumn("decoded", itself, decoded),
			closed(exactTime),
		}))
}
