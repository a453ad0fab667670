// Package copier copies one segment, through an editor and a compression, and
// describes what it read and what it wrote.
package copier

import (
	"cmp"
	"context"
	"io"
	"iter"
	"runtime"

	"jrnl/internal/index"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// An Editor decides what becomes of b.Line. A line that it does nothing about is
// copied. It runs beside other editors.
type Editor interface {
	Line(b *journal.Block, out *Output) error
}

// An Output is the copy of one block.
type Output struct {
	block   *journal.Block
	data    []byte
	copied  int // how much of the block is dealt with
	tally   journal.Tally
	dropped bool
}

// Replace puts text in place of the line's, between the same BOM and line end.
func (o *Output) Replace(text []byte) {
	l := &o.block.Line
	from := cap(o.block.Data) - cap(l.Text)
	o.data = append(append(o.data, o.block.Data[o.copied:from]...), text...)
	o.copied = from + len(l.Text)
}

// Drop leaves the line out.
func (o *Output) Drop() {
	l := &o.block.Line
	o.data = append(o.data, o.block.Data[o.copied:l.Start]...)
	o.copied, o.dropped = l.End(), true
}

// Add adds a line, which decodes to e, in place of one that was dropped.
func (o *Output) Add(text []byte, e *logentry.Entry) {
	o.data = append(append(o.data, text...), '\n')
	o.tally.Add(e)
}

// Added returns how many bytes the block's copy has up to the line at hand, once that is dropped.
func (o *Output) Added() int { return len(o.data) }

// A Copy is one segment on its way to Out.
type Copy struct {
	Read        journal.ReadOptions
	Out         io.Writer // nil for none
	Compression segment.Compression
	// Index, if set, is given the blocks of an unchanged copy or, without Out, of the source.
	Index *index.Writer

	// Once the segment has been read, these describe it.
	Source       journal.Content
	SourceStored journal.Stored
	// Tally is that of the copy.
	Tally journal.Tally

	isEdited bool
	content  journal.ContentHash
	stored   journal.StoredHash
	hasFrame bool
}

// An Edited block is yielded once it is written.
type Edited[E any] struct {
	Editor E
	Block  *journal.Block

	output       Output
	packer       segment.Packer
	survey       *index.Survey // nil without an index
	pieces       []segment.Piece
	data, packed []byte
	err          error
}

// Edit copies a segment through one editor for each core, and yields each with its block, in order.
func Edit[E Editor](ctx context.Context, c *Copy, s *journal.Segment, newEditor func() E) iter.Seq2[*Edited[E], error] {
	c.isEdited = true
	return run(ctx, c, s, newEditor)
}

// Unchanged copies every line.
func (c *Copy) Unchanged(ctx context.Context, s *journal.Segment) error {
	for _, err := range run(ctx, c, s, func() keeper { return keeper{} }) {
		if err != nil {
			return err
		}
	}
	return nil
}

type keeper struct{}

func (keeper) Line(*journal.Block, *Output) error { return nil }

func run[E Editor](ctx context.Context, c *Copy, s *journal.Segment, newEditor func() E) iter.Seq2[*Edited[E], error] {
	c.Read.Hash = journal.HashAll
	// One more than the cores, since a worker waits while its block is hashed and written.
	c.Read.Workers = cmp.Or(c.Read.Workers, min(runtime.GOMAXPROCS(0), 16)+1)
	newWorker := func() func(*journal.Block) *Edited[E] {
		w := &Edited[E]{Editor: newEditor(), packer: segment.Packer{Compression: c.Compression}}
		if c.Index != nil {
			w.survey = new(index.Survey)
		}
		return func(b *journal.Block) *Edited[E] {
			edit(w, b)
			if w.packed, w.err = nil, nil; c.Out != nil && len(w.data) > 0 {
				w.packed, w.err = w.packer.Pack(w.data)
			}
			return w
		}
	}
	return func(yield func(*Edited[E], error) bool) {
		for w, err := range journal.Scan(ctx, s.Plan(c.Read), newWorker) {
			if err == nil {
				err = w.err
			}
			if err == nil {
				err = c.write(w.data, w.packed, w.output.tally)
			}
			if err == nil && c.Index != nil {
				c.Index.Add(w.Block.Block, w.survey, w.storedAs(c))
			}
			if err == nil && w.Block.Last {
				c.Source, c.SourceStored = w.Block.Sums()
			}
			if !yield(w, err) || err != nil {
				return
			}
		}
	}
}

func edit[E Editor](w *Edited[E], b *journal.Block) {
	out := &w.output
	w.Block, *out = b, Output{block: b, data: out.data[:0]}
	if w.survey != nil {
		w.survey.Reset()
	}
	for b.Next() {
		if w.survey != nil {
			w.survey.Add(b.Block, b.Flaws())
		}
		out.dropped = false
		b.Fail(w.Editor.Line(b, out))
		if b.Line.Damage == nil && !out.dropped {
			out.tally.Add(&b.Line.Entry)
		}
	}
	if w.data = b.Data; out.copied > 0 {
		out.data = append(out.data, b.Data[out.copied:]...)
		w.data = out.data
	}
}

// storedAs returns the block's pieces in the file that is indexed.
func (w *Edited[E]) storedAs(c *Copy) []segment.Piece {
	if c.Out != nil {
		w.pieces = w.packer.Pieces(w.pieces[:0])
	} else {
		w.pieces = w.Block.Pieces(w.pieces[:0])
	}
	return w.pieces
}

func (c *Copy) write(data, packed []byte, tally journal.Tally) error {
	if c.isEdited {
		_, _ = c.content.Write(data) // which never fails
	}
	c.Tally.Merge(tally)
	if len(packed) == 0 {
		return nil
	}
	c.hasFrame = true
	_, _ = c.stored.Write(packed)
	_, err := c.Out.Write(packed)
	return err
}

// Add writes whole lines after those of an edited segment.
func (c *Copy) Add(lines []byte, tally journal.Tally) (err error) {
	var packed []byte
	if c.Out != nil {
		packed, err = (&segment.Packer{Compression: c.Compression}).Pack(lines)
	}
	if err != nil {
		return err
	}
	return c.write(lines, packed, tally)
}

// Finish describes the copy.
func (c *Copy) Finish() (journal.Content, journal.Stored, error) {
	var err error
	if !c.hasFrame { // even an empty file needs one, to be a valid compressed file
		err = c.Add(nil, journal.Tally{})
	}
	if !c.isEdited {
		return c.Source, c.stored.Stored(), err
	}
	return c.content.Content(c.Tally), c.stored.Stored(), err
}
