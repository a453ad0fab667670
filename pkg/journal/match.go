package journal

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/discover"
	"jrnl/pkg/segment"
)

// A matching gives each row of a manifest its file.
type matching struct {
	*arrangement
	rows   []*Row
	names  []discover.Name // of the rows
	steady []bool          // of each row: its name stays with its file
	found  []*Segment      // for each row

	byName  map[string][]*Segment // by plain path
	byStart map[string][]*Segment // the files that no steady row has by name
	gone    map[*Segment]bool     // superseded

	reserved  map[*Segment]bool                // by a steady row, which has its name
	byContent map[string]map[string][]*Segment // byStart by SHA-256, for the starts that have needed it

	lastWithName map[string]int // the index of a row, by its File
}

// matchManifest finds each listed segment by its name, if that stays with its file,
// and else by its first line. The scan then judges it against its row.
func (a *arrangement) matchManifest() error {
	rows := a.rows()
	if len(rows) == 0 {
		return nil
	}
	m := &matching{arrangement: a, rows: rows, found: make([]*Segment, len(rows))}
	m.byName, m.byStart, m.gone = map[string][]*Segment{}, map[string][]*Segment{}, map[*Segment]bool{}
	m.reserved, m.byContent = map[*Segment]bool{}, map[string]map[string][]*Segment{}
	a.ranks = make(map[*Row]int, len(rows))
	for i, r := range rows {
		a.ranks[r], m.names = i+1, append(m.names, discover.Parse(filepath.Base(r.File)))
	}
	m.steady = discover.Steady(m.names, func(i int) bool { return rows[i].Entries == 0 })
	for _, s := range a.sealed {
		m.byName[s.PlainPath()] = append(m.byName[s.PlainPath()], s)
	}
	for _, step := range []func() error{m.matchStaged, m.matchPresent, m.matchEmpty, m.matchAbsent} {
		if err := step(); err != nil {
			return err
		}
	}
	m.findMisplaced()
	return nil
}

func (m *matching) give(i int, s *Segment) {
	m.found[i], s.Row, s.isSteady = s, m.rows[i], m.steady[i]
}

func (m *matching) isFree(s *Segment) bool { return s.Row == nil && !m.gone[s] }

// newSegment returns a row's segment at a path that the directory's listing does not have.
func (m *matching) newSegment(i int, path string) *Segment {
	s := &Segment{View: m.View, Path: path, Sealed: true, name: m.names[i]}
	if s.name.Journal != m.Name || !s.name.IsSealed() || filepath.Base(m.rows[i].File) != m.rows[i].File {
		s.name = discover.Name{Journal: m.Name, Style: discover.Bare}
	}
	m.give(i, s)
	m.sealed = append(m.sealed, s)
	return s
}

// matchStaged takes each segment from the stage for as long as it waits there.
func (m *matching) matchStaged() error {
	if m.Manifest.Staged == "" {
		return nil
	}
	taken := map[string]bool{}
	for i, r := range slices.Backward(m.rows) {
		name := m.Manifest.StagedName(r)
		staged, err := storedAs(m.StatePath(m.Manifest.Staged, name))
		if err != nil {
			return err
		}
		if len(staged) == 0 || taken[name] {
			continue
		}
		taken[name] = true
		former, err := m.supersededBy(i)
		if err != nil {
			return err
		}
		if m.Partial && len(former) == 0 {
			continue
		}
		s := m.newSegment(i, staged[0])
		_, compression := segment.SplitExt(s.Path)
		s.Staged = &Staged{To: m.RowPath(r) + compression.Ext()}
		for _, old := range former {
			m.gone[old], s.Staged.Supersedes = true, append(s.Staged.Supersedes, old)
			if old.name.Counts() && old.name.InSeries(m.names[i]) { // which may have shifted since
				s.Staged.To, s.name = old.PlainPath()+compression.Ext(), old.name
			}
		}
		if err := s.stat(); err != nil {
			return err
		}
	}
	m.sealed = slices.DeleteFunc(m.sealed, func(s *Segment) bool { return m.gone[s] })
	return nil
}

// supersededBy returns the files that a staged segment is to replace.
func (m *matching) supersededBy(i int) (former []*Segment, _ error) {
	want, plain := m.rows[i].Supersedes, m.RowPath(m.rows[i])
	if want != nil {
		plain, _ = segment.SplitExt(Dir{Path: m.Dir}.path(want.File))
	} else if m.Manifest.Format > 1 {
		return nil, nil
	}
	candidates := m.byName[plain]
	if candidates == nil && !m.Partial {
		paths, err := storedAs(plain)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			candidates = append(candidates, &Segment{View: m.View, Path: path, Sealed: true})
		}
	}
	if want == nil {
		return candidates, probeAll(m.ctx, candidates)
	}
	isIt := func(s *Segment) bool {
		if !m.isFree(s) || s.probe(m.ctx).start != want.StartSHA256 {
			return false
		}
		if s.Size() == want.Bytes {
			return true
		}
		content, err := s.Sum(m.ctx) // another tool may have compressed it since
		return err == nil && content.SHA256 == cmp.Or(want.SHA256, m.rows[i].SHA256)
	}
	if k := slices.IndexFunc(candidates, isIt); k >= 0 {
		return candidates[k : k+1], nil
	}
	for _, s := range m.sealed {
		if s.name.Counts() && s.name.InSeries(discover.Parse(filepath.Base(plain))) && isIt(s) {
			return []*Segment{s}, nil
		}
	}
	return nil, nil
}

