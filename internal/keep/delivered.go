package keep

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"jrnl/internal/exit"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
)

// An Outbox is how far a relay has durably come.
type Outbox struct {
	ID, Target string
	Cursor     journal.Cursor
	Ordinal    int64
	Seen       []string // the ids of the rewrites that it has caught up with
	IsClosed   bool
	HasNoSeed  bool // it began in format 1, and makes keys of its own
}

func (s *session) outboxes() ([]Outbox, error) {
	if s.Outboxes == nil {
		return nil, nil
	}
	return s.Outboxes(s.v)
}

// noteOtherKeys makes the manifest say that an outbox of format 1 has made keys, which only
// .jrnl knows so far. It reports whether that is news.
func (s *session) noteOtherKeys(m *journal.Manifest) bool {
	all, _ := s.outboxes() // what needs an outbox reports that it is damaged
	if m.Relayed == journal.UnderOtherKeys || !slices.ContainsFunc(all, func(o Outbox) bool { return o.HasNoSeed }) {
		return false
	}
	m.Relayed = journal.UnderOtherKeys
	return true
}

// MarkRelayed makes sure that the journal has an id, and that its manifest says that
// relays have made keys. It takes id, if that is set and no other has been relayed under.
func (k *Keeper) MarkRelayed(ctx context.Context, v *journal.View, how journal.Relayed, id string) (string, error) {
	if m := v.Manifest; m != nil && (m.Relayed == how || m.Relayed == journal.UnderOtherKeys) {
		return m.ID, nil
	}
	err := k.with(ctx, v, func(s *session) error {
		m, err := s.manifest()
		if err != nil {
			return err
		}
		if s.upgrade(m); m.Relayed == "" {
			m.ID, m.RelayedFrom = cmp.Or(id, m.ID), v.Start()
		}
		if id = m.ID; m.Relayed != journal.UnderOtherKeys {
			m.Relayed = how
		}
		return s.save(m)
	})
	return id, err
}

// MarkStart records where the journal starts, unless the manifest has that or there is no line yet.
func (k *Keeper) MarkStart(ctx context.Context, v *journal.View) error {
	start := v.Start()
	if start == "" || v.Manifest == nil || v.Manifest.RelayedFrom != "" {
		return nil
	}
	return k.with(ctx, v, func(s *session) error {
		m, err := s.manifest()
		if err != nil || m.RelayedFrom != "" {
			return err
		}
		s.upgrade(m)
		m.RelayedFrom = start
		return s.save(m)
	})
}

// noteOutboxes records with rewrites how far each outbox has come. One that is later
// restored from before that would send entries again, and under other keys.
func (s *session) noteOutboxes(m *journal.Manifest, rewrites []journal.Rewrite) error {
	all, err := s.outboxes()
	for i := range rewrites {
		r := &rewrites[i]
		r.AfterRelay, r.Outboxes = m.Relayed != "" || len(all) > 0, map[string]int64{}
		for _, o := range all {
			r.Outboxes[o.ID] = o.Ordinal
		}
	}
	return err
}

// checkCarried refuses rewrites through which an outbox could not keep its place, or
// would miss entries. Only a repair may come before delivery, since damage stops that.
func (s *session) checkCarried(outgoing []*journal.Segment, rewrites []journal.Rewrite) error {
	hasEdits := func(r *journal.Row) bool { return len(r.Edits) > 0 }
	mends := func(r journal.Rewrite) bool { return r.LinesLost > 0 || slices.ContainsFunc(r.Results, hasEdits) }
	if !slices.ContainsFunc(rewrites, mends) {
		return s.checkAllDelivered(outgoing, rewrites[0].Sources)
	}
	return s.eachOutbox(func(o Outbox, at journal.Place, isOwed bool) error {
		if len(rewrites) > 1 {
			return exit.PendingChanges.New("the outbox for %s would miss what the repair has rescued", o.Target).
				WithHint("install the repair first, and relay; then make the other rewrite")
		}
		for i, seg := range outgoing {
			edits, index := rewrites[0].Results[i].Edits, slices.Index(s.v.Segments, seg)
			isVague := len(edits) > 0 && edits[len(edits)-1].IsVague
			if isVague && (at.Index > index || at.Index == index && at.Offset > edits[len(edits)-1].From) {
				return exit.PendingChanges.New("the outbox for %s has skipped more damage than it can go back for", o.Target).
					WithHint("jrnl outbox close %s --to %s ends it", s.v.Word(), shell.Quote(o.Target))
			}
		}
		if isOwed {
			return s.undelivered(outgoing[0], o)
		}
		return nil
	})
}

func (s *session) checkAllDelivered(segments []*journal.Segment, rows []*journal.Row) error {
	for i, seg := range slices.Backward(segments) {
		if rows[i].Bytes > 0 {
			return s.checkDelivered(seg, rows[i].Bytes)
		}
	}
	return nil
}

// checkDelivered refuses if an outbox has yet to pass the end of a segment, which
// holds that many bytes.
func (s *session) checkDelivered(seg *journal.Segment, bytes int64) error {
	last := slices.Index(s.v.Segments, seg)
	return s.eachOutbox(func(o Outbox, at journal.Place, isOwed bool) error {
		if !isOwed && (at.Index > last || at.Index == last && at.Offset >= bytes) {
			return nil
		}
		return s.undelivered(seg, o)
	})
}

func (s *session) undelivered(seg *journal.Segment, o Outbox) error {
	const hint = "jrnl relay %[1]s --to %[2]s delivers them; jrnl outbox close %[1]s --to %[2]s --discard gives them up"
	return exit.PendingChanges.New("%s has entries that are not yet delivered to %s", seg.Path, o.Target).
		WithHint(hint, s.v.Word(), shell.Quote(o.Target))
}

// eachOutbox tells where each open outbox's cursor is, and whether it still has to go back
// for entries that a repair has rescued. One whose place is gone counts as at the start.
func (s *session) eachOutbox(visit func(o Outbox, at journal.Place, isOwed bool) error) error {
	all, err := s.outboxes()
	for _, o := range all {
		if o.IsClosed || err != nil {
			continue
		}
		var at journal.Place
		if at, err = s.v.Locate(s.ctx, o.Cursor); errors.Is(err, journal.ErrCursorGone) {
			at, err = journal.Place{Cursor: o.Cursor}, nil
		}
		isOwed := slices.ContainsFunc(s.v.Rewrites(), func(r journal.Rewrite) bool {
			return !slices.Contains(o.Seen, r.ID()) && len(s.v.RescuedBefore(at, r)) > 0
		})
		if err == nil {
			err = visit(o, at, isOwed)
		}
	}
	return err
}
