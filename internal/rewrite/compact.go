package rewrite

import (
	"context"
	"fmt"

	"jrnl/internal/copier"
	"jrnl/internal/keyset"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A Compaction says what was dropped.
type Compaction struct {
	*Copy
	Duplicates int64 `json:"duplicates"`
	Coalesced  int64 `json:"coalesced"`
}

// Compact writes a copy of the sealed segments without repeats, and in which
// the last entry of each coalescing action and entity takes the place of the first.
// Failed entries replace nothing.
func Compact(ctx context.Context, job Job, catalog fingerprint.Catalog) (_ *Compaction, err error) {
	c := &compactor{Compaction: new(Compaction), ctx: ctx, coalesces: map[[2]string]bool{}}
	c.read = journal.ReadOptions{Options: job.Read.Options}
	for name, action := range catalog {
		if action.Coalesce {
			c.coalesces[[2]string{name.Model, name.Action}] = true
		}
	}
	record := journal.Rewrite{Operation: "compact", RulesSHA256: journal.Sum(fmt.Append(nil, c.coalesces))}
	r, err := job.begin(ctx, record, journal.StopAlways)
	if err != nil {
		return nil, err
	}
	defer r.end()
	if err := c.readActiveKeys(job.View.ActiveSegment()); err != nil {
		return nil, err
	}
	for _, seg := range r.sources {
		if err := c.plan(seg); err != nil {
			return nil, err
		}
		for _, err := range edit(r, seg, func() *dropper { return &dropper{compactor: c} }) {
			if err != nil {
				return nil, err
			}
		}
		if _, err := r.endSegment(seg); err != nil {
			return nil, err
		}
	}
	r.record.ShiftsKeys = c.Duplicates+c.Coalesced > 0
	c.Copy, err = r.finish()
	return c.Compaction, err
}

func (c *compactor) readActiveKeys(active *journal.Segment) error {
	if active == nil {
		return nil
	}
	for l, err := range active.Plan(journal.ReadOptions{Options: c.read.Options, OnDamage: journal.Skip}).Entries(c.ctx) {
		if err != nil {
			return err
		}
		if len(l.IdempotencyKey) > 0 {
			c.activeKeys.Add(keyset.OfEntry(&l.Entry))
		}
	}
	return nil
}

type compactor struct {
	*Compaction
	ctx              context.Context
	read             journal.ReadOptions
	coalesces        map[[2]string]bool
	keys, activeKeys keyset.Set

	// Of the segment at hand:
	repeats map[int64]bool // by offset
	runs    map[[3]string]*run
}

// A run is the entries of one coalescing action and entity.
type run struct {
	first   int64 // its offset
	last    []byte
	entries int64

	// pinned is set if the active file repeats one of its keys. Without the entry
	// that has the key, replay would apply that repeat.
	pinned bool
}

func (c *compactor) runOf(e *logentry.Entry) (key [3]string, coalesces bool) {
	if e.Outcome == logentry.Failed || !c.coalesces[[2]string{string(e.ModelType.Value()), string(e.ActionType.Value())}] {
		return key, false
	}
	return [3]string{e.ModelType.String(), e.ActionType.String(), e.EntityKey.String()}, true
}

func (c *compactor) plan(seg *journal.Segment) error {
	c.repeats, c.runs = map[int64]bool{}, map[[3]string]*run{}
	for l, err := range seg.Plan(c.read).Entries(c.ctx) {
		if err != nil {
			return err
		}
		offset, pinned := l.Position.Offset, false
		if len(l.IdempotencyKey) > 0 {
			key := keyset.OfEntry(&l.Entry)
			if pinned = c.activeKeys.Has(key); !c.keys.Add(key) {
				c.repeats[offset] = true
				continue
			}
		}
		if key, coalesces := c.runOf(&l.Entry); coalesces {
			r := c.runs[key]
			if r == nil {
				r = &run{first: offset}
				c.runs[key] = r
			}
			r.last, r.entries, r.pinned = append(r.last[:0], l.Text...), r.entries+1, r.pinned || pinned
		}
	}
	for key, r := range c.runs {
		if r.entries == 1 || r.pinned {
			delete(c.runs, key)
		} else {
			c.Coalesced += r.entries - 1
		}
	}
	c.Duplicates += int64(len(c.repeats))
	return nil
}

type dropper struct {
	*compactor
	decoder logentry.Decoder
	entry   logentry.Entry
}

func (d *dropper) Line(b *journal.Block, out *copier.Output) error {
	offset := b.Offset + int64(b.Line.Start)
	key, coalesces := d.runOf(&b.Line.Entry)
	if !d.repeats[offset] && (!coalesces || d.runs[key] == nil) {
		return nil
	}
	out.Drop()
	if r := d.runs[key]; r != nil && r.first == offset {
		if err := d.decoder.Decode(r.last, &d.entry); err != nil {
			return err
		}
		out.Add(r.last, &d.entry)
	}
	return nil
}
