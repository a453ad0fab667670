package main

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/internal/relay"
	"jrnl/internal/render"
	"jrnl/internal/rewrite"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// A change is the flags and the report that the commands which change files share.
type change struct {
	*input
	keeper   keep.Keeper
	compress choice
	yes      bool
	out      string
}

func (a *app) newChange(cmd *cobra.Command) *change {
	c := &change{compress: choice{options: []string{"zstd", "gzip"}}}
	cmd.Flags().BoolVar(&c.keeper.DryRun, "dry-run", false, "say what would be done, and change nothing")
	cmd.Args = cobra.MaximumNArgs(1)
	return c.writing(a, cmd)
}

// writing adds the flags of any command that writes to a journal.
func (c *change) writing(a *app, cmd *cobra.Command) *change {
	cmd.Flags().BoolVar(&c.keeper.AssumeIdle, "assume-idle", false, "go on where the system cannot tell whether a process is writing a file")
	c.input = a.newInput(cmd)
	return c
}

func (c *change) withCompress(cmd *cobra.Command) *change {
	cmd.Flags().Var(&c.compress, "compress", "compress sealed segments with zstd or gzip")
	return c
}

func (c *change) withOut(cmd *cobra.Command) *change {
	cmd.Flags().StringVar(&c.out, "out", "", "write the copy to this new or empty `DIR`")
	return c.withCompress(cmd)
}

func (c *change) withArchive(cmd *cobra.Command) *change {
	const usage = "also delete or replace segments that lie in this `PLACE`, outside the journal's directory"
	cmd.Flags().StringVar(&c.keeper.Archive, "archive", "", usage)
	return c
}

func (c *change) compression() segment.Compression { return segment.Compression(c.compress.value) }

func (c *change) prepare(label string, size int64) {
	c.keeper.Disk, c.keeper.Read = c.disk(), c.options(label, size)
	c.keeper.Outboxes, c.keeper.Note = relay.Progress, func(note string) { c.Notef("%s", note) }
}

// each changes every journal that the path names, and reports all that was done,
// even if some of it failed.
func (c *change) each(args []string, label string, operate func(*journal.View) error) error {
	c.find.Copies = journal.KeepCopies
	h, err := c.open(args)
	if err != nil {
		return err
	}
	c.prepare(label, 0)
	var errs []error
	for _, v := range h {
		errs = append(errs, operate(v))
	}
	return c.reportSteps(errors.Join(errs...))
}

func (c *change) reportSteps(err error) error {
	k := &c.keeper
	if err != nil && len(k.Steps) == 0 {
		return err
	}
	result := struct {
		DryRun bool              `json:"dryRun"`
		Steps  []keep.Step       `json:"steps"`
		Heads  map[string]string `json:"heads,omitempty"`
	}{k.DryRun, append([]keep.Step{}, k.Steps...), k.Heads}
	return errors.Join(err, c.report(result, func(p *render.Page) {
		p.Steps(k.Steps, k.DryRun)
		for _, path := range slices.Sorted(maps.Keys(k.Heads)) {
			p.Line(render.In(&p.Faint, "head of %s:", path), render.In(&p.Bold, "%s", k.Heads[path]))
		}
	}))
}

func (c *change) confirm(question string) error {
	if c.yes {
		return nil
	}
	switch yes, asked := c.Confirm(os.Stdin, question+". Go on?"); {
	case !asked:
		return exit.Usage.New("%s", question).WithHint("add --yes to go on; --dry-run shows what would be done")
	case !yes:
		return exit.Usage.New("not confirmed").WithHint("nothing was changed")
	}
	return nil
}

// openRewrite returns the job for the one journal that a rewrite reads.
func (c *change) openRewrite(args []string, label string) (rewrite.Job, error) {
	if c.out == "" && !c.keeper.DryRun {
		return rewrite.Job{}, usage("--out DIR is needed, or --dry-run")
	}
	v, err := c.openOne(args)
	if err == nil {
		c.prepare(label, v.Size())
	}
	return rewrite.Job{Keeper: &c.keeper, View: v, Dir: c.out, Compress: c.compression()}, err
}

func (a *app) disk() durable.Disk {
	return durable.Disk{Warn: func(err error) {
		a.Warnf("a crash could undo this change, since the directory cannot be synced: %v", err)
	}}
}
