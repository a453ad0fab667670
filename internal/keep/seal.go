package keep

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/durable"
	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

const (
	draftDir   = "drafts"
	movingMark = "moving"
)

// Seal lists sealed segments in the manifest, checks those listed before, and
// compresses them if asked to. If j is partial, it takes only j's segments. Where
// no active file stands beside them, the names are weak evidence, and confirm is
// asked. If Seal fails, every segment is intact, and a second call finishes the job.
func (k *Keeper) Seal(j *journal.Journal, compression segment.Compression, confirm func(question string) error) error {
	return k.with(j, func(s *session) error {
		wanted := slices.DeleteFunc(slices.Clone(s.j.Sealed()), func(seg *journal.Segment) bool {
			return j.Partial && !slices.ContainsFunc(j.Segments, func(named *journal.Segment) bool { return named.Path == seg.Path })
		})
		guessed := slices.IndexFunc(wanted, func(seg *journal.Segment) bool { return seg.Listed == nil && seg.Number() == 0 })
		if guessed >= 0 && s.j.ActiveSegment() == nil && !k.DryRun {
			question := fmt.Sprintf("there is no %s, so %s may be another application's active file", s.j.Active, wanted[guessed].Path)
			if err := confirm(question); err != nil {
				return err
			}
		}
		return s.seal(wanted, compression)
	})
}

// A packing is a compressed copy that waits for its segment to be listed.
type packing struct {
	seg   *journal.Segment
	draft *durable.Draft
}

// seal goes on past a segment that is damaged or busy, and returns the first such error.
func (s *session) seal(segments []*journal.Segment, compression segment.Compression) error {
	m, err := s.manifest()
	if err != nil {
		return err
	}
	var refused error
	var waiting []packing
	defer func() {
		for _, p := range waiting {
			p.draft.Discard()
		}
	}()
	var waitingBytes int64
	var added bool
	for i, seg := range segments {
		wasListed := seg.Listed != nil
		draft, err := s.examine(seg, compression)
		if err != nil && fault.Of(err).Kind != fault.Damage && !isBusy(err) {
			return err
		}
		refused, added = cmp.Or(refused, err), added || !wasListed && seg.Listed != nil
		if draft != nil {
			waiting, waitingBytes = append(waiting, packing{seg, draft}), waitingBytes+seg.Size()
		}
		// Saving the manifest for each of many small segments would take quadratic time.
		if i == len(segments)-1 || waitingBytes > 256<<20 {
			if err := s.publish(m, added, waiting, compression); err != nil {
				return err
			}
			waiting, waitingBytes, added = nil, 0, false
		}
	}
	if m.Head() != "" {
		if s.Heads == nil {
			s.Heads = map[string]string{}
		}
		s.Heads[s.j.ManifestPath()] = m.Head()
	}
	return refused
}

func isBusy(err error) bool {
	_, busy := errors.AsType[*segment.BusyError](err)
	return busy
}

// examine checks a segment and gives it its record. In the same pass it makes a
// compressed copy, if one is due.
func (s *session) examine(seg *journal.Segment, compression segment.Compression) (draft *durable.Draft, err error) {
	taken, _ := os.Lstat(seg.Path + compression.Ext()) // names that shift may have brought another segment there
	packs := taken == nil && seg.Path == seg.PlainPath() && !seg.Missing
	if seg.Listed == nil && s.j.Manifest != nil && slices.ContainsFunc(s.j.Segments, func(other *journal.Segment) bool { return other.Missing && other.Path == seg.PlainPath() }) {
		return nil, fault.Damage.New("%s has the name of a listed segment, but not its content", seg.Path).WithHint("jrnl verify shows more")
	}
	if seg.Listed != nil && !packs {
		return nil, s.check(seg)
	}
	if err := s.checkIdle(seg); err != nil {
		return nil, err
	}
	p := pass{compression: compression}
	if seg.Listed != nil {
		p.tolerates = isCosmetic
	}
	if !s.DryRun {
		// The producer may never have synced what is about to be vouched for.
		if err := seg.With(func(f *segment.File) error { return s.Disk.Sync(f.OS()) }); err != nil {
			return nil, err
		}
		if packs {
			if draft, err = s.draft(draftDir, filepath.Base(seg.Path)+compression.Ext()); err != nil {
				return nil, err
			}
			p.out = draft
		}
	}
	content, _, err := p.run(seg, s.Read)
	switch {
	case err != nil:
	case seg.Listed == nil:
		seg.Listed = &journal.Record{File: filepath.Base(seg.PlainPath()), Content: content, SealedAt: now()}
		s.step(Step{Action: "seal", Path: seg.Path, Entries: content.Entries, Bytes: content.Bytes})
	case seg.Listed.Content != content:
		err = seg.Changed().Fault()
	}
	if err == nil && packs && s.DryRun {
		s.step(Step{Action: "compress", Path: seg.Path, To: seg.Path + compression.Ext()})
	}
	if draft != nil && err == nil {
		err = draft.Sync()
	}
	if draft != nil && err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, err
}

// draft starts a file in one of the journal's state directories.
func (s *session) draft(dir, name string) (*durable.Draft, error) {
	if err := s.Disk.Mkdir(s.j.StatePath(dir), s.perm); err != nil {
		return nil, err
	}
	return s.Disk.Draft(s.j.StatePath(dir, name), s.perm)
}

// publish saves the manifest, and only then puts compressed copies in place of their segments.
func (s *session) publish(m *journal.Manifest, changed bool, waiting []packing, compression segment.Compression) error {
	if changed {
		m.Segments = s.records()
		if err := s.save(m); err != nil {
			return err
		}
	}
	for _, p := range waiting {
		packed := p.seg.Path + compression.Ext()
		if err := p.draft.Create(packed); err != nil {
			return err
		}
		if err := s.removeIdle(p.seg); err != nil {
			return err
		}
		s.step(Step{Action: "compress", Path: p.seg.Path, To: packed})
	}
	return nil
}

// records returns the records of the pruned and the listed segments, in order.
func (s *session) records() []*journal.Record {
	records := slices.Clone(s.j.Pruned())
	for _, seg := range s.j.Segments {
		if seg.Listed != nil {
			records = append(records, seg.Listed)
		}
	}
	return records
}
