package stats

import (
	"cmp"
	"context"
	"runtime"

	"jrnl/internal/index"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// sums are what a segment's index says of all its entries.
type sums struct {
	index.Summary
	kinds, entities, principals index.Rows
	errors                      int // at least as many as are distinct
	activity                    histogram
}

func recall(s *journal.Segment, file *journal.Index, buckets int64) (*sums, bool) {
	x, err := index.Open(file)
	if err != nil {
		return nil, false
	}
	known, row := &sums{Summary: x.Summary, activity: histogram{limit: buckets}}, s.Row
	var errs [4]error
	known.kinds, errs[0] = x.Rows(index.Kinds)
	known.entities, errs[1] = x.Rows(index.Entities)
	known.principals, errs[2] = x.Rows(index.Principals)
	known.kinds.Kinds(func(*index.Kind, int64) { known.errors++ })
	// No bucket is shorter than a second.
	known.activity.cover(row.MinTimestampMs, row.MaxTimestampMs)
	errs[3] = x.Seconds(known.activity.width/1000, func(second, entries, failed int64) {
		known.activity.addWithin(second, 1000, tally{entries, failed})
	})
	return known, cmp.Or(errs[:]...) == nil
}

// take adds a segment's sums, unless the order of its errors would count.
func (t *totals) take(s *journal.Segment, known *sums) bool {
	if len(t.failures.counts)+known.errors >= maxErrors {
		return false
	}
	t.enter(s)
	t.addRun(s.Row.Entries, s.Row.Bytes, known.Restarts, known.FirstSeq == 1)
	t.started = true
	t.activity.merge(&known.activity)
	c := &t.all
	known.kinds.Kinds(func(k *index.Kind, n int64) {
		model := c.models.add(0, k.Model, n)
		if c.actions.add(model, k.Action, n); k.Outcome == logentry.Failed {
			c.failed.add(model, k.Action, n)
			t.failures.add(logentry.Quote(string(k.Error)), n)
		}
	})
	// Names are most of the work, so they are counted beside the next segments.
	own := <-t.idle
	if own.entities.Len()+own.principals.Len() > maxOwnNames {
		c.drain(own)
	}
	go func() {
		own.addNames(known)
		t.idle <- own
	}()
	return true
}

func (c *counts) addNames(known *sums) {
	var models []int32
	known.entities.Each(func(model int32, name []byte, n int64) {
		if n == 0 {
			models = append(models[:model], c.models.add(0, name, 0))
		} else {
			c.entities.add(models[model], name, n)
		}
	})
	known.principals.Each(func(_ int32, name []byte, n int64) { c.principals.add(0, name, n) })
}

// recallAll counts a plan, and takes what it can from indexes.
func (t *totals) recallAll(ctx context.Context, p journal.Plan, scan func(journal.Plan) error) error {
	t.idle = make(chan *counts, min(runtime.GOMAXPROCS(0), 4))
	for range cap(t.idle) {
		t.idle <- new(counts)
	}
	buckets := t.activity.limit
	read := func(s *journal.Segment, x *journal.Index) (*sums, bool) { return recall(s, x, buckets) }
	err := journal.Recall[*sums]{Read: read, Take: t.take, Scan: scan}.Run(ctx, p)
	for range cap(t.idle) {
		t.all.drain(<-t.idle)
	}
	return err
}

// cover widens h for a span of times, and counts nothing.
func (h *histogram) cover(first, last int64) {
	h.add(first, tally{})
	h.add(last, tally{})
}

// addWithin counts entries that lie in the nth stretch of that many milliseconds, and in the span that h covers.
func (h *histogram) addWithin(nth, width int64, n tally) {
	ms := h.first
	if nth > floorDiv(h.first, width) {
		ms = cmp.Or(nth*width, min(1, h.last))
	}
	h.add(ms, n)
}

func (h *histogram) merge(other *histogram) {
	other.settle()
	h.cover(other.first, other.last)
	for bucket, n := range other.counts {
		h.addWithin(bucket, other.width, n)
	}
}
