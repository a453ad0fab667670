package journal

import (
	"bytes"
	"io"
	"math"
	"slices"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Matcher judges the entry in b.Line, for one goroutine.
type Matcher = func(b *segment.Block) (bool, error)

// Last returns the end of parts that starts at the nth last entry that matches.
// It reads backwards in windows that double, so its cost does not depend on what
// lies before. Reading the result reports any damage among those entries. A nil
// newMatcher matches all. No part may be a stream.
func Last(parts []Part, n int, opts Options, newMatcher func() Matcher) ([]Part, error) {
	search := &lastSearch{Options: opts, newMatcher: newMatcher, wanted: n, part: len(parts)}
	for i, p := range slices.Backward(parts) {
		if p.IsStream() {
			return parts, nil
		}
		if p.Missing {
			search.part, search.offset = i, 0
		} else if err := p.With(func(f *segment.File) error { return search.in(i, p.Segment, f) }); err != nil {
			return nil, err
		}
		// An empty file gives a cursor nothing to know it by.
		if search.wanted == 0 && (n > 0 || search.offset > 0) {
			break
		}
	}
	rest := slices.Clone(parts[search.part:])
	if len(rest) > 0 {
		rest[0].From = search.offset
	}
	return rest, nil
}

type lastSearch struct {
	Options
	newMatcher func() Matcher
	wanted     int

	// The earliest place found so far that has to be read.
	part   int
	offset int64

	// Of the window being read: the offsets of its last matches, and of its first damage.
	matches []int64
	damage  int64
}

func (s *lastSearch) in(part int, seg *Segment, f *segment.File) (err error) {
	if s.wanted == 0 {
		s.part = part
		if f.IsPlain() {
			s.offset, err = f.LineStart(f.Size())
		} else if seg.Listed != nil {
			s.offset = seg.Listed.Bytes
		} else {
			s.offset, err = copyContent(io.Discard, f, math.MaxInt64)
		}
		return err
	}
	for to, size := f.Size(), int64(16<<10); ; size *= 2 {
		window := Part{Segment: seg}
		if f.IsPlain() {
			if window.From, err = f.LineStart(max(0, to-size)); err != nil {
				return err
			}
			window.To, to = to, window.From
		}
		s.matches, s.damage = s.matches[:0], -1
		if err := Scan([]Part{window}, s.Options, s.newWorker); err != nil {
			return err
		}
		found := s.matches[max(0, len(s.matches)-s.wanted):]
		s.wanted -= len(found)
		if len(found) > 0 {
			s.part, s.offset = part, found[0]
		}
		if s.wanted > 0 && s.damage >= 0 && (len(found) == 0 || s.damage < found[0]) {
			s.part, s.offset = part, s.damage
		}
		if s.wanted == 0 || window.From == 0 {
			if s.wanted > 0 && len(seg.Problems()) > 0 {
				s.part, s.offset = part, 0
			}
			return nil
		}
	}
}

type lastWorker struct {
	*lastSearch
	match  Matcher
	found  []int64
	faulty int64
}

func (s *lastSearch) newWorker() BlockWorker {
	w := &lastWorker{lastSearch: s, match: func(*segment.Block) (bool, error) { return true, nil }}
	if s.newMatcher != nil {
		w.match = s.newMatcher()
	}
	return w
}

func (w *lastWorker) Process(at Place) {
	b, l := at.Block, &at.Block.Line
	if w.found, w.faulty = w.found[:0], -1; b.Fault != nil {
		w.faulty = b.Offset
	}
	for b.Next() {
		offset := b.Offset + int64(l.Start)
		if l.Damage == nil {
			// An entry that cannot be judged counts, so that reading it reports why.
			if ok, err := w.match(b); ok || err != nil {
				w.found = append(w.found, offset)
			}
		} else if w.faulty < 0 && l.Damage.Code != logentry.BlankLine {
			w.faulty = offset
		}
	}
}

func (w *lastWorker) Commit(Place) error {
	if w.damage < 0 {
		w.damage = w.faulty
	}
	if w.matches = append(w.matches, w.found...); len(w.matches)/2 > w.wanted {
		w.matches = slices.Delete(w.matches, 0, len(w.matches)-w.wanted)
	}
	return nil
}

// KeepLast is Last for a stream, whose last entries it has to keep in memory. It
// reads under the usual rules, and returns what came before any error too.
func KeepLast(stream Part, n int, opts Options, newMatcher func() Matcher) ([]Part, error) {
	var kept [][]byte
	err := Read([]Part{stream}, opts, func() Worker { return &keeper{match: newMatcher(), n: n, kept: &kept} })
	return History{Stream(stream.Path, bytes.NewReader(bytes.Join(kept, nil)))}.Parts(), err
}

type keeper struct {
	match Matcher
	n     int
	found [][]byte
	kept  *[][]byte
}

func (k *keeper) Entry(b *segment.Block) error {
	raw := b.Line.Raw
	ok, err := k.match(b)
	if ok {
		k.found = append(k.found, raw)
	}
	return err
}

func (k *keeper) Commit(Place) error {
	kept := *k.kept
	for _, line := range k.found[max(0, len(k.found)-k.n):] {
		kept = append(kept, bytes.Clone(line))
	}
	*k.kept, k.found = kept[max(0, len(kept)-k.n):], k.found[:0]
	return nil
}

// LastEntry returns the seq and time of the last entry of parts that can be read,
// or nil if there is none. A stream is left unread.
func LastEntry(parts []Part, scan segment.Options) (last *logentry.Entry, err error) {
	opts := Options{Scan: scan, SkipDamaged: true}
	if parts, err = Last(parts, 1, opts, nil); err != nil || len(parts) == 0 || parts[0].IsStream() {
		return nil, err
	}
	err = Each(parts, opts, func(b *segment.Block) error {
		last = &logentry.Entry{Seq: b.Line.Seq, TimestampMs: b.Line.TimestampMs}
		return nil
	})
	return last, err
}
