package rewrite

import (
	"fmt"

	"jrnl/internal/journal"
	"jrnl/internal/keep"
	"jrnl/internal/keyset"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Compaction says what was dropped.
type Compaction struct {
	*keep.Copy
	Duplicates int64 `json:"duplicates"`
	Coalesced  int64 `json:"coalesced"`
}

// Compact writes a copy of the sealed segments without repeated keys, and in which
// the last entry of each coalescing action and entity takes the place of the first.
// Failed entries are kept, and replace nothing.
func Compact(k *keep.Keeper, j *journal.Journal, to keep.Target, catalog fingerprint.Catalog) (r *Compaction, err error) {
	c := &compactor{Compaction: new(Compaction), coalesces: map[[2]string]bool{}}
	c.read = journal.Options{Scan: k.Read.Scan}
	for name, action := range catalog {
		if action.Coalesce {
			c.coalesces[[2]string{name.Model, name.Action}] = true
		}
	}
	if active := j.ActiveSegment(); active != nil && !active.IsStream() {
		err = journal.Each([]journal.Part{{Segment: active}}, journal.Options{Scan: k.Read.Scan, SkipDamaged: true}, func(b *segment.Block) error {
			if len(b.Line.IdempotencyKey) > 0 {
				c.activeKeys.Add(c.keyOf(&b.Line.Entry))
			}
			return nil
		})
	}
	if err == nil {
		c.Copy, err = k.Rewrite(j, to, keep.Edit{
			Operation: "compact", Rules: journal.Sum(fmt.Append(nil, c.coalesces)), Before: c.plan,
			NewEditor: func() keep.Editor { return &dropper{compactor: c} },
		})
	}
	return c.Compaction, err
}

type compactor struct {
	*Compaction
	read             journal.Options
	coalesces        map[[2]string]bool
	keys, activeKeys keyset.Set
	scratch          []byte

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

// keyOf hashes an idempotency key with its model, within which replay looks for repeats.
func (c *compactor) keyOf(e *logentry.Entry) keyset.Hash {
	c.scratch = e.IdempotencyKey.AppendValue(append(e.ModelType.AppendValue(c.scratch[:0]), 0))
	return keyset.Of(c.scratch)
}

func (c *compactor) runOf(e *logentry.Entry) (key [3]string, coalesces bool) {
	if e.Outcome == logentry.Failed || !c.coalesces[[2]string{string(e.ModelType.Value()), string(e.ActionType.Value())}] {
		return key, false
	}
	return [3]string{e.ModelType.String(), e.ActionType.String(), e.EntityKey.String()}, true
}

func (c *compactor) plan(seg *journal.Segment) error {
	c.repeats, c.runs = map[int64]bool{}, map[[3]string]*run{}
	err := journal.Each([]journal.Part{{Segment: seg}}, c.read, func(b *segment.Block) error {
		l, pinned := &b.Line, false
		offset := b.Offset + int64(l.Start)
		if len(l.IdempotencyKey) > 0 && l.Outcome == logentry.Succeeded {
			key := c.keyOf(&l.Entry)
			if pinned = c.activeKeys.Has(key); !c.keys.Add(key) {
				c.repeats[offset] = true
				return nil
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
		return nil
	})
	for key, r := range c.runs {
		if r.entries == 1 || r.pinned {
			delete(c.runs, key)
		} else {
			c.Coalesced += r.entries - 1
		}
	}
	c.Duplicates += int64(len(c.repeats))
	return err
}

type dropper struct {
	*compactor
	decoder logentry.Decoder
	entry   logentry.Entry
}

func (d *dropper) Line(b *segment.Block, out *keep.Output) error {
	if b.Line.Damage != nil {
		return nil //nolint:nilerr // a blank line, which is copied
	}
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

func (*dropper) Commit(journal.Place) error { return nil }
