package render

import (
	"slices"
	"strings"
	"time"

	"jrnl/internal/stats"
)

const dayMs = 86_400_000

// chart returns the labelled rows that show entries and failures over time.
func (p *Page) chart(a stats.Activity) [][]Cell {
	rows := [][]Cell{{{"Activity", &p.Faint}, {Sparkline(a.Counts), &p.Accent}}}
	tallest := Count(slices.Max(a.Counts), "entry")
	if most := slices.Max(a.Failed); most > 0 {
		rows = append(rows, []Cell{{"Failures", &p.Faint}, {Sparkline(a.Failed), &p.Bad}})
		tallest += " and " + Count(most, "failure")
	}
	return append(rows,
		[]Cell{{}, {timeAxis(a, p.Zone), &p.Faint}},
		[]Cell{{}, In(&p.Faint, "one bar is %s; at most %s", Duration(a.BucketMs), tallest)})
}

// timeAxis marks some of the bars with the time at which they start.
func timeAxis(a stats.Activity, zone *time.Location) string {
	var layout string
	switch span := a.BucketMs * int64(len(a.Counts)); {
	case a.BucketMs >= dayMs:
		layout = time.DateOnly
	case span > dayMs:
		layout = "Jan 02 15:04"
	case a.BucketMs >= 60_000:
		layout = "15:04"
	default:
		layout = time.TimeOnly
	}
	// Marks are a step apart, counted from the epoch, which puts most on round times.
	step := 12
	if len(layout) > 9 {
		step = 16
	}
	var axis strings.Builder
	column := 0
	for bar := range a.Counts {
		toNext := (step - int((a.StartMs/a.BucketMs+int64(bar))%int64(step))) % step
		isOnStep := toNext == 0 && bar+len(layout) < len(a.Counts)
		hasRoomAtStart := bar == 0 && (toNext > len(layout)+1 || toNext+len(layout) >= len(a.Counts))
		if isOnStep || hasRoomAtStart {
			label := time.UnixMilli(a.StartMs + int64(bar)*a.BucketMs).In(zone).Format(layout)
			axis.WriteString(strings.Repeat(" ", max(0, bar-column)) + "└" + label)
			column = bar + 1 + len(label)
		}
	}
	return axis.String()
}
