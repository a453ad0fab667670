package main

import (
	"cmp"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/relay"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// An input is the flags that say what a command reads, and how.
type input struct {
	*app
	ruleFlags
	find        journal.Options
	maxLine     size
	skipDamaged bool
	partial     bool
	filters     map[string]*[]string
	filter      *filter.Filter
	asked       time.Time // from which the filter counts
}

func (a *app) newInput(cmd *cobra.Command) *input {
	in := &input{app: a}
	cmd.Flags().Var(&in.maxLine, "max-line", "refuse a line longer than this (default 64MiB)")
	return in
}

// withPaths adds the flags for a command that takes any number of journals.
func (in *input) withPaths(cmd *cobra.Command) *input {
	in.find.Note = func(note string) { in.Notef("%s", note) }
	cmd.Flags().BoolVarP(&in.find.Recursive, "recursive", "r", false, "also take the journals in subdirectories")
	cmd.Flags().BoolVar(&in.find.NoSealed, "no-sealed", false, "take an active file without its sealed segments")
	return in
}

func (in *input) withSkipping(cmd *cobra.Command) *input {
	cmd.Flags().BoolVar(&in.skipDamaged, "skip-damaged", false, "go on past damage, and report each skip")
	return in
}

func (in *input) withPartial(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&in.partial, "partial", false, usage)
}

func (in *input) withFilters(cmd *cobra.Command) *input {
	in.filters = map[string]*[]string{}
	for _, option := range filter.Options() {
		in.filters[option.Name] = cmd.Flags().StringArray(option.Name, nil, option.Usage)
	}
	return in
}

func (in *input) spec() filter.Spec {
	spec := filter.Spec{}
	for name, values := range in.filters {
		if len(*values) > 0 {
			spec[name] = *values
		}
	}
	return spec.In(in.zone)
}

func orDefault(paths []string) []string {
	if len(paths) == 0 {
		return []string{cmp.Or(os.Getenv("JRNL_JOURNAL"), ".")}
	}
	return paths
}

func (in *input) checkFlags() (err error) {
	in.asked = time.Now()
	if in.filter, err = in.spec().Compile(in.asked); err != nil {
		return err
	}
	err = in.loadRules()
	in.filter.ReadsAll = in.rules.Set != nil // any entry may fail its migration, or match only after it
	return err
}

// open checks the flags, and lists the journals.
func (in *input) open(paths []string) (h journal.Selection, err error) {
	if err := in.checkFlags(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(orDefault(paths), relay.IsURL) {
		return nil, exit.Usage.New("only cat and tail read a URL").WithHint("jrnl cat URL | jrnl COMMAND - passes its entries on")
	}
	in.find.Stdin, in.find.ReadOptions = os.Stdin, in.options("", 0)
	if h, err = journal.Find(in.ctx, orDefault(paths), in.find); err != nil {
		return nil, err
	}
	for _, v := range h {
		in.warnOfPrunedTime(v)
	}
	return h, nil
}

func (in *input) warnOfPrunedTime(v *journal.View) {
	since, until := in.filter.Span()
	var last int64
	for _, r := range v.Pruned() {
		if r.MinTimestampMs <= until {
			last = max(last, r.MaxTimestampMs)
		}
	}
	if in.filter.Timed() && last != 0 && since <= last {
		in.Warnf("%s: the range reaches into pruned time: entries up to %s were deleted", v.Path(), in.Err.Time(last))
	}
}

// openOne is open for a command that takes one journal.
func (in *input) openOne(paths []string) (*journal.View, error) {
	h, err := in.open(paths)
	if err != nil {
		return nil, err
	}
	return h.One()
}

// whole returns the one journal of a selection, for a command that cannot take a part of one.
func (in *input) whole(h journal.Selection) (*journal.View, error) {
	v, err := h.One()
	if err != nil {
		return nil, err
	}
	return v.Whole(in.ctx)
}

// options returns how to read. A label asks for progress over that many bytes.
func (in *input) options(label string, total int64) journal.ReadOptions {
	opts := journal.ReadOptions{Options: segment.Options{MaxLine: int(in.maxLine)}, Partial: in.partial}
	if in.skipDamaged {
		opts.OnDamage = journal.Skip
	}
	opts.Report = func(f *journal.Finding) {
		if f.Line == 0 && f.Offset == 0 {
			in.Warnf("%v", f)
		} else {
			in.Warnf("%v; skipped", f)
		}
	}
	if label != "" {
		opts.Progress = in.Progress(label, total)
	}
	return opts
}

// stream returns the plan that reads r.
func (in *input) stream(name string, r io.Reader) journal.Plan {
	return journal.Stream(name, r, in.options("", 0)).Plan(journal.Query{})
}

// newMatcher returns the judge of entries for one goroutine.
func (in *input) newMatcher() journal.Matcher {
	if in.rules.Set != nil {
		return in.rules.Migrating(in.filter.NewMatcher())
	}
	return in.filter.NewMatcher()
}

func usage(format string, args ...any) error { return exit.Usage.New(format, args...) }
