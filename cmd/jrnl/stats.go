package main

import (
	"github.com/spf13/cobra"

	"jrnl/internal/render"
	"jrnl/internal/stats"
)

func (a *app) stats() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats [PATH...]",
		Short: "Sum up a journal: actions, failures, entities and activity",
		Example: `  jrnl stats /var/log/bank
  jrnl stats --since 24h --json | jq '.actions[] | select(.failed > 0)'`,
	}
	top := count(5)
	cmd.Flags().Var(&top, "top", "name the N commonest errors, and busiest entities and principals")
	in := a.newInput(cmd).withFilters(cmd).withPaths(cmd).withSkipping(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		h, err := in.open(args)
		if err != nil {
			return err
		}
		buckets := 68
		if a.Out.Width > 0 && !a.json {
			buckets = min(a.Out.Width-12, 120)
		}
		opts := stats.Options{NewMatcher: in.newMatcher, Top: int(top), Buckets: buckets}
		r, err := stats.Run(a.ctx, h, in.options("counting", h.Size()), opts)
		if err != nil {
			return err
		}
		return a.report(r, func(p *render.Page) { p.Stats(r) })
	}
	return cmd
}
