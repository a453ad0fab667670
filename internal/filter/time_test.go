package filter

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// present is 00:30 on 1 September in Berlin.
var present = time.Date(2026, 8, 31, 22, 30, 0, 0, time.UTC)

func zoneOf(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestParseTime(t *testing.T) {
	const berlin = "Europe/Berlin"
	for _, c := range []struct{ zone, text, want string }{
		{"", "today", "2026-08-31 00:00 for 24h"},
		{berlin, "today", "2026-08-31 22:00 for 24h"},
		{berlin, "Yesterday", "2026-08-30 22:00 for 24h"},
		{berlin, "14:00", "2026-09-01 12:00 for 1ms"},
		{berlin, "yesterday 9:05", "2026-08-31 07:05 for 1ms"},
		{berlin, "2026-01-01 14:00", "2026-01-01 13:00"},
		{berlin, "2026-01-01 14:00 UTC", "2026-01-01 14:00"},
		{berlin, "2026-01-01T14:00:00-03:00", "2026-01-01 17:00"},
		{berlin, "2026-03-29", "2026-03-28 23:00 for 23h"},
		{berlin, "2026-10-25", "2026-10-24 22:00 for 25h"},
		{berlin, "2026-03-29 02:00", "does not exist"},
		{berlin, "2026-03-29 03:00", "2026-03-29 01:00"},
		{berlin, "2026-10-25 02:00", "happens twice"},
		{berlin, "2026-10-25 03:00", "2026-10-25 02:00"},
		{berlin, "2026-10-25 02:30:00 CEST", "2026-10-25 00:30"},
		{berlin, "2026-10-25 02:30:00 CET", "2026-10-25 01:30"},
		{berlin, "2:30 pm", "PM is not"},
		{"Australia/Lord_Howe", "2026-04-05 01:45", "happens twice"},
		{"America/Havana", "2026-03-08", "2026-03-08 05:00 for 23h"},
		{"America/Havana", "2026-11-01", "2026-11-01 04:00 for 25h"},
		{"Africa/Cairo", "2026-04-24", "2026-04-23 22:00 for 23h"},
		{"America/St_Johns", "2006-10-29", "skips or splits"},
		{"Pacific/Apia", "2011-12-30", "skips or splits"},
		{berlin, "1 hour ago", "2026-08-31 21:30"},
		{"", "an hour ago", "2026-08-31 21:30"},
		{"", "1d12h", "2026-08-30 10:30"},
		{"", "2w ago", "2026-08-17 22:30"},
		{berlin, "6mo", "2026-02-28 22:30"},
		{"", "7y", "2019-08-31 22:30"},
		{"", "99y9999w100000h", "not a time"},
		{"", "", "not a time"},
		{"", "0", "1970-01-01 00:00"},
		{"", "1790812800000", "2026-10-01 00:00"},
		{"", "1400", "no plausible"},
		{"", "-5", "no plausible"},
		{"", "1790812800", "add 000"},
		{"", "20261001", "as 2026-10-01"},
		{"", "202610011400", "no plausible"},
		{"", "1790812800000000", "no plausible"},
	} {
		first, last, err := ParseTime(c.text, present.In(zoneOf(t, c.zone)))
		got := fmt.Sprint(err)
		if err == nil {
			length := time.Duration(last+1-first) * time.Millisecond
			got = fmt.Sprint(time.UnixMilli(first).UTC().Format("2006-01-02 15:04"), " for ", length)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q in %q: got %s, want %s", c.text, c.zone, got, c.want)
		}
	}
}

func TestPinned(t *testing.T) {
	for _, c := range []struct {
		name, value string
		keepAges    bool
		want        string
	}{
		{"since", "today", true, "map[since:[2026-08-31T22:00:00.000Z]]"},
		{"until", "today", true, "map[until:[2026-09-01T21:59:59.999Z]]"},
		{"since", "3h", true, "map[since:[3h]]"},
		{"since", "3h", false, "map[since:[2026-08-31T19:30:00.000Z]]"},
		{"where", `time >= "14:00"`, false, "map[where:[time>=2026-09-01T12:00:00.000Z]]"},
		{"where", "time!=today", false, "map[tz:[Europe/Berlin] where:[time!=2026-09-01]]"},
		{"where", "payload.day=today", false, "map[where:[payload.day=today]]"},
	} {
		got := Spec{c.name: {c.value}}.Pinned(present, zoneOf(t, "Europe/Berlin"), c.keepAges)
		if fmt.Sprint(got) != c.want {
			t.Errorf("--%s %s: got %v, want %s", c.name, c.value, got, c.want)
		}
	}
}

func TestStoredSpecsKeepTheirMeaning(t *testing.T) {
	spec := Spec{"since": {"25"}, "until": {"2026-10-01"}, "where": {"time>7"}}
	f, err := spec.CompileStored(present.In(zoneOf(t, "Asia/Tokyo")))
	if err != nil {
		t.Fatal(err)
	}
	if since, until := f.Span(); since != 25 || until != 1790899199999 {
		t.Errorf("the span is %d to %d", since, until)
	}
	if _, err := (Spec{"where": {"time>7"}}).Compile(present); err == nil {
		t.Error("a new filter may have any digits")
	}
	if (Spec{"since": {"today"}}).In(time.FixedZone(unnamedZone, 3600)).CheckPortable() == nil {
		t.Error("a zone without a name may be stored")
	}
}
