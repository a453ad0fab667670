package relay

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
)

// Options say how a relay runs.
type Options struct {
	Terms
	Client ClientOptions
	Keeper *keep.Keeper
	Batch  int // entries in one request; 0 sends each on its own
	Follow bool
	// Resend goes on under new keys where the target may have entries under keys that are lost.
	Resend bool

	Event  func(Event) error
	Mended func(keep.Step)
	Warn   func(string)

	// Now and Sleep stand in for the clock, if they are set.
	Now   func() time.Time
	Sleep func(context.Context, time.Duration) error
}

// An Event is sent, failed, offline or online; or else retrying or unauthorized,
// for a server that answers but takes nothing yet; or duplicates, with the Count of
// the entries just sent that the target had already.
type Event struct {
	Event string `json:"event"`
	ID    string `json:"id,omitempty"`
	Key   string `json:"idempotencyKey,omitempty"`
	Count int    `json:"count,omitempty"`
	Refusal
}

// maxBatchBytes ends a batch early, to bound memory on both sides.
const maxBatchBytes = 4 << 20

type relay struct {
	Options
	outbox   *Outbox
	sink     sink
	server   *server // the sink, if it is one
	follower *journal.Follower
	progress *os.File
	used     *usedKeys // nil unless keys travel in a header

	setAside map[string]bool // by id, so that a restart does not send them again
	passed   position        // of the follower
	taken    journal.Cursor  // after the last block that was queued
	queue    []Write
	queued   int // bytes
	saved    place
	savedAt  time.Time

	announced bool // this run has reported the state of the connection
}

// Run delivers what a journal's outbox has not, and returns what is left. With
// Follow it goes on until ctx ends.
func Run(ctx context.Context, j *journal.View, opts Options) (*Status, error) {
	for {
		status, err := runOn(ctx, j, opts)
		moved, hasMoved := errors.AsType[elsewhere](err)
		if !hasMoved {
			return status, err
		}
		j = moved.View
	}
}

// elsewhere ends a run when the path has come to lead to another journal, which has its own outbox,
// or to the originals of an install.
type elsewhere struct{ *journal.View }

func (e elsewhere) Error() string { return e.Path() + " is now another journal" }

func runOn(ctx context.Context, j *journal.View, opts Options) (status *Status, err error) {
	r, err := newRelay(opts)
	if err != nil {
		return nil, err
	}
	defer r.sink.close()
	if r.outbox, err = r.outboxFor(j); err != nil {
		return nil, err
	}
	unlock, err := r.outbox.lock("lock", time.Second)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	defer r.progress.Close() //nolint:errcheck // it is never relied on
	defer r.follower.Close()
	// What was written after j was listed is for the next pass, and does not count as waiting.
	err = r.run(ctx)
	if v := r.afterUndo(ctx, err); v != nil {
		return nil, cmp.Or(r.checkpoint(true), error(elsewhere{v}))
	}
	waits, isDelay := errors.AsType[*delay](err)
	if isDelay || ctx.Err() != nil {
		err = nil
	}
	if err := cmp.Or(err, r.checkpoint(true)); err != nil {
		return nil, r.outbox.explain(err)
	}
	status, err = r.outbox.status(context.WithoutCancel(ctx), r.Keeper.Read, 0, isDelay || ctx.Err() != nil)
	if isDelay && err == nil {
		status.Cause = waits.Error()
	}
	return status, err
}

// afterUndo returns the journal as it is now, if a run has lost its place because an install was undone.
func (r *relay) afterUndo(ctx context.Context, runErr error) *journal.View {
	if !errors.Is(runErr, journal.ErrCursorGone) && !errors.Is(runErr, journal.ErrIncomplete) {
		return nil
	}
	v, err := r.outbox.journal.Reopen(ctx)
	if err != nil || !r.outbox.goBack(v) {
		return nil
	}
	return v
}

