package main

import (
	"github.com/spf13/cobra"

	"jrnl/internal/filter"
	"jrnl/internal/journal"
	"jrnl/internal/render"
	"jrnl/pkg/segment"
)

func (a *app) cat() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat [PATH...]",
		Short: "Print the entries of a journal, oldest first",
		Long: `Print the entries of a journal: its sealed segments, oldest first, and then
its active file. A terminal gets one row for each entry. Anything else gets the
stored lines, byte for byte.`,
		Example: `  jrnl cat /var/log/bank --entity acct-7 --since 7d
  jrnl cat --where 'payload.amountCents>=500' --expand | jq .payload
  jrnl cat --fields time,actionType,payload.memo --format csv > memos.csv
  jrnl cat https://logs.example.com/journals/laptop --since 24h --offline`,
	}
	l := a.newListing(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if r, query, err := l.remote(args); err != nil {
			return err
		} else if r != nil {
			return l.readRemote(r, query, func(j *journal.Journal) error { return l.print(journal.History{j}.Parts(), l.options("", 0)) })
		}
		h, err := l.open(args)
		if err != nil {
			return err
		}
		defer h.Close()
		return l.print(h.Parts(), l.options("reading", h.Size()))
	}
	return cmd
}

// A listing is the flags and the work that the commands which print entries share.
type listing struct {
	*input
	remoteFlags
	fields  string
	printer render.EntryPrinter
}

func (a *app) newListing(cmd *cobra.Command) *listing {
	l := &listing{}
	l.addFlags(cmd)
	l.input = a.newInput(cmd).withFilters(cmd).withMigrations(cmd).withPaths(cmd).withSkipping(cmd)
	l.addRemoteFlags(cmd)
	return l
}

func (l *listing) addFlags(cmd *cobra.Command) {
	addFormat(cmd, "csv")
	cmd.Flags().BoolVar(&l.printer.Expand, "expand", false, "print payload and result as nested JSON")
	cmd.Flags().StringVar(&l.fields, "fields", "", "print only these `PATHS`, as time,actionType,payload.memo")
}

// start settles the format, and prints any heading.
func (l *listing) start() (err error) {
	p := &l.printer
	if l.fields != "" {
		if p.Fields, err = filter.ParseFields(l.fields); err != nil {
			return usage("--fields: %w", err)
		}
	}
	if p.Screen, p.Format = l.Out, l.format; p.Format == "" {
		p.Format = "json"
		if l.Out.IsTerminal && !p.Expand {
			p.Format = "text"
		}
	}
	return p.Start()
}

func (l *listing) print(parts []journal.Part, opts journal.Options) error {
	if err := l.start(); err != nil {
		return err
	}
	return journal.Read(parts, opts, l.newWorker)
}

func (l *listing) newWorker() journal.Worker {
	return &lister{l.app, l.newMatcher(), l.printer.Batch()}
}

type lister struct {
	*app
	match journal.Matcher
	batch *render.Batch
}

func (w *lister) Entry(b *segment.Block) error {
	ok, err := w.match(b)
	if ok {
		w.batch.Add(b.Line.Text, &b.Line.Entry)
	}
	return err
}

func (w *lister) Commit(journal.Place) error {
	if w.Out.IsTerminal && !w.batch.IsEmpty() { // from here on the entries show the progress
		w.StopProgress()
	}
	return w.batch.Flush()
}
