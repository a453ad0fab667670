package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"jrnl/internal/config"
	"jrnl/internal/exit"
	"jrnl/internal/relay"
	"jrnl/internal/render"
	"jrnl/pkg/journal"
)

func (a *app) outbox() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outbox",
		Short: "See what waits to be relayed, and settle what was set aside",
		Example: `  jrnl outbox list ~/notes
  jrnl outbox keep-mine k3xw-17 --journal ~/notes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		a.outboxStatus("status", "Show the connection, and count what waits and what is set aside"),
		a.outboxStatus("list", "List the writes that are set aside, and the first that wait"),
		a.outboxRetry(),
		a.settling("discard", "Give up a write that was set aside", func(b *outboxes, o *relay.Outbox, id string) error {
			return b.settled(id, "discarded", o.Discard(id))
		}),
		a.outboxKeepMine(),
		a.settling("take-theirs", "Give up a write that met a conflict, and print the server's record", (*outboxes).takeTheirs),
		a.outboxClose(),
	)
	return cmd
}

// outboxes is the flags that choose some of a journal's outboxes.
type outboxes struct {
	*input
	path, target string
	client       relay.ClientOptions
}

func (a *app) newOutboxes(cmd *cobra.Command) *outboxes {
	b := &outboxes{input: a.newInput(cmd)}
	cmd.Flags().StringVar(&b.path, "journal", "", "the journal's `PATH`")
	cmd.Flags().StringVar(&b.target, "to", "", "only the outbox for this `TARGET`")
	cmd.Args = cobra.MaximumNArgs(1)
	return b
}

func (b *outboxes) each(args []string, visit func(*relay.Outbox) error) error {
	if b.path != "" {
		args = []string{b.path}
	}
	b.find.Copies = journal.KeepCopies
	h, err := b.open(args)
	if err != nil {
		return err
	}
	file, _ := relay.Resolve(b.target) // of no use for a URL
	found := false
	for _, j := range h {
		all, listErr := relay.Outboxes(j, b.disk())
		for _, o := range all {
			if b.target == "" || o.Target == b.target || o.Target == file {
				found, err = true, errors.Join(err, visit(o))
			}
		}
		err = errors.Join(err, listErr)
	}
	if !found && err == nil {
		return exit.NoJournal.New("%s has no outbox for %s", orDefault(args)[0], cmp.Or(b.target, "any target")).WithHint("jrnl relay --to TARGET makes one")
	}
	return err
}

func (a *app) outboxStatus(name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " [PATH]", Short: short, Example: "  jrnl outbox " + name + " ~/notes --json"}
	b, limit := a.newOutboxes(cmd), count(0)
	if name == "list" {
		limit = 100
		cmd.Flags().Var(&limit, "limit", "list at most N of the writes that wait")
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		// The totals stand at the top, with the state of the outbox that fares worst.
		var all struct {
			relay.Status
			Items    []*relay.Item   `json:"items,omitzero"`
			Outboxes []*relay.Status `json:"outboxes"`
		}
		if name == "list" {
			all.Items, limit = []*relay.Item{}, max(limit, 1)
		}
		err := b.each(args, func(o *relay.Outbox) error {
			s, err := o.Status(b.ctx, b.options("", 0), int(limit))
			if err != nil {
				return err
			}
			if all.State == "" || all.State == relay.Online || all.State == relay.Idle {
				all.Target, all.User, all.State, all.Since = s.Target, s.User, s.State, s.Since
			}
			all.Pending, all.Failed = all.Pending+s.Pending, all.Failed+s.Failed
			all.Items, all.Outboxes = append(all.Items, s.Items...), append(all.Outboxes, s)
			return nil
		})
		if err != nil {
			return err
		}
		return a.report(all, func(p *render.Page) { p.Outboxes(all.Outboxes) })
	}
	return cmd
}

// withIDs calls settle for the write with that id or, if it is empty, for all that are set aside.
func (b *outboxes) withIDs(id string, settle func(*outboxes, *relay.Outbox, string) error) error {
	found := id == ""
	err := b.each(nil, func(o *relay.Outbox) error {
		ids, err := o.SetAside()
		for _, other := range slices.DeleteFunc(ids, func(other string) bool { return id != "" && other != id }) {
			found, err = true, errors.Join(err, settle(b, o, other))
		}
		return err
	})
	if err == nil && !found {
		return exit.Usage.New("no write with the id %q is set aside", id).WithHint("jrnl outbox list shows the ids")
	}
	return err
}

func (a *app) settling(name, short string, settle func(*outboxes, *relay.Outbox, string) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " ID", Short: short, Example: "  jrnl outbox " + name + " k3xw-17 --journal ~/notes"}
	b := a.newOutboxes(cmd)
	addClientFlags(cmd, &b.client)
	addUserFlag(cmd, &b.client.User)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 { // retry --all
			return b.withIDs("", settle)
		}
		return b.withIDs(cmp.Or(args[0], "?"), settle)
	}
	return cmd
}

func (a *app) outboxKeepMine() *cobra.Command {
	r := relay.Retry{KeepMine: true}
	const short = "Send a write that met a conflict again, without its precondition"
	cmd := a.settling("keep-mine", short, func(b *outboxes, o *relay.Outbox, id string) error { return b.retry(o, id, r) })
	addNewKeyFlag(cmd, &r)
	return cmd
}

func addNewKeyFlag(cmd *cobra.Command, r *relay.Retry) {
	cmd.Flags().BoolVar(&r.NewKey, "new-key", false, "send it under a new key, for a server that remembers refusals")
}

func (a *app) outboxRetry() *cobra.Command {
	var all bool
	var bodyFile string
	var r relay.Retry
	cmd := a.settling("retry", "Send a write that was set aside again, under its first key", func(b *outboxes, o *relay.Outbox, id string) (err error) {
		if bodyFile != "" {
			if r.Body, err = config.ReadText(bodyFile); err != nil {
				return err
			}
		}
		return b.retry(o, id, r)
	})
	cmd.Use += " | --all"
	addNewKeyFlag(cmd, &r)
	cmd.Flags().BoolVar(&all, "all", false, "retry every write that is set aside")
	cmd.Flags().StringVar(&bodyFile, "body", "", "send the JSON in this `FILE` as the body")
	cmd.MarkFlagsMutuallyExclusive("all", "body")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if all {
			return cobra.NoArgs(cmd, args)
		}
		return cobra.ExactArgs(1)(cmd, args)
	}
	return cmd
}

func (b *outboxes) retry(o *relay.Outbox, id string, r relay.Retry) error {
	r.Client = b.client
	return b.settled(id, "sent", o.Retry(b.ctx, id, r))
}

func (b *outboxes) settled(id, event string, err error) error {
	if err != nil {
		return err
	}
	return b.report(relay.Event{Event: event, ID: id}, func(p *render.Page) { p.Line(render.In(&p.Good, "✓"), render.Plain("%s %s", event, id)) })
}

func (b *outboxes) takeTheirs(o *relay.Outbox, id string) error {
	record, err := o.TakeTheirs(b.ctx, id, b.client)
	if err != nil {
		return err
	}
	if len(record) == 0 {
		b.Notef("%s is discarded; the server has no record to show", id)
		return nil
	}
	return b.printText(strings.TrimSuffix(string(record), "\n") + "\n")
}

func (a *app) outboxClose() *cobra.Command {
	cmd := &cobra.Command{
		Use: "close [PATH]", Short: "Sign out: end the outbox, and clear the offline copies",
		Example: "  jrnl outbox close ~/notes",
	}
	b := a.newOutboxes(cmd)
	discard := cmd.Flags().Bool("discard", false, "close even if writes wait or are set aside")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return b.each(args, func(o *relay.Outbox) error {
			return b.settled(o.Target, "closed", o.Close(b.ctx, b.options("", 0), *discard))
		})
	}
	return cmd
}
