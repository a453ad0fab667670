package relay

import (
	"cmp"
	"slices"
	"time"

	"jrnl/internal/journal"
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
func (o *Outbox) Status(read journal.Options, limit int) (*Status, error) {
	if err := o.load(); err != nil {
		return nil, err
	}
	return o.status(read, limit, true)
}

// status with mustFind unset takes a cursor that is not in the listing to be past its end.
func (o *Outbox) status(read journal.Options, limit int, mustFind bool) (*Status, error) {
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
	j, cursor, ordinal := o.journal, o.Cursor, o.Ordinal
	if err == nil && mustFind {
		if j, err = j.Relist(); err == nil { // which must be no older than the cursor
			defer j.Close()
		}
	}
	if err != nil {
		return nil, err
	}
	parts, err := j.Rest(&cursor)
	if err != nil && !mustFind {
		return s, nil
	}
	settled := map[string]bool{}
	for _, id := range slices.Concat(ids[failed], ids[pending], ids[dropped]) {
		settled[id] = true
	}
	newWorker, filterErr := o.preparers(func(_ journal.Place, entries int64, drafts []draft) error {
		for i := range drafts {
			d := &drafts[i]
			if o.number(d, ordinal+d.nth); settled[d.ID] {
				continue
			}
			if s.Pending++; limit > 0 {
				s.Items, limit = append(s.Items, o.listed(&Item{Write: d.Write, Status: pending})), limit-1
			}
		}
		ordinal += entries
		return nil
	})
	if err := cmp.Or(err, filterErr); err != nil {
		return nil, err
	}
	// A whole line that cannot be read may be an entry all the same, as of a newer version.
	waits := func(p *journal.Problem) error {
		if p.Path == j.Active && p.Code != segment.TornTail {
			s.Pending++
		}
		return nil
	}
	return s, journal.Read(parts, journal.Options{Scan: read.Scan, SkipDamaged: true, Skipped: waits}, newWorker)
}

func (o *Outbox) listed(it *Item) *Item {
	if it.Format, it.Body = 0, nil; o.Routes == nil {
		it.Path = o.Target
		if u, err := parseURL(o.Target); err == nil {
			it.Path = u.EscapedPath()
		}
	}
	return it
}
