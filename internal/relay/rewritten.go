package relay

import (
	"cmp"
	"context"
	"slices"

	"jrnl/internal/exit"
	"jrnl/pkg/journal"
)

// unseen returns the rewrites that were installed since the outbox last looked.
func (o *Outbox) unseen(v *journal.View) []journal.Rewrite {
	isSeen := func(r journal.Rewrite) bool { return slices.Contains(o.Seen, r.ID()) }
	return slices.DeleteFunc(slices.Clone(v.Rewrites()), isSeen)
}

func (o *Outbox) see(v *journal.View) {
	o.Seen = nil
	for _, r := range v.Rewrites() {
		o.Seen = append(o.Seen, r.ID())
	}
}

// isRestored reports whether the outbox is an old copy, from before a rewrite that shifted keys.
// It would send entries again that the target has under other keys.
func (o *Outbox) isRestored(v *journal.View) bool {
	return slices.ContainsFunc(o.unseen(v), func(r journal.Rewrite) bool {
		ordinal, isKnown := r.Outboxes[o.ID]
		return shiftsKeys(r) && (!isKnown || o.Ordinal < ordinal)
	})
}

func shiftsKeys(r journal.Rewrite) bool { return r.ShiftsKeys && r.AfterRelay }

// rescued returns the writes that repairs have added to what the outbox has already passed.
func (o *Outbox) rescued(ctx context.Context, v *journal.View, at journal.Place) (drafts []draft, _ error) {
	for _, repair := range o.unseen(v) {
		plan, err := v.RescuedBefore(at, repair)
		if err != nil {
			return nil, err
		}
		// They count from the start, under a seed of their own.
		apart, passed := *o, position{}
		apart.Seed = cmp.Or(o.Seed, o.ID) + repair.ID()
		newWorker, err := apart.preparers()
		if err != nil {
			return nil, err
		}
		for p, err := range journal.Scan(ctx, plan, newWorker) {
			if err != nil {
				return nil, err
			}
			for _, d := range p.drafts {
				apart.number(&d, passed.after(d.tally))
				d.ID += "r" + repair.ID()[:4]
				drafts = append(drafts, d)
			}
			passed = passed.after(p.tally)
		}
	}
	return drafts, nil
}

// catchUp takes the outbox through the rewrites that it has not seen.
func (r *relay) catchUp(ctx context.Context, v *journal.View, at journal.Place) error {
	o := r.outbox
	if len(o.unseen(v)) == 0 {
		return nil
	}
	if o.isRestored(v) {
		if !r.Resend {
			return exit.Refused.New("the outbox for %s is an old copy, and a rewrite has since changed the entries' keys", o.Target).
				WithHint("restore the newest .jrnl, or relay to an empty target; with --resend some entries arrive twice")
		}
		o.Seed = newID()
	}
	r.taken = at.Cursor
	if err := r.flush(ctx, place{r.taken, r.passed}); err != nil {
		return err
	}
	drafts, err := o.rescued(ctx, v, at)
	for i := 0; i < len(drafts) && err == nil; i++ {
		err = r.hold(drafts[i : i+1])
	}
	if err != nil {
		return err
	}
	o.see(v)
	if err := o.save(); err != nil {
		return err
	}
	return r.resend(ctx)
}

// hold stores a rescued write as one that waits, or else sets it aside.
func (r *relay) hold(one []draft) error {
	d := &one[0]
	if isOwnKey := d.sum == [8]byte{}; isOwnKey {
		if err := r.used.claim(one); err != nil {
			return err
		}
	}
	if d.err != nil {
		return r.refuse(d.Write, d.refusal())
	}
	return r.outbox.store(&Item{Write: d.Write, Status: pending, At: r.Now()})
}
