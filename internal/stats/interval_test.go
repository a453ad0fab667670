package stats

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestIntervalsFollowTheClock(t *testing.T) {
	for _, c := range []struct{ zone, every, at, start string }{
		{"UTC", "5m", "2026-10-01T14:04:59Z", "2026-10-01T14:00:00Z"},
		{"UTC", "1d", "1969-12-31T01:00:00Z", "1969-12-31T00:00:00Z"},
		{"UTC", "1w", "2026-10-04T23:00:00Z", "2026-09-28T00:00:00Z"},
		{"UTC", "3mo", "2026-09-30T23:00:00Z", "2026-07-01T00:00:00Z"},
		{"Asia/Kolkata", "1h", "2026-10-01T14:10:00+05:30", "2026-10-01T14:00:00+05:30"},
		{"Europe/Berlin", "1y", "2026-07-01T12:00:00+02:00", "2026-01-01T00:00:00+01:00"},
		{"Europe/Berlin", "1d", "2026-10-25T23:30:00+01:00", "2026-10-25T00:00:00+02:00"},
		{"Europe/Berlin", "1d", "2026-03-29T01:30:00+01:00", "2026-03-29T00:00:00+01:00"},
		{"Europe/Berlin", "6h", "2026-03-29T05:00:00+02:00", "2026-03-29T00:00:00+01:00"},
		{"Europe/Berlin", "1h", "2026-10-25T02:30:00+02:00", "2026-10-25T02:00:00+02:00"},
		{"Europe/Berlin", "1h", "2026-10-25T02:30:00+01:00", "2026-10-25T02:00:00+01:00"},
		{"America/Havana", "1d", "2023-11-05T12:00:00-05:00", "2023-11-05T00:00:00-04:00"},    // two midnights
		{"America/Sao_Paulo", "1d", "2018-11-04T12:00:00-02:00", "2018-11-04T01:00:00-02:00"}, // no midnight
	} {
		zone, err1 := time.LoadLocation(c.zone)
		iv, err2 := ParseInterval(c.every, zone)
		at, err3 := time.Parse(time.RFC3339, c.at)
		if err1 != nil || err2 != nil || err3 != nil {
			t.Fatal(err1, err2, err3)
		}
		s := iv.around(at.UnixMilli())
		if got := time.UnixMilli(s.start).In(zone).Format(time.RFC3339); got != c.start {
			t.Errorf("%v: starts at %s", c, got)
		}
		if iv.around(s.from).start != s.start || iv.around(s.to-1).start != s.start {
			t.Errorf("%v: the stretch reaches into another interval", c)
		}
	}
}
