package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"jrnl/internal/exit"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
)

// unseen returns the rewrites that were installed since the outbox last looked.
func (o *Outbox) unseen(v *journal.View) []journal.Rewrite {
	isSeen := func(r journal.Rewrite) bool { return slices.Contains(o.Seen, r.ID()) }
	return slices.DeleteFunc(slices.Clone(v.Rewrites()), isSeen)
}

func (o *Outbox) see(v *journal.View) {
	for _, r := range o.unseen(v) {
		o.forgetSkips(r)
	}
	o.Seen, o.WaysBack = nil, nil
	for _, r := range v.Rewrites() {
		o.Seen, o.WaysBack = append(o.Seen, r.ID()), append(o.WaysBack, wayBackFrom(r))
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

var errInDoubt = errors.New("a repair has rescued it, but it may have been delivered before it was damaged")

// owed returns what a repair has made of damage that the outbox has skipped, or may have.
func (o *Outbox) owed(v *journal.View, at journal.Place, repair journal.Rewrite) []journal.Rescue {
	wasSent := func(r journal.Rescue) bool { return o.fateOf(r, repair, v) == wasDelivered }
	return slices.DeleteFunc(v.RescuedBefore(at, repair), wasSent)
}

// outOfReach says which rescued entries the outbox owes and can no longer find, or returns "".
func (o *Outbox) outOfReach(v *journal.View, at journal.Place) string {
	for _, repair := range o.unseen(v) {
		for _, r := range o.owed(v, at, repair) {
			if r.IsVague {
				return "a repair changed too much of " + r.Result.File + " to tell which entries it rescued"
			}
			if len(r.Plan.Ranges) == 0 {
				return "a repair rescued entries into " + r.Result.File + ", which has since been rewritten or deleted"
			}
		}
	}
	return ""
}

// rescued returns the writes that repairs have added to what the outbox has already passed.
func (o *Outbox) rescued(ctx context.Context, v *journal.View, at journal.Place) (drafts []draft, _ error) {
	if why := o.outOfReach(v, at); why != "" {
		return nil, exit.Refused.New("the outbox for %s cannot go back: %s", o.Target, why).
			WithHint("jrnl outbox close %s --to %s --discard gives them up", v.Word(), shell.Quote(o.Target))
	}
	for _, repair := range o.unseen(v) {
		var ordinal int64
		for _, r := range o.owed(v, at, repair) {
			some, err := o.draftsOf(ctx, r, &ordinal)
			if err != nil {
				return nil, err
			}
			isDoubted := o.fateOf(r, repair, v) == isInDoubt
			for _, d := range some {
				d.ID += "r" + repair.ID()[:4]
				if isDoubted {
					d.err = cmp.Or(d.err, errInDoubt)
				}
				drafts = append(drafts, d)
			}
		}
	}
	return drafts, nil
}

// draftsOf numbers a rescue's writes on from ordinal. Their seed is the damage's place, so
// that another repair of the same file gives the same keys.
func (o *Outbox) draftsOf(ctx context.Context, r journal.Rescue, ordinal *int64) (drafts []draft, _ error) {
	apart, passed := *o, position{Ordinal: *ordinal}
	apart.Seed = cmp.Or(o.Seed, o.ID) + r.Source.SHA256 + strconv.FormatInt(r.From, 10)
	newWorker, err := apart.preparers()
	if err != nil {
		return nil, err
	}
	for p, err := range journal.Scan(ctx, r.Plan, newWorker) {
		if err != nil {
			return nil, err
		}
		for _, d := range p.drafts {
			apart.number(&d, passed.after(d.tally))
			drafts = append(drafts, d)
		}
		passed = passed.after(p.tally)
	}
	*ordinal = passed.Ordinal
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