// namesakes returns the free files that have a row's name. One that begins after the
// row's last entry is another segment, under a name that was free again.
func (m *matching) namesakes(i int) (files []*Segment) {
	r := m.rows[i]
	mayBeReused := m.names[i].Style != discover.Own && (r.Pruned() || !m.steady[i])
	for _, s := range m.byName[m.RowPath(r)] {
		isAnother := mayBeReused && s.probe(m.ctx).span.FirstMs > r.MaxTimestampMs
		if m.isFree(s) && !isAnother {
			files = append(files, s)
		}
	}
	return files
}

func (m *matching) matchPresent() error {
	byName, reserved := make([][]*Segment, len(m.rows)), m.reserved
	for i := range slices.Backward(m.rows) { // of two rows with one name, the file is the later one's
		if m.steady[i] && m.found[i] == nil {
			byName[i] = slices.DeleteFunc(m.namesakes(i), func(s *Segment) bool { return reserved[s] })
		}
		for _, s := range byName[i] {
			reserved[s] = true
		}
	}
	others := slices.DeleteFunc(slices.Clone(m.sealed), func(s *Segment) bool { return reserved[s] || s.Row != nil })
	if err := probeAll(m.ctx, others); err != nil {
		return err
	}
	for _, s := range others {
		if s.head.err == nil && s.head.start != "" { // empty files are all alike: see matchEmpty
			m.byStart[s.head.start] = append(m.byStart[s.head.start], s)
		}
	}
	// Kept rows choose first, since a banner line may begin pruned ones too.
	for _, isPruned := range []bool{false, true} {
		for i, r := range m.rows {
			if r.Pruned() != isPruned || m.found[i] != nil {
				continue
			}
			if err := m.choose(i, byName[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// matchAbsent settles the rows that have no file yet.
func (m *matching) matchAbsent() error {
	hasShifted := slices.ContainsFunc(m.found, func(s *Segment) bool {
		return s != nil && s.name.Counts() && s.PlainPath() != m.RowPath(s.Row)
	})
	m.applyTombstone()
	for i, r := range m.rows {
		mayKeepName := m.names[i].Style == discover.Counter && !hasShifted && !r.Pruned()
		if m.found[i] != nil {
			continue
		}
		if files := m.namesakes(i); mayKeepName && len(files) > 0 {
			m.give(i, files[0])
			continue
		}
		if s := m.endingAs(i); s != nil {
			m.give(i, s)
			continue
		}
		if err := m.findElsewhere(i); err != nil {
			return err
		}
		if m.found[i] == nil && r.Pruned() {
			m.pruned = append(m.pruned, r)
		}
	}
	return nil
}

func (m *matching) applyTombstone() {
	for i, r := range slices.Backward(m.rows) {
		if r.Pruned() {
			return
		}
		if m.found[i] != nil {
			continue
		}
		for _, path := range m.TombstonePaths(r) {
			info, err := os.Lstat(path)
			for k := i; err == nil && k >= 0 && !m.rows[k].Pruned(); k-- {
				m.rows[k].PrunedAt = info.ModTime().UTC()
			}
		}
	}
}

// findElsewhere looks where the row says, which may be outside the listing.
func (m *matching) findElsewhere(i int) error {
	r := m.rows[i]
	plain := m.RowPath(r)
	wasListed := m.byName[plain] != nil || r.Pruned() && m.names[i].IsSealed() && filepath.Base(r.File) == r.File
	if m.Partial || r.Pruned() && (wasListed || m.isTakenLater(i)) {
		return nil
	}
	var paths []string
	if !wasListed {
		var err error
		if paths, err = storedAs(plain); err != nil {
			return err
		}
	}
	if len(paths) > 0 {
		return m.newSegment(i, paths[0]).stat()
	}
	if r.Pruned() {
		return nil
	}
	for _, s := range m.sealed {
		if s.Row == nil && s.head != nil && s.head.err != nil {
			return s.head.err // it may be this one
		}
	}
	m.newSegment(i, plain).Missing = true
	return nil
}

// isTakenLater reports whether a later row has the same name.
func (m *matching) isTakenLater(i int) bool {
	if m.lastWithName == nil {
		m.lastWithName = map[string]int{}
		for k, r := range m.rows {
			m.lastWithName[r.File] = k
		}
	}
	return m.lastWithName[m.rows[i].File] > i
}

// findMisplaced marks a segment whose steady name was changed to one that contradicts the manifest.
func (m *matching) findMisplaced() {
	var before *Segment
	for _, s := range m.found {
		if s == nil || !s.isSteady || s.name.Number == 0 {
			continue
		}
		isRenamed := func(s *Segment) bool { return s.Staged == nil && s.PlainPath() != m.RowPath(s.Row) }
		if before != nil && before.name.InSeries(s.name) && before.name.Number > s.name.Number {
			s.isMisplaced = isRenamed(s) || isRenamed(before)
		}
		before = s
	}
}
