package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"jrnl/internal/evolve"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/migrate"
)

// ruleFlags name a catalog and a migration set.
type ruleFlags struct {
	schemas, migrations []string
	unstamped           choice
	rules               evolve.Rules
}

func (in *input) withSchemas(cmd *cobra.Command) *input {
	cmd.Flags().StringArrayVar(&in.schemas, "schemas", nil, "the current build's shapes: a catalog `FILE`, or MODEL=FILE for a server's description")
	return in
}

func (in *input) withMigrations(cmd *cobra.Command) *input {
	cmd.Flags().StringArrayVar(&in.migrations, "migrations", nil, "migrate entries by this `FILE`, or directory of them")
	return in
}

func (in *input) withUnstamped(cmd *cobra.Command) *input {
	in.unstamped = choice{"replay", []string{"replay", "refuse"}}
	cmd.Flags().Var(&in.unstamped, "unstamped", "what to do with an entry that has no stamp: replay or refuse")
	return in
}

func (r *ruleFlags) loadRules() (err error) {
	if r.rules.Catalog == nil && r.schemas != nil {
		if r.rules.Catalog, err = loadCatalog(r.schemas...); err != nil {
			return err
		}
	}
	if r.rules.Set == nil && r.migrations != nil {
		r.rules.Set, err = migrate.Load(r.migrations...)
	}
	return err
}

func loadCatalog(sources ...string) (c fingerprint.Catalog, err error) {
	c = fingerprint.Catalog{}
	for i := 0; i < len(sources) && err == nil; i++ {
		_, absent := os.Stat(sources[i])
		if model, path, named := strings.Cut(sources[i], "="); named && absent != nil {
			err = c.LoadModel(model, path)
		} else {
			err = c.Load(sources[i])
		}
	}
	return c, err
}
