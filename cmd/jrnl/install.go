package main

import (
	"github.com/spf13/cobra"

	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/pkg/journal"
)

func (a *app) install() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install DIR [PATH]",
		Short: "Put a rewritten journal live, or undo that",
		Long: `Put the copy that migrate, redact, compact or repair --out wrote to DIR in place
of the files that it was made from. The originals stay in .jrnl until --forget.`,
		Example: `  jrnl install /var/tmp/migrated /var/log/bank
  jrnl install --undo /var/log/bank
  jrnl install --forget /var/log/bank`,
	}
	var undo, forget bool
	cmd.Flags().BoolVar(&undo, "undo", false, "restore the originals, unless that would lose a newer entry")
	cmd.Flags().BoolVar(&forget, "forget", false, "delete the originals")
	cmd.MarkFlagsMutuallyExclusive("undo", "forget")
	c := a.newChange(cmd).withArchive(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if undo || forget {
			return cobra.MaximumNArgs(1)(cmd, args)
		}
		return cobra.RangeArgs(1, 2)(cmd, args)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c.find.Copies = journal.KeepCopies
		if forget {
			return c.each(args, "", func(v *journal.View) error { return c.keeper.Forget(a.ctx, v) })
		}
		if undo {
			return c.changeOne(args, "has originals to restore", func(j *journal.View) bool {
				return len(keep.Originals(j)) > 0 || j.Manifest != nil && j.Manifest.Staged != ""
			}, func(v *journal.View) error { return c.keeper.Undo(a.ctx, v) })
		}
		rewritten, err := c.openOne(args[:1])
		if err != nil {
			return err
		}
		return c.changeOne(args[1:], "is called "+rewritten.Name, func(j *journal.View) bool { return j.Name == rewritten.Name },
			func(j *journal.View) error { return c.keeper.Install(a.ctx, rewritten, j) })
	}
	return cmd
}

// changeOne changes the one journal at the path that fits.
func (c *change) changeOne(args []string, what string, fits func(*journal.View) bool, operate func(*journal.View) error) error {
	h, err := c.open(args)
	if err != nil {
		return err
	}
	var fitting journal.Selection
	for _, j := range h {
		if fits(j) {
			fitting = append(fitting, j)
		}
	}
	if len(fitting) == 0 {
		return exit.NoJournal.New("no journal in %s %s", orDefault(args)[0], what)
	}
	j, err := fitting.One()
	if err != nil {
		return err
	}
	c.prepare("checking", 0)
	return c.reportSteps(operate(j))
}
