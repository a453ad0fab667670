package journal

import (
	"cmp"
	"slices"

	"jrnl/internal/discover"
)

// choose gives a row the file that holds its content, or else the likeliest, for the scan to judge.
func (m *matching) choose(i int, named []*Segment) (err error) {
	r := m.rows[i]
	alike := m.byStart[r.StartSHA256]
	// A first line without a time proves nothing, and a pruned segment is not expected back.
	isBanner := len(alike) > 0 && !alike[0].head.startsWithTime
	needsProof := len(named) == 0 && (r.Pruned() || isBanner)
	if isBanner && len(named) > 0 {
		alike = nil
	}
	var chosen *Segment
	if len(named)+len(alike) > 1 || needsProof {
		if chosen, err = m.holderOf(r, named, alike); err != nil {
			return err
		}
	}
	if chosen == nil && !needsProof {
		chosen = cmp.Or(m.firstFree(named), m.firstFree(alike))
	}
	if chosen == nil {
		return nil
	}
	m.give(i, chosen)
	return chosen.stat()
}

func (m *matching) firstFree(files []*Segment) *Segment {
	if k := slices.IndexFunc(files, m.isFree); k >= 0 {
		return files[k]
	}
	return nil
}

// holderOf returns a file with the row's content, or nil. It tries the row's own name
// first. Files that start alike are hashed once, however many rows ask.
func (m *matching) holderOf(r *Row, named, alike []*Segment) (*Segment, error) {
	for _, s := range m.byName[m.RowPath(r)] {
		isAlike := len(alike) > 0 && m.isFree(s) && !m.reserved[s] && s.head.start == r.StartSHA256
		if !isAlike && !slices.Contains(named, s) {
			continue
		}
		if err := s.stat(); err != nil {
			return nil, err
		}
		if holds, err := s.holds(m.ctx, r, HashStored); holds || err != nil {
			return s, err
		}
	}
	if len(alike) == 0 {
		return nil, nil
	}
	if m.byContent[r.StartSHA256] == nil {
		index := map[string][]*Segment{}
		for _, s := range alike {
			if !m.isFree(s) {
				continue
			}
			content, err := s.Sum(m.ctx)
			if err != nil {
				return nil, err
			}
			index[content.SHA256] = append(index[content.SHA256], s)
		}
		m.byContent[r.StartSHA256] = index
	}
	return m.firstFree(m.byContent[r.StartSHA256][r.SHA256]), nil
}

// matchEmpty finds the empty segments whose names may have shifted. Content cannot tell
// them apart, so each is known by its place among the files of the other rows.
func (m *matching) matchEmpty() error {
	isSought := func(i int) bool {
		return m.found[i] == nil && m.rows[i].Bytes == 0 && !m.rows[i].Pruned() && m.names[i].Counts()
	}
	var done []discover.Name
	for i, name := range m.names {
		if !isSought(i) || slices.ContainsFunc(done, name.InSeries) {
			continue
		}
		done = append(done, name)
		var indexes []int
		var listed []discover.Listed
		for k, s := range m.found {
			if isSought(k) && m.names[k].InSeries(name) {
				indexes, listed = append(indexes, k), append(listed, discover.Listed{Was: m.names[k]})
			} else if s != nil && s.name.InSeries(name) && !s.Row.Pruned() {
				indexes, listed = append(indexes, k), append(listed, discover.Listed{Was: m.names[k], Is: &s.name})
			}
		}
		empty := map[int]*Segment{}
		var numbers []int
		for _, s := range m.sealed {
			isCandidate := m.isFree(s) && s.name.InSeries(name) && empty[s.name.Number] == nil
			if isCandidate && s.probe(m.ctx).isEmpty() {
				empty[s.name.Number], numbers = s, append(numbers, s.name.Number)
			}
		}
		for k, number := range discover.PlaceEmpty(listed, numbers) {
			m.give(indexes[k], empty[number])
		}
	}
	return nil
}

// endingAs returns the free file that ends as a row does whose name shifts, or nil.
// That is the segment, with another first line than it had.
func (m *matching) endingAs(i int) *Segment {
	r := m.rows[i]
	if m.steady[i] || r.Pruned() || !IsRealTime(r.MaxTimestampMs) {
		return nil
	}
	for _, s := range m.sealed {
		if !m.isFree(s) || !s.name.InSeries(m.names[i]) || s.probe(m.ctx).span.FirstMs > r.MaxTimestampMs {
			continue
		}
		if end := s.ends(m.ctx, true); end.LastSeq == r.LastSeq && end.LastMs == r.MaxTimestampMs {
			return s
		}
	}
	return nil
}
