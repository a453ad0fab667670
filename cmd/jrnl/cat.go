package main

import (
	"iter"

	"github.com/spf13/cobra"

	"jrnl/internal/filter"
	"jrnl/internal/render"
	"jrnl/pkg/journal"
)

func (a *app) cat() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat [PATH...]",
		Short: "Print the entries of a journal, oldest first",
		Long: `Print the entries of a journal: its sealed segments, oldest first, and then
its active file. Several journals are merged by time. A terminal gets one row for
each entry. Anything else gets the stored lines, byte for byte.`,
		Example: `  jrnl cat /var/log/bank --entity acct-7 --since 7d
  jrnl cat -r /var/log --principal ana --tz Europe/Berlin --since 14:00 --until 14:10
  jrnl cat --where 'payload.amountCents>=500' --expand | jq .payload
  jrnl cat --fields time,actionType,payload.memo --format csv > memos.csv
  jrnl cat https://logs.example.com/journals/laptop --since 24h --offline`,
	}
	l := a.newListing(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if r, query, err := l.remote(args); err != nil {
			return err
		} else if r != nil {
			return l.readRemote(r, query, l.print)
		}
		h, err := l.open(args)
		if err != nil {
			return err
		}
		if l.arrange(h) {
			return l.explainIfEmpty(h, l.catMerged(h))
		}
		return l.explainIfEmpty(h, l.print(h.Plan(l.filter.Query).With(l.options("reading", h.Size()))))
	}
	return cmd
}

// A listing is the flags and the work that the commands which print entries share.
type listing struct {
	*input
	remoteFlags
	fields  string
	order   choice
	printer render.EntryPrinter
	// placeless, if set, names a source that does not say where its entries are stored.
	placeless  string
	hasPrinted bool
}

func (a *app) newListing(cmd *cobra.Command) *listing {
	l := &listing{}
	l.addFlags(cmd)
	l.addOrderFlag(cmd)
	l.input = a.newInput(cmd).withFilters(cmd).withMigrations(cmd).withPaths(cmd).withSkipping(cmd)
	l.addRemoteFlags(cmd)
	return l
}

func (l *listing) addFlags(cmd *cobra.Command) {
	addFormat(cmd, "detail", "csv")
	cmd.Flags().BoolVar(&l.printer.Expand, "expand", false, "print payload and result as nested JSON")
	cmd.Flags().StringVar(&l.fields, "fields", "", "print only these `PATHS`, as time,action,payload.memo,file,line")
}

func (l *listing) parseFields() (err error) {
	if l.fields != "" {
		if l.printer.Fields, err = filter.ParseFields(l.fields); err != nil {
			return usage("--fields: %w", err)
		}
	}
	return l.checkPlaces()
}

// start settles the format, and prints any heading.
func (l *listing) start() error {
	p := &l.printer
	if err := l.parseFields(); err != nil {
		return err
	}
	if p.Screen, p.Format = l.Out, l.format; p.Format == "" {
		p.Format = "json"
		if l.Out.IsTerminal && !p.Expand {
			p.Format = "text"
		}
	}
	return p.Start()
}

func (l *listing) print(p journal.Plan) error {
	if err := l.start(); err != nil {
		return err
	}
	return l.printAll(l.scan(p))
}

func (l *listing) newWorker() func(*journal.Block) *render.Batch {
	match, batch := l.newMatcher(), l.printer.Batch()
	return func(b *journal.Block) *render.Batch {
		batch.Place = placeOf(b)
		for b.Next() {
			ok, err := match(b)
			if ok {
				batch.Add(b.Line.Text, &b.Line.Entry)
			}
			b.Fail(err)
		}
		return batch
	}
}

func (l *listing) printAll(batches iter.Seq2[*render.Batch, error]) error {
	for batch, err := range batches {
		if err == nil {
			err = l.flush(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) flush(batch *render.Batch) error {
	l.hasPrinted = l.hasPrinted || !batch.IsEmpty()
	if l.Out.IsTerminal && !batch.IsEmpty() { // from here on the entries show the progress
		l.StopProgress()
	}
	return batch.Flush()
}
