package discover

import (
	"slices"
	"strconv"
)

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
	history, others = withDayCounters(history), withDayCounters(others)
	taken, indexes := map[slot]bool{}, map[series][]int{}
	for _, n := range slices.Concat(history, others) {
		taken[slot{n.series(), n.Number}] = true
	}
	for i, n := range history {
		if n.Counts() || n.Style == Date && n.pattern != "" {
			indexes[n.series()] = append(indexes[n.series()], i)
		}
	}
	for s, in := range indexes {
		// Numbers that all have two digits may be the hours of that day.
		if s.style == Date && !slices.ContainsFunc(in, func(i int) bool { return history[i].Number < 10 }) {
			continue
		}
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
		if countsDown && s.style != Date { // towards the active file, as if that were 0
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

// withDayCounters makes a series of each day that has a counter, as app-2026-10-01.3.jsonl does.
func withDayCounters(names []Name) []Name {
	names = slices.Clone(names)
	for i, n := range names {
		if n.Style != Date {
			continue
		}
		parts := n.dateParts()
		if len(parts) != 2 || len(parts[0]) < len("20261001") || len(parts[1]) > 3 {
			continue
		}
		if number, _ := strconv.Atoi(parts[1]); strconv.Itoa(number) == parts[1] { // 09 is an hour
			names[i].pattern, names[i].Number = parts[0], number
		}
	}
	return names
}

// Steady returns, for each of the names that a manifest lists, whether it stays
// with its file. A counter's does only if the manifest shows that it counts up, which
// segments without entries cannot.
func Steady(listed []Name, isEmpty func(i int) bool) []bool {
	type run struct {
		last, length int
		isBroken     bool
	}
	runs := map[series]run{}
	for i, n := range listed {
		if isEmpty(i) {
			continue
		}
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

// A Listed segment had one name when the manifest was written, and has another now. Is is nil if that is not known.
type Listed struct {
	Was Name
	Is  *Name
}

// PlaceEmpty takes the listed segments of one counter, oldest first, and the numbers of
// its spare empty files. To each segment whose name is not known it gives, by index,
// such a number from between those of its neighbours, if there is one.
func PlaceEmpty(listed []Listed, numbers []int) map[int]int {
	sign := direction(listed)
	var spare []int // times sign, so that they rise with time
	for _, number := range numbers {
		spare = append(spare, sign*number)
	}
	slices.Sort(spare)
	placed := map[int]int{}
	for from := 0; from < len(listed); {
		to := from
		for to < len(listed) && listed[to].Is == nil {
			to++
		}
		low, high := 0, len(spare)
		if from > 0 {
			low, _ = slices.BinarySearch(spare, sign*listed[from-1].Is.Number)
		}
		if to < len(listed) {
			high, _ = slices.BinarySearch(spare, sign*listed[to].Is.Number)
		}
		count := max(0, min(to-from, high-low))
		if from == 0 { // the oldest are the first to expire
			from = to - count
			if to < len(listed) {
				low = high - count
			}
		}
		for k := range count {
			placed[from+k] = sign * spare[low+k]
		}
		from, spare = to+1, spare[min(len(spare), low+count):]
	}
	return placed
}

// direction returns 1 if a counter rises with time, and -1 if it falls.
func direction(listed []Listed) int {
	found := slices.DeleteFunc(slices.Clone(listed), func(l Listed) bool { return l.Is == nil })
	rise := listed[len(listed)-1].Was.Number - listed[0].Was.Number
	if len(found) > 1 {
		rise = found[len(found)-1].Is.Number - found[0].Is.Number
	}
	if rise > 0 || rise == 0 && !listed[0].Was.usuallyFalls() {
		return 1
	}
	return -1
}
