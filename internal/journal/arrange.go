package journal

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"jrnl/pkg/segment"
)

// arrange turns the files that were placed in j into its segments: each once,
// in order, and matched with the manifest. keep, if set, then picks some of them.
func (j *Journal) arrange(keep func(*Segment) bool) error {
	var active *Segment
	if i := slices.IndexFunc(j.Segments, func(s *Segment) bool { return !s.Sealed }); i >= 0 {
		active = j.Segments[i]
		j.Segments = append(slices.Delete(j.Segments, i, i+1), active)
	}
	if j.Partial = keep != nil; j.Partial {
		all := len(j.Segments)
		j.Segments = slices.DeleteFunc(j.Segments, func(s *Segment) bool { return !keep(s) })
		j.Omitted = all - len(j.Segments)
	}
	if active = j.ActiveSegment(); active != nil {
		file, err := segment.Open(active.Path)
		if err != nil {
			return movedIfAbsent(active.Path, err)
		}
		active.file, active.info = file, file.Info()
	}
	sealed, err := j.distinct(active)
	if err == nil {
		sealed, err = j.matchManifest(sealed)
	}
	if err != nil {
		return err
	}
	j.Segments = j.order(sealed)
	if active != nil {
		j.Segments = append(j.Segments, active)
	}
	j.findHoles()
	return nil
}

// movedIfAbsent tells a file that went away from a link that leads nowhere.
func movedIfAbsent(path string, err error) error {
	if !isAbsent(err) {
		return err
	}
	if info, _ := os.Lstat(path); info != nil && info.Mode()&os.ModeSymlink != 0 {
		return fmt.Errorf("%s is a link to a file that does not exist", path)
	}
	return errMoved
}

// matchManifest gives each record its file: by name, or else by its first line.
func (j *Journal) matchManifest(sealed []*Segment) ([]*Segment, error) {
	if j.Manifest == nil {
		return sealed, nil
	}
	byName := map[string]*Segment{}
	for _, s := range sealed {
		if s.name.style != logrotateStyle { // whose names shift
			byName[s.PlainPath()] = s
		}
	}
	var unmatched []*Record
	for _, r := range j.Manifest.Segments[len(j.Pruned()):] {
		if s := byName[j.RecordPath(r)]; s != nil && s.Listed == nil {
			s.Listed = r
		} else {
			unmatched = append(unmatched, r)
		}
	}
	var byStart map[string][]*Segment
	for _, r := range unmatched {
		if byStart == nil {
			var err error
			if byStart, err = indexByStart(sealed); err != nil {
				return nil, err
			}
		}
		if found := byStart[r.StartSHA256]; len(found) > 0 {
			found[0].Listed, byStart[r.StartSHA256] = r, found[1:]
		} else if s := j.findElsewhere(r, sealed); s != nil && !j.Partial {
			sealed = append(sealed, s)
		}
	}
	if j.Manifest.Staged != "" {
		for _, s := range sealed {
			if s.Listed != nil && s.locate(j.StatePath(j.Manifest.Staged, filepath.Base(s.Listed.File))) {
				s.Missing, s.Twins = false, nil
			}
		}
	}
	return sealed, nil
}

func indexByStart(sealed []*Segment) (map[string][]*Segment, error) {
	byStart := map[string][]*Segment{}
	for _, s := range slices.SortedStableFunc(slices.Values(sealed), compareNames) {
		if s.Listed == nil {
			probe, done, err := s.probe()
			if err != nil {
				return nil, err
			}
			sum, err := probe.startSum()
			if done(); err != nil {
				return nil, err
			}
			byStart[sum] = append(byStart[sum], s)
		}
	}
	return byStart, nil
}

