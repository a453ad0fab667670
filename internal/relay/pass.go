package relay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"jrnl/pkg/journal"
)

// pass delivers what is new. Damage ends the reading, but what came before it is still delivered.
func (r *relay) pass(ctx context.Context, newWorker func() func(*journal.Block) *preparer) (readErr error) {
	r.taken = r.outbox.Cursor
	for p, err := range journal.Poll(ctx, r.follower, newWorker) {
		if readErr = err; err != nil {
			break
		}
		if err := r.take(ctx, p); err != nil {
			return err
		}
	}
	if readErr == nil {
		r.taken = r.follower.Cursor()
	} else if _, isDelay := errors.AsType[*delay](readErr); isDelay {
		return readErr
	}
	if err := r.flush(ctx, place{r.taken, r.passed}); err != nil {
		return err
	}
	return cmp.Or(readErr, r.checkpoint(true))
}

// take queues the writes of one block, and delivers each batch that fills.
func (r *relay) take(ctx context.Context, p *preparer) error {
	if err := r.used.claim(p.drafts); err != nil {
		return err
	}
	if r.outbox.noteSkips(p) { // durably, before the place can pass them
		if err := r.outbox.save(); err != nil {
			return err
		}
	}
	for i := range p.drafts {
		d := &p.drafts[i]
		at := r.passed.after(d.tally)
		var err error
		switch r.outbox.number(d, at); {
		case r.setAside[d.ID]:
		case d.err != nil:
			err = r.refuse(d.Write, d.refusal())
		default:
			r.queue, r.queued = append(r.queue, d.Write), r.queued+len(d.Body)
		}
		if err == nil && (len(r.queue) >= r.Batch || r.queued >= maxBatchBytes) {
			err = r.flush(ctx, place{p.block.CursorAfter(d.index, d.end), at})
		}
		if err != nil {
			return err
		}
	}
	r.passed, r.taken = r.passed.after(p.tally), r.follower.Cursor()
	if len(r.queue) == 0 {
		r.outbox.place = place{r.taken, r.passed}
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
