package main

import (
	"bytes"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jrnl/internal/exit"
	"jrnl/internal/relay"
	"jrnl/internal/render"
	"jrnl/pkg/journal"
)

// remoteFlags are for reading a collector's URL.
type remoteFlags struct {
	client  relay.ClientOptions
	offline bool
	flags   *pflag.FlagSet
}

func (r *remoteFlags) addRemoteFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.offline, "offline", false, "for a URL: keep a copy of the answer, and print that when no answer comes")
	addClientFlags(cmd, &r.client)
	addUserFlag(cmd, &r.client.User)
	r.flags = cmd.Flags()
}

// refuseForFiles fails if a flag was given that only a URL can use.
func (r *remoteFlags) refuseForFiles() error {
	if r.flags.Changed("user") {
		return exit.Usage.New("--user names the owner of a URL's token, and does not apply to files").
			WithHint("--principal NAME selects the entries of one user")
	}
	return refuseFlags(r.flags, "is for a URL, and does not apply to files", "offline", "token-file", "ca-file", "timeout")
}

// refuseFlags fails, with the reason, if any of the named flags was given.
func refuseFlags(flags *pflag.FlagSet, reason string, names ...string) error {
	for _, name := range names {
		if flags.Changed(name) {
			return usage("--%s %s", name, reason)
		}
	}
	return nil
}

// remote returns the collector that the paths name and the query for it, or nil for files.
func (l *listing) remote(paths []string) (*relay.Remote, url.Values, error) {
	switch paths = orDefault(paths); {
	case !slices.ContainsFunc(paths, relay.IsURL):
		return nil, nil, l.refuseForFiles()
	case len(paths) > 1:
		return nil, nil, usage("a URL must be the only path")
	}
	if err := refuseFlags(l.flags, "is for files, and does not apply to a URL", "recursive", "no-sealed"); err != nil {
		return nil, nil, err
	}
	if l.offline {
		if err := refuseFlags(l.flags, "does not go with --offline, which keeps one answer", "follow", "cursor-file"); err != nil {
			return nil, nil, err
		}
	}
	if err := l.checkFlags(); err != nil {
		return nil, nil, err
	}
	l.placeless = "a URL"
	// An offline copy is found by its query, so there an age stays as it was typed.
	spec := l.spec().Pinned(l.asked, l.zone, l.offline)
	if err := spec.CheckPortable(); err != nil {
		return nil, nil, err
	}
	query := url.Values(spec)
	if l.rules.Set != nil { // the filters are for the entries as they are once migrated
		clear(query)
	}
	r, err := relay.NewRemote(paths[0], l.client)
	return r, query, err
}

func (l *listing) readRemote(r *relay.Remote, query url.Values, use func(journal.Plan) error) error {
	stale := func(at time.Time) {
		l.Warnf("offline: this copy is %s old, from %s", render.Duration(time.Since(at).Milliseconds()), l.Err.Time(at.UnixMilli()))
	}
	return r.Read(l.ctx, query, l.offline, stale, func(body io.Reader) error { return use(l.stream("the answer", body)) })
}

func (t *tailing) runRemote(r *relay.Remote, query url.Values) error {
	if t.cursorFile == "" && t.follow && t.rules.Set != nil && len(t.spec()) > 0 && t.lines > 0 {
		return usage("a collector cannot tell the last entries that match once migrated; with -f, use -n 0 or --cursor-file")
	}
	if t.cursorFile == "" && (t.rules.Set == nil || t.follow) {
		query.Set("last", t.lines.String())
	}
	if !t.follow && t.cursorFile == "" {
		return t.readRemote(r, query, t.printLast)
	}
	cursor, err := t.startCursor()
	if err != nil {
		return err
	}
	ctx, stop := t.untilInterrupted()
	defer stop()
	for wasOffline := false; ctx.Err() == nil; {
		entries, next, err := r.Poll(ctx, query, cursor)
		switch {
		case err == nil:
			query.Del("last")
			err = t.printAll(journal.Scan(t.ctx, t.stream("the answer", bytes.NewReader(entries)), t.newWorker))
			if wasOffline = false; err == nil && next != cursor {
				cursor, err = next, t.saveCursor(next)
			}
		case t.follow && exit.Of(err).Kind == exit.Offline:
			if !wasOffline && ctx.Err() == nil {
				t.Warnf("%v; trying again", err)
			}
			wasOffline, err = true, nil
		}
		if err != nil || len(entries) == 0 && !t.follow {
			return err
		} else if len(entries) == 0 {
			pause(ctx, time.Second)
		}
	}
	return interrupted(t.follow)
}
