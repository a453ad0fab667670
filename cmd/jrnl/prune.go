package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
)

func (a *app) prune() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [PATH] --older-than AGE | --keep N | --max-total SIZE",
		Short: "Delete the oldest listed segments",
		Long: `Delete the oldest segments that the manifest lists, after checking their hashes.
The manifest remembers what went, so verify still passes.`,
		Example: `  jrnl prune /var/log/bank --older-than 90d --dry-run
  jrnl prune /var/log/bank --max-total 10GB --yes`,
	}
	var r keep.Retention
	var olderThan time.Duration
	var newest int
	flags := cmd.Flags()
	flags.Var(retention{(*age)(&olderThan)}, "older-than", "delete segments whose latest entry is older than this")
	flags.Var((*count)(&newest), "keep", "keep only the newest N listed segments")
	flags.Var((*size)(&r.MaxTotal), "max-total", "delete until the journal's files take up no more than this")
	cmd.MarkFlagsOneRequired("older-than", "keep", "max-total")
	cmd.MarkFlagsMutuallyExclusive("older-than", "keep", "max-total")
	c := a.newChange(cmd).withArchive(cmd)
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if flags.Changed("older-than") {
			r.OlderThan = &olderThan
		} else if flags.Changed("keep") {
			r.Keep = &newest
		}
		return c.each(args, "checking", func(j *journal.View) error {
			if j.Partial {
				return usage("prune takes a whole journal; name its directory or its active file")
			}
			return c.keeper.Prune(a.ctx, j, r, c.confirm)
		})
	}
	return cmd
}

// A retention is an age at which entries are deleted, where m is too easily taken for months.
type retention struct{ *age }

func (r retention) Set(value string) error {
	if _, err := strconv.Atoi(strings.TrimSuffix(value, "m")); err == nil && strings.HasSuffix(value, "m") {
		return errors.New("m means minutes; write months as 6mo, and minutes as 0h30m")
	}
	return r.age.Set(value)
}
