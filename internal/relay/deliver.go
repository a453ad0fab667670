package relay

import (
	"context"
	"errors"
	"slices"
)

// deliver returns once each of the writes is sent or set aside.
func (r *relay) deliver(ctx context.Context, writes []Write) error {
	err := r.persist(ctx, func() error { return r.sink.send(ctx, writes) })
	refusal, isRefusal := errors.AsType[*Refusal](err)
	switch {
	case isRefusal && len(writes) > 1: // too large, or one of them is at fault
		for half := range slices.Chunk(writes, (len(writes)+1)/2) {
			if err := r.deliver(ctx, half); err != nil {
				return err
			}
		}
		return nil
	case isRefusal:
		return r.refuse(writes[0], refusal)
	}
	for i := 0; i < len(writes) && err == nil; i++ {
		err = r.Event(Event{Event: "sent", ID: writes[i].ID, Key: writes[i].Key})
	}
	return err
}

func (r *relay) refuse(w Write, why *Refusal) error {
	if err := r.outbox.store(&Item{Write: w, Status: failed, Refusal: *why, At: r.Now()}); err != nil {
		return err
	}
	r.setAside[w.ID] = true
	return r.Event(Event{"failed", w.ID, w.Key, *why})
}

// resend sends the writes that were set aside, and that the user has asked to retry.
func (r *relay) resend(ctx context.Context) error {
	ids, err := r.outbox.itemIDs()
	for status, ids := range ids {
		for _, id := range ids {
			r.setAside[id] = true
			if status == pending && err == nil {
				err = r.persist(ctx, func() error { return r.outbox.attempt(ctx, r.sink, id, r.Event) })
			}
			if _, isRefusal := errors.AsType[*Refusal](err); isRefusal {
				err = nil
			}
		}
	}
	return err
}
