package filter

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"jrnl/internal/exit"
	"jrnl/internal/jsonpath"
)

// zoneKey names, in a Spec, the zone of its times. Without it they are in UTC.
const zoneKey = "tz"

// Compile checks a Spec. Times such as 3h and today count from now.
func (s Spec) Compile(now time.Time) (*Filter, error) {
	var err error
	s.mapTimes(func(name, text string) string {
		if implausible := checkDigits(text); implausible != nil && err == nil {
			err = exit.Usage.New("--%s: %w", name, implausible)
		}
		return text
	})
	if err != nil {
		return nil, err
	}
	return s.CompileStored(now)
}

// In returns s with its times in zone. It names the zone only if that matters, so that
// other filters are the same in every zone.
func (s Spec) In(zone *time.Location) Spec {
	matters := false
	s = s.mapTimes(func(_, text string) string {
		m, err := parseMoment(text, time.Now().In(zone))
		matters = matters || err != nil || m.form == wallClock || m.form == wholeDay
		return text
	})
	delete(s, zoneKey)
	if matters && zone.String() != time.UTC.String() {
		s[zoneKey] = []string{zone.String()}
	}
	return s
}

// CheckPortable fails if s would mean something else on another machine.
func (s Spec) CheckPortable() error {
	if slices.Contains(s[zoneKey], unnamedZone) {
		return exit.Usage.New("this machine's time zone has no name to store or send with the filters").
			WithHint("name it, as in --tz Europe/Berlin")
	}
	return nil
}

// Pinned returns a Spec that means at any time, and on any machine, what s means now in zone. With
// keepAges, a time such as 3h goes on counting from the present. s must compile.
func (s Spec) Pinned(now time.Time, zone *time.Location, keepAges bool) Spec {
	return s.mapTimes(func(name, text string) string {
		m, err := parseMoment(text, now.In(zone))
		switch {
		case err != nil || m.form == absolute || m.form == relative && keepAges:
			return text
		case m.form == wholeDay && name == "where": // which needs both ends
			return time.UnixMilli(m.first).In(zone).Format(time.DateOnly)
		case name == "until":
			return string(AppendTime(nil, m.last))
		}
		return string(AppendTime(nil, m.first))
	}).In(zone)
}

// zone returns the zone of the times in s.
func (s Spec) zone() (*time.Location, error) {
	name := ""
	if names := s[zoneKey]; len(names) > 0 {
		name = names[len(names)-1]
	}
	zone, err := LoadZone(name)
	if err != nil {
		return nil, exit.Usage.New("--%s: %w", zoneKey, err)
	}
	return zone, nil
}

// mapTimes returns a copy of s in which each time is what change makes of it. name is that of its filter.
func (s Spec) mapTimes(change func(name, text string) string) Spec {
	changed := Spec{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		changed[name] = slices.Clone(s[name])
		for i, value := range s[name] {
			start, text, isTime := "", value, name == "since" || name == "until"
			if name == "where" {
				start, text, isTime = cutTimeCondition(value)
			}
			if !isTime {
				continue
			}
			if other := change(name, text); other != text {
				changed[name][i] = start + other
			}
		}
	}
	return changed
}

// cutTimeCondition splits a comparison with the time after its operator, and takes any quotes off the rest.
func cutTimeCondition(text string) (start, literal string, ok bool) {
	field, rest, err := cutField(strings.TrimSpace(text))
	if err != nil || field.Key != timeKey {
		return "", "", false
	}
	for _, op := range operators {
		if literal, ok := strings.CutPrefix(strings.TrimSpace(rest), op.symbol); ok && op.symbol != "~" {
			if literal = strings.TrimSpace(literal); json.Valid([]byte(literal)) {
				literal = string(jsonpath.Root([]byte(literal)).Text())
			}
			return field.Name + op.symbol, strings.Trim(literal, "'"), true
		}
	}
	return "", "", false
}
