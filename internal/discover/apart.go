package discover

import (
	"cmp"
	"slices"
)

// SideBySide looks, in a history that Order has sorted, for unlisted files that were
// written at the same time. If they plainly were, and each could be an active file
// such as web-01.jsonl, it returns all that have such a name, and true. Otherwise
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
	for i := 1; i < len(all); i++ {
		a, b := all[i-1], all[i]
		if a.isFixed() || b.isFixed() {
			continue
		}
		ofLonger, ofShorter := a.span.shares(b.span)
		if ofLonger && !isVouched {
			return sealed, true
		}
		// A clock that steps back puts the next file's start inside this one, but hardly before all of it.
		isEnclosed := a.Style == Counter && b.span.start() < a.span.start()
		if ofLonger || ofShorter && (!isVouched || isEnclosed) {
			files = append(files, a, b)
		}
	}
	return slices.DeleteFunc(slices.Compact(files), func(c *Candidate) bool { return c == active }), false
}

// shares reports whether two files, of which the second does not go on from the
// first's seq, have half of the longer one's time in common, and half of the
// shorter one's. A clock that steps back a little gives them far less.
func (s Span) shares(next Span) (ofLonger, ofShorter bool) {
	const failedWrites = 16 // each leaves a gap in seq
	if s.LastSeq != 0 && s.LastSeq < next.FirstSeq && next.FirstSeq <= s.LastSeq+failedWrites {
		return false, false
	}
	whole := overlapOf(s.FirstMs, s.LastMs, next.FirstMs, next.LastMs)
	inner := overlapOf(cmp.Or(s.SecondMs, s.FirstMs), cmp.Or(s.SecondLastMs, s.LastMs),
		cmp.Or(next.SecondMs, next.FirstMs), cmp.Or(next.SecondLastMs, next.LastMs))
	ofLonger = whole.hasHalf(whole.longer) || inner.hasHalf(inner.longer)
	// One stray time can make a file seem to enclose its neighbour.
	ofShorter = inner.hasHalf(inner.shorter) || inner.shared >= 0 && whole.hasHalf(whole.shorter)
	return ofLonger, ofShorter
}

type overlap struct{ shared, shorter, longer int64 }

func overlapOf(fromA, toA, fromB, toB int64) overlap {
	if min(fromA, toA, fromB, toB) == 0 {
		return overlap{}
	}
	return overlap{min(toA, toB) - max(fromA, fromB), min(toA-fromA, toB-fromB), max(toA-fromA, toB-fromB)}
}

func (o overlap) hasHalf(length int64) bool { return o.shared > 0 && 2*o.shared >= length }
