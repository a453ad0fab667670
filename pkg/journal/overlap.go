package journal

import (
	"bytes"
	"context"
	"slices"
)

// rejectOverlaps finds, once the segments are in order, a file that begins in the middle
// of its neighbour. Neither is a mere copy, and reading both would count entries twice.
func (a *arrangement) rejectOverlaps() error {
	var before *Segment
	for _, s := range append(slices.Clip(a.sealed), a.active) {
		if s == nil || s.IsCopy || s.start() == "" {
			continue
		}
		if before != nil {
			if err := a.rejectOverlap(before, s); err != nil {
				return err
			}
		}
		if !s.IsCopy {
			before = s
		}
	}
	a.sealed = remaining(a.sealed)
	return nil
}

func (a *arrangement) rejectOverlap(before, s *Segment) error {
	isFixed := func(s *Segment) bool { return s.Row != nil || s.Number() > 0 }
	// Files with one start have been compared already.
	if isFixed(before) && isFixed(s) || before.start() == s.start() {
		return nil
	}
	if s.probe(a.ctx).span.GoesOnFrom(before.span(a.ctx, false)) {
		return nil
	}
	for _, pair := range [][2]*Segment{{before, s}, {s, before}} {
		outer, inner := pair[0], pair[1]
		found, err := outer.hasFirstLineOf(a.ctx, inner)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		flawed, other := inner, outer
		if isFixed(inner) {
			flawed, other = outer, inner
		}
		const message = "it and %s have entries in common, which would count twice"
		a.reject(flawed, newFinding(SegmentRepeated, SeverityError, flawed.Path, message, other.Path).
			withHint("compare them; move a file that was made from others elsewhere, or else cut the shared lines from this one"))
		break
	}
	return nil
}

// hasFirstLineOf reports whether another file's first line without a key has a time, and is a line of s.
// One with a key is only a repeat, which counts once. It reads s only if that time lies within it.
func (s *Segment) hasFirstLineOf(ctx context.Context, other *Segment) (found bool, _ error) {
	begun := func(s *Segment) int64 {
		if s.Row != nil {
			return s.Row.MinTimestampMs
		}
		return s.probe(ctx).span.FirstMs
	}
	if ms := begun(other); ms == 0 || ms < begun(s) || ms > s.span(ctx, false).LastMs {
		return false, nil
	}
	if !other.probe(ctx).startsWithTime {
		return false, nil
	}
	line, ms, err := other.firstWithoutKey(ctx)
	if err != nil || ms == 0 {
		return false, err
	}
	look := func(b *Block) bool {
		for l := &b.Line; b.Next(); {
			if l.Damage == nil && l.TimestampMs == ms && bytes.Equal(l.Text, line) {
				return true
			}
		}
		return false
	}
	p := s.Plan(ReadOptions{}).unchecked()
	err = scan(ctx, p, func() func(*Block) bool { return look }, func(_ *Block, has bool) bool {
		found = has
		return !found
	})
	return found, err
}

func (s *Segment) firstWithoutKey(ctx context.Context) (line []byte, ms int64, _ error) {
	for l, err := range s.Plan(ReadOptions{}).unchecked().Entries(ctx) {
		if err != nil {
			return nil, 0, err
		}
		if len(l.IdempotencyKey) == 0 {
			return bytes.Clone(l.Text), l.TimestampMs, nil
		}
	}
	return nil, 0, nil
}
