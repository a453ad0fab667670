// Package replay selects the entries that rebuild a model's state, and runs them
// through a Starlark model. It gives the true answer or an error, and nothing in between.
package replay

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"jrnl/internal/evolve"
	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/internal/script"
	"jrnl/pkg/segment"
)

// Options say what is replayed, and how.
type Options struct {
	Read            journal.Options
	Model           string
	Entities        []string // none for all
	Rules           evolve.Rules
	RefuseUnstamped bool
	KeepDuplicates  bool
	Partial         bool // accept a history that is known to be incomplete
	Warn            func(string)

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
func Select(h journal.History, opts Options, out io.Writer) error {
	return run(h, &opts, func(b *batch) error {
		kept := b.data[:0]
		for _, it := range b.items {
			kept = append(kept, b.data[it.from:it.to]...)
		}
		_, err := out.Write(kept)
		return err
	}, new(selection))
}

func run(h journal.History, opts *Options, deliver func(*batch) error, s *selection) error {
	if err := cmp.Or(h.CheckSequential(), opts.checkWhole(h)); err != nil {
		return err
	}
	read := opts.Read
	read.Skipped = func(p *journal.Problem) error {
		active := p.Journal.ActiveSegment()
		if !opts.Partial && (p.Code != segment.TornTail || active == nil || active.Path != p.Path) {
			return incomplete("%v", p)
		}
		return opts.Read.Skipped(p)
	}
	parts := slices.DeleteFunc(h.Parts(), func(p journal.Part) bool { return p.Missing })
	for _, p := range parts {
		p.Hole = 0 // checkWhole has judged it
	}
	*s = selection{Options: opts, deliver: deliver, stamps: map[string]stamped{}}
	err := journal.Read(parts, read, func() journal.Worker { return newSelector(s) })
	switch {
	case err != nil:
		return (&evolve.Namer{History: h, Read: opts.Read}).Explain(err)
	case s.ofModel == 0:
		return fault.NoJournal.New("the journal has no entry of model %q", opts.Model).WithHint("jrnl stats lists the models")
	}
	for _, entity := range opts.Entities {
		if known := s.entities.Len(); int(s.entities.ID(0, []byte(entity))) >= known {
			return fault.NoJournal.New("no entry of model %q has succeeded for entity %q", opts.Model, entity)
		}
	}
	return nil
}

func incomplete(format string, args ...any) error {
	return fault.Damage.New("the history is incomplete, so its state could be wrong: "+format, args...).
		WithHint("jrnl verify shows more; --partial replays what there is")
}

// checkWhole refuses what the listing and the manifest show to be incomplete.
func (o *Options) checkWhole(h journal.History) error {
	for _, j := range h {
		if (o.Until != math.MaxInt64 || o.Undo > 0 || o.CheckResults) && slices.ContainsFunc(j.Segments, (*journal.Segment).Compacted) {
			return fault.Mismatch.New("%s has been compacted, so only its final state is true", j.Path()).
				WithHint("--until, --undo and --check-results need the journal as it was before")
		}
		if j.LacksActive() {
			o.Warn(j.Active + " is absent, so the history ends with the last sealed segment")
		}
		for _, gap := range j.Gaps() {
			if !o.Partial {
				return incomplete("%s", gap)
			}
			o.Warn(gap)
		}
	}
	return nil
}

var errUnstamped = errors.New("the entry has no stamp, and --unstamped is refuse")
