package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jrnl/internal/filter"
	"jrnl/internal/render"
	"jrnl/internal/stats"
)

// groupFlags turn stats from a summary into a table of groups.
type groupFlags struct {
	flags    *pflag.FlagSet
	by, sums []string
	every    string
}

// groupsOnTerminal is how many groups a terminal gets without --top or --every.
const groupsOnTerminal = 20

func addGroupFlags(cmd *cobra.Command) *groupFlags {
	f := &groupFlags{flags: cmd.Flags()}
	f.flags.StringArrayVar(&f.by, "by", nil, "group by the values at these `PATHS`, as action,payload.currency")
	f.flags.StringArrayVar(&f.sums, "sum", nil, "add up the numbers at this `PATH` exactly, for each group")
	f.flags.StringVar(&f.every, "every", "", "group by intervals of this `LENGTH`, as 5m, 1d or 1mo (see --tz)")
	return f
}

func (f *groupFlags) given() bool {
	return slices.ContainsFunc([]string{"by", "sum", "every"}, f.flags.Changed)
}

func (f *groupFlags) grouping(in *input, top int) (g stats.Grouping, err error) {
	g = stats.Grouping{Top: stats.AllGroups, NewMatcher: in.newMatcher}
	if f.by != nil {
		if g.By, err = filter.ParseFields(strings.Join(f.by, ",")); err != nil {
			return g, usage("--by: %w", err)
		}
	}
	if f.sums != nil {
		fields, err := filter.ParseFields(strings.Join(f.sums, ","))
		if err != nil {
			return g, usage("--sum: %w", err)
		} else if len(fields) > 1 {
			return g, usage("--sum takes one path")
		}
		g.Sum = &fields[0]
	}
	if f.flags.Changed("every") {
		if g.Every, err = stats.ParseInterval(f.every, in.zone); err != nil {
			return g, usage("--every: %w", err)
		}
	}
	if f.flags.Changed("top") {
		if g.Top = top; g.By == nil {
			return g, usage("--top chooses among the groups of --by, which is not given")
		}
	} else if in.Out.IsTerminal && !in.json && g.Every.IsZero() {
		g.Top = groupsOnTerminal
	}
	return g, nil
}

func (f *groupFlags) run(in *input, paths []string, top int) error {
	g, err := f.grouping(in, top)
	if err != nil {
		return err
	}
	h, err := in.open(paths)
	if err != nil {
		return err
	}
	r, err := g.Run(in.ctx, h.Plan(in.filter.Query).With(in.options("counting", h.Size())))
	if err != nil {
		return err
	}
	if err := in.report(r, func(p *render.Page) { p.Groups(g, r) }); err != nil {
		return err
	}
	if r.Entries == 0 {
		in.explainNoMatch(h)
		return nil
	}
	for _, absent := range r.Absent {
		in.Notef("no entry that was counted has %s", absent.Name)
	}
	if r.NotNumbers > 0 {
		in.Warnf("%s is no number in %s, which the sums leave out", g.Sum.Name, render.Count(r.NotNumbers, "place"))
	}
	return nil
}
