package review

import (
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// A page without script cannot know the reader's zone, so each time leads with its distance from now.

// urgentWithin is how near a deadline must be to be highlighted.
const urgentWithin = 3 * time.Minute

// deadline is how long a request still waits.
type deadline struct {
	Left   string // "About 8 minutes left"
	At     string
	Urgent bool
}

func deadlineOf(q *approval.Question) deadline {
	left := time.Until(q.Deadline())
	d := deadline{Left: roughly(left) + " left", At: clockTime(q.Deadline()), Urgent: left < urgentWithin}
	switch {
	case q.DeadlineIsEstimate() && left <= 0:
		d.Left = q.Profile().Name + " may have stopped waiting"
	case q.DeadlineIsEstimate() && left >= time.Minute:
		d.Left = "about " + d.Left
	}
	d.Left = wording.Capitalise(d.Left)
	return d
}

func clockTime(at time.Time) string { return at.UTC().Format("2 Jan, 15:04 UTC") }

// past words a time that has been: "3 minutes ago (2 Jan, 15:04 UTC)".
func past(at time.Time) string { return ago(at) + " (" + clockTime(at) + ")" }

func ago(at time.Time) string { return roughly(time.Since(at)) + " ago" }

// future words a time to come: "in 3 minutes (2 Jan, 15:04 UTC)".
func future(at time.Time) string { return "in " + roughly(time.Until(at)) + " (" + clockTime(at) + ")" }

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
