package main

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/fault"
	"jrnl/internal/filter"
	"jrnl/internal/journal"
	"jrnl/internal/relay"
	"jrnl/internal/render"
	"jrnl/pkg/segment"
)

// An input is the flags that say what a command reads, and how.
type input struct {
	*app
	ruleFlags
	find        journal.FindOptions
	maxLine     size
	skipDamaged bool
	filters     map[string]*[]string
	filter      *filter.Filter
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
	return spec
}

func orDefault(paths []string) []string {
	if len(paths) == 0 {
		return []string{cmp.Or(os.Getenv("JRNL_JOURNAL"), ".")}
	}
	return paths
}

func (in *input) checkFlags() (err error) {
	if in.filter, err = in.spec().Compile(time.Now()); err != nil {
		return err
	}
	return in.loadRules()
}

// open checks the flags, and lists the journals. The caller closes them.
func (in *input) open(paths []string) (h journal.History, err error) {
	if err := in.checkFlags(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(orDefault(paths), relay.IsURL) {
		return nil, fault.Usage.New("only cat and tail read a URL").WithHint("jrnl cat URL | jrnl COMMAND - passes its entries on")
	}
	in.find.Stdin = os.Stdin
	if h, err = journal.Find(orDefault(paths), in.find); err != nil {
		return nil, err
	}
	for _, j := range h {
		var last int64
		for _, r := range j.Pruned() {
			if r.MinTimestampMs <= in.filter.Until {
				last = max(last, r.MaxTimestampMs)
			}
		}
		if in.filter.Timed() && last != 0 && in.filter.Since <= last {
			in.Warnf("%s: the range reaches into pruned time: entries up to %s were deleted", j.Path(), render.Time(last))
		}
	}
	return h, nil
}

// openOne is open for a command that takes one journal.
func (in *input) openOne(paths []string) (*journal.Journal, error) {
	h, err := in.open(paths)
	if err != nil {
		return nil, err
	}
	j, err := h.One()
	if err != nil {
		h.Close()
	}
	return j, err
}

// options returns how to read. A label asks for progress over that many bytes.
func (in *input) options(label string, total int64) journal.Options {
	opts := journal.Options{Scan: segment.Options{MaxLine: int(in.maxLine)}, SkipDamaged: in.skipDamaged}
	opts.Skipped = func(p *journal.Problem) error {
		if p.Line == 0 && p.Offset == 0 {
			in.Warnf("%v", p)
		} else {
			in.Warnf("%v; skipped", p)
		}
		return nil
	}
	if label != "" {
		opts.Progress = in.Progress(label, total)
	}
	return opts
}

// newMatcher returns the judge of entries for one goroutine.
func (in *input) newMatcher() journal.Matcher {
	if in.rules.Set != nil {
		return in.rules.Migrating(in.filter.NewMatcher())
	}
	return in.filter.NewMatcher()
}

func usage(format string, args ...any) error { return fault.Usage.New(format, args...) }
