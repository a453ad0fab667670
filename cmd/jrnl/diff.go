package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"jrnl/internal/evolve"
	"jrnl/internal/render"
	"jrnl/pkg/fingerprint"
)

func (a *app) diff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two shapes, two catalogs, or a journal with a catalog",
		Long: `Say which members were added, removed, retyped or likely renamed. The
application refuses to replay any changed stamp, so that exits 1, unless
--migrations leads from it to the new one.`,
		Example: `  jrnl fingerprint diff '(amountCents:i8)' '(amountMinor:i8,currency:s)'
  jrnl fingerprint diff released.yaml schemas.yaml --migrations migrations/
  jrnl fingerprint diff /var/log/bank schemas.yaml --scaffold > migrations/0002.yaml`,
		Args: cobra.ExactArgs(2),
	}
	scaffold := cmd.Flags().Bool("scaffold", false, "print a draft of the migrations that are missing")
	action := cmd.Flags().String("action", "", "for two shapes, the action `TYPE` that they belong to")
	in := a.newInput(cmd).withMigrations(cmd).withSkipping(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if isShape(args[0]) != isShape(args[1]) {
			return usage("a shape can only be compared with another shape")
		}
		if err := in.loadRules(); err != nil {
			return err
		}
		name := in.nameOfShape(args[0], *action)
		old, err1 := in.schemasOf(args[0], name)
		current, err2 := in.schemasOf(args[1], name)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		d := evolve.Compare(old, evolve.Rules{Catalog: evolve.CatalogOf(current), Set: in.rules.Set})
		if *scaffold {
			return a.printText(d.Scaffold())
		}
		err := a.report(d, func(p *render.Page) { p.Diff(d) })
		if !d.OK {
			return cmp.Or(err, errReported)
		}
		return err
	}
	return cmd
}

func isShape(arg string) bool {
	_, err := fingerprint.ParseShape(arg)
	_, absent := os.Stat(arg)
	return absent != nil && (err == nil || strings.HasPrefix(arg, "("))
}

// nameOfShape returns the action that a bare shape stands for: the one named, or
// else the one that a migration leads out of.
func (in *input) nameOfShape(arg, action string) fingerprint.Name {
	if shape, err := fingerprint.ParseShape(arg); err == nil && in.rules.Set != nil {
		for _, m := range in.rules.Set.Migrations {
			if m.From.Stamp == shape.Stamps()[0] && (action == "" || action == m.Action) {
				return m.Name
			}
		}
	}
	return fingerprint.Name{Action: cmp.Or(action, "Action")}
}

func (in *input) schemasOf(arg string, name fingerprint.Name) ([]*evolve.Schema, error) {
	if isShape(arg) {
		shape, err := fingerprint.ParseShape(arg)
		if err != nil {
			return nil, usage("%s: %w", arg, err)
		}
		return evolve.SchemasOf(fingerprint.Catalog{name: {Stamp: shape.Stamps()[0], Shape: shape}}), nil
	}
	// A pipe is what <(git show main:schemas.yaml) gives.
	if info, _ := os.Stat(arg); info != nil && info.Mode()&os.ModeNamedPipe != 0 || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(arg))) {
		catalog, err := loadCatalog(arg)
		return evolve.SchemasOf(catalog), err
	}
	return in.inventory([]string{arg})
}
