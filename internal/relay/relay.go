package relay

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"jrnl/internal/exit"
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

	Event  func(Event) error
	Mended func(keep.Step)
	Warn   func(string)

	// Now and Sleep stand in for the clock, if they are set.
	Now   func() time.Time
	Sleep func(context.Context, time.Duration) error
}

// An Event is sent, failed, offline or online; or else retrying or unauthorized,
// for a server that answers but takes nothing yet.
type Event struct {
	Event string `json:"event"`
	ID    string `json:"id,omitempty"`
	Key   string `json:"idempotencyKey,omitempty"`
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

	setAside map[string]bool // by id, so that a restart does not send them again
	ordinal  int64           // entries that the follower has passed
	queue    []Write
	queued   int // bytes
	saved    place
	savedAt  time.Time

	announced bool // this run has reported the state of the connection
}

// Run delivers what a journal's outbox has not, and returns what is left. With
// Follow it goes on until ctx ends.
func Run(ctx context.Context, j *journal.View, opts Options) (status *Status, err error) {
	r, end, err := start(ctx, j, opts)
	if err != nil {
		return nil, err
	}
	defer end()
	// What was written after j was listed is for the next pass, and does not count as waiting.
	err = r.run(ctx)
	waits, isDelay := errors.AsType[*delay](err)
	if isDelay || ctx.Err() != nil {
		err = nil
	}
	if err := cmp.Or(err, r.checkpoint(true)); err != nil {
		return nil, err
	}
	if status, err = r.outbox.status(context.WithoutCancel(ctx), r.Keeper.Read, 0, isDelay || ctx.Err() != nil); isDelay && err == nil {
		status.Cause = waits.Error()
	}
	return status, err
}

func start(ctx context.Context, j *journal.View, opts Options) (r *relay, end func(), err error) {
	r = &relay{Options: opts, setAside: map[string]bool{}}
	if r.Now == nil {
		r.Now, r.Sleep = time.Now, journal.Sleep
	}
	closeSink := func() {}
	if IsURL(r.Target) {
		c, err := newClient(r.Target, r.Client)
		if err != nil {
			return nil, nil, err
		}
		r.server = &server{c, r.Batch > 0, r.Now}
		r.sink, r.Target = r.server, c.base.String()
	} else if r.Target, err = Resolve(r.Target); err == nil {
		file := newFileSink(r.Target, r.Keeper, r.Mended)
		r.sink, closeSink, r.Batch = file, file.close, cmp.Or(r.Batch, maxBatchBytes)
	}
	if err != nil {
		return nil, nil, err
	}
	o, unlock, err := open(ctx, j, r.Terms, r.Keeper.Disk, r.Now())
	if err != nil {
		return nil, nil, err
	}
	if r.server != nil {
		r.server.User = o.User
	}
	if o.Ordinal == 0 && r.Warn != nil {
		for _, gap := range j.Gaps(ctx) {
			r.Warn("the target will lack part of the history: " + gap.Error())
		}
	}
	r.outbox, r.ordinal, r.saved, r.savedAt = o, o.Ordinal, o.place, r.Now()
	r.follower = j.NewFollower(o.Cursor)
	// What has been sent cannot be taken back.
	r.follower.ReadOptions, r.follower.Durable = r.Keeper.Read, true
	r.follower.Need, r.follower.CheckFirst = journal.Accounted, true
	end = func() {
		_ = r.progress.Close() // it is never relied on
		r.follower.Close()
		closeSink()
		unlock()
	}
	if err = o.disk.Touch(filepath.Join(o.dir, progressFile), o.perm); err == nil {
		r.progress, err = os.OpenFile(filepath.Join(o.dir, progressFile), os.O_WRONLY, 0)
	}
	if o.Routes != nil && r.Batch > 0 {
		err = exit.Usage.New("routes make one request of each entry, so they need a URL, and no --batch")
	}
	if err != nil {
		end()
	}
	return r, end, err
}

func (r *relay) run(ctx context.Context) error {
	newWorker, err := r.outbox.preparers()
	for ctx = r.Keeper.Disk.Into(ctx); err == nil; {
		if err = r.resend(ctx); err == nil {
			err = r.pass(ctx, newWorker)
		}
		if err != nil || !r.Follow {
			break
		}
		err = r.Sleep(ctx, 2*journal.PollInterval)
	}
	return err
}

// pass delivers what is new. Damage ends the reading, but what came before it is still delivered.
func (r *relay) pass(ctx context.Context, newWorker func() func(*journal.Block) *preparer) (readErr error) {
	for p, err := range journal.Poll(ctx, r.follower, newWorker) {
		if readErr = err; err != nil {
			break
		}
		if err := r.take(ctx, p); err != nil {
			return err
		}
	}
	if err := r.flush(ctx, place{r.follower.Cursor(), r.ordinal}); err != nil {
		return err
	}
	return cmp.Or(readErr, r.checkpoint(true))
}

// take queues the writes of one block, and delivers each batch that fills.
func (r *relay) take(ctx context.Context, p *preparer) error {
	for i := range p.drafts {
		d, ordinal := &p.drafts[i], r.ordinal+p.drafts[i].nth
		var err error
		switch r.outbox.number(d, ordinal); {
		case r.setAside[d.ID]:
		case d.err != nil:
			err = r.refuse(d.Write, &Refusal{Reason: "refused", Message: d.err.Error()})
		default:
			r.queue, r.queued = append(r.queue, d.Write), r.queued+len(d.Body)
		}
		if err == nil && (len(r.queue) >= r.Batch || r.queued >= maxBatchBytes) {
			err = r.flush(ctx, place{p.block.CursorAfter(d.index, d.end), ordinal})
		}
		if err != nil {
			return err
		}
	}
	r.ordinal += p.entries
	if len(r.queue) == 0 {
		r.outbox.place = place{r.follower.Cursor(), r.ordinal}
	}
	return r.checkpoint(false)
}

// flush delivers the queue. Only then does the outbox move to the place after it.
func (r *relay) flush(ctx context.Context, after place) error {
	if len(r.queue) > 0 {
		if err := r.deliver(ctx, r.queue); err != nil {
			return err
		}
	}
	clear(r.queue)
	if r.queue, r.queued = r.queue[:0], 0; r.outbox.place == after {
		return nil
	}
	r.outbox.place = after
	return cmp.Or(r.outbox.note(r.progress), r.checkpoint(false))
}

// checkpoint syncs the outbox's place: now, or else if a second has gone by. After
// a power cut what came since is sent again, under the same keys.
func (r *relay) checkpoint(now bool) error {
	if r.saved == r.outbox.place || !now && r.Now().Sub(r.savedAt) < time.Second {
		return nil
	}
	r.saved, r.savedAt = r.outbox.place, r.Now()
	return r.outbox.save()
}
