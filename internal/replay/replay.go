// Package replay selects the entries that rebuild a model's state, and runs them
// through a Starlark model. It gives the true answer or an error, and nothing in between.
package replay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"jrnl/internal/evolve"
	"jrnl/internal/exit"
	"jrnl/internal/script"
	"jrnl/pkg/journal"
)

// Options say what is replayed, and how.
type Options struct {
	Read            journal.ReadOptions
	Model           string
	Entities        []string // none for all
	Rules           evolve.Rules
	RefuseUnstamped bool
	KeepDuplicates  bool

	Until int64 // each entity stops at its first later entry; math.MaxInt64 for never

	// The rest need a Reducer.
	Reducer      *script.Model
	NewThread    func() *script.Thread
	Undo         int
	CheckResults bool
	Trace        func(*Step) error
}

// Select writes the lines of the entries that replay applies. If it fails, what it
// has written must be thrown away.
func Select(ctx context.Context, sel journal.Selection, opts Options, out io.Writer) error {
	return run(ctx, sel, &opts, func(b *batch) error {
		kept := b.data[:0]
		for _, it := range b.items {
			kept = append(kept, b.data[it.from:it.to]...)
		}
		_, err := out.Write(kept)
		return err
	}, new(selection))
}

func run(ctx context.Context, sel journal.Selection, opts *Options, deliver func(*batch) error, s *selection) error {
	if err := cmp.Or(sel.CheckSequential(ctx), opts.checkUncompacted(sel)); err != nil {
		return err
	}
	*s = selection{Options: opts, deliver: deliver, stamps: map[string]stamped{}}
	plan := sel.Plan(journal.Query{}).With(opts.Read)
	plan.Need = journal.Whole
	for w, err := range journal.Scan(ctx, plan, s.newSelector) {
		if err == nil {
			err = s.take(w)
		}
		if err != nil {
			return (&evolve.ShapeFinder{Journals: sel}).Explain(ctx, err)
		}
	}
	if s.ofModel == 0 {
		return exit.NoJournal.New("the journal has no entry of model %q", opts.Model).WithHint("jrnl stats lists the models")
	}
	for _, entity := range opts.Entities {
		if known := s.entities.Len(); int(s.entities.ID(0, []byte(entity))) >= known {
			return exit.NoJournal.New("no entry of model %q has succeeded for entity %q", opts.Model, entity)
		}
	}
	return nil
}

// checkUncompacted refuses a question about a past that compacting has dropped.
func (o *Options) checkUncompacted(sel journal.Selection) error {
	asksOfThePast := o.Until != math.MaxInt64 || o.Undo > 0 || o.CheckResults
	for _, v := range sel {
		if asksOfThePast && slices.ContainsFunc(v.Segments, (*journal.Segment).Compacted) {
			return exit.Mismatch.New("%s has been compacted, so only its final state is true", v.Path()).
				WithHint("--until, --undo and --check-results need the journal as it was before")
		}
	}
	return nil
}

var errUnstamped = errors.New("the entry has no stamp, and --unstamped is refuse")
