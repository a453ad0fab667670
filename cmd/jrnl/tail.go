package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"jrnl/pkg/journal"
)

type tailing struct {
	*listing
	lines      count
	follow     bool
	cursorFile string
	saved      journal.Cursor
	counter    journal.LineCounter
}

func (a *app) tail() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail [PATH...]",
		Short: "Print the last entries, and follow new ones",
		Long: `Print the last entries that match, reaching into sealed segments if need be.
With -f, go on printing new entries, each once, across any number of rotations.
Several journals are merged by time.`,
		Example: `  jrnl tail /var/log/bank -n 20 --outcome failed
  jrnl tail /var/log/bank -f --entity acct-7
  jrnl tail /var/log/bank --cursor-file export.cursor >> export.jsonl`,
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
		if t.follow || t.cursorFile != "" || t.lines == 0 { // these may print nothing though entries match
			return t.run(h)
		}
		return t.explainIfEmpty(h, t.run(h))
	}
	return cmd
}

func (t *tailing) run(h journal.Selection) error {
	merges := t.arrange(h)
	switch all := h.Plan(t.filter.Query); {
	case h.HasStream() && t.cursorFile != "":
		return usage("--cursor-file needs files, and cannot resume a pipe")
	case h.HasStream() && t.follow && len(h) == 1:
		return t.print(all)
	case t.follow && t.cursorFile == "" && merges:
		return t.followMerged(h)
	case t.follow && t.cursorFile == "" && len(h) > 1:
		return usage("-f cannot give one journal after another, since none of them ends; leave out --order file")
	case t.follow || t.cursorFile != "":
		v, err := t.whole(h)
		if err != nil {
			return err
		}
		return t.followJournal(v)
	case merges:
		return t.tailMerged(h)
	default:
		if h.HasStream() { // only the text of the last entries is kept
			t.placeless, t.printer.Labels = "the tail of a pipe", nil
		}
		if err := t.parseFields(); err != nil {
			return err
		}
		return t.printLast(all.With(t.options("searching", h.Size())))
	}
}

// printLast prints what it could find of a stream's last entries, even after an error.
func (t *tailing) printLast(all journal.Plan) error {
	last, err := all.Last(t.ctx, int(t.lines), t.newMatcher)
	t.StopProgress()
	return errors.Join(t.print(last), err)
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
	return c.Save(t.ctx, t.cursorFile)
}

func (t *tailing) followJournal(v *journal.View) (err error) {
	if t.saved, err = t.startCursor(); err != nil {
		return err
	}
	f := v.NewFollower(t.saved)
	defer f.Close()
	if t.cursorFile == "" {
		if err := f.StartAtLast(t.ctx, int(t.lines), t.newMatcher); err != nil {
			return err
		}
	}
	ctx, stop := t.untilInterrupted()
	defer stop()
	for ; ctx.Err() == nil; pause(ctx, journal.PollInterval) {
		err := t.printNew(ctx, f)
		if !errors.Is(err, context.Canceled) && (err != nil || !t.follow) {
			return err
		}
	}
	return interrupted(t.follow)
}

// printNew saves the cursor each second, and at the end unless printing has failed.
func (t *tailing) printNew(ctx context.Context, f *journal.Follower) (readErr error) {
	save := func() error {
		if f.Cursor() == t.saved {
			return nil
		}
		t.saved = f.Cursor()
		return t.saveCursor(t.saved)
	}
	savedAt := time.Now()
	for batch, err := range t.poll(ctx, f, &t.counter) {
		if readErr = err; err != nil {
			break
		}
		if err = t.flush(batch); err == nil && time.Since(savedAt) > time.Second {
			savedAt, err = time.Now(), save()
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(save(), readErr)
}
