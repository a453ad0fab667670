package main

import (
	"errors"

	"github.com/spf13/cobra"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
)

func (a *app) seal() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "seal [PATH]",
		Short: "List segments that the application rotated in the manifest",
		Long: `Check the sealed segments, list them in the manifest with their SHA-256, and
print the head of the hash chain. From then on, verify shows any change to them.
Only listed segments are ever compressed or pruned.`,
		Example: `  jrnl seal /var/log/bank --compress zstd`,
	}
	c := a.newChange(cmd).withCompress(cmd)
	var how keep.Sealing
	flags := cmd.Flags()
	flags.BoolVarP(&c.yes, "yes", "y", false, "go on although there is no active file, as in an archive")
	flags.BoolVar(&c.find.AsNamed, "as-named", false, "take files that were written at the same time for one journal")
	flags.BoolVar(&how.Apart, "apart", false, "take files that were written at the same time for separate journals")
	cmd.MarkFlagsMutuallyExclusive("as-named", "apart")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		how.Compress, how.IsArchive, how.Confirm = c.compression(), c.yes, c.confirm
		c.yes = c.yes || c.find.AsNamed
		seal := func(v *journal.View) error { return c.keeper.Seal(a.ctx, v, how) }
		err := c.each(args, "sealing", seal)
		if len(args) == 0 || !errors.Is(err, journal.ErrNoJournal) {
			return err
		}
		// An earlier run may have been killed after it had compressed the file.
		v := journal.OpenListed(a.ctx, args[0], c.find)
		if v == nil {
			return err
		}
		c.prepare("sealing", 0)
		return c.reportSteps(seal(v))
	}
	return cmd
}
