package relay

import (
	"context"
	"errors"
	"slices"
)

// deliver returns once each of the writes is sent or set aside.
func (r *relay) deliver(ctx context.Context, writes []Write) error {
	o, repeats := r.outbox, 0
	err := r.persist(ctx, func() (err error) {
		repeats, err = o.unanswered.send(ctx, r.sink, writes, r.Now, func() error { return o.note(r.progress) })
		return err
	})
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
	if err != nil {
		return err
	}
	return announce(r.Event, writes, repeats)
}

func announce(event func(Event) error, sent []Write, repeats int) (err error) {
	for i := 0; i < len(sent) && err == nil; i++ {
		err = event(Event{Event: "sent", ID: sent[i].ID, Key: sent[i].Key})
	}
	if err == nil && repeats > 0 {
		err = event(Event{Event: "duplicates", Count: repeats})
	}
	return err
}

func (r *relay) refuse(w Write, why *Refusal) error {
	if err := r.outbox.store(&Item{Write: w, Status: failed, Refusal: *why, At: r.Now()}); err != nil {
		return err
	}
	r.setAside[w.ID] = true
	return r.Event(Event{Event: "failed", ID: w.ID, Key: w.Key, Refusal: *why})
}

// resend sends the writes that the user has asked to retry, and those that a repair has rescued.
func (r *relay) resend(ctx context.Context) error {
	ids, err := r.outbox.itemIDs()
	for status, ids := range ids {
		for _, id := range ids {
			r.setAside[id] = true
			if status == pending && err == nil {
				err = r.persist(ctx, func() error { return r.outbox.attempt(ctx, r.sink, id, r.Now, r.Event) })
			}
			if _, isRefusal := errors.AsType[*Refusal](err); isRefusal {
				err = nil
			}
		}
	}
	return err
}
