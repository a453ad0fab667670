package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/exit"
	"jrnl/internal/relay"
	"jrnl/internal/render"
	"jrnl/pkg/journal"
)

func (a *app) relay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "relay [PATH] --to TARGET",
		Short: "Deliver a journal to a file or a server, in order and once",
		Long: `Send the entries that TARGET has not had yet. Each goes with an idempotency key
that stays the same across retries, restarts and rotations. One pass exits 0 if
all was sent, 4 if some still wait, and 1 if some are set aside.`,
		Example: `  jrnl relay ~/notes --to https://logs.example.com/journals/laptop --batch 1000 -f
  jrnl relay ~/notes --to https://notes.example.com --routes routes.yaml
  jrnl relay /var/log/bank --model Account --to /srv/central/accounts.jsonl`,
		Args: cobra.MaximumNArgs(1),
	}
	var opts relay.Options
	var routes string
	var dryRun bool
	c := &change{}
	flags := cmd.Flags()
	flags.StringVar(&opts.Target, "to", "", "deliver to this `TARGET`: a journal file or a URL")
	flags.BoolVarP(&opts.Follow, "follow", "f", false, "keep running, wait out failures, and deliver new entries")
	flags.Var((*count)(&opts.Batch), "batch", "send up to N entries in one request, as NDJSON")
	flags.StringVar(&routes, "routes", "", "send the actions in this `FILE` to a REST back end")
	flags.StringVar(&opts.Client.Health, "health", "/up", "probe this `PATH` while the server is offline")
	flags.BoolVar(&opts.Resend, "resend", false, "where the keys that the target has are lost, send again under new ones")
	flags.BoolVar(&dryRun, "dry-run", false, "list what would be sent, and change nothing")
	addClientFlags(cmd, &opts.Client)
	addUserFlag(cmd, &opts.User)
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	cmd.MarkFlagsMutuallyExclusive("batch", "routes")
	c.writing(a, cmd).withFilters(cmd).withSkipping(cmd)
	c.withPartial(cmd, "go on beside a file that may hold entries and is not read")
	c.find.Copies = journal.KeepCopies // the target may be one
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if !relay.IsURL(opts.Target) {
			if err := refuseFlags(flags, "needs a URL as the target", "user", "token-file", "ca-file", "timeout", "health"); err != nil {
				return err
			}
		}
		if routes != "" {
			if !relay.IsURL(opts.Target) {
				return usage("--routes needs a URL as the target")
			}
			if opts.Routes, err = relay.LoadRoutes(routes); err != nil {
				return err
			}
		}
		h, err := c.open(args)
		if err != nil {
			return err
		}
		if err := c.spec().CheckPortable(); err != nil {
			return err
		}
		if h, err = withoutTarget(h, opts.Target); err == nil {
			h, err = h.Distinct(a.ctx, journal.DropCopies)
		}
		if err != nil {
			return err
		}
		j, err := c.whole(h)
		if err != nil {
			return err
		}
		progress := "relaying"
		if opts.Follow || a.json {
			progress = ""
		}
		c.prepare(progress, 0)
		opts.Filters, opts.Keeper, opts.Mended = c.spec(), &c.keeper, a.mended
		opts.Warn = a.warn
		if dryRun {
			return a.previewRelay(j, opts)
		}
		return a.runRelay(j, opts)
	}
	return cmd
}

func (a *app) previewRelay(j *journal.View, opts relay.Options) error {
	const listed = 100
	s, err := relay.Preview(a.ctx, j, opts, listed)
	if err != nil {
		return err
	}
	result := struct {
		DryRun bool `json:"dryRun"`
		*relay.Status
		Items []*relay.Item `json:"items"`
	}{true, s, append([]*relay.Item{}, s.Items...)}
	return a.report(result, func(p *render.Page) {
		p.Outboxes([]*relay.Status{s})
		p.Line(render.Plain("would send %s to %s", render.Count(s.Pending, "entry"), s.Target))
	})
}

func addClientFlags(cmd *cobra.Command, opts *relay.ClientOptions) {
	opts.Token, opts.Timeout = os.Getenv("JRNL_TOKEN"), 30*time.Second
	cmd.Flags().StringVar(&opts.TokenFile, "token-file", "", "read the server's token from this `FILE`, in place of $JRNL_TOKEN")
	cmd.Flags().StringVar(&opts.CAFile, "ca-file", "", "trust the certificate authorities in this PEM `FILE`")
	cmd.Flags().Var((*age)(&opts.Timeout), "timeout", "how long the server may be silent")
}

func addUserFlag(cmd *cobra.Command, user *string) {
	cmd.Flags().StringVar(user, "user", "", "the `NAME` of the user whose token it is")
}

var hostRE = regexp.MustCompile(`^(?:[\w.-]*:\d+(?:/|$)|(?:localhost|\w[\w-]*(?:\.[\w-]+)+)/|https?:)`)

func withoutTarget(h journal.Selection, target string) (journal.Selection, error) {
	if relay.IsURL(target) {
		return h, nil
	}
	if host, _, _ := strings.Cut(target, "/"); hostRE.MatchString(target) {
		if _, err := os.Stat(host); err != nil {
			return nil, exit.Usage.New("%s could be a URL or a file", target).WithHint("begin it with https://, or with ./")
		}
	}
	target, err := relay.Resolve(target)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(h), func(j *journal.View) bool {
		dir, _ := relay.Resolve(j.Dir) // it has just been listed
		active, _ := relay.Resolve(j.Active)
		return active == target || dir == filepath.Dir(target) && j.Claims(filepath.Base(target))
	})
	if len(others) == 0 {
		return nil, usage("a journal cannot be relayed to itself, nor to a name that reads as one of its segments")
	}
	return others, nil
}

func (a *app) runRelay(j *journal.View, opts relay.Options) error {
	ctx, stop := a.untilInterrupted()
	defer stop()
	log := a.newEventLog()
	opts.Event = log.add
	status, err := relay.Run(ctx, j, opts)
	if err = cmp.Or(err, log.flush()); err == nil && !a.json {
		err = a.report(nil, func(p *render.Page) {
			p.Line(render.Plain("sent %s to %s", render.Count(log.sent, "entry"), status.Target))
			if log.repeats > 0 {
				p.Line(render.Plain("it had %d of them already, and stored those only once", log.repeats))
			}
		})
	}
	switch path := j.Word(); {
	case err != nil || opts.Follow && ctx.Err() != nil:
		return err
	case status.State == relay.Unauthorized && status.Pending > 0:
		return exit.Queued.New("%s waiting: %s", render.Count(status.Pending, "entry"), status.Cause).WithHint("give a new token of the same user, in $JRNL_TOKEN or --token-file")
	case status.Pending > 0:
		return exit.Queued.New("%s waiting: %s", render.Count(status.Pending, "entry"), cmp.Or(status.Cause, "the pass was stopped, or the last line is not a whole entry")).
			WithHint("nothing is lost; run jrnl relay again, or keep it running with -f")
	case ctx.Err() != nil:
		return interrupted(false)
	case status.Failed > 0:
		return exit.Refused.New("%s set aside", render.Count(status.Failed, "write")).WithHint("jrnl outbox list %s shows why", path)
	}
	return nil
}
