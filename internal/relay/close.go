package relay

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"jrnl/internal/exit"
	"jrnl/pkg/journal"
)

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
	if o.isRestored(o.journal) {
		o.Seed = newID()
	}
	o.see(o.journal)
	o.skipsDamage = true
	f := o.journal.NewFollower(o.Cursor)
	defer f.Close()
	f.ReadOptions = journal.ReadOptions{Options: read.Options, OnDamage: journal.Skip}
	for p, err := range journal.Poll(ctx, f, newWorker) {
		if err == nil {
			o.position = o.after(p.tally)
			o.noteSkips(p)
		}
	}
	o.Cursor, o.Format = f.Cursor(), Format
}
