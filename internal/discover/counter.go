package discover

import "slices"

// A Hole is numbers that another tool's counter skips.
type Hole struct {
	Before  int // the index of the segment that follows it, which may be one past the last
	Skipped int
}

// Holes finds them in a history's names, which are in order. others are the names
// of files that hold nothing new, but explain a number.
func Holes(history, others []Name) (holes []Hole) {
	type slot struct {
		series
		number int
	}
	taken, indexes := map[slot]bool{}, map[series][]int{}
	for _, n := range slices.Concat(history, others) {
		taken[slot{n.series(), n.Number}] = true
	}
	for i, n := range history {
		if n.Counts() {
			indexes[n.series()] = append(indexes[n.series()], i)
		}
	}
	for s, in := range indexes {
		note := func(before, from, to int) {
			hole := Hole{Before: before}
			for number := min(from, to) + 1; number < max(from, to); number++ {
				if !taken[slot{s, number}] {
					hole.Skipped++
				}
			}
			if hole.Skipped > 0 {
				holes = append(holes, hole)
			}
		}
		first, last := in[0], in[len(in)-1]
		countsDown := history[first].Number > history[last].Number || len(in) == 1 && s.style == Logrotate
		if countsDown { // towards the active file, as if that were 0
			note(last+1, history[last].Number, 0)
		}
		slices.SortFunc(in, func(a, b int) int { return history[a].Number - history[b].Number })
		for k := 1; k < len(in); k++ {
			note(max(in[k-1], in[k]), history[in[k-1]].Number, history[in[k]].Number)
		}
	}
	slices.SortFunc(holes, func(a, b Hole) int { return a.Before - b.Before })
	return holes
}

// Steady returns, for each of the names that a manifest lists, whether it stays
// with its file. A counter's does only if the manifest shows that it counts up.
func Steady(listed []Name) []bool {
	type run struct {
		last, length int
		isBroken     bool
	}
	runs := map[series]run{}
	for _, n := range listed {
		r := runs[n.series()]
		runs[n.series()] = run{n.Number, r.length + 1, r.isBroken || r.length > 0 && n.Number <= r.last}
	}
	steady := make([]bool, len(listed))
	for i, n := range listed {
		r := runs[n.series()]
		steady[i] = !n.Counts() || n.Style == Counter && r.length > 1 && !r.isBroken
	}
	return steady
}
