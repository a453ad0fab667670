package main

import (
	"github.com/spf13/cobra"

	"jrnl/internal/journal"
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
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "adopt segments even if no active file stands beside them")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return c.each(args, "sealing", func(j *journal.Journal) error { return c.keeper.Seal(j, c.compression(), c.confirm) })
	}
	return cmd
}
