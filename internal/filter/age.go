package filter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	ageRE   = regexp.MustCompile(`^(?:(\d{1,2})y)?(?:(\d{1,3})mo)?(?:(\d{1,4})([dw]))?(.*)$`)
	wordsRE = regexp.MustCompile(`^(\d+|an?) *(second|sec|minute|min|hour|day|week|month|year)s?$`)

	unitOfWord = map[string]string{
		"second": "s", "sec": "s", "minute": "m", "min": "m", "hour": "h",
		"day": "d", "week": "w", "month": "mo", "year": "y",
	}
)

// ParseAge reads a length of time such as 7y, 6mo, 90d, 2w, 1d12h, 30m or "2 hours". Months and
// years are those of the calendar, counted back from the present.
func ParseAge(text string) (time.Duration, error) { return ageAt(text, time.Now()) }

func ageAt(text string, now time.Time) (time.Duration, error) {
	short := text
	if m := wordsRE.FindStringSubmatch(text); m != nil {
		short = strings.NewReplacer("an", "1", "a", "1").Replace(m[1]) + unitOfWord[m[2]]
	}
	notAge := fmt.Errorf("%q is not a length of time, such as 30s, 3h, 7d, 6mo or 7y", text)
	m := ageRE.FindStringSubmatch(short)
	if m == nil {
		return 0, notAge
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // an absent one is 0
		return n
	}
	months, days, rest := 12*number(m[1])+number(m[2]), number(m[3]), m[5]
	if m[4] == "w" {
		days *= 7
	}
	if rest == "" && short != "" {
		rest = "0s"
	} else if rest != short {
		rest += "0s"
	}
	clock, err := time.ParseDuration(rest)
	if err != nil || clock < 0 {
		return 0, notAge
	}
	then := monthsBefore(now.UTC(), months).AddDate(0, 0, -days).Add(-clock)
	age := now.Sub(then)
	if !then.Add(age).Equal(now) { // too long for a Duration
		return 0, notAge
	}
	return age, nil
}

// monthsBefore stops at the end of a shorter month, so that an age is never less than was asked for.
func monthsBefore(t time.Time, months int) time.Time {
	then := t.AddDate(0, -months, 0)
	if then.Day() != t.Day() {
		return then.AddDate(0, 0, -then.Day())
	}
	return then
}
