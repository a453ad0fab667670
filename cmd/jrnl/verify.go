package main

import (
	"slices"

	"github.com/spf13/cobra"

	"jrnl/internal/render"
	"jrnl/internal/verify"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

func (a *app) verify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [PATH...]",
		Short: "Check that a journal opens, is whole, and can be replayed",
		Long: `Check every line of every segment, and the segments against the manifest.
All problems are reported in one pass, each with its next step. Errors exit 1.`,
		Example: `  jrnl verify /var/log/bank
  jrnl verify /var/log/bank --schemas schemas.yaml --migrations migrations/
  jrnl verify -r /srv/archive --strict --ignore seq-gap --format junit > report.xml
  jrnl verify /var/log/bank --manifest /mnt/audit/bank_actions.manifest.json`,
	}
	var opts verify.Options
	var ignore []string
	var manifestCopy string
	maxFindings := count(20)
	flags := cmd.Flags()
	addFormat(cmd, "github", "junit")
	flags.BoolVar(&opts.Deep, "deep", false, "decode sealed segments again, and check their indexes")
	flags.BoolVar(&opts.Strict, "strict", false, "fail on warnings too")
	flags.StringSliceVar(&ignore, "ignore", nil, "drop findings with this `CODE`")
	flags.Var(&maxFindings, "max-findings", "list at most N findings of each code, or all with 0; counts stay exact")
	flags.StringVar(&manifestCopy, "manifest", "", "also check against this `FILE`, a copy of the manifest kept elsewhere")
	flags.BoolVar(&opts.RequireManifest, "require-manifest", false, "fail on a sealed segment that no manifest lists")
	in := a.newInput(cmd).withSchemas(cmd).withMigrations(cmd).withUnstamped(cmd).withPaths(cmd)
	in.find.Copies = journal.KeepFlawedCopies
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		for _, code := range ignore {
			if !slices.Contains(verify.Codes(), logentry.Code(code)) {
				return usage("--ignore: %q is not one of %v", code, verify.Codes())
			}
			opts.Ignore = append(opts.Ignore, logentry.Code(code))
		}
		h, err := in.open(args)
		if err != nil {
			return err
		}
		if manifestCopy != "" {
			if _, err := h.One(); err != nil {
				return err
			}
			if opts.Copy, err = journal.ReadManifest(manifestCopy); err != nil {
				return err
			}
		}
		for _, j := range h {
			for _, gap := range j.Gaps(a.ctx) {
				a.Notef("%v", gap)
			}
		}
		opts.Read, opts.MaxFindings = in.options("verifying", h.Size()), int(maxFindings)
		opts.Rules, opts.RefuseUnstamped = in.rules, in.unstamped.value == "refuse"
		if opts.RefuseUnstamped && in.rules.Catalog == nil {
			return usage("--unstamped refuse goes with --schemas")
		}
		r, err := verify.Run(a.ctx, h, opts)
		if err != nil {
			return err
		}
		return a.printVerdict(r)
	}
	return cmd
}

func (a *app) printVerdict(r *verify.Report) (err error) {
	a.StopProgress()
	switch a.format {
	case "github":
		err = a.Out.VerifyGitHub(r)
	case "junit":
		err = a.Out.VerifyJUnit(r)
	default:
		err = a.report(r, func(p *render.Page) { p.Verify(r) })
	}
	if err == nil && !r.OK {
		return errReported
	}
	return err
}
