package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"jrnl/internal/guard"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// Scan reads a plan on all cores. Each worker has a function of its own from
// newWorker, and calls that on one block at a time, beside the others. The results
// are yielded in the order of the history, and a worker waits until the body of the
// loop has run for its result. So a result may be a view into the block, or the
// worker's own state.
//
// Scan holds each listed segment to the manifest, and deals with damage as the plan's
// options say. An error is the last thing yielded, after all entries before it.
func Scan[T any](ctx context.Context, p Plan, newWorker func() func(*Block) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := scan(ctx, p, newWorker, func(_ *Block, result T) bool { return yield(result, nil) }); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// scan calls body for each block, until that returns false.
func scan[T any](ctx context.Context, p Plan, newWorker func() func(*Block) T, body func(*Block, T) bool) error {
	p.Ranges = slices.Clone(p.Ranges)
	r := &reading{Plan: p, ctx: ctx, checks: make([]check, len(p.Ranges))}
	if err := r.judgeListings(); err != nil {
		return err
	}
	type worked struct {
		*Block
		result T
	}
	newRawWorker := func() func(*segment.Block) worked {
		work, b := newWorker(), &Block{onDamage: p.OnDamage}
		return func(raw *segment.Block) worked {
			b.reset(raw, &p.Ranges[raw.Source], &r.checks[raw.Source])
			result := work(b)
			for b.Next() { // a job that stops early must not hide damage
			}
			return worked{b, result}
		}
	}
	for w, err := range segment.Scan(ctx, len(p.Ranges), r.open, p.Options, newRawWorker) {
		if changed, is := errors.AsType[segment.ChangedError](err); is {
			return p.Ranges[changed.Source].changed()
		} else if err != nil {
			return err
		}
		if err := r.before(w.Block); err != nil {
			return err
		}
		if r.suspect == nil && !body(w.Block, w.result) {
			return nil
		}
		if err := r.after(w.Block); err != nil {
			return err
		}
	}
	return nil
}

// A reading holds what a scan carries from one block to the next.
type reading struct {
	Plan
	ctx    context.Context
	checks []check

	current  *Range
	hasLines bool     // current has had a line
	suspect  *Finding // damage that is tolerable only if no line follows it
}

func (r *reading) judgeListings() error {
	if r.Need == Whole {
		if err := r.firstRefusal(r.withStrays(r.listed(r.ctx, true))); err != nil {
			return err
		}
	}
	for _, f := range r.withStrays(r.listed(r.ctx, false)) {
		if err := r.judge(f); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) open(i int) (segment.Source, error) {
	picks, isPicked := r.pick(r.Ranges[i])
	if isPicked && len(picks) == 0 {
		r.checks[i].isDone = true
		return segment.Source{Blob: noBlob{bytes.NewReader(nil)}}, nil
	}
	source, err := r.Ranges[i].source(r.ctx)
	if isPicked { // each has a checksum of its own
		source.Picks = picks
	}
	if err != nil || isPicked || r.isUnchecked || r.Ranges[i].IsCopy {
		r.checks[i].isDone = true
		return source, err
	}
	// A read that goes on, or that cannot take back what it gives, must not get garbled entries.
	source.Salvage = r.OnDamage == Skip || r.OnDamage == Salvage || r.CheckFirst
	if err := r.checks[i].begin(r.ctx, r.Ranges[i], &source, &r.ReadOptions); err != nil {
		_ = source.Blob.Close() // it was only read
		return source, err
	}
	return source, nil
}

// before judges what stands between the last block and b's entries.
func (r *reading) before(b *Block) error {
	if r.Progress != nil {
		r.Progress(b.Stored)
	}
	b.check.tally.Merge(b.tally)
	if r.current != b.Range {
		r.current, r.hasLines = b.Range, false
		if err := r.enter(b); err != nil {
			return err
		}
	}
	if r.suspect != nil && b.lines > 0 {
		return r.stop(r.suspect)
	}
	return nil
}

func (r *reading) enter(b *Block) error {
	if b.Range.From == 0 && !r.isAlone {
		for _, f := range b.Range.Findings {
			if err := r.judge(f); err != nil {
				return err
			}
		}
	}
	if b.check.isFailed {
		return r.judge(b.Range.changed())
	}
	return nil
}

// after judges what follows b's entries.
func (r *reading) after(b *Block) error {
	for i := 0; i < len(b.damaged) && !r.isUnchecked; i++ {
		d := &b.damaged[i]
		f := b.Range.Finding(r.ctx, b.Position(d.index, d.start), d.damage)
		if r.mayBeSkipped(b, d) {
			r.suspect = f
		} else if err := r.stop(f); err != nil {
			return err
		}
	}
	r.hasLines = r.hasLines || b.lines > 0
	b.check.hasGaps = b.check.hasGaps || b.Unread != nil
	if b.err != nil {
		return fmt.Errorf("%s: %w", r.withLine(b.Position(b.Line.Index, b.Line.Start)), b.err)
	}
	if b.Last {
		return r.leave(b)
	}
	return nil
}

// mayBeSkipped reports whether a damaged line is one that the application would
// skip, provided that no line follows it.
func (r *reading) mayBeSkipped(b *Block, d *damagedLine) bool {
	code := d.damage.Code
	if d.isFollowed || r.OnDamage != Stop && (r.OnDamage != Skip || code != segment.TornTail) {
		return false
	}
	if code == segment.TornTail {
		return true
	}
	isOnlyLine := d.isFirst && !r.hasLines && b.Range.From == 0
	isNoJournal := isOnlyLine && (!d.isPlausible || d.damage.Foreign || code == logentry.NotAnEntry)
	mayHoldEntry := !d.isRead || d.damage.HidesRecord || code == logentry.VersionTooNew
	return !b.Range.Sealed && !isNoJournal && !mayHoldEntry
}

func (r *reading) leave(b *Block) error {
	passes, err := b.check.passes(r.ctx, b.Range.Segment)
	*b.check = check{}
	if err == nil && !passes {
		err = r.judge(b.Range.changed())
	}
	last := r.suspect
	r.suspect = nil
	if err != nil || last == nil || last.Code == segment.TornTail && b.Range.IsWritten(r.ctx) {
		return err
	}
	last.Severity = SeverityWarning
	return r.judge(last)
}

// stop ends the reading at a damaged line, unless such are to be skipped.
func (r *reading) stop(f *Finding) error {
	if r.OnDamage != Skip {
		f.Severity, f.Position = SeverityError, r.withLine(f.Position)
	}
	return r.judge(f)
}

// withLine fills in a line number that is not known, at the cost of reading all before it.
func (r *reading) withLine(p Position) Position {
	if p.Line > 0 || p.Offset == 0 {
		return p
	}
	var lines lineEnds
	if r.current.withFile(r.ctx, func(f *guard.File) error { return copyContent(&lines, f, p.Offset) }) == nil {
		p.Line = lines.count + 1
	}
	return p
}
