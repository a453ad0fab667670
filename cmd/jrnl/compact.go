package main

import (
	"github.com/spf13/cobra"

	"jrnl/internal/render"
	"jrnl/internal/rewrite"
)

func (a *app) compact() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compact [PATH] --schemas FILE --out DIR",
		Short: "Write a shorter copy of a journal that replays to the same state",
		Long: `Copy each sealed segment without repeated idempotency keys. For an action that
the catalog marks coalesce, keep only each entity's last entry, in the place of
its first. Only the final state survives.`,
		Example: `  jrnl compact /var/log/bank --schemas schemas.yaml --out /var/tmp/compacted`,
	}
	c := a.newChange(cmd).withOut(cmd)
	c.withSchemas(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("schemas"))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		job, err := c.openRewrite(args, "compacting")
		if err != nil {
			return err
		}
		r, err := rewrite.Compact(a.ctx, job, c.rules.Catalog)
		if err != nil {
			return err
		}
		return a.report(r, func(p *render.Page) {
			p.Line(render.Plain("of %s, dropped %s and coalesced %s", render.Count(r.Entries, "entry"), render.Count(r.Duplicates, "duplicate"), render.Number(r.Coalesced)))
			p.Copy(r.Copy, job.View.Path())
		})
	}
	return cmd
}
