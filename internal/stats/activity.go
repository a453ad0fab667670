package stats

import "jrnl/pkg/logentry"

// Activity counts entries in buckets of equal length.
type Activity struct {
	StartMs  int64   `json:"startMs"`
	BucketMs int64   `json:"bucketMs"`
	Counts   []int64 `json:"counts"`
	Failed   []int64 `json:"failed"` // of each bucket's count
}

// A histogram widens its buckets as the span grows. Each width is a multiple of
// the one before, so the result does not depend on the order of the times.
type histogram struct {
	limit       int64
	first, last int64
	width       int64
	counts      map[int64]tally // by bucket number

	// The bucket last counted in, and what has yet to be added to it.
	from int64
	run  tally
}

// A tally counts entries, and the failed ones among them.
type tally struct{ entries, failed int64 }

func (t tally) plus(other tally) tally {
	return tally{t.entries + other.entries, t.failed + other.failed}
}

// tallyOf returns the tally of one entry.
func tallyOf(e *logentry.Entry) tally {
	if e.Outcome == logentry.Failed {
		return tally{1, 1}
	}
	return tally{1, 0}
}

func wider(width int64) int64 {
	const second, minute, hour, day = 1000, 60_000, 3_600_000, 86_400_000
	for _, w := range []int64{second, 5 * second, 15 * second, minute, 5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, 12 * hour, day} {
		if w > width {
			return w
		}
	}
	return 2 * width
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// add counts entries at a timestamp, unless it is 0, which is a missing one.
func (h *histogram) add(ms int64, n tally) {
	if ms == 0 {
		return
	}
	if h.counts == nil {
		h.counts, h.first, h.last, h.width = map[int64]tally{}, ms, ms, wider(0)
	}
	h.first, h.last = min(h.first, ms), max(h.last, ms)
	if h.run.entries > 0 && ms >= h.from && uint64(ms-h.from) < uint64(h.width) {
		h.run = h.run.plus(n)
		return
	}
	h.settle()
	for floorDiv(h.last, h.width)-floorDiv(h.first, h.width) >= h.limit && h.width < 1<<62 {
		width, counts := wider(h.width), map[int64]tally{}
		for bucket, count := range h.counts {
			wide := floorDiv(bucket, width/h.width)
			counts[wide] = counts[wide].plus(count)
		}
		h.width, h.counts = width, counts
	}
	if h.from = floorDiv(ms, h.width) * h.width; h.from > ms { // the bucket starts before the smallest int64
		h.counts[floorDiv(ms, h.width)] = h.counts[floorDiv(ms, h.width)].plus(n)
		return
	}
	h.run = n
}

func (h *histogram) settle() {
	if h.run.entries > 0 {
		h.counts[h.from/h.width] = h.counts[h.from/h.width].plus(h.run)
		h.run = tally{}
	}
}

func (h *histogram) result() Activity {
	if h.counts == nil {
		return Activity{Counts: []int64{}, Failed: []int64{}}
	}
	h.settle()
	first := floorDiv(h.first, h.width)
	buckets := floorDiv(h.last, h.width) - first + 1
	a := Activity{first * h.width, h.width, make([]int64, buckets), make([]int64, buckets)}
	for bucket, n := range h.counts {
		a.Counts[bucket-first], a.Failed[bucket-first] = n.entries, n.failed
	}
	return a
}
