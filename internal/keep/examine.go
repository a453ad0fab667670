package keep

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/copier"
	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/guard"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// examine checks a segment and gives it its row. In the same pass it stages a
// compressed copy, if one is due.
func (s *session) examine(b *batch, seg *journal.Segment, c segment.Compression, to string) (err error) {
	if to == "" && !s.mayCompress(seg, c) {
		c = segment.None
	}
	hasStoredHash := seg.Row != nil && seg.Row.Stored.XXH128 != "" && seg.Row.Stored.Bytes == seg.Size()
	if c == segment.None && (seg.Missing || hasStoredHash && (s.DryRun || hasIndex(seg))) {
		return seg.Check(s.ctx, journal.HashListed)
	}
	row := journal.Row{File: seg.FileName(), SealedAt: Now()}
	if seg.Row != nil {
		row = *seg.Row
	}
	if to != "" {
		if row.File, err = s.fromManifest(to); err != nil {
			return err
		}
	}
	if err := s.readIn(b.manifest, seg, &row, c); err != nil {
		return err
	}
	if err := s.supersede(b, seg, &row, c, to); err != nil {
		return err
	}
	if seg.Row == nil {
		b.steps = append(b.steps, Step{Action: "seal", Path: seg.Path, Entries: row.Entries, Bytes: row.Bytes})
		seg.Row = new(journal.Row)
	}
	if to != "" {
		b.steps = append(b.steps, Step{Action: "move", Path: seg.Path, To: to})
	}
	if path := cmp.Or(to, seg.Path); c != segment.None {
		b.steps = append(b.steps, Step{Action: "compress", Path: path, To: path + c.Ext()})
	}
	*seg.Row, b.isChanged = row, true
	return nil
}

func (s *session) mayCompress(seg *journal.Segment, c segment.Compression) bool {
	if c == segment.None || seg.Missing || seg.Path != seg.PlainPath() {
		return false
	}
	if isLink(seg.Path) || !isUnder(realPath(seg.Path), s.v.Dir) {
		s.notef("%s is a link, or lies outside the journal's directory, so it is not compressed", seg.Path)
		return false
	}
	packed := seg.Path + c.Ext()
	if _, err := os.Lstat(packed); err != nil || seg.Row != nil && s.isWholeCopy(packed, seg) {
		return true
	}
	s.notef("%s is in the way, so %s is not compressed", packed, seg.Path)
	return false
}

// isWholeCopy reports whether the file at path has all of a listed segment, as after gzip -k.
func (s *session) isWholeCopy(path string, seg *journal.Segment) bool {
	alone, err := journal.Open(s.ctx, path, journal.Options{})
	if err != nil || !slices.Contains(seg.Copies, path) {
		return false
	}
	holds, _ := alone.Segments[0].Holds(s.ctx, seg.Row.Content) // what cannot be read is not whole
	return holds
}

// fromManifest returns a path as a row has it: the same by whichever links the journal is reached.
func (s *session) fromManifest(path string) (string, error) {
	file, err := filepath.Rel(realPath(s.v.Dir), filepath.Join(realDir(path), filepath.Base(path)))
	return filepath.ToSlash(file), err
}

// readIn fills in a row's content and hashes. With a compression, it stages a copy.
func (s *session) readIn(m *journal.Manifest, seg *journal.Segment, row *journal.Row, c segment.Compression) (err error) {
	copying := copier.Copy{Read: s.Read, Compression: c}
	var changed error
	if copying.Read.OnDamage = journal.StopAtBlemish; seg.Row != nil { // then only a change counts
		copying.Read.OnDamage = journal.Deliver
		copying.Read.Report = func(f *journal.Finding) { changed = f }
	}
	if seg.Row == nil || c != segment.None {
		if err := s.checkSettled(seg); err != nil {
			return err
		}
	}
	var draft *durable.Draft
	if c != segment.None && !s.DryRun {
		if draft, err = s.draftOf(m, seg, row, c); err != nil {
			return err
		}
		defer draft.Discard()
		copying.Out = draft
	}
	indexing := s.startIndex(seg, &copying)
	defer indexing.discard()
	if err := copying.Unchanged(s.ctx, seg); err != nil || changed != nil {
		return cmp.Or(err, changed)
	}
	if seg.Row != nil && copying.Source != seg.Row.Content { // some of it could not be read
		return cmp.Or(seg.Check(s.ctx, journal.HashListed), error(exit.Damage.New("%s cannot be read in full", seg.Path)))
	}
	row.Content, row.Stored, row.SinceLatest = copying.Source, copying.SourceStored, copying.Tally.SinceLatest
	if draft != nil {
		if _, row.Stored, err = copying.Finish(); err != nil {
			return err
		}
		if err := draft.Keep(); err != nil {
			return err
		}
	}
	indexing.finish(row)
	return nil
}

// checkSettled makes sure that nobody writes a segment, and syncs it: the producer
// may never have synced what is about to be vouched for.
func (s *session) checkSettled(seg *journal.Segment) error {
	return withFile(s.ctx, seg, func(f *guard.File) error {
		err := s.CheckIdle(f)
		if err == nil && f.Size() != seg.Size() {
			err = &guard.BusyError{Path: seg.Path}
		}
		if err != nil || s.DryRun {
			return err
		}
		return s.Disk.Sync(f.OS)
	})
}

func (s *session) draftOf(
	m *journal.Manifest, seg *journal.Segment, r *journal.Row, c segment.Compression,
) (*durable.Draft, error) {
	path, err := s.stagedPath(m, r, c)
	if err != nil {
		return nil, err
	}
	perm, err := PermLike(seg)
	if err != nil {
		return nil, err
	}
	return s.Disk.Draft(path, perm)
}

// supersede notes in a row that its segment is compressed or moved.
func (s *session) supersede(b *batch, seg *journal.Segment, row *journal.Row, c segment.Compression, to string) error {
	if c == segment.None && to == "" || s.DryRun {
		return nil
	}
	var err error
	if c == segment.None {
		var path string
		if path, err = s.stagedPath(b.manifest, row, c); err == nil {
			err = s.Disk.Link(seg.Path, path)
		}
	} else if slices.Contains(seg.Copies, seg.Path+c.Ext()) {
		err = s.Disk.Remove(seg.Path + c.Ext())
	}
	if err != nil {
		return err
	}
	row.Supersedes, err = seg.AsFormer(s.ctx)
	b.staged, b.hasStaged = b.staged+seg.Size(), true
	return err
}
