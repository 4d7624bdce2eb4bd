package wording

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// longestDuration is a century, which keeps sums of durations and times from overflowing.
const longestDuration = 36500 * 24 * time.Hour

// durationSyntax is days, then what time.ParseDuration reads; either may be missing.
var durationSyntax = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d)?(\.?\d.*)?$`)

// unitCase leaves a capital M alone, and so refuses it: read as minutes, a
// retention of "6M" would empty the audit log.
var unitCase = strings.NewReplacer("D", "d", "H", "h", "S", "s")

// ParseDuration reads a length of time above zero as people write it, such as
// 90s, 12h, 7d or 1d12h. A day is 24 hours. Every setting, flag and key of the
// policy file that takes a duration reads it here.
func ParseDuration(s string) (time.Duration, error) {
	d, err := ParseDurationOrZero(s)
	if err != nil || d == 0 {
		return 0, fmt.Errorf("%q is not a duration: use a number above zero with a unit, such as 90s, 5m, 12h or 7d, up to 36500d", s)
	}
	return d, nil
}

// ParseDurationOrZero is ParseDuration for a value that 0 turns off.
func ParseDurationOrZero(s string) (time.Duration, error) {
	text := unitCase.Replace(strings.TrimSpace(s))
	if text == "0" {
		return 0, nil
	}
	if parts := durationSyntax.FindStringSubmatch(text); parts != nil && text != "" {
		// ParseDuration knows no days, so they are read as hours and then multiplied.
		hourPerDay, daysErr := time.ParseDuration("0" + parts[1] + "h")
		rest, restErr := time.ParseDuration("0" + parts[2])
		if daysErr == nil && restErr == nil && hourPerDay <= longestDuration/24 && rest <= longestDuration {
			return 24*hourPerDay + rest, nil
		}
	}
	return 0, fmt.Errorf("%q is not a duration: use 0, or a number with a unit, such as 90s, 5m, 12h or 7d, up to 36500d", s)
}
