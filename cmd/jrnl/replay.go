package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/render"
	"jrnl/internal/replay"
	"jrnl/internal/script"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

type replaying struct {
	*listing
	replay.Options
	reducer, until string
	trace          bool
	maxSteps       count

	// held keeps the output until all has passed.
	held *os.File
}

func (a *app) replay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [PATH...] --model TYPE",
		Short: "Rebuild state from a journal, or print the entries that do",
		Long: `Select a model's entries that succeeded, drop repeated idempotency keys, and
check each against the current shapes. Print them or, with --reducer, run them
through a Starlark model and print each entity's state. There is no output
unless all of the selection passes.`,
		Example: `  jrnl replay /var/log/bank --model Account --schemas schemas.yaml --migrations migrations/
  jrnl replay --model Account --reducer account.star --entity acct-7 --until 2026-10-02
  jrnl replay --model Account --reducer account.star --check-results`,
	}
	r := &replaying{listing: &listing{placeless: "a replay"}, maxSteps: script.DefaultMaxSteps}
	flags := cmd.Flags()
	flags.StringVar(&r.Model, "model", "", "replay the entries of this model `TYPE`")
	flags.StringArrayVar(&r.Entities, "entity", nil, "only for this entity `KEY` (repeat for more)")
	flags.StringVar(&r.reducer, "reducer", "", "rebuild state with this Starlark `FILE`")
	flags.StringVar(&r.until, "until", "", "stop each entity at its first entry after this `TIME`")
	flags.Var((*count)(&r.Undo), "undo", "give the state before each entity's last N actions")
	flags.BoolVar(&r.trace, "trace", false, "show what each action changed")
	flags.BoolVar(&r.CheckResults, "check-results", false, "compare what the model's functions return with the recorded results")
	flags.Var(&r.maxSteps, "max-steps", "stop a model that takes more steps than this for one action")
	flags.BoolVar(&r.KeepDuplicates, "keep-duplicates", false, "apply a repeated idempotency key again, as the application does")
	cobra.CheckErr(cmd.MarkFlagRequired("model"))
	r.addFlags(cmd)
	r.input = a.newInput(cmd).withSchemas(cmd).withMigrations(cmd).withUnstamped(cmd).withPaths(cmd).withSkipping(cmd)
	r.withPartial(cmd, "accept a history that is known to be incomplete")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := r.checkOwnFlags(); err != nil {
			return err
		}
		h, err := r.open(args)
		if err != nil {
			return err
		}
		r.Read, r.Rules, r.RefuseUnstamped = r.options("replaying", h.Size()), r.rules, r.unstamped.value == "refuse"
		if r.Reducer == nil || r.trace {
			if r.held, err = os.CreateTemp("", "jrnl-replay-"); err != nil {
				return err
			}
			defer discard(r.held)()
		}
		if r.Reducer == nil {
			return r.printEntries(h)
		}
		return r.printStates(h)
	}
	return cmd
}

// discard removes a temporary file at once where the system allows that, so that
// no crash leaves entries behind in it. The function that it returns does the rest.
func discard(f *os.File) func() {
	_ = os.Remove(f.Name())
	return func() { _, _ = f.Close(), os.Remove(f.Name()) }
}

func (r *replaying) checkOwnFlags() (err error) {
	r.Until = math.MaxInt64
	r.NewThread = func() *script.Thread {
		t := &script.Thread{MaxSteps: uint64(r.maxSteps), Print: func(text string) { r.Notef("%s", text) }}
		if r.Reducer != nil {
			t.Source = r.Reducer.Source
		}
		return t
	}
	if r.until != "" {
		if _, r.Until, err = filter.ParseTime(r.until, r.now()); err != nil {
			return usage("--until: %w", err)
		}
	}
	if err := r.parseFields(); err != nil {
		return err
	}
	switch {
	case r.reducer == "" && (r.Undo > 0 || r.trace || r.CheckResults):
		return usage("--undo, --trace and --check-results go with --reducer")
	case r.reducer != "" && (r.fields != "" || r.format == "csv" || r.format == "detail"):
		return usage("--fields and --format csv or detail are for entries, and do not go with --reducer")
	case r.reducer != "":
		r.Reducer, err = script.LoadModel(r.reducer, r.NewThread())
	}
	return err
}

func (r *replaying) printEntries(h journal.Selection) error {
	if err := replay.Select(r.ctx, h, r.Options, r.held); err != nil {
		return err
	}
	r.StopProgress()
	r.rules.Set = nil // they are migrated already
	entries := r.stream("the selection", io.NewSectionReader(r.held, 0, math.MaxInt64))
	return r.print(entries.With(journal.ReadOptions{Options: segment.Options{MaxLine: math.MaxInt32}}))
}

func (r *replaying) printStates(h journal.Selection) error {
	asText := r.format == "text" || r.format == "" && r.Out.IsTerminal
	held := bufio.NewWriter(r.held)
	if r.trace {
		screen := *r.Out
		screen.Writer = held
		encoder, page := json.NewEncoder(screen.Data()), screen.Page()
		encoder.SetEscapeHTML(false)
		r.Trace = func(step *replay.Step) error {
			if !asText {
				return encoder.Encode(step)
			}
			page.Trace(step)
			return page.Flush()
		}
	}
	// Each payload becomes garbage at once. This memory is never touched, but it keeps
	// the collector from running every few megabytes while the state is small.
	defer runtime.KeepAlive(make([]byte, 48<<20))
	outcome, err := replay.Reduce(r.ctx, h, r.Options)
	r.StopProgress()
	if err := cmp.Or(err, held.Flush()); err != nil {
		return err
	}
	if err := r.judge(outcome); err != nil {
		return err
	}
	if r.trace {
		if _, err := io.Copy(r.Out, io.NewSectionReader(r.held, 0, math.MaxInt64)); err != nil {
			return err
		}
	}
	if !asText {
		return r.Out.StateLines(outcome.States)
	}
	page := r.Out.Page()
	for _, state := range outcome.States {
		page.State(state)
	}
	return page.Flush()
}

func (r *replaying) judge(outcome *replay.Outcome) error {
	all := outcome.Divergences
	if r.CheckResults && outcome.Checked == 0 {
		return exit.Config.New("no result could be checked: the model's functions return nothing, or no result was recorded")
	}
	if len(all) == 0 {
		return nil
	}
	for _, d := range all[1:min(len(all), 20)] {
		if !r.json {
			r.Warnf("%v", d)
		}
	}
	return exit.Mismatch.New("%w (%s in all)", all[0], render.Count(len(all), "entity")).
		WithHint("--entity %s --trace, without --check-results, shows each step", shell.Quote(all[0].Entity))
}
