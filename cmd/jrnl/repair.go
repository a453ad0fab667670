package main

import (
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/internal/keep"
	"jrnl/internal/render"
	"jrnl/internal/verify"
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
		return c.each(args, "verifying", func(j *journal.Journal) error {
			if err := c.keeper.Repair(j); err != nil {
				return err
			}
			return c.checkRepaired(j)
		})
	}
	return cmd
}

// checkRepaired fails while damage remains, other than what a dry run would have cut.
func (c *change) checkRepaired(j *journal.Journal) error {
	j, err := j.Relist()
	if err != nil {
		return err
	}
	defer j.Close()
	r, err := verify.Run(journal.History{j}, verify.Options{Read: c.keeper.Read, MaxFindings: 100})
	if err != nil {
		return err
	}
	for _, f := range r.Findings {
		wouldCut := c.keeper.DryRun && slices.ContainsFunc(c.keeper.Steps, func(s keep.Step) bool { return s.Path == f.Path && s.To != "" && s.Offset == f.Offset })
		if f.Severity == verify.Error && !wouldCut {
			return fault.Damage.New("damage remains: %s: %s", f.Where(), f.Message).WithHint("%s", f.Hint)
		}
	}
	return nil
}

func (c *change) repairTo(args []string) error {
	j, target, err := c.openRewrite(args, "repairing")
	if err != nil {
		return err
	}
	defer j.Close()
	written, salvage, err := c.keeper.RepairTo(j, target)
	if err != nil {
		return err
	}
	for _, step := range c.keeper.Steps {
		c.Warnf("%s was sealed with %s, and has changed or gone; the copy has what is there now", step.Path, render.Count(step.Entries, "entry"))
	}
	err = c.report(struct {
		*keep.Copy
		*keep.Salvage
	}{written, salvage}, func(p *render.Page) {
		p.Line(render.Plain("rescued %s from damaged lines", render.Count(salvage.Rescued, "record")))
		if salvage.SetAside > 0 {
			p.Line(render.In(&p.Warn, "set aside %s", render.Count(salvage.SetAside, "line")), render.Plain("in %s", filepath.Join(c.out, keep.RejectsFile)))
		}
		p.Copy(written, j.Path())
	})
	if err == nil && salvage.Newer > 0 {
		return fault.Damage.New("%s: the copy keeps %s of a newer version", logentry.VersionTooNew, render.Count(salvage.Newer, "line")).WithHint("upgrade jrnl")
	}
	return err
}
