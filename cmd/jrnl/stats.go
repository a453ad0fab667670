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
		Long: `Sum up a journal: actions, failures, entities and activity. With --by, --sum or
--every, print a row for each group instead: largest first, or else by time.`,
		Example: `  jrnl stats /var/log/bank
  jrnl stats --outcome failed --by error --every 5m --top 1 --since 3h
  jrnl stats --outcome succeeded --by entity --sum payload.amountCents --top 10
  jrnl stats --since 24h --json | jq '.actions[] | select(.failed > 0)'`,
	}
	groups, top := addGroupFlags(cmd), count(5)
	cmd.Flags().Var(&top, "top",
		"name N errors, entities and principals (default 5), or keep the N largest groups")
	cmd.Flags().Lookup("top").DefValue = "0" // the text above gives it
	in := a.newInput(cmd).withFilters(cmd).withPaths(cmd).withSkipping(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if groups.given() {
			return groups.run(in, args, int(top))
		}
		h, err := in.open(args)
		if err != nil {
			return err
		}
		buckets := 68
		if a.Out.Width > 0 && !a.json {
			buckets = min(a.Out.Width-12, 120)
		}
		opts := stats.Options{NewMatcher: in.newMatcher, MatchesAll: len(in.spec()) == 0, Top: int(top), Buckets: buckets}
		r, err := stats.Run(a.ctx, h, in.options("counting", h.Size()), opts)
		if err != nil {
			return err
		}
		err = a.report(r, func(p *render.Page) { p.Stats(r) })
		if err == nil && r.Entries == 0 {
			in.explainNoMatch(h)
		}
		return err
	}
	return cmd
}
