package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/journal"
)

type tailing struct {
	*listing
	lines      count
	follow     bool
	cursorFile string
}

func (a *app) tail() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail [PATH]",
		Short: "Print the last entries, and follow new ones",
		Long: `Print the last entries that match, reaching into sealed segments if need be.
With -f, go on printing new entries, each once, across any number of rotations.`,
		Example: `  jrnl tail /var/log/bank -n 20 --outcome failed
  jrnl tail /var/log/bank -f --entity acct-7
  jrnl tail /var/log/bank --cursor-file export.cursor >> export.jsonl`,
		Args: cobra.MaximumNArgs(1),
	}
	t := &tailing{lines: 10}
	cmd.Flags().VarP(&t.lines, "lines", "n", "print the last N entries that match")
	cmd.Flags().BoolVarP(&t.follow, "follow", "f", false, "go on printing entries as they are written")
	cmd.Flags().StringVar(&t.cursorFile, "cursor-file", "", "resume from this `FILE`, and keep it up to date; a new one starts at the beginning")
	cmd.MarkFlagsMutuallyExclusive("lines", "cursor-file")
	t.listing = a.newListing(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if r, query, err := t.remote(args); err != nil {
			return err
		} else if r != nil {
			return t.runRemote(r, query)
		}
		h, err := t.open(args)
		if err != nil {
			return err
		}
		defer h.Close()
		return t.run(h)
	}
	return cmd
}

func (t *tailing) run(h journal.History) error {
	parts, opts := h.Parts(), t.options("", 0)
	if len(parts) == 1 && parts[0].IsStream() {
		switch {
		case t.cursorFile != "":
			return usage("--cursor-file needs files, and cannot resume a pipe")
		case t.follow:
			return t.print(parts, opts)
		}
		kept, err := journal.KeepLast(parts[0], int(t.lines), opts, t.newMatcher)
		return errors.Join(t.print(kept, journal.Options{Scan: opts.Scan}), err)
	}
	if t.follow || t.cursorFile != "" {
		j, err := h.Whole()
		if err != nil {
			return err
		}
		return t.followJournal(j, opts)
	}
	if err := h.CheckSequential(); err != nil {
		return err
	}
	parts, err := journal.Last(parts, int(t.lines), t.options("searching", h.Size()), t.newMatcher)
	t.StopProgress()
	if err != nil {
		return err
	}
	return t.print(parts, opts)
}

// startCursor reads the cursor file, if there is one, and starts the output.
func (t *tailing) startCursor() (c journal.Cursor, err error) {
	if t.cursorFile != "" {
		if c, err = journal.ReadCursor(t.cursorFile); err != nil {
			return c, err
		}
	}
	// Before anything is printed that could not be recorded.
	if err := t.saveCursor(c); err != nil {
		return c, err
	}
	return c, t.start()
}

func (t *tailing) saveCursor(c journal.Cursor) error {
	if t.cursorFile == "" {
		return nil
	}
	return c.Save(t.disk(), t.cursorFile)
}

func (t *tailing) followJournal(j *journal.Journal, opts journal.Options) error {
	saved, err := t.startCursor()
	if err != nil {
		return err
	}
	f := journal.Follow(j, saved, opts)
	defer f.Close()
	if t.cursorFile == "" {
		if err := f.StartAtLast(int(t.lines), t.newMatcher); err != nil {
			return err
		}
	}
	ctx, stop := untilInterrupted()
	defer stop()
	save := func() error {
		if f.Cursor() == saved {
			return nil
		}
		saved = f.Cursor()
		return t.saveCursor(saved)
	}
	lastSave := time.Now()
	f.Passed = func() error {
		if time.Since(lastSave) < time.Second {
			return ctx.Err()
		}
		lastSave = time.Now()
		return save()
	}
	for ; ctx.Err() == nil; pause(ctx, journal.PollInterval) {
		err := f.Poll(t.newWorker)
		if errors.Is(err, context.Canceled) {
			err = nil
		}
		if err := errors.Join(err, save()); err != nil || !t.follow {
			return err
		}
	}
	return nil
}
