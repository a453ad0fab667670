package keep

import (
	"fmt"
	"io"
	"sync"

	"jrnl/internal/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// An Editor decides what becomes of the lines of one block at a time.
type Editor interface {
	// Line runs beside other editors. A line that it does nothing about is copied.
	Line(b *segment.Block, out *Output) error

	// Commit runs alone, and in file order.
	Commit(journal.Place) error
}

// An Output is the copy of one block.
type Output struct {
	block   *segment.Block
	data    []byte
	copied  int // how much of the block is dealt with
	tally   journal.Tally
	dropped bool
}

// Replace puts text in place of the line's, between the same BOM and line end.
func (o *Output) Replace(text []byte) {
	l := &o.block.Line
	from := cap(o.block.Data) - cap(l.Text)
	o.data, o.copied = append(append(o.data, o.block.Data[o.copied:from]...), text...), from+len(l.Text)
}

// Drop leaves the line out.
func (o *Output) Drop() {
	l := &o.block.Line
	o.data, o.copied, o.dropped = append(o.data, o.block.Data[o.copied:l.Start]...), l.End(), true
}

// Add adds a line, which decodes to e, in place of one that was dropped.
func (o *Output) Add(text []byte, e *logentry.Entry) {
	o.data = append(append(o.data, text...), '\n')
	o.tally.Add(e)
}

// A pass reads one segment, and may write a copy of it.
type pass struct {
	newEditor   func() Editor // nil copies every line
	out         io.Writer     // nil for none
	compression segment.Compression

	// tolerates tells which damage does not end the pass. nil means none.
	tolerates func(*logentry.Damage) bool

	source, result journal.Digest
	wrote          bool
}

func anyDamage(*logentry.Damage) bool { return true }

// run returns what the segment holds, and what the copy does.
func (p *pass) run(seg *journal.Segment, opts journal.Options) (source, result journal.Content, err error) {
	p.source, p.result = journal.NewDigest(), journal.NewDigest()
	err = journal.Scan([]journal.Part{{Segment: seg}}, opts, func() journal.BlockWorker {
		w := &passWorker{pass: p, packer: segment.Packer{Compression: p.compression}}
		if p.newEditor != nil {
			w.editor = p.newEditor()
		}
		return w
	})
	if p.newEditor == nil {
		return p.source.Content(), p.source.Content(), err
	}
	return p.source.Content(), p.result.Content(), err
}

type passWorker struct {
	*pass
	editor Editor
	packer segment.Packer

	tally        journal.Tally
	output       Output
	data, packed []byte
	damage       *logentry.Damage
	err          error
}

func (w *passWorker) isFatal(d *logentry.Damage) bool {
	return d != nil && (w.tolerates == nil || !w.tolerates(d))
}

func (w *passWorker) Process(at journal.Place) {
	b, l, out := at.Block, &at.Block.Line, &w.output
	w.tally, w.damage, w.err, *out = journal.Tally{}, nil, nil, Output{block: b, data: out.data[:0]}
	for b.Next() {
		if l.HasBOM() && w.isFatal(segment.BOMDamage()) {
			w.damage = segment.BOMDamage()
			return
		} else if w.isFatal(l.Damage) {
			w.damage = l.Damage
			return
		}
		if w.editor != nil {
			out.dropped = false
			if w.err = w.editor.Line(b, out); w.err != nil {
				return
			}
		}
		if l.Damage == nil {
			if w.tally.Add(&l.Entry); w.editor != nil && !out.dropped {
				out.tally.Add(&l.Entry)
			}
		}
	}
	if w.data = b.Data; out.copied > 0 {
		out.data = append(out.data, b.Data[out.copied:]...)
		w.data = out.data
	}
	if w.out != nil {
		w.packed, w.err = w.packer.Pack(w.data)
	}
}

func (w *passWorker) Commit(at journal.Place) (err error) {
	b, j := at.Block, at.Part.Journal
	switch position := at.Position(b.Line.Index, b.Line.Start); {
	case w.damage != nil:
		return (&journal.Problem{Position: position, Damage: w.damage, Journal: j}).Fault()
	case w.err != nil:
		return fmt.Errorf("%s: %w", position, w.err)
	case w.isFatal(b.Fault):
		return (&journal.Problem{Position: at.Position(0, 0), Damage: b.Fault, Journal: j}).Fault()
	}
	// Two hashes and a write, one after another, would leave the other cores waiting.
	var hashing sync.WaitGroup
	defer hashing.Wait()
	hashing.Go(func() { w.source.Add(b.Data, w.tally) })
	if w.editor != nil {
		hashing.Go(func() { w.result.Add(w.data, w.output.tally) })
		err = w.editor.Commit(at)
	}
	// Even an empty file needs one frame, to be a valid compressed file.
	if err == nil && w.out != nil && (len(w.data) > 0 || b.Last && !w.wrote) {
		_, err = w.out.Write(w.packed)
		w.wrote = true
	}
	return err
}

// check fails unless a listed segment is there, and as it was sealed.
func (k *Keeper) check(seg *journal.Segment) error {
	if problems := seg.Problems(); seg.Missing {
		return problems[len(problems)-1].Fault()
	}
	content, _, err := (&pass{tolerates: anyDamage}).run(seg, k.Read)
	if err == nil && content != seg.Listed.Content {
		return seg.Changed().Fault()
	}
	return err
}

// holds reports whether the file at path has the content of a record.
func (k *Keeper) holds(path string, r *journal.Record) bool {
	h, err := journal.Alone(path)
	if err != nil {
		return false
	}
	defer h.Close()
	content, _, err := (&pass{tolerates: isCosmetic}).run(h.Segments[0], k.Read)
	return err == nil && content == r.Content
}

// isCosmetic tells the damage that editors leave, and that hides nothing.
func isCosmetic(d *logentry.Damage) bool {
	return d.Code == logentry.BlankLine || d.Code == logentry.Encoding && !d.Foreign
}
