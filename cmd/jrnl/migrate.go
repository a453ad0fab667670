package main

import (
	"os"

	"github.com/spf13/cobra"

	"jrnl/internal/render"
	"jrnl/internal/rewrite"
)

func (a *app) migrate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate [PATH] --migrations FILE --out DIR",
		Short: "Write a copy of a journal with old payloads in today's shapes",
		Long: `Write a copy in which only payload, schema, v and renamed types have changed.
Given a directory, it takes the sealed segments. An active file that is named
outright is taken too, if no process is writing it.`,
		Example: `  jrnl migrate /var/log/bank --migrations migrations/ --dry-run
  jrnl migrate /var/log/bank --migrations migrations/ --schemas schemas.yaml --out /var/tmp/migrated`,
	}
	c := a.newChange(cmd).withOut(cmd)
	c.withMigrations(cmd).withSchemas(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("migrations"))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		job, err := c.openRewrite(args, "migrating")
		if err != nil {
			return err
		}
		info, _ := os.Stat(orDefault(args)[0]) // nil for standard input, which is refused
		r, err := rewrite.Migrate(a.ctx, job, info != nil && !info.IsDir(), c.rules)
		if err != nil {
			return err
		}
		return a.report(r, func(p *render.Page) { p.Migrated(r, job.View.Path()) })
	}
	return cmd
}
