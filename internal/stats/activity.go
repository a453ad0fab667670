package stats

// Activity counts entries in buckets of equal length.
type Activity struct {
	StartMs  int64   `json:"startMs"`
	BucketMs int64   `json:"bucketMs"`
	Counts   []int64 `json:"counts"`
}

// A histogram widens its buckets as the span grows. Each width is a multiple of
// the one before, so the result does not depend on the order of the times.
type histogram struct {
	limit       int64
	first, last int64
	width       int64
	counts      map[int64]int64 // by bucket number

	// The bucket last counted in, and what has yet to be added to it.
	from, run int64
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

// add counts one timestamp, unless it is 0, which is a missing one.
func (h *histogram) add(ms int64) {
	if ms == 0 {
		return
	}
	if h.counts == nil {
		h.counts, h.first, h.last, h.width = map[int64]int64{}, ms, ms, wider(0)
	}
	h.first, h.last = min(h.first, ms), max(h.last, ms)
	if h.run > 0 && ms >= h.from && uint64(ms-h.from) < uint64(h.width) {
		h.run++
		return
	}
	h.settle()
	for floorDiv(h.last, h.width)-floorDiv(h.first, h.width) >= h.limit && h.width < 1<<62 {
		width, counts := wider(h.width), map[int64]int64{}
		for bucket, n := range h.counts {
			counts[floorDiv(bucket, width/h.width)] += n
		}
		h.width, h.counts = width, counts
	}
	if h.from = floorDiv(ms, h.width) * h.width; h.from > ms { // the bucket starts before the smallest int64
		h.counts[floorDiv(ms, h.width)]++
		return
	}
	h.run = 1
}

func (h *histogram) settle() {
	if h.run > 0 {
		h.counts[h.from/h.width] += h.run
		h.run = 0
	}
}

func (h *histogram) result() Activity {
	if h.counts == nil {
		return Activity{Counts: []int64{}}
	}
	h.settle()
	first := floorDiv(h.first, h.width)
	a := Activity{first * h.width, h.width, make([]int64, floorDiv(h.last, h.width)-first+1)}
	for bucket, n := range h.counts {
		a.Counts[bucket-first] = n
	}
	return a
}
