package filter

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Digits are taken for epoch milliseconds from 1990 to 2286. Outside that they are more likely
// a year, a date without its dashes, seconds or microseconds.
const (
	firstPlausibleMs = 631_152_000_000
	lastPlausibleMs  = 9_999_999_999_999
)

// ParseTime returns the first and last millisecond that text stands for. They differ for
// a day. A time without an offset is in the zone of now.
func ParseTime(text string, now time.Time) (first, last int64, err error) {
	if err := checkDigits(text); err != nil {
		return 0, 0, err
	}
	m, err := parseMoment(text, now)
	return m.first, m.last, err
}

// checkDigits refuses a number that is no plausible time. 0 stands for the start of time.
func checkDigits(text string) error {
	text = strings.TrimSpace(text)
	ms, notNumber := strconv.ParseInt(text, 10, 64)
	isPlausible := text == "0" || firstPlausibleMs <= ms && ms <= lastPlausibleMs
	if notNumber != nil || isPlausible {
		return nil //nolint:nilerr // it may be another kind of time
	}
	advice := "write a time such as 2026-10-01, 14:00 or 3h"
	if day, err := time.Parse("20060102", text); err == nil {
		advice = "write the date as " + day.Format(time.DateOnly)
	} else if firstPlausibleMs/1000 <= ms && ms <= lastPlausibleMs/1000 {
		advice = "add 000 to seconds, or " + advice
	}
	return fmt.Errorf("%s is no plausible time in epoch milliseconds; %s", text, advice)
}

// A moment is a time that was typed.
type moment struct {
	first, last int64
	form        form
}

// A form says what a moment depends on.
type form int

const (
	absolute  form = iota // nothing
	relative              // the present
	wallClock             // the zone, and perhaps the present
	wholeDay              // as wallClock
)

func momentAt(t time.Time, f form) moment { return moment{t.UnixMilli(), t.UnixMilli(), f} }

// parseMoment takes any digits for milliseconds.
func parseMoment(text string, now time.Time) (moment, error) {
	text = strings.TrimSpace(text)
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		return moment{ms, ms, absolute}, nil
	}
	if strings.EqualFold(text, "now") {
		return momentAt(now, relative), nil
	}
	if age, err := ageAt(strings.TrimSuffix(text, " ago"), now); err == nil {
		return momentAt(now.Add(-age), relative), nil
	}
	dated := withDate(strings.ToUpper(text), now)
	if date, err := time.Parse(time.DateOnly, dated); err == nil {
		return dayOf(date, now.Location())
	}
	m, isTime, err := parseDateTime(strings.ReplaceAll(strings.Replace(dated, " ", "T", 1), " ", ""), now.Location())
	if !isTime {
		return m, fmt.Errorf("%q is not a time; write 2026-10-01, '2026-10-01 14:00', 14:00, today, yesterday, "+
			"'1 hour ago', 7d, RFC 3339 or epoch milliseconds", text)
	}
	if dated != strings.ToUpper(text) { // the zone has chosen the day
		m.form = wallClock
	}
	return m, err
}

// withDate writes out the date of TODAY, of YESTERDAY and of a time of day alone.
func withDate(text string, now time.Time) string {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	if rest, ok := strings.CutPrefix(text, "TODAY"); ok {
		return today.Format(time.DateOnly) + rest
	}
	if rest, ok := strings.CutPrefix(text, "YESTERDAY"); ok {
		return today.AddDate(0, 0, -1).Format(time.DateOnly) + rest
	}
	if colon := strings.IndexByte(text, ':'); colon == 1 || colon == 2 {
		return today.Format(time.DateOnly) + " " + text
	}
	return text
}

func dayOf(date time.Time, zone *time.Location) (moment, error) {
	start, ok1 := startOfDay(date, zone)
	end, ok2 := startOfDay(date.AddDate(0, 0, 1), zone)
	if !ok1 || !ok2 || !start.Before(end) {
		return moment{}, fmt.Errorf("a change of the clocks in %s skips or splits %s; write a time with its offset",
			zone, date.Format(time.DateOnly))
	}
	return moment{start.UnixMilli(), end.UnixMilli() - 1, wholeDay}, nil
}

// parseDateTime reads a date, a T and a time, and then an offset, an abbreviation of zone or nothing.
func parseDateTime(text string, zone *time.Location) (_ moment, isTime bool, _ error) {
	bare := strings.TrimRight(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", "UTC"} {
			if t, err := time.Parse(layout+offset, text); err == nil {
				return momentAt(t, absolute), true, nil
			}
		}
		wall, err := time.Parse(layout, bare)
		if err != nil {
			continue
		}
		var named []time.Time
		for _, t := range instants(wall, zone) {
			if name, _ := t.Zone(); strings.EqualFold(name, text[len(bare):]) {
				named = append(named, t)
			}
		}
		if len(named) == 1 {
			return momentAt(named[0], wallClock), true, nil
		} else if len(named) == 0 && bare != text {
			return moment{}, true, fmt.Errorf("%s is not what the clocks of %s show then; "+
				"write a 24-hour time, with an offset such as +02:00 or with --tz", text[len(bare):], zone)
		}
		t, err := onlyInstant(wall, zone)
		return momentAt(t, wallClock), true, err
	}
	return moment{}, false, nil
}
