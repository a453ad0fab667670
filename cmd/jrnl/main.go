// Command jrnl inspects, verifies, rotates, replays, migrates and delivers NDJSON
// action journals.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/exit"
	"jrnl/internal/render"
)

func main() { os.Exit(run(os.Args[1:])) }

// errReported ends a command whose own output has shown that the data has a problem.
var errReported = errors.New("reported")

// buildCommands are there only in the build that makes the man pages.
var buildCommands []*cobra.Command

// An app is what all commands share.
type app struct {
	render.Console
	ctx     context.Context
	color   choice
	json    bool
	format  string         // empty unless the user chose one
	zone    *time.Location // of typed and printed times
	started bool           // the command line was accepted
}

func run(args []string) int {
	a := &app{color: choice{"auto", []string{"auto", "always", "never"}}}
	a.ctx = a.disk().Into(context.Background())
	a.openScreens()
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	a.StopProgress()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exit.Damage.Code()
	}
	failure := exit.Of(err)
	if !a.started {
		failure.Kind, a.json = exit.Usage, a.json || slices.Contains(args, "--json")
		failure.Err = errors.New(strings.Replace(strings.Join(strings.Fields(err.Error()), " "), " Did you mean this? ", "; did you mean ", 1))
	}
	if failure.Kind == exit.Usage && failure.Hint == "" {
		failure.Hint = cmd.CommandPath() + " --help shows the flags, with examples"
	}
	a.Fail(failure, a.json)
	return failure.Kind.Code()
}

func (a *app) warn(text string) { a.Warnf("%s", text) }

func (a *app) openScreens() {
	a.Out, a.Err = render.NewScreen(os.Stdout, a.color.value), render.NewScreen(os.Stderr, a.color.value)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "jrnl",
		Short: "Inspect, verify, keep, replay and deliver NDJSON action journals",
		Long: `jrnl works on NDJSON action journals, and never loses an entry.

A PATH is a directory, a journal's active file, one segment, or - for standard
input. Without one, jrnl uses $JRNL_JOURNAL, or else the current directory.

Exit codes: 0 done, 1 the data has a problem, 2 wrong usage, 3 could not do it,
4 try later.`,
		Example: `  jrnl verify /var/log/bank
  jrnl tail /var/log/bank -f --outcome failed`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.openScreens()
			err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), a.chooseFormat(cmd), a.chooseZone(cmd))
			if err != nil {
				return err
			}
			a.started = true
			return nil
		},
	}
	root.PersistentFlags().Var(&a.color, "color", "colour the output: auto, always or never")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON, and errors as JSON too")
	root.PersistentFlags().String("tz", "",
		"read and show times in this `ZONE`, as Europe/Berlin or local (default $JRNL_TZ, or UTC)")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Inspect:", []*cobra.Command{a.verify(), a.cat(), a.tail(), a.stats()}},
		{"Keep:", []*cobra.Command{a.rotate(), a.seal(), a.repair(), a.prune(), a.append(), a.install()}},
		{"Evolve:", []*cobra.Command{a.fingerprint(), a.migrate(), a.redact()}},
		{"Rebuild:", []*cobra.Command{a.replay(), a.compact()}},
		{"Deliver:", []*cobra.Command{a.relay(), a.outbox(), a.serve()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(buildCommands...)
	finish(root)
	return root
}

func init() {
	cobra.EnableCommandSorting = false
}
