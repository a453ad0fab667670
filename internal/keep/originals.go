package keep

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

// Originals returns the directories in which installs have kept a journal's former files.
func Originals(j *journal.Journal) (dirs []string) {
	entries, _ := os.ReadDir(j.StatePath()) // no directory, no originals
	for _, entry := range entries {
		if matches, _ := filepath.Match(originalsPrefix+"*", entry.Name()); matches {
			dirs = append(dirs, j.StatePath(entry.Name()))
		}
	}
	return dirs
}

// Copies returns the files and directories in which jrnl holds entries of a
// journal, or pieces of them, outside its segments.
func Copies(j *journal.Journal) (paths []string) {
	for _, dir := range []string{filepath.Join(j.Dir, segment.StateDir), j.StatePath()} {
		entries, _ := os.ReadDir(dir) // no directory, no copies
		for _, entry := range entries {
			name := entry.Name()
			isCut := strings.HasSuffix(name, ".cut") && strings.HasPrefix(name, j.Name)
			if isCut || name == filepath.Base(RejectsFile) || dir == j.StatePath() && entry.IsDir() && name != draftDir && name != keysDir {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// Forget deletes the originals that installs have kept.
func (k *Keeper) Forget(j *journal.Journal) error {
	return k.with(j, func(s *session) error {
		for _, dir := range Originals(s.j) {
			// Under another name first, so that a crash cannot leave half of them to be restored.
			if doomed := s.j.StatePath(draftDir); !s.DryRun {
				if err := s.Disk.Rename(dir, doomed); err != nil {
					return err
				}
				if err := s.Disk.Remove(doomed); err != nil {
					return err
				}
			}
			s.step(Step{Action: "delete", Path: dir})
		}
		return nil
	})
}

// Undo restores the files that the last install replaced.
func (k *Keeper) Undo(j *journal.Journal) error {
	return k.with(j, func(s *session) error {
		m, err := s.manifest()
		if err != nil || s.resumed != nil && s.resumed.Undo {
			return err
		}
		kept := Originals(s.j)
		n := -1
		for i, r := range m.Rewrites {
			if slices.Contains(kept, s.j.StatePath(originalsOf(r))) {
				n = i
			}
		}
		if n < 0 {
			return fault.NoJournal.New("%s has no originals to restore", s.j.Path())
		}
		first, last := m.Rewrites[n], m.Rewrites[len(m.Rewrites)-1]
		outgoing, err := s.match(s.j, last.Results, "since the install")
		if err != nil {
			return err
		}
		if err := cmp.Or(s.checkFree(outgoing, last.Results), s.checkCursorsSurvive(outgoing)); err != nil {
			return err
		}
		for i, seg := range outgoing {
			s.step(Step{Action: "restore", Path: seg.Path, Entries: first.Sources[i].Entries, Bytes: first.Sources[i].Bytes})
		}
		if s.DryRun {
			return nil
		}
		return s.restore(outgoing, m, n)
	})
}

// checkCursorsSurvive refuses if an outbox knows its place only by the installed content.
func (s *session) checkCursorsSurvive(outgoing []*journal.Segment) error {
	return s.eachOutbox(func(target string, index int, _ journal.Cursor, carried bool) error {
		if carried || index < 0 || !slices.Contains(outgoing, s.j.Segments[index]) {
			return nil
		}
		return fault.PendingChanges.New("the outbox for %s would lose its place", target).WithHint("jrnl outbox close %s --to %s ends it", fault.Word(s.j.Path()), fault.Word(target))
	})
}

// restore swaps in the originals of the rewrites from the nth on.
func (s *session) restore(outgoing []*journal.Segment, m *journal.Manifest, n int) error {
	first := m.Rewrites[n]
	dir := s.j.StatePath(originalsOf(first))
	former, err := journal.ReadManifest(filepath.Join(dir, formerManifest))
	if errors.Is(err, fs.ErrNotExist) {
		former, err = &journal.Manifest{}, nil
	}
	if err := cmp.Or(err, s.Disk.Mkdir(s.j.StatePath(stagedDir), s.perm)); err != nil {
		return err
	}
	for i, seg := range outgoing {
		if err := s.stageOriginal(seg, filepath.Join(dir, first.Sources[i].File), first.Sources[i]); err != nil {
			return err
		}
	}
	s.relabel(outgoing, first.Sources)
	during := journal.Manifest{Active: m.Active, Segments: s.records(), Rewrites: m.Rewrites[:n]}
	for _, seg := range outgoing {
		if restored := seg.Listed; restored != nil {
			seg.Listed = nil
			if i := slices.IndexFunc(former.Segments, func(r *journal.Record) bool {
				return r.File == restored.File || r.Content == restored.Content && r.SealedAt.Equal(restored.SealedAt)
			}); i >= 0 {
				seg.Listed = former.Segments[i]
			}
		}
	}
	after := &journal.Manifest{Active: m.Active, Segments: s.records(), Rewrites: during.Rewrites}
	if len(after.Segments) == 0 && n == 0 {
		after = nil
	}
	return s.swap(&during, after, swapPlan{ActiveBytes: outgoing[len(outgoing)-1].Size(), Originals: originalsOf(first), Undo: true})
}

func (s *session) stageOriginal(seg *journal.Segment, plain string, r *journal.Record) error {
	for _, c := range segment.Compressions() {
		if _, err := os.Stat(plain + c.Ext()); err == nil {
			name, err := s.stagedName(seg, plain+c.Ext())
			return cmp.Or(err, s.Disk.Link(plain+c.Ext(), s.j.StatePath(stagedDir, name)))
		}
	}
	if r.Bytes == 0 {
		return nil // it was missing when the copy was made
	}
	return fmt.Errorf("the original %s is gone", plain)
}
