package journal

import (
	"context"
	"errors"
	"slices"

	"jrnl/internal/durable"
	"jrnl/internal/writers"
	"jrnl/pkg/segment"
)

// relist takes a new listing, and returns what is left to read in it.
func (f *Follower) relist(ctx context.Context, read func(Range) error) (Plan, error) {
	v, err := f.view.reopenLinked(ctx)
	if err != nil {
		return Plan{}, unsettled{err}
	}
	hasLeft, err := f.hasLeft(v)
	if hasLeft && err == nil {
		isLive := f.held.writing(ctx) == writers.Yes
		if err = f.readHeld(ctx, isLive, read); isLive {
			f.quiet = quiet{}
			return Plan{}, err
		}
	}
	if err != nil {
		return Plan{}, err
	}
	place, err := v.Locate(ctx, f.cursor)
	if errors.Is(err, ErrCursorGone) && f.held != nil {
		place, err = f.placeAfterHeld(ctx, v, hasLeft, err)
	}
	if err != nil {
		return Plan{}, unsettled{err}
	}
	plan := v.PlanAfter(place).With(f.ReadOptions)
	if err := f.admit(ctx, plan, place); err != nil {
		return Plan{}, unsettled{err}
	}
	f.view, f.cursor, f.hasListed = v, place.Cursor, true
	if len(plan.Ranges) == 0 {
		f.Close()
	}
	if f.Listed != nil {
		err = f.Listed(v, place)
	}
	return plan, err
}

// reopenLinked is Reopen, but for the journal that the link leads to now.
func (v *View) reopenLinked(ctx context.Context) (*View, error) {
	if v.Link == "" {
		return v.Reopen(ctx)
	}
	now, err := Open(ctx, v.Link, v.opts)
	if errors.Is(err, ErrNoJournal) { // for a moment in a rotation, it leads nowhere
		return v.Reopen(ctx)
	} else if err != nil {
		return nil, err
	}
	now, err = now.Whole(ctx)
	if err == nil {
		now.Link = v.Link
	}
	return now, err
}

// hasLeft reports whether the held file has been compressed, deleted or moved out of
// the journal, and may have entries that can be read nowhere else.
func (f *Follower) hasLeft(v *View) (bool, error) {
	s := f.held
	if s == nil || s.held == nil || s.Row != nil || !s.held.IsPlain() {
		return false, nil
	}
	if slices.ContainsFunc(v.Segments, func(other *Segment) bool { return other.is(s.info) }) {
		return false, nil
	}
	if f.inHeld {
		return true, nil
	}
	var now head
	if err := errors.Join(s.held.Refresh(), now.read(s.held)); errors.Is(err, segment.ErrShrank) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(v.Segments, func(other *Segment) bool { return other.start() == now.start }), nil
}

// placeAfterHeld finds where to go on once the held file, which is finished, is no
// longer in the journal. If entries may have gone with it, it returns gone.
func (f *Follower) placeAfterHeld(ctx context.Context, v *View, hasLeft bool, gone error) (Place, error) {
	start := Place{Cursor: f.cursor}
	if resolve(v.Active) != resolve(f.view.Active) || v.Name != f.view.Name { // the link leads to another journal
		start.Cursor = v.startCursor()
		return start, nil
	}
	isDeleted := durable.Links(f.held.info) == 0
	if !hasLeft || isDeleted || len(v.Rewrites()) != len(f.view.Rewrites()) {
		return Place{}, gone
	}
	if i := f.held.index; i > 0 {
		before := f.held.View.Segments[i-1].start()
		start.Index = 1 + slices.IndexFunc(v.Segments, func(s *Segment) bool { return s.start() == before })
		if start.Index == 0 {
			return Place{}, gone
		}
	}
	// Another file may have been made and moved away in the meantime.
	last, err := f.held.Plan(f.ReadOptions).LastEntry(ctx)
	for _, s := range v.Segments[start.Index:] {
		if seq := s.probe(ctx).span.FirstSeq; last != nil && seq > 1 && seq != last.Seq+1 {
			return Place{}, gone
		} else if seq > 0 {
			break
		}
	}
	return start, err
}

// admit fails if entries after the follower's place could be passed over.
func (f *Follower) admit(ctx context.Context, plan Plan, place Place) error {
	v := plan.views[0]
	if err := (Plan{ReadOptions: f.ReadOptions, views: plan.views}).Admit(ctx); err != nil {
		return err
	}
	if f.cursor.Start != "" && !f.Partial && f.OnDamage != Skip {
		if doubt := f.findDoubt(ctx, plan, place); doubt != nil {
			return newError(ErrIncomplete, "entries may be missed: %v", doubt).withHint("%s", doubt.Hint)
		}
	}
	for _, finding := range v.Findings {
		if !f.hasListed && f.Report != nil {
			f.Report(finding)
		}
	}
	return nil
}

// findDoubt returns a hole after the place, an unread file that may lie after it, or
// a segment that has turned up before it.
func (f *Follower) findDoubt(ctx context.Context, plan Plan, place Place) *Finding {
	v := plan.views[0]
	for _, r := range plan.Ranges {
		for _, finding := range r.Findings {
			if r.From == 0 && finding.Severity == SeverityWarning {
				return finding
			}
		}
	}
	var placeMs int64
	if place.Offset > 0 && len(v.unknown) > 0 {
		placeMs, _ = v.Segments[place.Index].FirstTimestamp(ctx)
	}
	for _, s := range v.unknown {
		isHeld := f.held != nil && f.held.is(s.info)
		isKnown := f.hasListed && slices.ContainsFunc(f.view.unknown, func(old *Segment) bool { return old.is(s.info) })
		if !isHeld && !isKnown && s.day().UnixMilli() > placeMs {
			return s.Findings[0]
		}
	}
	if !f.hasListed || len(v.Rewrites()) != len(f.view.Rewrites()) || v.Name != f.view.Name {
		return nil
	}
	known := map[string]bool{"": true}
	for _, s := range f.view.Segments {
		known[s.start()] = true
	}
	for _, s := range v.Segments[:place.Index] {
		if !known[s.start()] && s.Row == nil {
			const message = "it has turned up in a part of the history that was read already"
			return newFinding(SegmentOrder, SeverityWarning, s.Path, message).
				withHint("jrnl cat prints its entries; a new run goes on without them")
		}
	}
	return nil
}
