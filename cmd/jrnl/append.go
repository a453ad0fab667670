package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jrnl/internal/keep"
	"jrnl/internal/render"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

func (a *app) append() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "append FILE",
		Short: "Add entries from standard input, or one from flags",
		Long: `Add entries to an active file, in the application's own encoding. seq goes on
from the last entry, a missing time is filled in, and a repeated idempotency key
is dropped. When it exits 0, all of them are on disk.`,
		Example: `  jrnl append notes.jsonl --model Note --entity n-1 --action EditNote --payload '{"id":1}'
  jrnl cat old/ --model Account | jrnl append accounts.jsonl`,
	}
	values := map[logentry.Field]*pflag.Flag{}
	for _, f := range []struct {
		field       logentry.Field
		name, usage string
	}{
		{logentry.ActionType, "action", "append one entry of this action `TYPE`"},
		{logentry.ModelType, "model", "its model `TYPE`"},
		{logentry.EntityKey, "entity", "its entity `KEY`"},
		{logentry.Payload, "payload", "its payload, as `JSON` (default {})"},
		{logentry.Result, "result", "its result, as `JSON`"},
		{logentry.Principal, "principal", "the `NAME` of who did it"},
		{logentry.IdempotencyKey, "idempotency-key", "its idempotency `KEY`"},
	} {
		cmd.Flags().String(f.name, "", f.usage)
		values[f.field] = cmd.Flags().Lookup(f.name)
	}
	c := a.newChange(cmd)
	c.withSchemas(cmd)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name, source, err := entrySource(values, args[0])
		if err := cmp.Or(err, c.loadRules()); err != nil {
			return err
		}
		return c.appendTo(args[0], c.stream(name, source))
	}
	return cmd
}

// entrySource returns the one entry that the flags describe, or else standard input.
func entrySource(values map[logentry.Field]*pflag.Flag, target string) (name string, _ io.Reader, _ error) {
	e := logentry.Entry{V: logentry.Version, Payload: logentry.Quote("{}")}
	given := false
	for field, value := range values {
		if value.Changed {
			*e.Text(field), given = logentry.Quote(value.Value.String()), true
		}
	}
	stdin, _ := os.Stdin.Stat() // nil is no match
	switch file, _ := os.Stat(target); {
	case !given && os.SameFile(stdin, file):
		return "", nil, usage("%s is the input too, and would grow for ever", target)
	case !given:
		return "<stdin>", os.Stdin, nil
	case len(e.ActionType) == 0:
		return "", nil, usage("an entry needs --action")
	case !new(logentry.Decoder).IsJSON(e.Payload.Value()):
		return "", nil, usage("--payload is not JSON")
	}
	return "--payload", bytes.NewReader(e.Append(nil)), nil
}

func (c *change) appendTo(path string, source journal.Plan) error {
	c.prepare("", 0)
	write := func(b *journal.Batch) (journal.Result, error) { return journal.Result{Written: b.Len()}, nil }
	if c.keeper.DryRun {
		opts := journal.WriterOptions{AssumeIdle: c.keeper.AssumeIdle, MaxLine: source.MaxLine}
		if err := journal.CheckWritable(c.ctx, path, opts); err != nil {
			return err
		}
	} else {
		w, err := c.keeper.OpenWriter(c.ctx, path, false, c.mended)
		if err != nil {
			return err
		}
		defer w.Close() //nolint:errcheck // the feed leaves nothing to flush
		write = w.Write
	}
	result, err := keep.NewFeed(write).Copy(c.ctx, source, c.rules.Stamper)
	if err != nil {
		return fmt.Errorf("%w (%s stored before that)", err, render.Count(result.Written, "entry"))
	}
	return c.report(result, func(p *render.Page) {
		if c.keeper.DryRun {
			p.Line(render.Plain("would append %s, less any with a repeated key", render.Count(result.Written, "entry")))
		} else if c.Out.IsTerminal || result.Duplicates > 0 {
			p.Line(render.Plain("appended %s, and dropped %s", render.Count(result.Written, "entry"), render.Count(result.Duplicates, "duplicate")))
		}
	})
}

func (a *app) mended(step keep.Step) { a.Warnf("%s", render.Step(step, false)) }
