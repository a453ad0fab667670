package main

import (
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"jrnl/internal/exit"
	"jrnl/internal/render"
	"jrnl/pkg/journal"
)

func (l *listing) addOrderFlag(cmd *cobra.Command) {
	l.order = choice{"time", []string{"time", "file"}}
	cmd.Flags().Var(&l.order, "order", "for several journals: time merges them, and file gives one after another")
}

// arrange tells the printer of the journals, and reports whether they are to be merged.
func (l *listing) arrange(h journal.Selection) (merges bool) {
	l.printer.Labels, l.printer.Merges = render.Labels(h), len(h) > 1 && l.order.value == "time"
	return l.printer.Merges
}

func (l *listing) catMerged(h journal.Selection) error {
	opts := l.options("reading", h.Size()).SharedBy(len(h))
	var plans []journal.Plan
	for _, v := range h {
		plans = append(plans, v.Plan(l.filter.Query).With(opts))
	}
	return l.printPlans(plans, make([]int, len(plans)))
}

// printPlans merges the plans, without as many of the first matches of each as surplus says.
func (l *listing) printPlans(plans []journal.Plan, surplus []int) error {
	if err := l.start(); err != nil {
		return err
	}
	var sources []iter.Seq2[*render.Batch, error]
	for _, p := range plans {
		sources = append(sources, l.scan(p))
	}
	return l.printMerged(sources, surplus)
}

// printMerged counts surplus down as it leaves entries out.
func (l *listing) printMerged(sources []iter.Seq2[*render.Batch, error], surplus []int) error {
	for i, source := range sources {
		sources[i] = l.measured(source)
	}
	out := l.printer.Batch()
	for part, err := range journal.Merge(sources) {
		if err != nil {
			return err
		}
		skipped := min(surplus[part.Source], part.To-part.From)
		surplus[part.Source] -= skipped
		out.Take(part.Run, part.From+skipped, part.To)
		if part.To < len(part.Run.Times()) {
			continue
		}
		// The merge is about to wait for a journal, or to end.
		part.Run.Clear()
		if err := l.flush(out); err != nil {
			return err
		}
	}
	return nil
}

// measured lets each journal's first rows count towards the widths of the columns.
func (l *listing) measured(batches iter.Seq2[*render.Batch, error]) iter.Seq2[*render.Batch, error] {
	return func(yield func(*render.Batch, error) bool) {
		for batch, err := range batches {
			if err == nil {
				batch.Measure()
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// lastOfEach finds the last entries of each journal, and how many of those are not among the last of all.
func (t *tailing) lastOfEach(h journal.Selection) (plans []journal.Plan, surplus []int, err error) {
	if h.HasStream() {
		return nil, nil, exit.Usage.New("tail cannot merge a pipe with other journals").
			WithHint("use jrnl cat, or save the pipe to a file")
	}
	opts := t.options("searching", h.Size())
	defer t.StopProgress()
	for _, v := range h {
		last, err := v.Plan(t.filter.Query).With(opts).Last(t.ctx, int(t.lines), t.newMatcher)
		if err != nil {
			return nil, nil, err
		}
		plans = append(plans, last.With(opts.SharedBy(len(h))))
	}
	surplus, err = journal.Surplus(t.ctx, plans, int(t.lines), t.newMatcher)
	return plans, surplus, err
}

func (t *tailing) tailMerged(h journal.Selection) error {
	plans, surplus, err := t.lastOfEach(h)
	if err != nil {
		return err
	}
	return t.printPlans(plans, surplus)
}

// followMerged merges what each look at the journals finds. It does not wait for a quiet one.
func (t *tailing) followMerged(h journal.Selection) (err error) {
	for i, v := range h {
		if v.IsStream() {
			continue // lastOfEach refuses it
		}
		if h[i], err = v.Whole(t.ctx); err != nil {
			return err
		}
	}
	_, surplus, err := t.lastOfEach(h)
	if err != nil {
		return err
	}
	if err := t.start(); err != nil {
		return err
	}
	followers, counters := make([]*journal.Follower, len(h)), make([]journal.LineCounter, len(h))
	for i, v := range h {
		f := v.NewFollower(journal.Cursor{})
		defer f.Close()
		if err := f.StartAtLast(t.ctx, int(t.lines), t.newMatcher); err != nil {
			return err
		}
		followers[i], f.ReadOptions = f, f.SharedBy(len(h))
	}
	ctx, stop := t.untilInterrupted()
	defer stop()
	sources := make([]iter.Seq2[*render.Batch, error], len(h))
	for ; ctx.Err() == nil; pause(ctx, journal.PollInterval) {
		for i, f := range followers {
			sources[i] = t.poll(ctx, f, &counters[i])
		}
		if err := t.printMerged(sources, surplus); err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
	}
	return interrupted(true)
}
