package stats

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/filter"
)

const dayMs = 86_400_000

// An Interval divides time by the clock and the calendar of a zone. The zero value does not divide it.
type Interval struct {
	ms     int64
	months int // in place of ms
	zone   *time.Location
}

var (
	monthsRE = regexp.MustCompile(`^([1-9]\d{0,2}) ?(?:mo|months?|(y|years?))$`)
	yearsRE  = regexp.MustCompile(`\dy|year`)
)

// ParseInterval reads a length such as 5m, 1d or 3mo.
func ParseInterval(text string, zone *time.Location) (Interval, error) {
	if m := monthsRE.FindStringSubmatch(text); m != nil {
		months, _ := strconv.Atoi(m[1]) // the pattern allows only digits
		if m[2] != "" {
			months *= 12
		}
		return Interval{months: months, zone: zone}, nil
	}
	if strings.Contains(text, "mo") || yearsRE.MatchString(text) {
		return Interval{}, fmt.Errorf("%s is not a whole number of months or years above 0", text)
	}
	length, err := filter.ParseAge(text)
	if err == nil && (length <= 0 || length%time.Millisecond != 0) {
		err = fmt.Errorf("%s is not a whole number of milliseconds above 0", text)
	}
	return Interval{ms: length.Milliseconds(), zone: zone}, err
}

// IsZero reports whether time is not divided.
func (iv Interval) IsZero() bool { return iv.ms == 0 && iv.months == 0 }

// Layout returns the shortest layout that tells the starts of intervals apart.
func (iv Interval) Layout() string {
	switch {
	case iv.isWholeDays():
		return "2006-01-02 MST"
	case iv.ms%60_000 == 0:
		return "2006-01-02 15:04 MST"
	case iv.ms%1000 == 0:
		return "2006-01-02 15:04:05 MST"
	}
	return "2006-01-02 15:04:05.000 MST"
}

func (iv Interval) isWholeDays() bool { return iv.ms%dayMs == 0 }

// onClock returns the interval around a reading of the zone's clock, as readings of that clock.
func (iv Interval) onClock(reading int64) (from, to int64) {
	if iv.months > 0 {
		year, month, _ := time.UnixMilli(reading).UTC().Date()
		n := int64(iv.months)
		first := time.Date(0, time.Month(1+floorDiv(int64(12*year)+int64(month)-1, n)*n), 1, 0, 0, 0, 0, time.UTC)
		return first.UnixMilli(), first.AddDate(0, iv.months, 0).UnixMilli()
	}
	var origin int64
	if iv.ms%(7*dayMs) == 0 {
		origin = 4 * dayMs // the first Monday of 1970
	}
	from = origin + floorDiv(reading-origin, iv.ms)*iv.ms
	return from, from + iv.ms
}

// A stretch is some times, from and not up to, that all lie in the interval that begins at start.
type stretch struct{ start, from, to int64 }

// noTime is the start for an entry without a time, or with one that is millennia away. It sorts last.
const noTime = math.MaxInt64

func offsetMs(t time.Time) int64 {
	_, seconds := t.Zone()
	return 1000 * int64(seconds)
}

// around finds the interval of a timestamp. When the clocks change, a day has 23 or 25
// hours, and an hour that is repeated is an interval of its own.
func (iv Interval) around(ms int64) stretch {
	const year10000 = 253_402_300_800_000
	if ms <= -year10000 || ms >= year10000 {
		return stretch{start: noTime}
	}
	t := time.UnixMilli(ms).In(iv.zone)
	offset := offsetMs(t)
	from, to := iv.onClock(ms + offset)
	s := stretch{from - offset, from - offset, to - offset}
	changed, changes := t.ZoneBounds()
	if !changes.IsZero() {
		s.to = min(s.to, changes.UnixMilli())
	}
	change := changed.UnixMilli()
	spansChange := s.from < change || s.from == change && iv.isWholeDays()
	if changed.IsZero() || change > ms || !spansChange {
		return s
	}
	s.start, s.from = change, change
	if before, _ := iv.onClock(change - 1 + offsetMs(changed.Add(-time.Millisecond))); before == from {
		s.start = iv.around(change - 1).start
	}
	return s
}
