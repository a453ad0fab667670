package infer

import (
	"math"
	"slices"
	"strings"

	"jrnl/pkg/fingerprint"
)

// An Effort bounds a search: it is how many beginnings are tried, each with as many endings.
type Effort int

// The efforts. The searches of one Recover add up to under 2^40 candidates, so a
// wrong shape has less than one chance in 16 million of matching a 64-bit hash.
const (
	Quick    Effort = 1 << 12
	Thorough Effort = 700_000
)

// Recover returns the shape that has that stamp, and true. If it finds none, it
// returns the likeliest one, or nil, and false.
func Recover(o *Observation, stamp string, effort Effort) (*fingerprint.Shape, bool) {
	if want, err := fingerprint.Parse(stamp); err == nil && o.seen > 0 && (want.Scheme == 1 || want.Scheme == fingerprint.Scheme) {
		for _, width := range []Effort{1 << 6, Quick, 1 << 16, Thorough} {
			for _, spread := range []bool{true, false} {
				if width > effort {
					break
				}
				slots := grammar{want.Scheme, min(int(width), 1<<12), spread}.slots(o, 0, false)
				if s, err := fingerprint.ParseShape(search(slots, want.Hash, int(width))); err == nil && s.Fingerprint(want.Scheme) == want {
					return s, true
				}
			}
		}
	}
	var guess strings.Builder
	for _, s := range (grammar{fingerprint.Scheme, 1, false}).slots(o, 0, false) {
		guess.WriteString(s[0].text)
	}
	s, err := fingerprint.ParseShape(guess.String())
	if err != nil || o.seen == 0 { // a key may hold what no shape can
		return nil, false
	}
	return s, false
}

const (
	fnvOffset  = 0xcbf29ce484222325
	fnvPrime   = 0x100000001b3
	fnvInverse = 0xce965057aff6957b // times fnvPrime is 1, modulo 2^64
)

// A trail is the state of the hash after some slots, and the choice that led there.
type trail struct {
	hash           uint64
	cost           int32
	parent, choice int32
}

// search returns the text that hashes to want, or "". Each step of FNV-1a can be
// undone, so it hashes forwards from the start and backwards from want, and looks
// for a state that both reach.
func search(slots []slot, want uint64, width int) string {
	middle, left, right := 0, 0.0, 0.0
	for last := len(slots) - 1; middle <= last; {
		if left <= right {
			left, middle = left+math.Log(float64(len(slots[middle]))), middle+1
		} else {
			right, last = right+math.Log(float64(len(slots[last]))), last-1
		}
	}
	forwards := walk(slots[:middle], fnvOffset, width, func(h uint64, text string) uint64 {
		for i := range len(text) {
			h = (h ^ uint64(text[i])) * fnvPrime
		}
		return h
	})
	ending := slices.Clone(slots[middle:])
	slices.Reverse(ending)
	backwards := walk(ending, want, width, func(h uint64, text string) uint64 {
		for i := len(text) - 1; i >= 0; i-- {
			h = h*fnvInverse ^ uint64(text[i])
		}
		return h
	})
	reached := make(map[uint64]int32, len(forwards[middle]))
	for i, t := range forwards[middle] {
		reached[t.hash] = int32(i)
	}
	for k, t := range backwards[len(ending)] {
		if i, ok := reached[t.hash]; ok {
			start := retrace(slots[:middle], forwards, i)
			slices.Reverse(start)
			return strings.Join(append(start, retrace(ending, backwards, int32(k))...), "")
		}
	}
	return ""
}

// walk returns the cheapest trails after each number of slots.
func walk(slots []slot, start uint64, width int, hash func(uint64, string) uint64) [][]trail {
	levels := [][]trail{{{hash: start}}}
	for _, s := range slots {
		before := levels[len(levels)-1]
		if len(s) == 1 { // nothing to choose, so nothing to remember
			for i := range before {
				before[i].hash = hash(before[i].hash, s[0].text)
			}
			levels[len(levels)-1], levels = nil, append(levels, before)
			continue
		}
		next := make([]trail, 0, min(width, len(before)*len(s)))
		// Both lists are in order of cost, so each choice takes up where it left off.
		taken := make([]int, len(s))
		for cost := int32(0); len(next) < cap(next); cost++ {
			for c, ch := range s {
				for i := taken[c]; i < len(before) && before[i].cost+int32(ch.cost) <= cost && len(next) < cap(next); i++ {
					next, taken[c] = append(next, trail{hash(before[i].hash, ch.text), cost, int32(i), int32(c)}), i+1
				}
			}
		}
		levels = append(levels, next)
	}
	return levels
}

// retrace returns the texts that a trail chose, last first.
func retrace(slots []slot, levels [][]trail, i int32) (texts []string) {
	var level []trail
	for k, s := range slices.Backward(slots) {
		if levels[k+1] != nil {
			level = levels[k+1]
		}
		if len(s) == 1 {
			texts = append(texts, s[0].text)
		} else {
			texts, i = append(texts, s[level[i].choice].text), level[i].parent
		}
	}
	return texts
}
