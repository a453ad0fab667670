package main

import (
	"context"
	"iter"
	"slices"

	"jrnl/internal/render"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// scan returns the matches of a plan, formatted.
func (l *listing) scan(p journal.Plan) iter.Seq2[*render.Batch, error] {
	if !l.printer.Shows("line") {
		return journal.Scan(l.ctx, p, l.newWorker)
	}
	return l.numbered(journal.Scan(l.ctx, p, l.newCollector), new(journal.LineCounter))
}

// poll is scan for what is new in a journal. counter goes with the follower.
func (l *listing) poll(
	ctx context.Context, f *journal.Follower, counter *journal.LineCounter,
) iter.Seq2[*render.Batch, error] {
	if !l.printer.Shows("line") {
		return journal.Poll(ctx, f, l.newWorker)
	}
	return l.numbered(journal.Poll(ctx, f, l.newCollector), counter)
}

func placeOf(b *journal.Block) render.Place {
	return render.Place{Journal: b.Range.View.Active, File: b.Range.Path}
}

// The matches of a block wait to be formatted until its turn has come, and its line numbers are known.
type matches struct {
	block *journal.Block
	lines []segment.Line
}

func (l *listing) newCollector() func(*journal.Block) *matches {
	match, found := l.newMatcher(), new(matches)
	return func(b *journal.Block) *matches {
		for found.block, found.lines = b, found.lines[:0]; b.Next(); {
			ok, err := match(b)
			if ok {
				line := b.Line
				line.Extra = slices.Clone(line.Extra) // which the decoder reuses
				found.lines = append(found.lines, line)
			}
			b.Fail(err)
		}
		return found
	}
}

func (l *listing) numbered(
	blocks iter.Seq2[*matches, error], counter *journal.LineCounter,
) iter.Seq2[*render.Batch, error] {
	return func(yield func(*render.Batch, error) bool) {
		batch := l.printer.Batch()
		for found, err := range blocks {
			var before int64
			if err == nil {
				before, err = counter.Before(l.ctx, found.block)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			batch.Place = placeOf(found.block)
			for i := range found.lines {
				line := &found.lines[i]
				batch.Place.Line = before + line.Index + 1
				batch.Add(line.Text, &line.Entry)
			}
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// checkPlaces refuses the fields that say where an entry is, if the entries have left their place.
func (l *listing) checkPlaces() error {
	if l.placeless != "" && l.printer.Shows("journal", "file", "line") {
		return usage("--fields: journal, file and line are not known for %s", l.placeless)
	}
	return nil
}
