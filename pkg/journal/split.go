package journal

import (
	"bytes"
	"context"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Split is a record that lies in two files.
type Split struct {
	Record []byte
	End    int64 // where its line ends in the second
}

// SplitRecord returns the record that begins in the torn tail of s and ends in the
// first line of the next segment, as copytruncate leaves it, or nil.
func (s *Segment) SplitRecord(ctx context.Context) *Split {
	v := s.View
	i := v.indexOf(s)
	if i < 0 || i+1 == len(v.Segments) || v.Segments[i+1].Row != nil {
		return nil
	}
	rest, end, nextSeq := v.Segments[i+1].firstFragment(ctx)
	if rest == nil {
		return nil
	}
	var tail []byte
	_ = scan(ctx, s.Plan(ReadOptions{}).unchecked(), func() func(*Block) []byte { return tornTail },
		func(_ *Block, torn []byte) bool {
			tail = bytes.Clone(torn)
			return true
		})
	var e logentry.Entry
	record := append(tail, rest...)
	if len(tail) == 0 || new(logentry.Decoder).Decode(record, &e) != nil {
		return nil
	}
	// Copytruncate loses what is written in between, and the halves of two records may fit together.
	if nextSeq > 1 && nextSeq != e.Seq+1 {
		return nil
	}
	return &Split{record, end}
}

func tornTail(b *Block) []byte {
	if !b.Last {
		return nil
	}
	return b.Data[bytes.LastIndexByte(b.Data, '\n')+1:]
}

// firstFragment returns the first line of s, less any hole before it, if that is no
// entry, and where it ends. It also returns the seq of the entry that follows, or 0.
func (s *Segment) firstFragment(ctx context.Context) (fragment []byte, end int64, nextSeq uint64) {
	if s.probe(ctx).startsWithTime {
		return nil, 0, 0
	}
	p := s.Plan(ReadOptions{Options: segment.Options{Workers: 1}}).unchecked()
	p.OnDamage = Deliver
	isDone := false
	look := func(b *Block) bool {
		for l := &b.Line; !isDone && b.Next(); {
			text := bytes.TrimLeft(l.Text, "\x00")
			if fragment != nil || l.Damage == nil {
				nextSeq, isDone = l.Seq, true
			} else if len(text) > 0 {
				fragment, end = bytes.Clone(text), b.Offset+int64(l.End())
			}
		}
		return isDone
	}
	_ = scan(ctx, p, func() func(*Block) bool { return look }, func(_ *Block, isDone bool) bool { return !isDone })
	return fragment, end, nextSeq
}
