package review

import (
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// A page without script cannot know the reader's zone, so a time comes with its distance from
// the loading of the page. The style sheet hides the time that is left once the page has grown old.

// urgentWithin is how near a deadline must be to be highlighted.
const urgentWithin = 3 * time.Minute

// deadline is how long a request still waits.
type deadline struct {
	At     string // "Until about 15:04 UTC"
	Left   string // "8 minutes left"
	Urgent bool
}

func deadlineOf(q *approval.Question) deadline {
	left := time.Until(q.Deadline())
	d := deadline{At: "Until " + clockTime(q.Deadline()), Left: roughly(left) + " left", Urgent: left < urgentWithin}
	if q.DeadlineIsEstimate() {
		d.At = "Until about " + clockTime(q.Deadline())
	}
	if left <= 0 {
		d.Left = q.Profile().Name + " may have stopped waiting"
	}
	return d
}

// clockTime has a date only if that is not today's.
func clockTime(at time.Time) string {
	if at.UTC().Format(time.DateOnly) == time.Now().UTC().Format(time.DateOnly) {
		return at.UTC().Format("15:04 UTC")
	}
	return at.UTC().Format("2 Jan, 15:04 UTC")
}

// loadedAt says when a page was true.
func loadedAt() string { return time.Now().UTC().Format("2 Jan, 15:04 UTC") }

// past words a time that has been: "15:04 UTC (3 minutes ago)".
func past(at time.Time) string { return clockTime(at) + " (" + roughly(time.Since(at)) + " ago)" }

// future words a time to come: "15:04 UTC (in 3 minutes)".
func future(at time.Time) string { return clockTime(at) + " (in " + roughly(time.Until(at)) + ")" }

func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < 2*time.Hour:
		return wording.Count(int(d.Round(time.Minute)/time.Minute), "minute")
	case d < 2*day:
		return wording.Count(int(d.Round(time.Hour)/time.Hour), "hour")
	}
	return wording.Count(int(d.Round(day)/day), "day")
}

// span words the length of a grant or block, to the second: "1 hour 30 minutes".
func span(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if n := d / unit.length; n > 0 {
			parts, d = append(parts, wording.Count(int(n), unit.name)), d%unit.length
		}
	}
	if parts == nil {
		return "under a second"
	}
	return strings.Join(parts, " ")
}
