package journal

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/discover"
)

// findHoles notes the numbers, and the rows, that no file accounts for.
func (a *arrangement) findHoles() {
	a.findOwnHoles()
	a.findCounterHoles()
	// A repair has gone on without what was missing then, and the manifest says so.
	repaired := a.madeBy("repair")
	for _, s := range a.sealed {
		if s.Row != nil && repaired[s.Row.SHA256] {
			s.Findings = nil
		}
	}
	for i := 1; i < len(a.sealed); i++ {
		before, s := a.sealed[i-1], a.sealed[i]
		if before.Row == nil || s.Row == nil {
			continue
		}
		between := a.rows()[a.ranks[before.Row]:max(a.ranks[before.Row], a.ranks[s.Row]-1)]
		if slices.ContainsFunc(between, func(r *Row) bool { return r.Bytes > 0 }) {
			s.addHole(newFinding(SegmentMissing, SeverityWarning, s.Path,
				"pruned segments lie between it and %s, which was put back", before.Path).
				withHint("put those back too, or prune again"))
		}
	}
	m := a.Manifest
	if !a.HasListed() || a.active != nil || m.WithoutActive || m.Format == 1 && len(m.Rewrites) > 0 {
		return
	}
	if _, err := os.Lstat(a.Active); isAbsent(err) && !a.isRotating(m.Active) {
		f := newFinding(SegmentMissing, SeverityWarning, a.Active, "the active file is absent, with any entries that it had")
		f.Hint = "restore it; if it had no entries, or this is an archive, say so: jrnl seal --yes " + a.Word()
		a.add(f.failing(Whole))
	}
}

// IsRotating reports whether a rotation has renamed the active file, and not yet made a new one.
func (v *View) IsRotating() bool {
	return v.ActiveSegment() == nil && v.isRotating(filepath.Base(v.Active))
}

// isRotating reports whether v has an active file of that name, or is about to have one again.
func (v *View) isRotating(active string) bool {
	if len(v.Segments) == 0 || filepath.Base(v.Active) != active {
		return false
	}
	last := v.Segments[len(v.Segments)-1]
	return !last.Sealed || last.Row == nil && last.Number() > 0
}

func (a *arrangement) findOwnHoles() {
	explained := map[int]bool{}
	for _, name := range a.leftOut {
		explained[name.Number] = name.Style == discover.Own || explained[name.Number]
	}
	for _, r := range a.rows() {
		explained[discover.OwnNumber(a.Name, filepath.Base(r.File))] = true
	}
	last := 0
	for _, r := range a.pruned {
		last = max(last, discover.OwnNumber(a.Name, filepath.Base(r.File)))
	}
	for _, s := range a.sealed {
		number := s.Number()
		if s.Row != nil {
			number = discover.OwnNumber(a.Name, filepath.Base(s.Row.File))
		}
		for last > 0 && last+1 < number && explained[last+1] {
			last++
		}
		if skipped := discover.Skipped(last, number); skipped > 0 && last > 0 {
			first := filepath.Join(a.Dir, discover.OwnName(a.Name, last+1))
			s.addHole(newFinding(SegmentMissing, SeverityError, first,
				"the numbering skips %d before %s", skipped, filepath.Base(s.Path)).
				withHint("%s", a.restoreOrRepair()))
		}
		last = max(last, number)
	}
}

func (a *arrangement) findCounterHoles() {
	var names []discover.Name
	for _, s := range a.sealed {
		if s.Missing && s.name.Counts() {
			return // which is reported, and may have had any number by now
		}
		names = append(names, s.name)
		if s.isSteady && s.name.Counts() {
			names[len(names)-1] = discover.Parse(s.Row.File)
		}
	}
	for _, hole := range discover.Holes(names, a.leftOut) {
		if hole.Before < len(a.Segments) {
			s := a.Segments[hole.Before]
			s.addHole(newFinding(SegmentMissing, SeverityWarning, s.Path,
				"the files' numbering skips %d before it", hole.Skipped).
				withHint("restore what is missing from a backup; jrnl replay --partial goes on without"))
		}
	}
}

func (s *Segment) addHole(f *Finding) { s.Findings = append(s.Findings, f.failing(Whole)) }

// findListedFlaws reports a listed segment that is gone, or out of its place.
func (a *arrangement) findListedFlaws(s *Segment) {
	if s.Missing {
		s.addHole(a.missing(s))
	}
	if s.isMisplaced {
		const message = "its name puts it in another order than the manifest, which lists it as %s"
		f := newFinding(SegmentChanged, SeverityError, s.Path, message, s.Row.File)
		s.Findings = append(s.Findings, f.withHint("give each segment the name that the manifest has for it"))
	}
}

// missing is the finding of a listed segment that is gone.
func (a *arrangement) missing(s *Segment) *Finding {
	const message = "the manifest lists this segment of %d entries, and it is gone"
	f := newFinding(SegmentMissing, SeverityError, s.Path, message, s.Row.Entries).withHint("%s", a.restoreOrRepair())
	if s.isSteady {
		return f
	}
	// Its name is another file's by now, and every segment that expires has had the same one.
	f.Path = a.ManifestPath()
	f = f.saying("segment %d is gone: it had %d entries%s, and was last seen as %s",
		a.ranks[s.Row], s.Row.Entries, upTo(s.Row), s.Row.File)
	expired := slices.IndexFunc(a.Segments, func(other *Segment) bool { return !other.Missing })
	if expired < 0 {
		expired = len(a.Segments)
	}
	if s.index < expired {
		kept := len(a.rows()) - a.ranks[a.Segments[expired-1].Row]
		f = f.withHint("restore it from a backup; if it was meant to expire, record that: jrnl prune --keep %d %s",
			kept, a.Word())
	}
	return f
}

func upTo(r *Row) string {
	if !IsRealTime(r.MaxTimestampMs) {
		return ""
	}
	return " up to " + time.UnixMilli(r.MaxTimestampMs).UTC().Format(time.DateTime) + " UTC"
}
