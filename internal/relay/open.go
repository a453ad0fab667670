package relay

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
)

// open returns the outbox for a target, which is made if need be, under its lock.
// Terms that are left out are the ones that it remembers.
func open(ctx context.Context, j *journal.View, terms Terms, disk durable.Disk, now time.Time) (o *Outbox, unlock func(), err error) {
	o = &Outbox{journal: j, dir: j.StatePath(outboxPrefix + journal.Sum([]byte(terms.Target))[:16]), disk: disk}
	if o.perm, err = keep.PermOf(j); err != nil {
		return nil, nil, err
	}
	o.perm.Mode |= 0o600
	if unlock, err = o.lock("lock", time.Second); err != nil {
		return nil, nil, err
	}
	if err = o.load(); errors.Is(err, fs.ErrNotExist) {
		o.Format, o.ID, o.Created, o.Terms, o.Connection, o.Since = Format, strings.ToLower(rand.Text()[:16]), now, terms, Idle, now
		o.reopen(ctx)
		if err = disk.Remove(o.dir); err == nil {
			err = disk.Mkdir(o.dir, o.perm)
		}
	} else if err == nil {
		err = o.agree(terms)
	}
	if err == nil {
		err = o.save()
	}
	if err != nil {
		unlock()
	}
	return o, unlock, err
}

// reopen takes up where a closed outbox for the target ended. With other filters or
// routes it starts over, but under the same keys, so that the target drops repeats.
func (o *Outbox) reopen(ctx context.Context) {
	var closed Outbox
	if readJSON(o.dir+closedExt, &closed) != nil {
		return
	}
	if _, err := o.journal.Locate(ctx, closed.Cursor); err == nil { // if not, the ordinals would differ too
		if o.ID = closed.ID; sameFilters(o.Terms, closed.Terms) && sameRoutes(o.Terms, closed.Terms) {
			o.place = closed.place
		}
	}
}

func sameFilters(a, b Terms) bool { return maps.EqualFunc(a.Filters, b.Filters, slices.Equal) }

func sameRoutes(a, b Terms) bool {
	return slices.EqualFunc(a.Routes, b.Routes, func(a, b *Route) bool { return a.Spec == b.Spec })
}

func (o *Outbox) agree(terms Terms) error {
	differs := ""
	switch {
	case terms.User != "" && o.User != "" && terms.User != o.User:
		differs = "another user, " + o.User
	case len(terms.Filters) > 0 && !sameFilters(terms, o.Terms):
		differs = fmt.Sprintf("other filters, %v", o.Filters)
	case terms.Routes != nil && !sameRoutes(terms, o.Terms):
		differs = "other routes"
	}
	if o.User = cmp.Or(o.User, terms.User); differs == "" {
		return nil
	}
	return exit.Usage.New("the outbox for %s was made with %s", o.Target, differs).
		WithHint("leave the flags out to go on as before, or end it with jrnl outbox close %s --to %s", o.journal.Word(), shell.Quote(o.Target))
}

// Close signs out. Unless discard is set, it refuses while anything waits or is set aside.
func (o *Outbox) Close(ctx context.Context, read journal.ReadOptions, discard bool) error {
	unlock, err := o.lock("lock", time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	if !discard {
		status, err := o.Status(ctx, read, 0)
		if err != nil {
			return err
		}
		if status.Pending+status.Failed > 0 {
			return exit.PendingChanges.New("%d writes to %s are waiting, and %d are set aside", status.Pending, o.Target, status.Failed).
				WithHint("jrnl relay delivers them, and jrnl outbox list shows them; --discard gives them up")
		}
	}
	o.skipRest(ctx, read)
	if err := cmp.Or(o.writeJSON(filepath.Join("..", filepath.Base(o.dir)+closedExt), o), ClearCopies(o.Target)); err != nil {
		return err
	}
	if err := o.disk.Remove(filepath.Join(o.dir, stateFile)); err != nil {
		return err
	}
	return o.disk.Remove(o.dir)
}

// skipRest moves the outbox past all that waits. If the journal cannot be read
// that far, it stays where that ended.
func (o *Outbox) skipRest(ctx context.Context, read journal.ReadOptions) {
	newWorker, err := o.preparers()
	if err != nil {
		return
	}
	f := o.journal.NewFollower(o.Cursor)
	defer f.Close()
	f.ReadOptions = journal.ReadOptions{Options: read.Options, OnDamage: journal.Skip}
	for p, err := range journal.Poll(ctx, f, newWorker) {
		if err == nil {
			o.Ordinal += p.entries
		}
	}
	o.Cursor = f.Cursor()
}
