package main

import (
	"slices"

	"github.com/spf13/cobra"

	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/internal/render"
	"jrnl/internal/rewrite"
	"jrnl/internal/verify"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

func (a *app) repair() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair [PATH]",
		Short: "Mend a torn tail, or write a clean copy of a damaged journal",
		Long: `Cut a torn tail or a bad last line, after saving it, and end an unterminated
record. It exits 1 while other damage remains. For that, --out writes a clean
copy with every whole record, which jrnl install puts live.`,
		Example: `  jrnl repair /var/log/bank
  jrnl repair /var/log/bank --out /var/tmp/fixed && jrnl install /var/tmp/fixed /var/log/bank`,
	}
	c := a.newChange(cmd).withOut(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if c.out != "" {
			return c.repairTo(args)
		}
		if c.compress.value != "" {
			return usage("--compress goes with --out")
		}
		return c.each(args, "verifying", func(j *journal.View) error {
			if err := c.keeper.Repair(a.ctx, j); err != nil {
				return err
			}
			return c.checkRepaired(j)
		})
	}
	return cmd
}

// checkRepaired fails while damage remains, other than what a dry run would have cut.
func (c *change) checkRepaired(j *journal.View) error {
	j, err := j.Refresh(c.ctx)
	if err != nil {
		return err
	}
	r, err := verify.Run(c.ctx, journal.Selection{j}, verify.Options{Read: c.keeper.Read, MaxFindings: 100})
	if err != nil {
		return err
	}
	for _, f := range r.Findings {
		wouldCut := c.keeper.DryRun && slices.ContainsFunc(c.keeper.Steps, func(s keep.Step) bool { return s.Path == f.Path && s.To != "" && s.Offset == f.Offset })
		if f.Severity == journal.SeverityError && !wouldCut {
			return exit.Damage.New("damage remains: %s: %s", verify.Where(f), f.Message).WithHint("%s", f.Hint)
		}
	}
	return nil
}

func (c *change) repairTo(args []string) error {
	job, err := c.openRewrite(args, "repairing")
	if err != nil {
		return err
	}
	r, err := rewrite.RepairTo(c.ctx, job)
	if err != nil {
		return err
	}
	err = c.report(r, func(p *render.Page) { p.Repaired(r, job.View.Path()) })
	if err == nil && r.Newer > 0 {
		const message = "%s: the copy keeps %s of a newer version"
		return exit.Damage.New(message, logentry.VersionTooNew, render.Count(r.Newer, "line")).WithHint("upgrade jrnl")
	}
	return err
}
