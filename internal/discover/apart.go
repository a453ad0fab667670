package discover

import (
	"cmp"
	"slices"
)

// SideBySide looks, in a history that Order has sorted, for unlisted files that were
// written at the same time as others. If they plainly were, and each could be an active
// file such as web-01.jsonl, it returns all that have such a name, and true. Otherwise
// it returns the files about which names and times disagree.
func SideBySide(sealed []*Candidate, active *Candidate, hasManifest bool) (files []*Candidate, isPlain bool) {
	isVouched := active != nil || hasManifest || slices.ContainsFunc(sealed, func(c *Candidate) bool {
		return c.Style != Counter
	})
	if !isVouched && len(sealed) > 1 {
		ordering{}.read(sealed, true)
	}
	all := slices.DeleteFunc(append(slices.Clone(sealed), active), func(c *Candidate) bool {
		return c == nil || c.span == Span{}
	})
	isDoubted := besideFixed(all, active)
	for i := 1; i < len(all); i++ {
		a, b := all[i-1], all[i]
		if a.isFixed() || b.isFixed() || b.span.GoesOnFrom(a.span) {
			continue
		}
		if !isVouched && a.span.shares(b.span).ofLonger {
			return sealed, true
		}
		if clashes(a, b, isVouched) {
			isDoubted[a], isDoubted[b] = true, true
		}
	}
	return slices.DeleteFunc(all, func(c *Candidate) bool { return !isDoubted[c] || c == active }), false
}

// besideFixed returns the unlisted files that clash with a listed or numbered segment. Each of
// those was the active file once, and rotating it settles nothing. They need not be neighbours.
func besideFixed(all []*Candidate, active *Candidate) map[*Candidate]bool {
	var fixed []int
	for k, c := range all {
		if c.isFixed() {
			fixed = append(fixed, k)
		}
	}
	isDoubted := map[*Candidate]bool{}
	for i, c := range all {
		if c.isFixed() || c == active {
			continue
		}
		isDoubted[c] = slices.ContainsFunc(fixed, func(k int) bool {
			if !c.span.meets(all[k].span) || isOneRun(all[min(i, k):max(i, k)+1]) {
				return false
			}
			// The manifest has a segment's extreme times, which may be stray ones.
			c.span, all[k].span = c.Ends(), all[k].Ends()
			return clashes(c, all[k], true)
		})
	}
	return isDoubted
}

// isOneRun reports whether seq goes on through all of the files.
func isOneRun(files []*Candidate) bool {
	for i := 1; i < len(files); i++ {
		if !files[i].Ends().GoesOnFrom(files[i-1].Ends()) {
			return false
		}
	}
	return true
}

// clashes reports whether two files have more time in common than a clock that stepped back after a explains.
func clashes(a, b *Candidate, isVouched bool) bool {
	shared := a.span.shares(b.span)
	// A clock that steps back puts the next file's start inside this one, but hardly before all of it.
	isEnclosed := a.Style == Counter && b.span.start() < a.span.start()
	return shared.ofLonger || shared.isSustained || shared.ofShorter && (!isVouched || isEnclosed)
}

// GoesOnFrom reports whether a file's seq takes up where another's has left off.
func (s Span) GoesOnFrom(before Span) bool {
	const failedWrites = 16 // each leaves a gap in seq
	return before.LastSeq != 0 && before.LastSeq < s.FirstSeq && s.FirstSeq <= before.LastSeq+failedWrites
}

// meets reports whether two files are known to have a moment in common.
func (s Span) meets(other Span) bool {
	from := max(s.FirstMs, other.FirstMs)
	return min(s.FirstMs, other.FirstMs) != 0 && from <= max(s.FirstMs, s.LastMs) && from <= max(other.FirstMs, other.LastMs)
}

// A share says how much time two files have in common.
type share struct {
	ofLonger, ofShorter bool // half of that one's
	isSustained         bool // more than maxClockStepMs
}

// maxClockStepMs is the most by which a clock is taken to have been corrected.
const maxClockStepMs = 10 * 60 * 1000

func (s Span) shares(next Span) share {
	whole := overlapOf(s.FirstMs, s.LastMs, next.FirstMs, next.LastMs)
	inner := overlapOf(cmp.Or(s.SecondMs, s.FirstMs), cmp.Or(s.SecondLastMs, s.LastMs),
		cmp.Or(next.SecondMs, next.FirstMs), cmp.Or(next.SecondLastMs, next.LastMs))
	return share{
		ofLonger: whole.hasHalf(whole.longer) || inner.hasHalf(inner.longer),
		// One stray time can make a file seem to enclose its neighbour.
		ofShorter:   inner.hasHalf(inner.shorter) || inner.shared >= 0 && whole.hasHalf(whole.shorter),
		isSustained: min(whole.shared, inner.shared) > maxClockStepMs,
	}
}

type overlap struct{ shared, shorter, longer int64 }

func overlapOf(fromA, toA, fromB, toB int64) overlap {
	if min(fromA, toA, fromB, toB) == 0 {
		return overlap{}
	}
	return overlap{min(toA, toB) - max(fromA, fromB), min(toA-fromA, toB-fromB), max(toA-fromA, toB-fromB)}
}

func (o overlap) hasHalf(length int64) bool { return o.shared > 0 && 2*o.shared >= length }
