package main

import (
	"io"

	"github.com/spf13/cobra"

	"jrnl/internal/evolve"
	"jrnl/internal/render"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/journal"
)

func (a *app) fingerprint() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fingerprint [PATH...]",
		Short: "List a journal's stamps, and recover the shapes behind them",
		Long: `List each model, action and stamp, with its shape. The shape is worked out from
the payloads, and is confirmed if its hash is the stamp.`,
		Example: `  jrnl fingerprint /var/log/bank --schemas schemas.yaml
  jrnl fingerprint /var/log/bank --init > schemas.yaml
  jrnl fingerprint --shape '(state:s, count:i4)'`,
		Args: cobra.ArbitraryArgs,
	}
	scheme := choice{"2", []string{"1", "2"}}
	shape := cmd.Flags().String("shape", "", "print the fingerprint of this `SHAPE`")
	cmd.Flags().Var(&scheme, "scheme", "with --shape, the scheme: 1 or 2")
	draft := cmd.Flags().Bool("init", false, "print a catalog of each action's newest stamp")
	cmd.MarkFlagsMutuallyExclusive("shape", "init")
	in := a.newInput(cmd).withSchemas(cmd).withMigrations(cmd).withPaths(cmd).withSkipping(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if cmd.Flags().Changed("shape") {
			return a.printFingerprint(*shape, int(scheme.value[0]-'0'))
		}
		schemas, err := in.inventory(args)
		if err != nil {
			return err
		}
		if *draft {
			return a.printText(evolve.DraftCatalog(schemas))
		}
		return a.report(map[string]any{"schemas": append([]*evolve.Schema{}, schemas...)}, func(p *render.Page) { p.Schemas(schemas) })
	}
	cmd.AddCommand(a.diff())
	return cmd
}

func (a *app) printFingerprint(text string, scheme int) error {
	shape, err := fingerprint.ParseShape(text)
	if err != nil {
		return usage("--shape: %w", err)
	}
	stamp := shape.Fingerprint(scheme).String()
	return a.report(map[string]any{"shape": shape, "fingerprint": stamp}, func(p *render.Page) { p.Line(render.Cell{Text: stamp}) })
}

func (a *app) printText(text string) error {
	a.StopProgress()
	_, err := io.WriteString(a.Out.Data(), text)
	return err
}

func (in *input) inventory(paths []string) ([]*evolve.Schema, error) {
	h, err := in.open(paths)
	if err != nil {
		return nil, err
	}
	return evolve.Inventory(in.ctx, h.Plan(journal.Query{}).With(in.options("reading", h.Size())), in.rules)
}
