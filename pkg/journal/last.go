package journal

import (
	"bytes"
	"context"
	"io"
	"slices"

	"jrnl/internal/guard"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Matcher judges the entry in b.Line, for one goroutine.
type Matcher = func(b *Block) (bool, error)

func matchAll() Matcher { return func(*Block) (bool, error) { return true, nil } }

// Last returns the end of p that starts at the nth last entry that matches. It
// reads backwards in windows that double, so its cost does not depend on what lies
// before. Reading the result reports any damage among those entries. A nil
// newMatcher matches all.
//
// Of a stream it keeps the last entries in memory. It returns those that came
// before an error along with that.
func (p Plan) Last(ctx context.Context, n int, newMatcher func() Matcher) (Plan, error) {
	if newMatcher == nil {
		newMatcher = matchAll
	}
	if p.HasStream() {
		return p.keepLast(ctx, n, newMatcher)
	}
	search := &lastSearch{ctx: ctx, plan: p.unchecked(), newMatcher: newMatcher, wanted: n, index: len(p.Ranges)}
	search.plan.OnDamage = Deliver
	for i, r := range slices.Backward(p.Ranges) {
		if err := search.in(i, r.Segment); err != nil {
			return Plan{}, err
		}
		// An empty file gives a cursor nothing to know it by.
		if search.wanted == 0 && (n > 0 || search.offset > 0) {
			break
		}
	}
	if p.Ranges = slices.Clone(p.Ranges[search.index:]); len(p.Ranges) > 0 {
		p.Ranges[0].From = search.offset
	}
	return p, nil
}

type lastSearch struct {
	ctx        context.Context
	plan       Plan
	newMatcher func() Matcher
	wanted     int

	// The earliest place found so far that has to be read.
	index  int
	offset int64
}

func (s *lastSearch) in(index int, seg *Segment) error {
	if seg.Missing || seg.IsCopy || seg.Row == nil && seg.head.isPlain && seg.Size() == 0 {
		if s.wanted == 0 || len(seg.Findings) > 0 {
			s.index, s.offset = index, 0
		}
		return nil
	}
	return seg.withFile(s.ctx, func(f *guard.File) (err error) {
		end := min(f.Size(), seg.Size())
		if s.wanted == 0 {
			s.index = index
			s.offset, err = endOfLines(seg, f, end)
			return err
		}
		for size := int64(16 << 10); ; size *= 2 {
			window := Range{Segment: seg}
			if f.IsPlain() && seg.is(f.Info) {
				if window.From, err = segment.LineStart(f, max(0, end-size)); err != nil {
					return err
				}
				window.To, end = end, window.From
			}
			if err := s.inWindow(index, window); err != nil || s.wanted == 0 {
				return err
			}
			if window.From == 0 {
				if len(seg.Findings) > 0 {
					s.index, s.offset = index, 0
				}
				return nil
			}
		}
	})
}

func endOfLines(seg *Segment, f *guard.File, size int64) (int64, error) {
	switch {
	case seg.Row != nil:
		return seg.Row.Bytes, nil
	case f.IsPlain():
		return segment.LineStart(f, size)
	}
	var lines lineEnds
	err := copyContent(&lines, f, -1)
	return lines.whole, err
}

// sightings are the offsets of a block's matches, and of its first damage or -1.
type sightings struct {
	matches []int64
	damage  int64
}

func (s *lastSearch) inWindow(index int, window Range) error {
	s.plan.Ranges = []Range{window}
	all := sightings{damage: -1}
	for found, err := range Scan(s.ctx, s.plan, s.newWorker) {
		if err != nil {
			return err
		}
		if all.damage < 0 {
			all.damage = found.damage
		}
		all.matches = append(all.matches, found.matches...)
		all.matches = all.matches[max(0, len(all.matches)-s.wanted):]
	}
	if s.wanted -= len(all.matches); len(all.matches) > 0 {
		s.index, s.offset = index, all.matches[0]
	}
	if s.wanted > 0 && all.damage >= 0 && (len(all.matches) == 0 || all.damage < all.matches[0]) {
		s.index, s.offset = index, all.damage
	}
	// A listed segment that has been passed over must be checked, since a change may hide a match.
	if s.wanted > 0 && window.From == 0 && window.Row != nil {
		s.index, s.offset = index, 0
	}
	return nil
}

func (s *lastSearch) newWorker() func(*Block) *sightings {
	match, found := s.newMatcher(), new(sightings)
	return func(b *Block) *sightings {
		found.matches, found.damage = found.matches[:0], -1
		for l := &b.Line; b.Next(); {
			offset := b.Offset + int64(l.Start)
			if l.Damage == nil {
				// An entry that cannot be judged counts, so that reading it reports why.
				if ok, err := match(b); ok || err != nil {
					found.matches = append(found.matches, offset)
				}
			} else if found.damage < 0 && l.Damage.Code != logentry.BlankLine {
				found.damage = offset
			}
		}
		return found
	}
}

func (p Plan) keepLast(ctx context.Context, n int, newMatcher func() Matcher) (_ Plan, err error) {
	newWorker := func() func(*Block) [][]byte {
		match := newMatcher()
		var lines [][]byte
		return func(b *Block) [][]byte {
			for lines = lines[:0]; b.Next(); {
				text := b.Line.Text // which matching may migrate
				ok, err := match(b)
				if b.Fail(err); ok {
					lines = append(lines, text)
				}
			}
			return lines[max(0, len(lines)-n):]
		}
	}
	var kept []io.Reader
	for lines, scanErr := range Scan(ctx, p, newWorker) {
		for _, line := range lines {
			kept = append(kept, bytes.NewReader(append(bytes.Clone(line), '\n')))
		}
		kept, err = kept[max(0, len(kept)-n):], scanErr
	}
	name := p.Ranges[len(p.Ranges)-1].Path
	return Stream(name, io.MultiReader(kept...), ReadOptions{Options: p.Options}).Plan(Query{}), err
}

// LastEntry returns the seq and time of the last entry that can be read, or nil if
// there is none. A stream is left unread.
func (p Plan) LastEntry(ctx context.Context) (last *logentry.Entry, _ error) {
	if p.HasStream() {
		return nil, nil
	}
	p, err := p.unchecked().Last(ctx, 1, nil)
	if err != nil {
		return nil, err
	}
	for l, err := range p.Entries(ctx) {
		if err != nil {
			return nil, err
		}
		last = &logentry.Entry{Seq: l.Seq, TimestampMs: l.TimestampMs}
	}
	return last, nil
}
