package keep

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"jrnl/internal/discover"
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
			if err := s.checkNothingMerges(isWanted); err != nil {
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

// checkNothingMerges refuses to list a file that could be an active one, as web-02.jsonl could.
// Whoever asked to keep such files apart must not find them in one journal.
func (s *session) checkNothingMerges(isWanted func(*journal.Segment) bool) error {
	for _, seg := range s.v.Sealed() {
		if seg.Row == nil && isWanted(seg) && discover.Parse(seg.FileName()).Style == discover.Counter {
			const message = "the times in %s do not show it to be another application's, so it is neither set apart nor sealed"
			return exit.Usage.New(message, seg.Path).
				WithHint("if it is, move it to a directory of its own; if it is a segment of %s, seal without --apart", s.v.Name)
		}
	}
	return nil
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
			if !seg.Missing { // whose name may be another file's by now
				seen[seg.Path], seen[seg.Path+c.Ext()] = true, true
			}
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
