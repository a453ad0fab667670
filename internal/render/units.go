package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Number writes 1234567 as 1,234,567.
func Number[N int | int64](n N) string { return withCommas(strconv.FormatInt(int64(n), 10)) }

// Count writes a number with its noun: 1 entry, 2 entries.
func Count[N int | int64](n N, noun string) string {
	if stem, ok := strings.CutSuffix(noun, "y"); ok && n != 1 && !strings.HasSuffix(stem, "e") {
		noun = stem + "ies"
	} else if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Size writes a number of bytes in powers of 1000.
func Size(bytes int64) string {
	size, unit := float64(bytes), 0
	for ; size >= 999.95; unit++ {
		size /= 1000
	}
	if unit == 0 {
		return fmt.Sprintf("%d B", bytes)
	}
	return fmt.Sprintf("%.1f %cB", size, " kMGTPE"[unit])
}

// Time writes a timestamp to the second, in the screen's zone and with that zone's abbreviation.
// A timestamp of 0 is a missing one.
func (s *Screen) Time(ms int64) string { return s.formatTime(ms, time.DateTime+" MST") }

func (s *Screen) formatTime(ms int64, layout string) string {
	if ms == 0 {
		return "-"
	}
	return time.UnixMilli(ms).In(cmp.Or(s.Zone, time.UTC)).Format(layout)
}

// Duration writes a length of time in its largest unit.
func Duration(ms int64) string {
	for _, unit := range []struct {
		ms   int64
		name string
	}{{86_400_000, "d"}, {3_600_000, "h"}, {60_000, "min"}} {
		if ms >= 2*unit.ms || ms == unit.ms {
			return Number(ms/unit.ms) + " " + unit.name
		}
	}
	return Number(ms/1000) + " s"
}

// Percent writes part as a share of whole.
func Percent(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

// Sparkline draws one bar for each count. Only 0 is blank.
func Sparkline(counts []int64) string {
	bars, line := []rune(" ▁▂▃▄▅▆▇█"), make([]rune, len(counts))
	for i, n := range counts {
		top := max(1, slices.Max(counts))
		line[i] = bars[(n*8+top-1)/top]
	}
	return string(line)
}
