package main

import (
	"github.com/spf13/cobra"

	"jrnl/internal/filter"
	"jrnl/internal/render"
	"jrnl/internal/rewrite"
	"jrnl/pkg/journal"
)

func (a *app) redact() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redact [PATH] --field PATH --out DIR",
		Short: "Write a copy of a journal with secrets blanked",
		Long: `Blank fields of the entries that match, keeping each value's JSON type. A payload
that is not JSON is blanked whole. No value is printed, not even in a dry run.`,
		Example: `  jrnl redact /var/log/bank --action ChangePin --field payload.pin --out /var/tmp/redacted
  jrnl redact --entity acct-7 --field principal,error,originText --dry-run`,
	}
	names := cmd.Flags().StringArray("field", nil, "blank this `PATH`: in payload or result, error, principal, or an unknown key")
	allowMissing := cmd.Flags().Bool("allow-missing", false, "go on if no entry has one of the fields")
	cobra.CheckErr(cmd.MarkFlagRequired("field"))
	c := a.newChange(cmd).withOut(cmd)
	c.withFilters(cmd).withPartial(cmd, "go on beside a file that may hold entries and is not read")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var fields []filter.Field
		for _, name := range *names {
			more, err := filter.ParseFields(name)
			if err != nil {
				return usage("--field: %w", err)
			}
			fields = append(fields, more...)
		}
		job, err := c.openRewrite(args, "redacting")
		if err != nil {
			return err
		}
		job.Read.Need = journal.Accounted
		r, err := rewrite.Redact(a.ctx, job, fields, *allowMissing, c.newMatcher)
		if err != nil {
			return err
		}
		return a.report(r, func(p *render.Page) { p.Redacted(r, job.View.Path()) })
	}
	return cmd
}
