package journal

import (
	"fmt"
	"slices"
)

// Gaps says, without reading any entry, where the listing is known to lack some.
func (j *Journal) Gaps() (gaps []string) {
	add := func(format string, args ...any) { gaps = append(gaps, fmt.Sprintf(format, args...)) }
	for _, s := range j.Segments {
		for _, p := range s.Problems() {
			if p.Code == SegmentMissing {
				add("%v", p)
			}
		}
	}
	own := slices.IndexFunc(j.Segments, func(s *Segment) bool { return s.Number() > 0 })
	switch pruned := j.Pruned(); {
	case len(pruned) > 0:
		add("%s: the segments up to %s were pruned", j.Path(), pruned[len(pruned)-1].File)
	case j.Omitted > 0:
		add("%s: %d of the journal's files were not named", j.Path(), j.Omitted)
	case own >= 0 && j.Segments[own].Number() > 1 && j.Segments[own].Number() < dateNumbers:
		add("%s: the segments before it are missing", j.Segments[own].Path)
	}
	for _, r := range j.Rewrites() {
		switch {
		case r.EntriesLeft > 0:
			add("%s: %s left %d entries behind in the active file of its source", j.Path(), r.Operation, r.EntriesLeft)
		case r.Partial:
			add("%s: %s left segments of its source behind", j.Path(), r.Operation)
		case r.LinesLost > 0:
			add("%s: %s had to leave out %d damaged lines or segments", j.Path(), r.Operation, r.LinesLost)
		}
	}
	return gaps
}
