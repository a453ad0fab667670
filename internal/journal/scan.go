package journal

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"jrnl/pkg/segment"
)

// Options say how a history is read.
type Options struct {
	Scan segment.Options

	// SkipDamaged goes on past damage, and reports it to Skipped.
	SkipDamaged bool

	// Strict makes a damaged last line an error, as any other is.
	Strict bool

	// Skipped, if set, hears of each line or segment that is left out. An error
	// from it ends the reading.
	Skipped func(*Problem) error

	// Progress, if set, hears how many more stored bytes were read.
	Progress func(bytes int64)
}

// A Part is a segment from one of its lines on.
type Part struct {
	*Segment
	From int64
	To   int64 // where to stop in a plain file; 0 for its end

	// Line counts the lines before From. If it is 0, they are counted on demand.
	Line int64
}

// A Place is a block, and the part that it comes from.
type Place struct {
	Part  *Part
	Block *segment.Block
}

// Position returns where the line with that index starts, at that byte of the block.
func (p Place) Position(index int64, start int) Position {
	position := Position{Path: p.Part.Path, Offset: p.Block.Offset + int64(start)}
	if p.Part.From == 0 || p.Part.Line > 0 {
		position.Line = p.Part.Line + p.Block.LinesBefore + index + 1
	}
	return position
}

// withLine fills in a line number that is not known, at the cost of reading all before it.
func (s *Segment) withLine(p Position) Position {
	if p.Line > 0 || p.Offset == 0 {
		return p
	}
	var lines lineCounter
	err := s.With(func(f *segment.File) error {
		_, err := copyContent(&lines, f, p.Offset)
		return err
	})
	if err == nil {
		p.Line = int64(lines) + 1
	}
	return p
}

// copyContent copies up to n uncompressed bytes from the start of f.
func copyContent(w io.Writer, f *segment.File, n int64) (int64, error) {
	content, err := f.Content(0)
	if err != nil {
		return 0, err
	}
	n, err = io.Copy(w, io.LimitReader(content, n))
	return n, errors.Join(err, content.Close())
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// A BlockWorker sees every line, damaged or not. See segment.Worker.
type BlockWorker interface {
	Process(Place)
	Commit(Place) error
}

// Scan hands all blocks of the parts to workers, and judges nothing. A missing
// segment comes as one empty block.
func Scan(parts []Part, opts Options, newWorker func() BlockWorker) error {
	parts = slices.Clone(parts)
	open := func(i int) (segment.Part, error) {
		p := parts[i]
		if p.Missing {
			return segment.Part{File: segment.NewStream(p.Path, bytes.NewReader(nil))}, nil
		}
		opened, err := p.Open()
		opened.From, opened.To = p.From, p.To
		return opened, err
	}
	return segment.Scan(len(parts), open, opts.Scan, func() segment.Worker {
		return &placer{parts, opts.Progress, newWorker()}
	})
}

type placer struct {
	parts    []Part
	progress func(int64)
	worker   BlockWorker
}

func (p *placer) Process(b *segment.Block) { p.worker.Process(Place{&p.parts[b.Part], b}) }

func (p *placer) Commit(b *segment.Block) error {
	if p.progress != nil {
		p.progress(b.Stored)
	}
	return p.worker.Commit(Place{&p.parts[b.Part], b})
}
