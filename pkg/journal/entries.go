package journal

import (
	"context"
	"iter"
	"slices"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Line is one entry, and where it is. It, and all views into it, last until the
// loop goes on to the next.
type Line struct {
	logentry.Entry
	Text     []byte // as stored, without its line end
	Position Position

	block *Block
	index int64
	start int
	end   int
}

// Cursor returns the place after the line.
func (l *Line) Cursor() Cursor { return l.block.CursorAfter(l.index, l.end) }

// Entries returns the entries that q wants, oldest first. An error is the last thing yielded.
func (v *View) Entries(ctx context.Context, q Query) iter.Seq2[*Line, error] {
	return v.Plan(q).entries(ctx, q)
}

// Entries returns every entry of the plan.
func (p Plan) Entries(ctx context.Context) iter.Seq2[*Line, error] { return p.entries(ctx, Query{}) }

func (p Plan) entries(ctx context.Context, q Query) iter.Seq2[*Line, error] {
	return oneByOne(Scan(ctx, p, q.collector))
}

// collector returns a worker that keeps the lines that q wants.
func (q Query) collector() func(*Block) []Line {
	matches := q.Matcher()
	var lines []Line
	return func(b *Block) []Line {
		for lines = slices.Grow(lines[:0], min(int(b.Lines()), 4096)); b.Next(); {
			if l := &b.Line; l.Damage == nil && matches(&l.Entry) {
				lines = append(lines, lineOf(b, l))
			}
		}
		return lines
	}
}

func lineOf(b *Block, l *segment.Line) Line {
	line := Line{Entry: l.Entry, Text: l.Text, block: b, index: l.Index, start: l.Start, end: l.End()}
	line.Extra = slices.Clone(l.Extra) // which the decoder reuses
	return line
}

func oneByOne(blocks iter.Seq2[[]Line, error]) iter.Seq2[*Line, error] {
	return func(yield func(*Line, error) bool) {
		for lines, err := range blocks {
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range lines {
				l := &lines[i]
				l.Position = l.block.Position(l.index, l.start)
				if !yield(l, nil) {
					return
				}
			}
		}
	}
}
