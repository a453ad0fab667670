package keep

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/copier"
	"jrnl/internal/discover"
	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/guard"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// A Sealing says how to seal.
type Sealing struct {
	Compress segment.Compression
	// Apart makes a journal of its own of each file that may be another application's.
	Apart bool
	// IsArchive says that a journal without an active file is meant to have none.
	IsArchive bool
	// Confirm is asked where no active file stands beside segments that only their names vouch for.
	Confirm func(question string) error
}

// Seal lists sealed segments in the manifest, checks those listed before, and
// compresses them if asked to. If v is partial, it takes only v's segments. If Seal
// fails, every segment is intact, and a second call finishes the job.
func (k *Keeper) Seal(ctx context.Context, v *journal.View, how Sealing) error {
	named := map[string]bool{}
	for _, seg := range v.Segments {
		named[seg.Path] = true
	}
	isWanted := func(seg *journal.Segment) bool { return !seg.Doubted && (!v.Partial || named[seg.Path]) }
	return k.with(ctx, v, func(s *session) error {
		if how.Apart {
			if err := s.setApart(); err != nil {
				return err
			}
		}
		guessed := slices.IndexFunc(s.v.Sealed(), func(seg *journal.Segment) bool {
			return isWanted(seg) && seg.Row == nil && seg.Number() == 0
		})
		if guessed >= 0 && s.v.ActiveSegment() == nil && !k.DryRun {
			const question = "there is no %s, so %s may be another application's active file"
			if err := how.Confirm(fmt.Sprintf(question, s.v.Active, s.v.Segments[guessed].Path)); err != nil {
				return err
			}
		}
		if err := s.markArchive(how.IsArchive); err != nil {
			return err
		}
		unsettled := s.judgeListing(!how.Apart)
		return cmp.Or(s.seal(isWanted, how.Compress, ""), unsettled)
	})
}

// judgeListing warns of files that sealing leaves out, and returns the first that makes it fail.
func (s *session) judgeListing(failsInDoubt bool) (first error) {
	for _, f := range s.v.Findings {
		switch {
		case f.Severity == journal.SeverityError, f.Code == journal.SegmentOrder && failsInDoubt:
			first = cmp.Or(first, error(f))
		case s.Read.Report != nil && f.Code != journal.SegmentOrder:
			s.Read.Report(f)
		}
	}
	return first
}

func (s *session) markArchive(isArchive bool) error {
	m := s.v.Manifest
	if !isArchive || m == nil || m.WithoutActive || s.v.ActiveSegment() != nil || s.v.BadManifest() != nil {
		return nil //nolint:nilerr // sealing reports a bad manifest
	}
	s.upgrade(m)
	m.WithoutActive = true
	if err := s.save(m); err != nil {
		return err
	}
	return s.refresh()
}

// setApart gives a manifest to each file that its name alone would make a segment of
// another journal. That settles it.
func (s *session) setApart() (err error) {
	var files []*journal.Segment
	for _, seg := range s.v.Segments {
		looksSealed := !seg.Sealed && s.v.Manifest == nil && discover.Parse(seg.FileName()).IsSealed()
		if seg.Doubted || looksSealed {
			files = append(files, seg)
		}
	}
	for _, seg := range files {
		m := journal.Manifest{Active: seg.FileName(), WithoutActive: seg.Path != seg.PlainPath()}
		m.Upgrade()
		path := filepath.Join(s.v.Dir, discover.Stem(m.Active)+discover.ManifestExt)
		data, err := m.Encode()
		if err == nil && !s.DryRun {
			err = s.Disk.Create(path, bytes.NewReader(data), s.perm)
		}
		if err != nil {
			return err
		}
		s.done(Step{Action: "separate", Path: seg.Path, To: path})
	}
	if len(files) > 0 {
		s.v, err = s.v.Reopen(s.ctx)
	}
	return err
}

// A batch is segments that have been examined, and wait for one commit.
type batch struct {
	manifest  *journal.Manifest
	steps     []Step
	isChanged bool
	staged    int64 // bytes of the segments whose replacements are staged
	hasStaged bool
}

// seal goes on past a segment that is damaged or busy, and returns the first such
// error. With a path in to, it moves the one wanted segment there.
func (s *session) seal(isWanted func(*journal.Segment) bool, c segment.Compression, to string) (refused error) {
	// Committing each of many small segments would take quadratic time.
	const maxStaged = 256 << 20
	for seen, isDone := map[string]bool{}, false; !isDone; {
		m, err := s.manifest()
		if err != nil {
			return err
		}
		b := &batch{manifest: m, isChanged: s.upgrade(m) && s.v.Manifest != nil}
		isDone = true
		for _, seg := range s.v.Sealed() {
			if seen[seg.Path] || !isWanted(seg) {
				continue
			}
			if b.staged > maxStaged {
				isDone = false
				break
			}
			seen[seg.Path], seen[seg.Path+c.Ext()] = true, true
			err := s.examine(b, seg, c, to)
			if err != nil && exit.Of(err).Kind != exit.Damage && !guard.IsBusy(err) {
				return err
			}
			refused = cmp.Or(refused, err)
		}
		if err := s.publish(b); err != nil {
			return err
		}
	}
	return refused
}

func (s *session) publish(b *batch) (err error) {
	m := b.manifest
	m.Segments = s.rows(m)
	switch {
	case b.hasStaged:
		err = s.commit(m, nil)
	case b.isChanged:
		err = s.save(m)
	}
	if err != nil {
		return err
	}
	s.done(b.steps...)
	if m.Head() != "" {
		if s.Heads == nil {
			s.Heads = map[string]string{}
		}
		s.Heads[s.v.ManifestPath()] = m.Head()
	}
	return nil
}

// examine checks a segment and gives it its row. In the same pass it stages a
// compressed copy, if one is due.
func (s *session) examine(b *batch, seg *journal.Segment, c segment.Compression, to string) (err error) {
	if to == "" && !s.mayCompress(seg, c) {
		c = segment.None
	}
	if seg.Row != nil && c == segment.None && (seg.Missing || seg.Row.Stored.Bytes == seg.Size() && seg.Row.Stored.XXH128 != "") {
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

// fromManifest returns a path as a row has it.
func (s *session) fromManifest(path string) (string, error) {
	dir, err1 := filepath.Abs(s.v.Dir)
	abs, err2 := filepath.Abs(path)
	file, err3 := filepath.Rel(dir, abs)
	return filepath.ToSlash(file), cmp.Or(err1, err2, err3)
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
	if err := copying.Unchanged(s.ctx, seg); err != nil || changed != nil {
		return cmp.Or(err, changed)
	}
	if seg.Row != nil && copying.Source != seg.Row.Content { // some of it could not be read
		return cmp.Or(seg.Check(s.ctx, journal.HashListed), error(exit.Damage.New("%s cannot be read in full", seg.Path)))
	}
	row.Content, row.Stored = copying.Source, copying.SourceStored
	if draft == nil {
		return nil
	}
	if _, row.Stored, err = copying.Finish(); err != nil {
		return err
	}
	return draft.Keep()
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

func (s *session) draftOf(m *journal.Manifest, seg *journal.Segment, r *journal.Row, c segment.Compression) (*durable.Draft, error) {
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
func (s *session) supersede(b *batch, seg *journal.Segment, row *journal.Row, c segment.Compression, to string) (err error) {
	if c == segment.None && to == "" || s.DryRun {
		return nil
	}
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
