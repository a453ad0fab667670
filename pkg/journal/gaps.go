package journal

import (
	"context"
	"path/filepath"

	"jrnl/internal/discover"
)

// Gaps returns notes on what the history is known to lack, for a reason that is no
// damage. The holes in it are among the segments' findings.
func (v *View) Gaps(ctx context.Context) (gaps []*Finding) {
	add := func(format string, args ...any) {
		gaps = append(gaps, newFinding(SegmentMissing, SeverityNote, v.Path(), format, args...).failing(Whole))
	}
	switch late := v.LateStart(ctx); {
	case len(v.pruned) > 0:
		add("the segments up to %s were pruned", v.pruned[len(v.pruned)-1].File)
	case v.Omitted > 0:
		add("%d of the journal's files were not named", v.Omitted)
	case late != nil:
		gaps = append(gaps, late)
	}
	for _, r := range v.Rewrites() {
		switch {
		case r.EntriesLeft > 0:
			add("%s left %d entries behind in the active file of its source", r.Operation, r.EntriesLeft)
		case r.Partial:
			add("%s left segments of its source behind", r.Operation)
		case r.LinesLost > 0:
			add("%s had to leave out damaged lines or segments, %d in all", r.Operation, r.LinesLost)
		}
	}
	return gaps
}

// LateStart returns a note if the history begins above 1, by jrnl's numbers or by
// seq, and nothing explains that.
func (v *View) LateStart(ctx context.Context) *Finding {
	if v.IsStream() || v.Omitted > 0 || len(v.pruned) > 0 {
		return nil
	}
	note := func(s *Segment, format string, args ...any) *Finding {
		return newFinding(SegmentMissing, SeverityNote, s.Path, format, args...).failing(Whole)
	}
	for _, s := range v.Segments {
		if s.Number() > 0 {
			if discover.Skipped(0, s.Number()) > 0 && !v.hasOwnFirstRow() {
				return note(s, "the segments before it are missing, and no manifest says why")
			}
			break
		}
	}
	for _, s := range v.Segments {
		h := s.probe(ctx)
		if h.span.FirstSeq > 1 && !s.Compacted() {
			return note(s, "the history begins at seq %d, and nothing says where the entries before that went", h.span.FirstSeq)
		}
		if h.entries > 0 || s.Missing {
			break
		}
	}
	return nil
}

// hasOwnFirstRow reports whether the manifest lists jrnl's first number, wherever that file is now.
func (v *View) hasOwnFirstRow() bool {
	for _, r := range v.rows() {
		if discover.OwnNumber(v.Name, filepath.Base(r.File)) == 1 {
			return true
		}
	}
	return false
}
