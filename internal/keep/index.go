package keep

import (
	"cmp"
	"os"
	"slices"

	"jrnl/internal/copier"
	"jrnl/internal/durable"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// An indexing is an index on its way. Since that is only a cache, nothing fails for want of it.
type indexing struct {
	*session
	draft *durable.Draft
}

// startIndex makes a copy index its segment.
func (s *session) startIndex(seg *journal.Segment, copying *copier.Copy) indexing {
	if s.DryRun {
		return indexing{}
	}
	var draft *durable.Draft
	perm, err := PermLike(seg)
	if err == nil {
		err = s.Disk.Mkdir(s.v.StatePath(journal.IndexDir), s.perm)
	}
	if err == nil {
		draft, err = s.Disk.Draft(s.v.StatePath(journal.IndexDir, "draft"), perm)
	}
	if err != nil {
		s.notef("%s gets no index: %v", seg.Path, err)
		return indexing{}
	}
	s.indexer.Reset(draft)
	copying.Index = &s.indexer
	return indexing{s, draft}
}

// finish stores the index of the file that a row has come to describe.
func (x indexing) finish(row *journal.Row) {
	if row.IndexSHA256 = ""; x.draft == nil {
		return
	}
	sum, err := x.indexer.Finish(row.IndexBinding())
	if err == nil && sum != "" {
		err = x.draft.Cache(x.v.StatePath(journal.IndexDir, row.IndexName()))
	}
	if err != nil {
		x.notef("%s gets no index: %v", row.File, err)
		return
	}
	row.IndexSHA256 = sum
}

func (x indexing) discard() {
	if x.draft != nil {
		x.draft.Discard()
	}
}

// hasIndex reports whether a listed segment has its index, or is too empty for one.
func hasIndex(seg *journal.Segment) bool {
	x := seg.OpenIndex()
	if x == nil {
		return seg.Row.Entries == 0 || len(seg.Findings) > 0
	}
	defer x.Close()
	return x.IsListed(seg.Row)
}

// indexAll gives each listed segment that lacks one its index, once a change is finished.
func (s *session) indexAll() {
	isWanted := func(seg *journal.Segment) bool { return seg.Row != nil && !seg.Missing && !hasIndex(seg) }
	if s.finished == nil || s.v.Manifest == nil || s.v.Manifest.Staged != "" || s.v.Manifest.Format != journal.ManifestFormat {
		return
	}
	if err := s.seal(isWanted, segment.None, ""); err != nil {
		s.notef("not every segment has an index: %v", err)
	}
}

// sweepIndexes deletes the indexes of segments that are pruned or rewritten. They hold names and errors.
func (s *session) sweepIndexes() error {
	m := cmp.Or(s.saved, s.v.Manifest)
	if s.DryRun || s.v.BadManifest() != nil {
		return nil //nolint:nilerr // without the manifest, nothing is known to be stale
	}
	isLive := map[string]bool{}
	for i := 0; m != nil && i < len(m.Segments); i++ {
		if r := m.Segments[i]; !r.Pruned() && r.IndexSHA256 != "" {
			isLive[r.IndexName()] = true
		}
	}
	entries, _ := os.ReadDir(s.v.StatePath(journal.IndexDir)) // there may be none
	var stale []string
	if s.formerIndexes != "" {
		stale = append(stale, s.formerIndexes)
	}
	for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return isLive[e.Name()] }) {
		stale = append(stale, s.v.StatePath(journal.IndexDir, entry.Name()))
	}
	return s.Disk.Remove(stale...)
}
