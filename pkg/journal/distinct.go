package journal

import (
	"cmp"
	"context"
	"slices"
)

// Copies says what becomes of a file that another journal of a selection holds all of.
type Copies int

const (
	// DropCopies reads it once, with a warning.
	DropCopies Copies = iota
	// KeepFlawedCopies reads one that is cut short all the same, so that this shows.
	KeepFlawedCopies
	// KeepCopies takes each journal by itself.
	KeepCopies
)

// Distinct marks each file that another journal of the selection holds all of, and
// drops the journals that have nothing else. Find calls it.
func (sel Selection) Distinct(ctx context.Context, copies Copies) (Selection, error) {
	if len(sel) < 2 || copies == KeepCopies {
		return sel, nil
	}
	originals := map[*View]*View{}
	for _, alike := range startingAlike(ctx, sel.largestFirst()) {
		holders, err := holdersOf(ctx, alike, func(*Segment) bool { return true })
		if err != nil {
			return nil, err
		}
		for _, s := range alike {
			holder := holders[s]
			if holder == nil || holder.View == s.View || copies == KeepFlawedCopies && s.endsBadly {
				continue
			}
			// A listed file must be held to its row, unless the other is held to the same.
			if s.Row == nil || holder.Row != nil && holder.Row.Content == s.Row.Content {
				s.IsCopy, originals[s.View], holder.Copies = true, holder.View, append(holder.Copies, s.Path)
				s.View.add(s.repeats(holder.Path))
			}
		}
	}
	isOwn := func(s *Segment) bool { return !s.IsCopy && s.Size() > 0 || len(s.Findings) > 0 }
	isDropped := func(v *View) bool { return originals[v] != nil && !slices.ContainsFunc(v.Segments, isOwn) }
	kept := slices.DeleteFunc(slices.Clone(sel), isDropped)
	for _, v := range sel {
		if isDropped(v) {
			kept[0].Findings = append(kept[0].Findings, v.Findings...)
		}
	}
	return kept, nil
}

// largestFirst returns the files of the largest journal first. That makes it the
// original, so that a backup of it is dropped whole.
func (sel Selection) largestFirst() (files []*Segment) {
	sizes := map[*View]int64{}
	for _, v := range sel {
		sizes[v] = v.Size()
	}
	for _, v := range slices.SortedStableFunc(slices.Values(sel), func(a, b *View) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), len(a.Active)-len(b.Active))
	}) {
		files = append(files, remaining(v.Segments)...)
	}
	return files
}
