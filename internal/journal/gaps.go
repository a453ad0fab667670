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
	switch pruned := j.Pruned(); {
	case len(pruned) > 0:
		add("%s: the segments up to %s were pruned", j.Path(), pruned[len(pruned)-1].File)
	case j.Omitted > 0:
		add("%s: %d of the journal's files were not named", j.Path(), j.Omitted)
	case j.LateStart() != nil:
		add("%s: the segments before it are missing", j.LateStart().Path)
	}
	for _, r := range j.Rewrites() {
		switch {
		case r.EntriesLeft > 0:
			add("%s: %s left %d entries behind in the active file of its source", j.Path(), r.Operation, r.EntriesLeft)
		case r.Partial:
			add("%s: %s left segments of its source behind", j.Path(), r.Operation)
		case r.LinesLost > 0:
			add("%s: %s had to leave out damaged lines or segments, %d in all", j.Path(), r.Operation, r.LinesLost)
		}
	}
	return gaps
}

// LateStart returns the first of jrnl's own segments, if its number is not 1 and nothing explains that.
func (j *Journal) LateStart() *Segment {
	i := slices.IndexFunc(j.Segments, func(s *Segment) bool { return s.Number() > 0 })
	if i < 0 || j.Partial || len(j.Pruned()) > 0 || j.Segments[i].Number() == 1 || j.Segments[i].Number() >= dateNumbers {
		return nil
	}
	return j.Segments[i]
}

// LacksActive reports whether a journal that jrnl has sealed is without its active
// file. That is how an archive looks, but also a journal whose file was deleted.
func (j *Journal) LacksActive() bool {
	return j.Manifest != nil && j.ActiveSegment() == nil && len(j.Rewrites()) == 0 && !j.Partial
}
