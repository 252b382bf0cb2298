// Package period reads and writes durations that may be in days, such as 90d or 36h.
package period

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Day has no regard for time zones.
const Day = 24 * time.Hour

// Format writes a duration in the largest unit that fits it exactly.
func Format(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d%Day == 0:
		return fmt.Sprintf("%dd", d/Day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return d.String()
	}
}

// Parse reverses [Format].
func Parse(text string) (time.Duration, error) {
	number, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseUint(number, 10, 16)
	if err != nil {
		return 0, err
	}
	return time.Duration(days) * Day, nil
}

// ParseMoment reads a date, a time, or how long before now. One without a zone is in UTC.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	ago, err := Parse(text)
	if err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	layouts := []string{
		time.RFC3339, time.DateTime + "Z07:00", time.DateTime + " UTC", time.DateTime,
		"2006-01-02 15:04", time.DateOnly,
	}
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.50q is not a time such as 2026-01-31, 2026-01-31T08:00:00Z or 36h", text)
}
