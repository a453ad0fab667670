package keep

import (
	"slices"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
)

// checkDelivered refuses if an outbox has yet to pass the end of a segment, which
// holds that many bytes.
func (s *session) checkDelivered(seg *journal.Segment, bytes int64) error {
	return s.eachOutbox(func(target string, index int, c journal.Cursor, _ bool) error {
		if last := slices.Index(s.j.Segments, seg); index > last || index == last && c.Offset >= bytes {
			return nil
		}
		return fault.PendingChanges.New("%s has entries that are not yet delivered to %s", seg.Path, target).
			WithHint("jrnl relay %[1]s --to %[2]s delivers them; jrnl outbox close %[1]s --to %[2]s --discard gives them up", fault.Word(s.j.Path()), fault.Word(target))
	})
}

// eachOutbox tells in which segment each outbox's cursor is, and whether that
// place was carried over a rewrite.
func (s *session) eachOutbox(visit func(target string, index int, c journal.Cursor, carried bool) error) error {
	if s.Outboxes == nil {
		return nil
	}
	cursors, err := s.Outboxes(s.j)
	for target, stored := range cursors {
		c := stored
		index, _, err := s.j.Locate(&c)
		if err == nil {
			err = visit(target, index, c, c != stored)
		}
		if err != nil {
			return err
		}
	}
	return err
}
