package keep

import (
	"errors"
	"slices"

	"jrnl/internal/exit"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
)

// checkDelivered refuses if an outbox has yet to pass the end of a segment, which
// holds that many bytes.
func (s *session) checkDelivered(seg *journal.Segment, bytes int64) error {
	last := slices.Index(s.v.Segments, seg)
	return s.eachOutbox(func(target string, at journal.Place, _ bool) error {
		if at.Index > last || at.Index == last && at.Offset >= bytes {
			return nil
		}
		const hint = "jrnl relay %[1]s --to %[2]s delivers them; jrnl outbox close %[1]s --to %[2]s --discard gives them up"
		return exit.PendingChanges.New("%s has entries that are not yet delivered to %s", seg.Path, target).
			WithHint(hint, s.v.Word(), shell.Quote(target))
	})
}

// eachOutbox tells where each outbox's cursor is, and whether that place was carried
// over a rewrite. One whose place is gone counts as at the start.
func (s *session) eachOutbox(visit func(target string, at journal.Place, isCarried bool) error) error {
	if s.Outboxes == nil {
		return nil
	}
	cursors, err := s.Outboxes(s.v)
	if err != nil {
		return err
	}
	for target, cursor := range cursors {
		at, err := s.v.Locate(s.ctx, cursor)
		if errors.Is(err, journal.ErrCursorGone) {
			at, err = journal.Place{Cursor: cursor}, nil
		}
		if err == nil {
			err = visit(target, at, at.Cursor != cursor)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
