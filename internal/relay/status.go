package relay

import (
	"context"
	"slices"
	"time"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Status says how an outbox stands.
type Status struct {
	Target  string     `json:"target"`
	User    string     `json:"user,omitempty"`
	State   Connection `json:"state"`
	Since   time.Time  `json:"since"`
	Pending int64      `json:"pending"`
	Failed  int64      `json:"failed"`
	Cause   string     `json:"cause,omitempty"` // of a pass that ended early
	Items   []*Item    `json:"-"`               // all that were set aside, and the first that wait; without their bodies
}

// Status counts what waits, and lists up to limit of those writes.
func (o *Outbox) Status(ctx context.Context, read journal.ReadOptions, limit int) (*Status, error) {
	if err := o.load(); err != nil {
		return nil, err
	}
	return o.status(ctx, read, limit, true)
}

// status with mustFind unset takes a cursor that is not in the listing to be past its end.
func (o *Outbox) status(ctx context.Context, read journal.ReadOptions, limit int, mustFind bool) (*Status, error) {
	s := &Status{Target: o.Target, User: o.User, State: o.Connection, Since: o.Since}
	ids, err := o.itemIDs()
	s.Pending, s.Failed = int64(len(ids[pending])), int64(len(ids[failed]))
	for _, status := range []string{failed, pending} {
		for i := 0; i < len(ids[status]) && limit > 0 && err == nil; i++ {
			var it *Item
			it, err = o.item(ids[status][i], status)
			s.Items = append(s.Items, o.listed(it))
		}
	}
	v := o.journal
	if err == nil && mustFind {
		v, err = v.Reopen(ctx) // which must be no older than the cursor
	}
	if err != nil {
		return nil, err
	}
	at, err := v.Locate(ctx, o.Cursor)
	if err != nil && !mustFind {
		return s, nil
	} else if err != nil {
		return nil, o.explain(err)
	}
	rescued, err := o.rescued(ctx, v, at)
	if err != nil {
		return nil, err
	}
	s.Pending += int64(len(rescued))
	settled := slices.Concat(ids[failed], ids[pending], ids[dropped])
	return s, o.countWaiting(ctx, s, v.PlanAfter(at).With(journal.ReadOptions{Options: read.Options}), settled, limit)
}

// countWaiting adds the writes of a plan to s, less the settled ones, and lists up to limit.
func (o *Outbox) countWaiting(ctx context.Context, s *Status, rest journal.Plan, settled []string, limit int) error {
	newWorker, err := o.preparers()
	if err != nil {
		return err
	}
	isSettled := map[string]bool{}
	for _, id := range settled {
		isSettled[id] = true
	}
	// A whole line that cannot be read may be an entry all the same.
	rest.OnDamage, rest.Report = journal.Skip, func(f *journal.Finding) {
		isLine := f.Line > 0 || f.Offset > 0
		if f.Code == logentry.VersionTooNew || isLine && f.Path == o.journal.Active && f.Code != segment.TornTail {
			s.Pending++
		}
	}
	passed := o.position
	for p, err := range journal.Scan(ctx, rest, newWorker) {
		if err != nil {
			return err
		}
		for i := range p.drafts {
			d := &p.drafts[i]
			if o.number(d, passed.after(d.tally)); isSettled[d.ID] {
				continue
			}
			if s.Pending++; limit > 0 {
				s.Items, limit = append(s.Items, o.listed(&Item{Write: d.Write, Status: pending})), limit-1
			}
		}
		passed = passed.after(p.tally)
	}
	return nil
}

func (o *Outbox) listed(it *Item) *Item {
	if it.Format, it.Body, it.Unanswered = 0, nil, (unanswered{}); o.Routes == nil {
		it.Path = o.Target
		if u, err := parseURL(o.Target); err == nil {
			it.Path = u.EscapedPath()
		}
	}
	return it
}
