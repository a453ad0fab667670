package journal

import (
	"fmt"

	"jrnl/internal/holder"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Worker takes the entries of one block at a time.
type Worker interface {
	// Entry runs beside other workers. The line is b.Line, and views into it last
	// until Commit returns. After an error, Commit is called once more, and then
	// the reading ends with that error and its position.
	Entry(b *segment.Block) error

	// Commit runs alone, and in the order of the history.
	Commit(Place) error
}

// Read hands every entry of the parts to workers. As the producer does, it skips
// a file's last line if that does not decode. Any other damage ends it, once all
// entries before the damage are committed.
func Read(parts []Part, opts Options, newWorker func() Worker) error {
	return (&reading{Options: opts}).run(parts, newWorker)
}

// Each calls visit for every entry, which is b.Line, on one core.
func Each(parts []Part, opts Options, visit func(*segment.Block) error) error {
	opts.Scan.Workers = 1
	return (&reading{Options: opts, serial: true}).run(parts, func() Worker { return visitor(visit) })
}

type visitor func(*segment.Block) error

func (v visitor) Entry(b *segment.Block) error { return v(b) }
func (v visitor) Commit(Place) error           { return nil }

// A reading holds what Read carries from one commit to the next.
type reading struct {
	Options

	// passed, if set, hears how much of each block need not be read again.
	passed func(at Place, bytes int, lines int64) error

	serial   bool // so Process may look at the rest
	part     *Part
	hasLines bool     // the part has had a line
	suspect  *Problem // damage that is tolerable only if no line follows it
}

func (r *reading) run(parts []Part, newWorker func() Worker) error {
	return Scan(parts, r.Options, func() BlockWorker { return &reader{reading: r, worker: newWorker()} })
}

type damagedLine struct {
	damage    *logentry.Damage
	index     int64
	start     int
	isFirst   bool // of the block
	followed  bool // by another line in the block
	plausible bool
}

type reader struct {
	*reading
	worker Worker

	lines   int
	damaged []damagedLine
	err     error // of the line that the block stopped at
}

func (r *reader) Process(at Place) {
	b, l := at.Block, &at.Block.Line
	r.lines, r.damaged, r.err = 0, r.damaged[:0], nil
	for r.err == nil && b.Next() {
		if l.Damage != nil && l.Damage.Code == logentry.BlankLine {
			continue
		}
		if n := len(r.damaged); n > 0 {
			if r.damaged[n-1].followed = true; !r.SkipDamaged {
				return
			}
		}
		if r.lines++; r.serial && r.suspect != nil {
			return
		}
		if l.Damage == nil {
			r.err = r.worker.Entry(b)
		} else {
			r.damaged = append(r.damaged, damagedLine{l.Damage, l.Index, l.Start, r.lines == 1, false, l.Plausible()})
		}
	}
}

func (r *reader) Commit(at Place) error {
	b, s := at.Block, at.Part.Segment
	if err := r.enter(at); err != nil {
		return err
	}
	if r.suspect != nil && (r.lines > 0 || b.Fault != nil) {
		return r.stop(s, r.suspect)
	}
	if err := r.worker.Commit(at); err != nil {
		return err
	}
	if err := r.pass(at); err != nil {
		return err
	}
	for _, d := range r.damaged {
		problem := &Problem{at.Position(d.index, d.start), d.damage, s.Journal}
		noJournal := d.isFirst && !r.hasLines && at.Part.From == 0 && d.damage.Code != segment.TornTail &&
			(!d.plausible || d.damage.Foreign || d.damage.Code == logentry.NotAnEntry)
		if !r.SkipDamaged && !r.Strict && !d.followed && !d.damage.HidesRecord && !noJournal {
			r.suspect = problem
		} else if err := r.stop(s, problem); err != nil {
			return err
		}
	}
	r.hasLines = r.hasLines || r.lines > 0
	switch {
	case r.err != nil:
		return fmt.Errorf("%s: %w", s.withLine(at.Position(b.Line.Index, b.Line.Start)), r.err)
	case b.Fault != nil:
		return r.stop(s, &Problem{at.Position(0, 0), b.Fault, s.Journal})
	case b.Last:
		return r.leave(at)
	}
	return nil
}

// enter checks a part before its first entry is committed. Only verify hashes a
// whole segment, but a wrong first line or size costs nothing to notice.
func (r *reading) enter(at Place) error {
	if r.part == at.Part {
		return nil
	}
	s := at.Part.Segment
	var problems []*Problem
	if at.Part.From == 0 {
		problems = s.Problems()
	}
	if p := s.Journal.ManifestProblem(); p != nil && (r.part == nil || r.part.Journal != s.Journal) {
		problems = append(problems, p)
	}
	r.part, r.hasLines = at.Part, false
	if at.Part.From == 0 && s.Listed != nil && !s.Missing && at.Block.Fault == nil && startSum(at.Block.Data) != s.Listed.StartSHA256 {
		problems = append(problems, s.Changed())
	}
	for _, p := range problems {
		if err := r.stop(s, p); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) leave(at Place) error {
	s := at.Part.Segment
	if size := at.Block.Offset + int64(len(at.Block.Data)); s.Listed != nil && !s.Missing && at.Part.To == 0 && size != s.Listed.Bytes {
		if err := r.stop(s, s.Changed()); err != nil {
			return err
		}
	}
	last := r.suspect
	if r.suspect = nil; last == nil || last.Code == segment.TornTail && s.Writing() == holder.Yes {
		return nil
	}
	return r.skip(last)
}

func (r *reader) pass(at Place) error {
	if r.passed == nil || r.suspect != nil {
		return nil //nolint:nilerr // the commit reports it
	}
	b := at.Block
	switch n := len(r.damaged); {
	case r.err != nil:
		return r.passed(at, b.Line.Start, b.Line.Index)
	case n > 0 && (!r.SkipDamaged || r.damaged[n-1].damage.Code == segment.TornTail):
		return r.passed(at, r.damaged[n-1].start, r.damaged[n-1].index)
	default:
		return r.passed(at, len(b.Data), b.Lines())
	}
}

// stop ends the reading at a problem, unless damage is to be skipped.
func (r *reading) stop(s *Segment, p *Problem) error {
	if r.SkipDamaged {
		return r.skip(p)
	}
	p.Position = s.withLine(p.Position)
	return p.Fault()
}

func (r *reading) skip(p *Problem) error {
	if r.Skipped == nil {
		return nil
	}
	return r.Skipped(p)
}