// findElsewhere returns the segment for a record that no file in the listing
// matches, or nil if a prune has begun to delete it.
func (j *Journal) findElsewhere(r *Record, sealed []*Segment) *Segment {
	if info, err := os.Stat(j.TombstonePath(r)); err == nil && j.Manifest.Segments[len(j.Pruned())] == r {
		r.PrunedAt = info.ModTime().UTC()
		return nil
	}
	s := &Segment{Journal: j, Path: j.RecordPath(r), Sealed: true, Listed: r, name: name{style: bareStyle}}
	taken := slices.ContainsFunc(sealed, func(other *Segment) bool { return other.PlainPath() == s.Path })
	s.Missing = taken || !s.locate(s.Path)
	return s
}

// locate points s at the file of that path, plain or compressed, if there is one.
func (s *Segment) locate(plain string) (found bool) {
	for _, c := range segment.Compressions() {
		switch info, err := os.Stat(plain + c.Ext()); {
		case err != nil:
		case found:
			s.Twins = append(s.Twins, plain+c.Ext())
		default:
			s.Path, s.info, found = plain+c.Ext(), info, true
		}
	}
	return found
}

// compareNames groups segments by style, and orders those of one style. Of two
// with one number, the compressed one is the older.
func compareNames(a, b *Segment) int {
	if order := cmp.Compare(a.name.style, b.name.style); order != 0 {
		return order
	}
	return cmp.Or(a.name.compare(b.name), cmp.Compare(len(b.Path), len(a.Path)))
}

// order goes by the manifest, then by names, and by time only between styles.
func (j *Journal) order(sealed []*Segment) []*Segment {
	slices.SortStableFunc(sealed, compareNames)
	place := map[*Record]int{}
	if j.Manifest != nil {
		for i, r := range j.Manifest.Segments {
			place[r] = i
		}
	}
	var listed []*Segment
	for _, s := range sealed {
		if s.Listed == nil {
			continue
		}
		if n := len(listed); n > 0 && s.name.style != bareStyle && listed[n-1].name.style == s.name.style {
			s.Misplaced = place[s.Listed] < place[listed[n-1].Listed]
		}
		listed = append(listed, s)
	}
	slices.SortFunc(listed, func(a, b *Segment) int { return cmp.Compare(place[a.Listed], place[b.Listed]) })
	if len(listed) == len(sealed) {
		return listed
	}
	// The listed segments keep their slots among the others, in the manifest's order.
	ordered := mergeStyles(sealed)
	for i, s := range ordered {
		if s.Listed != nil {
			ordered[i], listed = listed[0], listed[1:]
		}
	}
	return ordered
}

// mergeStyles interleaves the runs of one style each by their first timestamps.
func mergeStyles(sorted []*Segment) []*Segment {
	if sorted[0].name.style == sorted[len(sorted)-1].name.style {
		return sorted
	}
	times := make(map[*Segment]int64, len(sorted))
	for i, s := range slices.Backward(sorted) {
		if times[s] = math.MaxInt64; s.Listed != nil {
			times[s] = s.Listed.MinTimestampMs
		} else if probe, done, err := s.probe(); err == nil { // the scan reports what cannot be read
			times[s] = probe.FirstTimestamp()
			done()
		}
		if i+1 < len(sorted) && sorted[i+1].name.style == s.name.style && s.name.style != bareStyle {
			times[s] = min(times[s], times[sorted[i+1]]) // keeps the order within a style
		}
	}
	slices.SortStableFunc(sorted, func(a, b *Segment) int { return cmp.Compare(times[a], times[b]) })
	return sorted
}

// findHoles notes the numbers that neither a file nor a record accounts for.
func (j *Journal) findHoles() {
	if j.Partial {
		return
	}
	last := 0
	for _, r := range j.Pruned() {
		last = max(last, ownNumber(j.Name, r.File))
	}
	for _, s := range j.Sealed() {
		n := s.Number()
		if s.Listed != nil {
			n = ownNumber(j.Name, s.Listed.File)
		}
		if n > last+1 && last > 0 && n < dateNumbers {
			s.Hole = n - last - 1
		}
		last = max(last, n)
	}
}
