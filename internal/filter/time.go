package filter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var daysRE = regexp.MustCompile(`^(\d{1,4})([dw])(.*)$`)

// ParseAge reads a length of time such as 90d, 2w, 1d12h or 30m.
func ParseAge(text string) (time.Duration, error) {
	var days time.Duration
	rest := text
	if m := daysRE.FindStringSubmatch(text); m != nil {
		n, _ := strconv.Atoi(m[1]) // the pattern allows only digits
		if days, rest = time.Duration(n)*24*time.Hour, m[3]+"0s"; m[2] == "w" {
			days *= 7
		}
	}
	age, err := time.ParseDuration(rest)
	if err != nil || age < 0 {
		return 0, fmt.Errorf("%q is not a length of time, such as 30s, 3h or 7d", text)
	}
	return days + age, nil
}

// ParseTime returns the first and last millisecond that text stands for. They
// differ for a date, which is all of that day.
func ParseTime(text string, now time.Time) (first, last int64, err error) {
	text = strings.TrimSpace(text)
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		if day, err := time.Parse("20060102", text); err == nil {
			return 0, 0, fmt.Errorf("%s would be read as milliseconds, in 1970; write the date as %s", text, day.Format(time.DateOnly))
		} else if 2010 <= ms && ms < 2100 || 1e9 <= ms && ms < 1e10 {
			return 0, 0, fmt.Errorf("%s would be read as milliseconds, in 1970; write a date such as 2026-10-01, or add 000 to seconds", text)
		}
		return ms, ms, nil
	}
	if age, err := ParseAge(text); err == nil {
		ms := now.Add(-age).UnixMilli()
		return ms, ms, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.UnixMilli(), day.AddDate(0, 0, 1).UnixMilli() - 1, nil
	}
	joined := strings.ReplaceAll(strings.Replace(strings.ToUpper(text), " ", "T", 1), " ", "")
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", "UTC"} {
			if t, err := time.Parse("2006-01-02T"+clock+zone, joined); err == nil {
				return t.UnixMilli(), t.UnixMilli(), nil
			}
		}
	}
	return 0, 0, fmt.Errorf("%q is not a time; write 2026-10-01, '2026-10-01 14:00', RFC 3339, 3h, 7d or epoch milliseconds", text)
}
