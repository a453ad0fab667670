package relay

import (
	"bytes"
	"slices"

	"jrnl/pkg/journal"
)

const maxSkips = 1000

// A skip is damage that an outbox has passed over: [From:To] of the segment that has that Start.
type skip struct {
	Start string `json:"startSha256"`
	From  int64  `json:"from"`
	To    int64  `json:"to"`
}

func (s skip) isIn(source *journal.Row) bool {
	return s.Start == source.StartSHA256 || s.Start == source.ListedStartSHA256
}

// skips tell the damage that kept entries from the target from damage that came after their delivery.
type skips struct {
	Skipped []skip `json:"skipped,omitempty"`
	// ListsAllSkips is unset in an outbox that began in format 1, or that has skipped more than maxSkips.
	ListsAllSkips bool `json:"listsAllSkips,omitempty"`
}

// noteGap notes the bytes of a block that lie between two entries, unless they are blank.
func (p *preparer) noteGap(from, to int) {
	if b := p.block; len(bytes.TrimSpace(b.Data[from:to])) > 0 {
		p.gaps = append(p.gaps, skip{From: b.Offset + int64(from), To: b.Offset + int64(to)})
	}
}

// noteSkips adds a block's gaps, and reports whether that changed anything.
func (s *skips) noteSkips(p *preparer) (changed bool) {
	for _, gap := range p.gaps {
		gap.Start = p.block.CursorAfter(0, 0).Start
		switch {
		case len(s.Skipped) >= maxSkips:
			changed, s.ListsAllSkips = changed || s.ListsAllSkips, false
		case !slices.Contains(s.Skipped, gap):
			changed, s.Skipped = true, append(s.Skipped, gap)
		}
	}
	return changed
}

// forgetSkips drops those that a repair has dealt with.
func (s *skips) forgetSkips(repair journal.Rewrite) {
	for i, source := range repair.Sources {
		s.Skipped = slices.DeleteFunc(slices.Clone(s.Skipped), func(k skip) bool {
			return k.isIn(source) && isMended(k, repair.Results[i].Edits)
		})
	}
}

// isMended reports whether a repair found damage at both ends of a skip. If not, the segment's bytes have moved.
func isMended(k skip, edits journal.Edits) bool {
	hasEditAt := func(offset int64) bool {
		return slices.ContainsFunc(edits, func(e journal.Edit) bool { return e.From <= offset && offset < e.To })
	}
	return hasEditAt(k.From) && hasEditAt(k.To-1)
}

// A fate is what became of some rescued entries before the repair.
type fate int

const (
	wasDelivered fate = iota
	wasSkipped
	isInDoubt
)

func (s *skips) fateOf(r journal.Rescue, repair journal.Rewrite, v *journal.View) fate {
	isSure := s.ListsAllSkips
	for _, k := range s.Skipped {
		switch {
		case !k.isIn(r.Source):
			// It may be this segment all the same, if later damage has changed the first line.
			isSure = isSure && (r.Source.ListedStartSHA256 != "" || slices.ContainsFunc(repair.Sources, k.isIn) || v.Has(k.Start))
		case !isMended(k, r.Result.Edits):
			isSure = false
		case k.From <= r.From && r.To <= k.To:
			return wasSkipped
		case k.From < r.To && r.From < k.To:
			isSure = false
		}
	}
	if isSure {
		return wasDelivered
	}
	return isInDoubt
}
