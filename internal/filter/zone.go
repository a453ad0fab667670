package filter

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no zone files
)

// LoadZone returns the zone with that name. No name is UTC. "local" is this machine's
// zone, under its own name if that can be found.
func LoadZone(name string) (*time.Location, error) {
	switch strings.ToLower(name) {
	case "", "utc":
		return time.UTC, nil
	case "local":
		return localZone()
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone; write a name such as Europe/Berlin, UTC or local", name)
	}
	return zone, nil
}

// localZone refuses a $TZ that it cannot read, which package time would take for UTC.
func localZone() (*time.Location, error) {
	setting, isSet := os.LookupEnv("TZ")
	name := strings.TrimPrefix(setting, ":")
	if isSet && !strings.HasPrefix(name, "/") {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return nil, fmt.Errorf("$TZ is %q, which is no name of a zone; write one such as Europe/Berlin", setting)
		}
		return zone, nil
	}
	path := cmp.Or(name, "/etc/localtime")
	target, _ := os.Readlink(path) // it may be a copy
	if _, name, found := strings.Cut(cmp.Or(target, path), "zoneinfo/"); found {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	if !isSet {
		return time.Local, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("$TZ: %w", err)
	}
	return time.LoadLocationFromTZData(unnamedZone, data)
}

// unnamedZone is what package time calls the machine's zone.
const unnamedZone = "Local"

// instants returns the moments, earliest first, at which the clocks of zone show what wall shows in UTC.
// There is none if they skip that time, and there are two if they repeat it.
func instants(wall time.Time, zone *time.Location) (found []time.Time) {
	for _, days := range []int{-1, 0, 1} {
		_, offset := wall.AddDate(0, 0, days).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset && !slices.ContainsFunc(found, t.Equal) {
			found = append(found, t)
		}
	}
	return found
}

// onlyInstant refuses a time that the clocks skip or repeat.
func onlyInstant(wall time.Time, zone *time.Location) (time.Time, error) {
	const layout = "2006-01-02 15:04:05.999"
	switch found := instants(wall, zone); len(found) {
	case 0:
		return wall, fmt.Errorf("%s does not exist in %s: the clocks skip it", wall.Format(layout), zone)
	case 1:
		return found[0], nil
	default:
		return wall, fmt.Errorf("%s happens twice in %s; write '%s' or '%s'", wall.Format(layout), zone,
			found[0].Format(layout+"-07:00"), found[1].Format(layout+"-07:00"))
	}
}

// startOfDay returns the first moment of a date, which is given as its midnight in UTC.
// It fails if the clocks go back over midnight, so that two days are interleaved.
func startOfDay(date time.Time, zone *time.Location) (_ time.Time, ok bool) {
	found := instants(date, zone)
	if len(found) == 0 { // the day starts when the clocks jump
		_, jump := date.AddDate(0, 0, -1).In(zone).ZoneBounds()
		return jump, true
	}
	return found[0], len(found) == 1 || found[1].Add(-time.Second).Day() == date.Day()
}