// Preview returns what Run would send, with up to limit of the writes. It stores and sends nothing.
func Preview(ctx context.Context, j *journal.View, opts Options, limit int) (*Status, error) {
	r, err := newRelay(opts)
	if err != nil {
		return nil, err
	}
	o, err := r.outboxFor(j)
	if err == nil {
		_, err = r.read(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	if o.takesJournalID && j.Manifest != nil {
		o.Seed = j.Manifest.ID
	}
	status, err := o.status(ctx, r.Keeper.Read, limit, true)
	if err == nil && o.takesJournalID && o.Seed == "" { // the first relay makes the journal's id
		for _, it := range status.Items {
			it.Key = ""
		}
	}
	return status, err
}

func newRelay(opts Options) (r *relay, err error) {
	r = &relay{Options: opts, setAside: map[string]bool{}}
	if r.Now == nil {
		r.Now, r.Sleep = time.Now, journal.Sleep
	}
	if !IsURL(r.Target) {
		r.Target, err = Resolve(r.Target)
		r.sink, r.Batch = newFileSink(r.Target, r.Keeper, r.Mended), cmp.Or(r.Batch, maxBatchBytes)
		return r, err
	}
	c, err := newClient(r.Target, r.Client)
	if err != nil {
		return nil, err
	}
	r.server = &server{client: c, batched: r.Batch > 0, now: r.Now}
	r.sink, r.Target = r.server, c.base.String()
	return r, nil
}

func (r *relay) start(ctx context.Context) (err error) {
	o, j := r.outbox, r.outbox.journal
	if err := r.open(ctx, o); err != nil {
		return err
	}
	if r.Batch == 0 {
		if r.used, err = o.usedKeys(ctx, r.Keeper.Read); err != nil {
			return err
		}
	}
	if o.Ordinal == 0 && r.Warn != nil {
		for _, gap := range j.Gaps(ctx) {
			r.Warn("the target will lack part of the history: " + gap.Error())
		}
	}
	r.passed, r.saved, r.savedAt = o.position, o.place, r.Now()
	r.follower = j.NewFollower(o.Cursor)
	// What has been sent cannot be taken back.
	r.follower.ReadOptions, r.follower.Durable = r.Keeper.Read, true
	o.skipsDamage = r.Keeper.Read.OnDamage == journal.Skip
	r.follower.Need, r.follower.CheckFirst = journal.Accounted, true
	if err = o.disk.Touch(filepath.Join(o.dir, progressFile), o.perm); err == nil {
		r.progress, err = os.OpenFile(filepath.Join(o.dir, progressFile), os.O_WRONLY, 0)
	}
	return err
}

func (r *relay) run(ctx context.Context) error {
	ctx = r.Keeper.Disk.Into(ctx)
	r.follower.Listed = func(v *journal.View, at journal.Place) error { return r.listed(ctx, v, at) }
	newWorker, err := r.outbox.preparers()
	if err == nil {
		err = r.resend(ctx)
	}
	for err == nil {
		if err = r.pass(ctx, newWorker); err != nil || !r.Follow {
			break
		}
		if err = r.Sleep(ctx, 2*journal.PollInterval); err == nil && r.outbox.takeRetryNote() {
			err = r.resend(ctx)
		}
	}
	return err
}

// listed hears of each new listing of the journal, before any of it is read.
func (r *relay) listed(ctx context.Context, v *journal.View, at journal.Place) error {
	there, err := os.Stat(filepath.Join(v.StatePath(filepath.Base(r.outbox.dir)), progressFile))
	here, hereErr := r.progress.Stat()
	if err != nil && !errors.Is(err, fs.ErrNotExist) || hereErr != nil {
		return cmp.Or(hereErr, err)
	}
	if !os.SameFile(here, there) {
		return elsewhere{v}
	}
	if r.passed.Ordinal == 0 { // the journal may have been empty so far
		if err := r.Keeper.MarkStart(ctx, v); err != nil {
			return err
		}
	}
	return r.catchUp(ctx, v, at)
}
