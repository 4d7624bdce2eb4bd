package auditlog

import (
	"errors"
	"strings"
	"time"

	"gaterelay/internal/wording"
)

// ParseTime reads the value of --since or --until: an RFC 3339 time, with or without seconds;
// a date, which means its first moment in UTC; or an age, which counts back from now.
func ParseTime(s string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(strings.TrimSpace(s))); err == nil {
			return t, nil
		}
	}
	age, err := wording.ParseDuration(s)
	if err != nil {
		return time.Time{}, errors.New("use a time such as 2026-03-04T15:00:00Z or 2026-03-04, or an age such as 90m or 7d")
	}
	return now.Add(-age), nil
}

// shortTime spells a time for people, and exactTime for programs.
func shortTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05Z") }
func exactTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }
